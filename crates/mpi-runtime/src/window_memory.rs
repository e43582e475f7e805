//! This module lists the kinds of window, and holds a rank's memory for one until it is created.

use crate::call::{call, to_c};
use crate::{Allocation, Communicator, MemorySource};
use bench_core::{Error, Result};
use mpi::ffi;
use std::ffi::CStr;

/// The call that creates a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum WindowKind {
    /// `MPI_Win_allocate`.
    Allocate,
    /// `MPI_Win_create`.
    Create,
    /// `MPI_Win_create_dynamic` and `MPI_Win_attach`.
    Dynamic,
    /// `MPI_Win_allocate_shared`, for ranks of one host.
    Shared,
}

impl WindowKind {
    /// Returns whether the caller supplies the memory. Otherwise MPI allocates it, on the host.
    pub fn uses_callers_memory(self) -> bool {
        matches!(self, Self::Create | Self::Dynamic)
    }
}

/// One rank's memory for a window that is yet to be created. Allocating it is not collective, so
/// the ranks can agree that all of them succeeded before any of them blocks in `Window::new`.
pub struct WindowMemory<'mpi> {
    pub(crate) kind: WindowKind,
    pub(crate) bytes: usize,
    /// This is empty if MPI allocates the window.
    pub(crate) allocation: Allocation<'mpi>,
    /// The bytes of `allocation` that lie before the window.
    skipped_bytes: usize,
    hints: &'static [&'static CStr],
}

impl<'mpi> WindowMemory<'mpi> {
    /// Prepares a window in host memory.
    pub fn new(kind: WindowKind, bytes: usize) -> Result<Self> {
        Self::from_source(MemorySource::Host, kind, bytes)
    }

    /// Panics if `source` is not the host and this kind of window is allocated by MPI.
    pub fn from_source(source: MemorySource<'mpi>, kind: WindowKind, bytes: usize) -> Result<Self> {
        let allocation = if kind.uses_callers_memory() {
            Allocation::new(source, bytes)?
        } else {
            assert!(matches!(source, MemorySource::Host), "MPI allocates windows only on the host");
            Allocation::new(source, 0)?
        };
        Ok(Self { kind, bytes, allocation, skipped_bytes: 0, hints: &[] })
    }

    pub fn kind(&self) -> WindowKind {
        self.kind
    }

    /// Leaves the first `bytes` of host memory out of the window, so that its base is not aligned.
    pub fn skip(&mut self, bytes: usize) {
        assert!(bytes <= self.bytes, "the window is shorter than the bytes to skip");
        assert!(bytes == 0 || self.allocation.is_on_host(), "only host memory can be skipped");
        self.skipped_bytes += bytes;
        self.bytes -= bytes;
    }

    /// Calls `Allocation::touch_pages`, unless MPI will allocate the memory.
    pub fn touch_pages(&mut self, report_progress: impl Fn()) {
        self.allocation.touch_pages(report_progress);
    }

    /// Sets each of these info keys, such as `no_locks`, to `true` when the window is created.
    #[must_use]
    pub fn with_hints(self, hints: &'static [&'static CStr]) -> Self {
        Self { hints, ..self }
    }

    /// Makes the one collective call that creates the window, and returns its handle and its base.
    /// If the library refuses the window, the error is `Unsupported`.
    ///
    /// # Safety
    /// `self` must not be dropped until the window has been freed.
    pub(crate) unsafe fn create_window(
        &self,
        communicator: &Communicator,
        displacement_unit: usize,
    ) -> Result<(ffi::MPI_Win, *mut u8)> {
        let size = to_c(self.bytes)?;
        let unit = to_c(displacement_unit)?;
        let comm = communicator.raw;
        let mut base = self.allocation.start().wrapping_add(self.skipped_bytes);
        // SAFETY: `base` points to `size` bytes, which the caller keeps mapped. Each call writes only
        // to the variables that it is given.
        unsafe {
            let mut info = ffi::RSMPI_INFO_NULL;
            if !self.hints.is_empty() {
                call!(MPI_Info_create(&mut info))?;
            }
            for key in self.hints {
                call!(MPI_Info_set(info, key.as_ptr(), c"true".as_ptr()))?;
            }
            let mut raw = ffi::RSMPI_WIN_NULL;
            let base_out = (&raw mut base).cast();
            let created = match self.kind {
                WindowKind::Allocate => {
                    call!(MPI_Win_allocate(size, unit, info, comm, base_out, &mut raw))
                }
                WindowKind::Shared => {
                    call!(MPI_Win_allocate_shared(size, unit, info, comm, base_out, &mut raw))
                }
                WindowKind::Create => {
                    call!(MPI_Win_create(base.cast(), size, unit, info, comm, &mut raw))
                }
                WindowKind::Dynamic => call!(MPI_Win_create_dynamic(info, comm, &mut raw)),
            };
            if !self.hints.is_empty() {
                call!(MPI_Info_free(&mut info))?;
            }
            created.map_err(|error| Error::unsupported(error.message))?;
            Ok((raw, base))
        }
    }
}
