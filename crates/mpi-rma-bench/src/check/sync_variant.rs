//! This module lists the ways in which a test case can synchronise. Each is one of the benchmarks'
//! synchronisation modes, or a variation of one, and takes its calls from that mode's table.

use crate::sync_mode::{Access, SyncMode};
use bench_core::parse::word_of;
use mpi_runtime::{Completion, Lock};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum SyncVariant {
    Fence,
    Pscw,
    /// The target ends its epoch by polling `MPI_Win_test`.
    PscwTest,
    Lock,
    /// The origin takes an exclusive lock instead of a shared one.
    Exclusive,
    LockAll,
    Flush,
    FlushAll,
    FlushLocal,
    FlushLocalAll,
}

impl SyncVariant {
    pub fn mode(self) -> SyncMode {
        match self {
            Self::Fence => SyncMode::Fence,
            Self::Pscw | Self::PscwTest => SyncMode::Pscw,
            Self::Lock | Self::Exclusive => SyncMode::Lock,
            Self::LockAll => SyncMode::LockAll,
            Self::Flush | Self::FlushAll => SyncMode::Flush,
            Self::FlushLocal | Self::FlushLocalAll => SyncMode::FlushLocal,
        }
    }

    fn flushes_all_targets(self) -> bool {
        matches!(self, Self::FlushAll | Self::FlushLocalAll)
    }

    /// Returns the call after which the origin may reuse its buffers.
    pub fn completion(self) -> Completion {
        let calls = self.mode().calls();
        if self.flushes_all_targets() { calls.completion_for_all } else { calls.completion }
    }

    pub fn is_active(self) -> bool {
        self.mode().is_active()
    }

    /// Whether the completing call is a flush, after which the origin still holds its lock.
    pub fn flushes(self) -> bool {
        self.mode().holds_lock()
    }

    /// Whether the completing call also guarantees that the target's window is up to date.
    pub fn updates_target(self) -> bool {
        self.mode().calls().updates_target
    }

    /// Whether the epoch is opened by `MPI_Win_lock_all`.
    pub fn locks_all(self) -> bool {
        self.mode().calls().access == Access::LockAll || self.flushes_all_targets()
    }

    pub fn lock_type(self) -> Lock {
        if self == Self::Exclusive { Lock::Exclusive } else { Lock::Shared }
    }

    /// Returns the variant's name in the title of a finding.
    pub fn label(self) -> String {
        match self {
            Self::Pscw => "PSCW with MPI_Win_wait".to_owned(),
            Self::PscwTest => "PSCW with MPI_Win_test".to_owned(),
            Self::Lock => "a shared MPI_Win_lock".to_owned(),
            Self::Exclusive => "an exclusive MPI_Win_lock".to_owned(),
            _ => format!("MPI_Win_{}", word_of(&self)),
        }
    }
}
