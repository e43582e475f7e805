//! This module wraps OpenSHMEM's collectives over all PEs, on elements of 4 bytes.
//!
//! The standard requires two symmetric arrays from the caller: `pSync` for synchronisation, and
//! `pWrk` as scratch space for a reduction.

use crate::ffi;
use crate::implementation::Segment;
use crate::region::{Region, RegionMemory};
use crate::shmem::{OpenShmem, require_same_call};
use bench_core::{Collective, Runtime, Team};
use std::ffi::{c_int, c_long};

const ELEMENT_BYTES: usize = 4;
const PAGE_BYTES: usize = 4096;
const PSYNC_BYTES: usize = ffi::farside_shmem_sync_longs * size_of::<c_long>();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectiveOp {
    Barrier,
    /// A broadcast from PE 0, in place.
    Broadcast,
    Collect,
    Fcollect,
    /// A sum of floats.
    Reduce,
}

/// Where a collective's arrays lie in its heap region. The source comes first, then the result, then
/// padding, and then two `pWrk` arrays.
#[derive(Clone, Copy, Debug)]
pub struct CollectiveLayout {
    /// The bytes that each PE contributes.
    pub source_bytes: usize,
    pub result_offset: usize,
    pub result_bytes: usize,
    pwrk_bytes: usize,
}

impl CollectiveLayout {
    /// This many bytes follow the result, and no call may change them.
    pub const PADDING_BYTES: usize = 64;

    pub fn new(op: CollectiveOp, source_bytes: usize, n_pes: usize) -> Self {
        let mut layout = Self {
            source_bytes,
            result_offset: source_bytes.next_multiple_of(PAGE_BYTES),
            result_bytes: source_bytes,
            pwrk_bytes: 0,
        };
        match op {
            // For these two, the source and the result are the same bytes.
            CollectiveOp::Barrier | CollectiveOp::Broadcast => layout.result_offset = 0,
            CollectiveOp::Collect | CollectiveOp::Fcollect => layout.result_bytes *= n_pes,
            CollectiveOp::Reduce => {
                // The standard asks for one more than half of the elements.
                let elements = source_bytes / ELEMENT_BYTES / 2 + 1;
                layout.pwrk_bytes = ELEMENT_BYTES * elements.max(ffi::farside_shmem_least_work);
            }
        }
        layout
    }

    #[inline]
    pub fn padding_offset(self) -> usize {
        self.result_offset + self.result_bytes
    }

    #[inline]
    fn pwrk_offset(self, index: usize) -> usize {
        self.padding_offset() + Self::PADDING_BYTES + index * self.pwrk_bytes
    }

    pub fn heap_bytes(self) -> usize {
        self.pwrk_offset(2)
    }
}

/// One PE's memory for repeating a collective. Successive calls alternate between two `pSync` and
/// two `pWrk` arrays. The `pSync` arrays are static data, as in OSU's programs.
pub struct CollectiveBuffers<'a> {
    op: CollectiveOp,
    layout: CollectiveLayout,
    n_pes: c_int,
    data: Region<'a>,
    psync: Region<'a>,
    /// Which of the two arrays of each kind the last call used.
    parity: usize,
}

impl<'a> CollectiveBuffers<'a> {
    /// This is collective, and returns an error if the PEs pass different arguments.
    pub fn new(openshmem: OpenShmem<'a>, op: CollectiveOp, bytes: usize) -> Collective<Self> {
        assert!(bytes / ELEMENT_BYTES <= c_int::MAX as usize, "the count must fit in an int");
        let shmem = openshmem.shmem();
        require_same_call(shmem.team(), format!("a {op:?} of {bytes} bytes"))?;
        let layout = CollectiveLayout::new(op, bytes, shmem.size());
        let data = shmem.allocate(Segment::Heap, layout.heap_bytes())?;
        let mut psync = shmem.allocate(Segment::Global, 2 * PSYNC_BYTES)?;
        let initial_value = (ffi::farside_shmem_sync_value as c_long).to_ne_bytes();
        psync.memory().write(0, &initial_value.repeat(2 * ffi::farside_shmem_sync_longs))?;
        shmem.barrier();
        Ok(Self { op, layout, n_pes: shmem.size() as c_int, data, psync, parity: 0 })
    }

    pub fn layout(&self) -> CollectiveLayout {
        self.layout
    }

    /// The region that holds the source and the result. It is lent only as a shared reference, so
    /// that it cannot be swapped for a region that is not symmetric.
    pub fn region(&self) -> &Region<'a> {
        &self.data
    }

    pub fn memory(&mut self) -> RegionMemory<'_> {
        self.data.memory()
    }

    /// Computes the arguments of the next call, and returns a closure that makes only that call.
    /// Unless the call is a barrier, a barrier must follow it.
    #[inline(always)]
    pub fn next_call(&mut self) -> impl FnOnce() + '_ {
        self.parity ^= 1;
        let Self { op, layout, n_pes, parity, .. } = *self;
        let count = layout.source_bytes / ELEMENT_BYTES;
        let source = self.data.address(0, layout.source_bytes);
        let result = self.data.address(layout.result_offset, layout.result_bytes);
        let pwrk = self.data.address(layout.pwrk_offset(parity), layout.pwrk_bytes).cast();
        let psync = self.psync.address(parity * PSYNC_BYTES, PSYNC_BYTES).cast();
        // SAFETY: the arrays are symmetric and as long as the standard requires. The closure borrows
        // them, and each call blocks until it has finished with them.
        move || unsafe {
            match op {
                CollectiveOp::Barrier => ffi::shmem_barrier(0, 0, n_pes, psync),
                CollectiveOp::Broadcast => {
                    ffi::shmem_broadcast32(result, source, count, 0, 0, 0, n_pes, psync)
                }
                CollectiveOp::Collect => {
                    ffi::shmem_collect32(result, source, count, 0, 0, n_pes, psync)
                }
                CollectiveOp::Fcollect => {
                    ffi::shmem_fcollect32(result, source, count, 0, 0, n_pes, psync)
                }
                CollectiveOp::Reduce => ffi::shmem_float_sum_to_all(
                    result.cast(),
                    source.cast(),
                    count as c_int,
                    0,
                    0,
                    n_pes,
                    pwrk,
                    psync,
                ),
            }
        }
    }

    /// This is collective.
    pub fn free(self) {
        self.data.free();
        self.psync.free();
    }
}
