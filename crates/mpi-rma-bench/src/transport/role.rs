//! This module describes one rank's part in an epoch, and what its calls guarantee.
//!
//! A *burst* is the messages between two synchronisations, and a *stream* is those of them that go
//! to one target. A *batch* is a number of bursts that are timed together. A *group* is the ranks
//! that are connected by their messages, such as one pair.

use crate::axes::{OP, SYNC};
use crate::sync_mode::SyncMode;
use crate::timed_loop::{Direction, LoopStyle, MpiLoop};
use bench_core::Params;
use mpi_runtime::{Completion, Lock};
use one_sided::{Burst, CompletionGuarantee, TargetUpdated, Traffic};

#[derive(Clone, Copy, Debug)]
pub struct Role {
    pub sync: SyncMode,
    pub lock: Lock,
    pub direction: Direction,
    pub style: LoopStyle,
    pub sends: bool,
    pub receives: bool,
    /// Whether this is the lowest rank of its group. That rank begins a ping-pong.
    pub is_lowest: bool,
    /// Whether each target gets a passive epoch of its own. No rank then holds two locks at once, so
    /// exclusive locks cannot deadlock.
    pub sends_in_turn: bool,
    /// Whether the data check tests `MPI_Waitall` as the call that completes operations locally,
    /// before any synchronisation call.
    pub checks_requests: bool,
}

impl Role {
    pub fn new(timed_loop: &MpiLoop, params: &Params, traffic: &Traffic, rank: usize) -> Self {
        let sends_in_turn = traffic.sends_in_turn();
        Self {
            sync: params.get(&SYNC),
            lock: timed_loop.lock,
            direction: timed_loop.direction,
            style: timed_loop.style,
            sends: !traffic.routes.targets.is_empty(),
            receives: !traffic.routes.origins.is_empty(),
            is_lowest: traffic.routes.group[0] == rank,
            sends_in_turn,
            checks_requests: params.get(&OP).has_request() && !sends_in_turn,
        }
    }

    /// Returns whether this rank holds a lock on its targets for a whole batch.
    pub fn holds_lock(self) -> bool {
        self.sends && self.sync.holds_lock()
    }

    /// Returns how many operations of one iteration each of this rank's threads reports. In a
    /// ping-pong only the lowest rank is timed, and it counts both directions.
    pub fn counted_operations(self, burst: &Burst) -> u64 {
        let streams = match self.direction {
            Direction::PingPong if self.is_lowest => 2,
            Direction::PingPong => 0,
            _ if self.sends => burst.streams.len(),
            _ => 0,
        };
        (streams * burst.messages) as u64
    }

    /// Returns the call that follows the origin's operations.
    pub fn completion(self) -> Completion {
        let calls = self.sync.calls();
        let is_for_all = self.style == LoopStyle::FlushesAllTargets;
        if is_for_all { calls.completion_for_all } else { calls.completion }
    }

    /// Returns which calls the standard requires to complete the operations, locally and remotely.
    pub fn guarantee(self) -> CompletionGuarantee {
        let calls = self.sync.calls();
        let completion = self.completion().function();
        let target_updated = match calls.exposure.closing_function() {
            Some(function) => TargetUpdated::AtTarget(function),
            None => TargetUpdated::AtOrigin(completion),
        };
        CompletionGuarantee {
            call: if self.checks_requests { "MPI_Waitall" } else { completion },
            target: if calls.updates_target { Some(target_updated) } else { None },
            shares_library_with_harness: true,
        }
    }
}
