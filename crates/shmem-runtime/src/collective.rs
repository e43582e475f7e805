//! OpenSHMEM's collectives over all PEs, on elements of 4 bytes.

use super::{Region, Segment, Shmem, ffi};
use bench_core::{Collective, Error, Team};
use one_sided::{GUARD_BYTES, Memory};
use std::ffi::{c_int, c_long};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectiveCall {
    Barrier,
    /// From PE 0, in place.
    Broadcast,
    Collect,
    Fcollect,
    /// A sum of floats.
    Reduce,
}

impl CollectiveCall {
    /// Where the result lies, and its length, if each PE gives `bytes` at the start of its region.
    pub fn result(self, bytes: usize, pes: usize) -> (usize, usize) {
        match self {
            Self::Barrier | Self::Broadcast => (0, bytes),
            Self::Collect | Self::Fcollect => (bytes.next_multiple_of(4096), bytes * pes),
            Self::Reduce => (bytes.next_multiple_of(4096), bytes),
        }
    }

    fn work_bytes(self, bytes: usize) -> usize {
        usize::from(self == Self::Reduce) * 4 * (bytes / 8 + 1).max(ffi::farside_shmem_least_work)
    }

    /// The result is followed by a guard, and then by two arrays of work.
    pub fn heap_bytes(self, bytes: usize, pes: usize) -> usize {
        let (start, length) = self.result(bytes, pes);
        start + length + GUARD_BYTES + 2 * self.work_bytes(bytes)
    }
}

const SYNC_BYTES: usize = ffi::farside_shmem_sync_longs * size_of::<c_long>();

/// One PE's part. Successive calls take turns with two `pSync` arrays, which are static as in OSU.
pub struct Participant<'a> {
    call: CollectiveCall,
    bytes: usize,
    pes: usize,
    pub data: Region<'a>,
    syncs: Region<'a>,
    turn: usize,
}

impl<'a> Participant<'a> {
    /// Collective, with the same arguments everywhere.
    pub fn new(shmem: &'a Shmem, call: CollectiveCall, bytes: usize) -> Collective<Self> {
        let (team, pes): (&dyn Team, _) = (shmem, shmem.size());
        assert!(bytes / 4 <= c_int::MAX as usize && team.exchange(&bytes) == vec![bytes; pes]);
        let allocate = |segment, bytes| {
            let region = shmem.allocate(segment, bytes)?;
            team.agree(
                region.ok_or_else(|| Error::system(format!("cannot allocate {bytes} bytes"))),
            )
        };
        let data = allocate(Segment::Heap, call.heap_bytes(bytes, pes))?;
        let mut syncs = allocate(Segment::Global, 2 * SYNC_BYTES)?;
        let initial = (ffi::farside_shmem_sync_value as c_long).to_ne_bytes();
        syncs.memory().write(0, &initial.repeat(2 * ffi::farside_shmem_sync_longs))?;
        team.barrier();
        Ok(Self { call, bytes, pes, data, syncs, turn: 0 })
    }

    /// Gives the next call, with its arguments ready. Unless it is a barrier, one must follow it.
    #[inline(always)]
    pub fn next_call(&mut self) -> impl FnOnce() + '_ {
        self.turn ^= 1;
        let (call, count, pes) = (self.call, self.bytes / 4, self.pes as c_int);
        let ((start, length), work) =
            (call.result(self.bytes, self.pes), call.work_bytes(self.bytes));
        let (from, to) = (self.data.at(0, self.bytes), self.data.at(start, length));
        let work = self.data.at(start + length + GUARD_BYTES + self.turn * work, work).cast();
        let sync = self.syncs.at(self.turn * SYNC_BYTES, SYNC_BYTES).cast();
        // SAFETY: the arrays are symmetric, as long as the standard asks, and borrowed until the
        // call, which blocks, has been made.
        move || unsafe {
            match call {
                CollectiveCall::Barrier => ffi::shmem_barrier(0, 0, pes, sync),
                CollectiveCall::Broadcast => {
                    ffi::shmem_broadcast32(to, from, count, 0, 0, 0, pes, sync)
                }
                CollectiveCall::Collect => ffi::shmem_collect32(to, from, count, 0, 0, pes, sync),
                CollectiveCall::Fcollect => ffi::shmem_fcollect32(to, from, count, 0, 0, pes, sync),
                CollectiveCall::Reduce => ffi::shmem_float_sum_to_all(
                    to.cast(),
                    from.cast(),
                    count as c_int,
                    0,
                    0,
                    pes,
                    work,
                    sync,
                ),
            }
        }
    }

    /// Collective.
    pub fn free(self) {
        self.data.free();
        self.syncs.free();
    }
}
