//! This module creates and frees windows, and gives a rank access to its own window memory.

use crate::call::{call, check_thread, to_c};
use crate::window_extents::{Extent, Extents};
use crate::{Communicator, WindowKind, WindowMemory};
use bench_core::{Error, Result};
use libraries::Quirk;
use mpi::ffi;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::atomic::AtomicU64;

/// An MPI window. Each rank may expose a different number of bytes. Offsets count bytes.
pub struct Window<'mpi> {
    pub(crate) raw: ffi::MPI_Win,
    /// This process's rank in the window's communicator.
    pub(crate) rank: usize,
    /// The number of ranks in that communicator.
    pub(crate) size: usize,
    pub(crate) own_extent: Extent,
    pub(crate) extents: Extents,
    pub(crate) base: *mut u8,
    /// Other ranks can access the memory until the window is freed, so only `free` drops it.
    memory: ManuallyDrop<WindowMemory<'mpi>>,
    /// The group of `MPI_Win_post`.
    pub(crate) origins: ffi::MPI_Group,
    /// The group of `MPI_Win_start`.
    pub(crate) targets: ffi::MPI_Group,
}

// SAFETY: MPI handles are not tied to a thread, and every method that calls MPI checks the thread.
// The memory is accessed by copies through `&mut self`, or as atomics.
unsafe impl Send for Window<'_> {}
// SAFETY: as above.
unsafe impl Sync for Window<'_> {}

impl<'mpi> Window<'mpi> {
    /// Creates a window. This is collective. `origins` and `targets` are this rank's groups for
    /// post-start-complete-wait, and each of its targets must list it as an origin. At any other
    /// rank it can access only the bytes that all ranks have, and none if the window is dynamic.
    ///
    /// If the library refuses the window, the error is `Unsupported`; pass it through
    /// `Team::agree_after_collective`.
    pub fn new(
        communicator: &Communicator<'mpi>,
        memory: WindowMemory<'mpi>,
        [origins, targets]: [&[usize]; 2],
    ) -> Result<Self> {
        let mut window = Self::without_extents(communicator, memory, origins, targets, 1)?;
        let peers = origins.iter().chain(targets).copied();
        window.extents = Extents::exchange(communicator, window.own_extent, peers)?;
        Ok(window)
    }

