//! This module wraps OpenSHMEM's lock, and its barrier among the first PEs of the job.

use crate::{Shmem, SymmetricWords, ffi};
use bench_core::{Collective, Team};
use std::ffi::{c_int, c_long};
use std::sync::atomic::Ordering;

/// The lock is the word after the barrier's work array.
const LOCK_WORD: usize = ffi::farside_shmem_sync_longs;

pub struct Synchroniser<'a> {
    /// Only the library accesses these words, once they are initialised.
    words: SymmetricWords<'a>,
    work_array: *mut c_long,
    lock: *mut c_long,
    members: c_int,
    is_member: bool,
}

impl<'a> Synchroniser<'a> {
    /// This is collective over all PEs. The first `members` of them take part in `barrier`.
    pub fn new(shmem: &'a Shmem, members: usize) -> Collective<Self> {
        assert!((1..=shmem.size()).contains(&members), "the job does not have {members} PEs");
        let words = SymmetricWords::new(shmem, LOCK_WORD + 1)?;
        for (index, word) in words.own().iter().enumerate() {
            let value = if index == LOCK_WORD { 0 } else { ffi::farside_shmem_sync_value as u64 };
            word.store(value, Ordering::Relaxed);
        }
        words.barrier();
        Ok(Self {
            work_array: words.locate(0, 0, LOCK_WORD).0.cast(),
            lock: words.locate(0, LOCK_WORD, 1).0.cast(),
            words,
            members: members as c_int,
            is_member: shmem.rank() < members,
        })
    }

    /// Calls `shmem_barrier`. Panics on a PE that is not a member.
    #[inline]
    pub fn barrier(&self) {
        assert!(self.is_member, "this PE is not in the barrier's active set");
        // SAFETY: the work array is symmetric and initialised, and successive barriers may share it.
        unsafe { ffi::shmem_barrier(0, 0, self.members, self.work_array) }
    }

    /// Calls `work` between `shmem_set_lock` and `shmem_clear_lock`.
    #[inline]
    pub fn with_lock(&self, work: impl FnOnce()) {
        // SAFETY: the lock is symmetric, began as 0, and is accessed by nothing else.
        unsafe { ffi::shmem_set_lock(self.lock) };
        work();
        // SAFETY: as above, and this PE holds it.
        unsafe { ffi::shmem_clear_lock(self.lock) };
    }

    /// This is collective over all PEs.
    pub fn free(self) {
        self.words.free();
    }
}
