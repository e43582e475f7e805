//! This module reduces words over all PEs with OpenSHMEM's own collectives, for the harness.
//!
//! The standard requires a reduction's arrays to be symmetric: its source and result, `pWrk` as
//! scratch space, and `pSync` for synchronisation.

use crate::ffi;
use bench_core::Reduction;
use std::cell::Cell;
use std::ffi::{c_int, c_long};

/// The most words that one call of the library reduces.
const CHUNK_WORDS: usize = 2048;

/// The standard asks for one more than half of the words, or for the library's own minimum.
const WORK_WORDS: usize = {
    let half = CHUNK_WORDS / 2 + 1;
    if half > ffi::farside_shmem_least_work { half } else { ffi::farside_shmem_least_work }
};

/// The arrays of one call.
#[repr(C)]
struct Arrays {
    source: [i64; CHUNK_WORDS],
    result: [i64; CHUNK_WORDS],
    work: [i64; WORK_WORDS],
    sync: [c_long; ffi::farside_shmem_sync_longs],
}

/// The symmetric memory that the reductions need.
pub(crate) const SCRATCH_BYTES: usize = 2 * size_of::<Arrays>();

/// Successive calls alternate between two sets of arrays. No PE leaves a call before all have entered
/// it, so by then no PE is using the other set.
#[derive(Default)]
pub(crate) struct Reducer {
    calls: Cell<usize>,
}

impl Reducer {
    /// This is collective.
    ///
    /// # Safety
    /// OpenSHMEM must be started. In every call `scratch` must be the same [`SCRATCH_BYTES`] of
    /// symmetric memory, aligned to 8 bytes, which nothing else uses.
    pub unsafe fn all_reduce(&self, words: &mut [i64], reduction: Reduction, scratch: *mut u8) {
        let both_sets: *mut Arrays = scratch.cast();
        let function = match reduction {
            Reduction::Max => ffi::shmem_longlong_max_to_all,
            Reduction::Sum => ffi::shmem_longlong_sum_to_all,
            Reduction::BitOr => ffi::shmem_longlong_or_to_all,
        };
        for chunk in words.chunks_mut(CHUNK_WORDS) {
            let call = self.calls.replace(self.calls.get() + 1);
            // SAFETY: the caller guarantees the memory, and a chunk fits in each array.
            unsafe {
                if call == 0 {
                    initialise_sync_arrays(both_sets);
                }
                let arrays = both_sets.add(call % 2);
                let source: *mut i64 = (&raw mut (*arrays).source).cast();
                let result: *mut i64 = (&raw mut (*arrays).result).cast();
                let work = (&raw mut (*arrays).work).cast();
                let sync = (&raw mut (*arrays).sync).cast();
                source.copy_from(chunk.as_ptr(), chunk.len());
                function(
                    result,
                    source,
                    chunk.len() as c_int,
                    0,
                    0,
                    ffi::shmem_n_pes(),
                    work,
                    sync,
                );
                result.copy_to(chunk.as_mut_ptr(), chunk.len());
            }
        }
    }
}

/// This is collective.
///
/// # Safety
/// OpenSHMEM must be started, and `both_sets` must point to two `Arrays` that no PE is using.
unsafe fn initialise_sync_arrays(both_sets: *mut Arrays) {
    // SAFETY: the caller guarantees the memory.
    unsafe {
        for set in 0..2 {
            (*both_sets.add(set)).sync.fill(ffi::farside_shmem_sync_value as c_long);
        }
        ffi::shmem_barrier_all();
    }
}
