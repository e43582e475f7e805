//! This module takes a window through its life one MPI call at a time, so that each can be timed.
//! `Window` makes several further calls when it is created and freed.

use crate::call::{call, constants, to_c};
use crate::window::component_of;
use crate::window_extents::{Extent, Extents};
use crate::{Communicator, WindowKind, WindowMemory};
use bench_core::Result;
use mpi::ffi;
use std::cell::Cell;
use std::mem::ManuallyDrop;

const WORD_BYTES: usize = size_of::<u64>();

/// A window in host memory. It stays on the main thread.
pub struct BareWindow<'a, 'mpi> {
    raw: ffi::MPI_Win,
    communicator: &'a Communicator<'mpi>,
    base: *mut u8,
    /// Other ranks can access the memory until the window is freed, so only `free` gives it up.
    memory: ManuallyDrop<WindowMemory<'mpi>>,
    extents: Extents,
}

impl<'a, 'mpi> BareWindow<'a, 'mpi> {
    /// This is collective. If the library refuses the window, the error is `Unsupported`.
    pub fn create(
        communicator: &'a Communicator<'mpi>,
        memory: WindowMemory<'mpi>,
    ) -> Result<Self> {
        assert!(memory.allocation.is_on_host(), "the window must be in host memory");
        let memory = ManuallyDrop::new(memory);
        // SAFETY: the memory is given up only after the window has been freed.
        let (raw, base) = unsafe { memory.create_window(communicator, 1) }?;
        Ok(Self { raw, communicator, base, memory, extents: Extents::default() })
    }

    /// Makes later calls return their errors. By default an error in a window ends the job.
    pub fn return_errors(&self) -> Result<()> {
        // SAFETY: both handles are valid.
        unsafe { call!(MPI_Win_set_errhandler(self.raw, ffi::RSMPI_ERRORS_RETURN)) }
    }

    pub fn component(&self) -> Option<String> {
        component_of(self.raw)
    }

    /// Attaches the memory to a dynamic window.
    pub fn attach(&self) -> Result<()> {
        // SAFETY: `base` points to these bytes, which are kept until the window is freed.
        unsafe { call!(MPI_Win_attach(self.raw, self.base.cast(), to_c(self.memory.bytes)?)) }
    }

    pub fn detach(&self) -> Result<()> {
        // SAFETY: the window is valid, and the library reports memory that is not attached.
        unsafe { call!(MPI_Win_detach(self.raw, self.base.cast())) }
    }

    /// Learns where the memory of `peers` lies, without using the window. This is collective, and
    /// each peer must have this rank among its own.
    pub fn meet(&mut self, peers: &[usize]) -> Result<()> {
        let mut base: ffi::MPI_Aint = 0;
        if self.memory.kind == WindowKind::Dynamic {
            // SAFETY: the call writes only the address.
            unsafe { call!(MPI_Get_address(self.base.cast(), &mut base)) }?;
        }
        let own = Extent { bytes: self.memory.bytes, base: base as i64 };
        self.extents = Extents::exchange(self.communicator, own, peers.iter().copied())?;
        Ok(())
    }

    /// This rank's memory.
    pub fn bytes(&self) -> &[Cell<u8>] {
        assert!(!self.base.is_null(), "the window is empty");
        // SAFETY: the memory is mapped until `free`, and only this thread can get the cells.
        unsafe { std::slice::from_raw_parts(self.base.cast(), self.memory.bytes) }
    }

    /// Locks a peer, puts this rank's first 8 bytes into the peer's last 8, and unlocks it.
    pub fn put_under_lock(&self, peer: usize) -> Result<()> {
        let extent = self.extents.of(peer);
        assert!(extent.bytes.min(self.memory.bytes) >= WORD_BYTES, "the put is outside the window");
        let displacement = extent.displacement(extent.bytes - WORD_BYTES)?;
        let count = to_c(WORD_BYTES)?;
        self.under_lock(peer, |peer| {
            // SAFETY: both ends lie in the window, which keeps their memory.
            unsafe {
                let byte = ffi::RSMPI_UINT8_T;
                call!(MPI_Put(
                    self.base.cast(),
                    count,
                    byte,
                    peer,
                    displacement,
                    count,
                    byte,
                    self.raw
                ))
            }
        })
    }

    /// Returns this rank's last 8 bytes, which it reads under a lock.
    pub fn last_bytes(&self) -> Result<[u8; WORD_BYTES]> {
        let last = self.bytes().last_chunk().expect("the window has 8 bytes");
        self.under_lock(self.communicator.rank, |_| Ok(last.each_ref().map(Cell::get)))
    }

    fn under_lock<T>(
        &self,
        rank: usize,
        work: impl FnOnce(std::ffi::c_int) -> Result<T>,
    ) -> Result<T> {
        let rank = to_c(rank)?;
        // SAFETY: the window is valid, and the call takes no buffers.
        unsafe { call!(MPI_Win_lock(constants::farside_mpi_lock_shared, rank, 0, self.raw)) }?;
        let value = work(rank)?;
        // SAFETY: as above.
        unsafe { call!(MPI_Win_unlock(rank, self.raw)) }?;
        Ok(value)
    }

    /// Frees the window. This is collective. It returns the memory, so that the caller can unmap it
    /// outside a timing.
    pub fn free(mut self) -> Result<WindowMemory<'mpi>> {
        // SAFETY: the handle is not used again.
        unsafe { call!(MPI_Win_free(&mut self.raw)) }?;
        Ok(ManuallyDrop::into_inner(self.memory))
    }
}
