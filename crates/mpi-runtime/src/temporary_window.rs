//! This module creates a window that lasts for one closure, to time window creation itself.
//!
//! Unlike `Window::new`, it makes no MPI call except `MPI_Win_create` and `MPI_Win_free`. The ranks
//! therefore do not know each other's window sizes, and a rank can put only into its own window.

use crate::call::{call, to_c};
use crate::{Allocation, Communicator, Datatype};
use bench_core::Result;
use mpi::ffi;
use std::mem::ManuallyDrop;

/// A window over the first bytes of an allocation.
pub struct TemporaryWindow<'a> {
    raw: ffi::MPI_Win,
    memory: &'a Allocation<'a>,
    window_bytes: usize,
    own_rank: usize,
}

impl Communicator<'_> {
    /// Creates a window over the first `window_bytes` of `memory`, passes it to `work`, frees it,
    /// and gives the memory back. This is collective, and `work` must close every epoch it opens.
    /// After an error or a panic the window may still exist, so the memory is leaked.
    pub fn with_temporary_window<'mpi>(
        &self,
        memory: Allocation<'mpi>,
        window_bytes: usize,
        work: impl FnOnce(&TemporaryWindow) -> Result<()>,
    ) -> Result<Allocation<'mpi>> {
        let base = memory.address_of(0, window_bytes).cast();
        let size = to_c(window_bytes)?;
        let memory = ManuallyDrop::new(memory);
        // SAFETY: the window lies in `memory`, which is kept until the window has been freed.
        let mut raw = unsafe {
            let mut raw = ffi::RSMPI_WIN_NULL;
            call!(MPI_Win_create(base, size, 1, ffi::RSMPI_INFO_NULL, self.raw, &mut raw))?;
            raw
        };
        work(&TemporaryWindow { raw, memory: &memory, window_bytes, own_rank: self.rank })?;
        // SAFETY: the handle is not used again.
        unsafe { call!(MPI_Win_free(&mut raw)) }?;
        Ok(ManuallyDrop::into_inner(memory))
    }
}

impl TemporaryWindow<'_> {
    pub fn fence(&self) -> Result<()> {
        // SAFETY: the window is valid, and the call takes no buffers.
        unsafe { call!(MPI_Win_fence(0, self.raw)) }
    }

    /// Puts `bytes` bytes from `source_offset` in the allocation to the start of this rank's window.
    pub fn put_to_self(&self, source_offset: usize, bytes: usize) -> Result<()> {
        assert!(bytes <= self.window_bytes, "the put is outside the window");
        let source = self.memory.address_of(source_offset, bytes).cast();
        let count = to_c(bytes)?;
        let rank = to_c(self.own_rank)?;
        let byte = Datatype::Byte.raw();
        // SAFETY: both ranges are in the allocation, which is kept until the window has been freed.
        unsafe { call!(MPI_Put(source, count, byte, rank, 0, count, byte, self.raw)) }
    }
}
