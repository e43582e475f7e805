//! This module allocates memory that the ranks of one host access with loads and stores.

use crate::Communicator;
use crate::call::{call, to_c};
use bench_core::Result;
use mpi::ffi;
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::AtomicU64;

/// A window from `MPI_Win_allocate_shared`, with one segment for each rank.
pub struct SharedWindow<'mpi> {
    raw: ffi::MPI_Win,
    segments: Vec<*const [AtomicU64]>,
    _mpi: PhantomData<&'mpi ()>,
}

impl<'mpi> SharedWindow<'mpi> {
    /// Gives this rank a page-aligned segment of `bytes`. This is collective.
    pub fn new(communicator: &Communicator<'mpi>, bytes: usize) -> Result<Self> {
        let page_bytes = rustix::param::page_size();
        // The extra page leaves room to align the segment.
        let size = to_c(bytes.saturating_add(page_bytes))?;
        let mut base = ptr::null_mut::<u8>();
        // SAFETY: each call writes only to the variables that it is given.
        let raw = unsafe {
            let mut raw = ffi::RSMPI_WIN_NULL;
            let info = ffi::RSMPI_INFO_NULL;
            let base_out = (&raw mut base).cast();
            call!(MPI_Win_allocate_shared(size, 1, info, communicator.raw, base_out, &mut raw))?;
            call!(MPI_Win_set_errhandler(raw, ffi::RSMPI_ERRORS_RETURN))?;
            raw
        };
        let mut segments = Vec::with_capacity(communicator.size);
        for rank in 0..communicator.size {
            let mut size = 0;
            let mut unit = 0;
            let base_out = (&raw mut base).cast();
            // SAFETY: the window is valid, and the call writes only to the three variables.
            unsafe {
                call!(MPI_Win_shared_query(raw, to_c(rank)?, &mut size, &mut unit, base_out))
            }?;
            // Pages are mapped whole, so every rank aligns a segment to the same byte.
            let start = base.wrapping_add(base.align_offset(page_bytes));
            let words = (size as usize).saturating_sub(page_bytes) / size_of::<u64>();
            segments.push(ptr::slice_from_raw_parts(start.cast_const().cast(), words));
        }
        Ok(Self { raw, segments, _mpi: PhantomData })
    }

    pub fn segment(&self, rank: usize) -> &[AtomicU64] {
        // SAFETY: the segment is aligned and mapped until `free`, and atomics allow other writers.
        unsafe { &*self.segments[rank] }
    }

    /// Frees the window. This is collective.
    pub fn free(mut self) -> Result<()> {
        // SAFETY: the handle is not used again.
        unsafe { call!(MPI_Win_free(&mut self.raw)) }
    }
}