    /// Creates a window that knows nothing of the other ranks' memory. A `Sender` or `Accumulator`,
    /// which assumes a displacement unit of 1, therefore refuses every offset in it.
    pub(crate) fn without_extents(
        communicator: &Communicator<'mpi>,
        memory: WindowMemory<'mpi>,
        origins: &[usize],
        targets: &[usize],
        displacement_unit: usize,
    ) -> Result<Self> {
        let memory = ManuallyDrop::new(memory);
        let mut base_displacement: ffi::MPI_Aint = 0;
        // SAFETY: only `free` drops the memory, after it has freed the window.
        let (raw, base) = unsafe { memory.create_window(communicator, displacement_unit) }?;
        // SAFETY: the window is valid, and `base` points to the bytes that are attached.
        unsafe {
            call!(MPI_Win_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            if memory.kind == WindowKind::Dynamic && memory.bytes > 0 {
                call!(MPI_Win_attach(raw, base.cast(), to_c(memory.bytes)?))?;
                call!(MPI_Get_address(base.cast(), &mut base_displacement))?;
            }
        }
        Ok(Self {
            raw,
            rank: communicator.rank,
            size: communicator.size,
            own_extent: Extent { bytes: memory.bytes, base: base_displacement as i64 },
            extents: Extents::default(),
            base,
            memory,
            origins: communicator.group(origins)?,
            targets: communicator.group(targets)?,
        })
    }

    pub(crate) fn kind(&self) -> WindowKind {
        self.memory.kind
    }

    /// Returns the Open MPI component that serves this window, such as `osc/rdma`. Open MPI puts it
    /// in the window's default name, except that `osc/sm` leaves the name empty.
    pub fn component(&self) -> Option<String> {
        check_thread();
        component_of(self.raw)
    }

    /// Other ranks may write to the memory at any time, so no `&[u8]` to it is ever created.
    fn address_of(&self, offset: usize, bytes: usize) -> *mut u8 {
        let end = offset.saturating_add(bytes);
        assert!(end <= self.memory.bytes, "the range is outside the window");
        self.base.wrapping_add(offset)
    }

    /// Copies `data` into this rank's memory.
    pub fn write(&mut self, offset: usize, data: &[u8]) {
        if !self.memory.allocation.is_on_host() {
            return self.memory.allocation.write(offset, data);
        }
        // SAFETY: `address_of` checks the bounds.
        unsafe { self.address_of(offset, data.len()).copy_from(data.as_ptr(), data.len()) }
    }

    /// Fills `data` from this rank's memory.
    pub fn read(&mut self, offset: usize, data: &mut [u8]) {
        if !self.memory.allocation.is_on_host() {
            return self.memory.allocation.read(offset, data);
        }
        // SAFETY: `address_of` checks the bounds.
        unsafe { self.address_of(offset, data.len()).copy_to(data.as_mut_ptr(), data.len()) }
    }

    /// Returns this rank's memory as 64-bit words. Panics if the memory is on a GPU.
    pub fn words(&self) -> Result<&[AtomicU64]> {
        assert!(self.memory.allocation.is_on_host(), "the CPU cannot access this window");
        let base = self.base.cast::<AtomicU64>();
        if base.is_null() || !base.is_aligned() {
            return Err(Error::system("MPI returned a window that is not aligned to 8 bytes"));
        }
        // SAFETY: the memory is aligned and mapped until `free`, and atomics allow other writers.
        Ok(unsafe { std::slice::from_raw_parts(base, self.memory.bytes / 8) })
    }

    /// Lends this rank's memory to the calling thread, for loads and stores between the window's
    /// calls. Panics if the memory is on a GPU.
    pub fn with_bytes(&mut self) -> (&Self, &[Cell<u8>]) {
        assert!(self.memory.allocation.is_on_host(), "the CPU cannot access this window");
        if self.memory.bytes == 0 {
            return (self, &[]);
        }
        // SAFETY: the memory is mapped until `free`, and no other thread can get these cells.
        (self, unsafe { std::slice::from_raw_parts(self.base.cast(), self.memory.bytes) })
    }

    /// Frees the window and its memory. This is collective, and all epochs must be closed.
    pub fn free(mut self) -> Result<()> {
        check_thread();
        // SAFETY: the handles are not used again. Once the collective `MPI_Win_free` has returned,
        // no rank can access the memory.
        unsafe {
            if self.memory.kind == WindowKind::Dynamic && self.memory.bytes > 0 {
                call!(MPI_Win_detach(self.raw, self.base.cast()))?;
            }
            call!(MPI_Win_free(&mut self.raw))?;
            for mut group in [self.origins, self.targets] {
                if group != ffi::RSMPI_GROUP_EMPTY {
                    call!(MPI_Group_free(&mut group))?;
                }
            }
        }
        drop(ManuallyDrop::into_inner(self.memory));
        Ok(())
    }
}

/// See [`Window::component`]. The caller must have checked the thread.
pub(crate) fn component_of(window: ffi::MPI_Win) -> Option<String> {
    if !crate::library()?.profile().has(Quirk::NamesWindows) {
        return None;
    }
    let mut name = [0u8; 256];
    let mut length = 0;
    // SAFETY: Open MPI's names have at most 64 bytes.
    unsafe { call!(MPI_Win_get_name(window, name.as_mut_ptr().cast(), &mut length)) }.ok()?;
    let name = String::from_utf8_lossy(&name[..length as usize]);
    Some(format!("osc/{}", name.split_whitespace().next().unwrap_or("sm")))
}
