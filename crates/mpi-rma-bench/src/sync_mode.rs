//! This module holds the one table of the MPI calls that each `--sync` mode makes. The timed loops,
//! the data check and the titles are all derived from it.
//!
//! An *iteration* is an origin's operations together with their synchronisation calls. A *batch* is
//! a number of iterations that are timed together.

use bench_core::Result;
use mpi_runtime::{Completion, Epochs, Lock};

/// A value of `--sync`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum SyncMode {
    Fence,
    /// Post, start, complete, wait.
    Pscw,
    Lock,
    LockAll,
    Flush,
    FlushLocal,
}

/// The calls that one mode makes round the operations of one iteration.
#[derive(Clone, Copy, Debug)]
pub struct SyncCalls {
    /// What the origin calls before its operations.
    pub access: Access,
    /// What the origin calls after them.
    pub completion: Completion,
    /// The form of `completion` that serves all targets in one call.
    pub completion_for_all: Completion,
    /// What the target calls.
    pub exposure: Exposure,
    /// Whether the data is in the target's window once all these calls have returned.
    pub updates_target: bool,
    /// The calls as OSU's titles name them, without the prefix `MPI_Win_`.
    pub title: &'static str,
}

/// The call that opens the origin's access epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Fence,
    Start,
    /// `MPI_Win_lock`, once for each target.
    Lock,
    LockAll,
    /// No call. The origin takes a lock before the clock starts, and holds it for the whole batch.
    HeldLock,
}

/// The calls that open and close the target's exposure epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exposure {
    /// Two fences. A rank that also sends needs no more than the fences of its access epoch.
    Fences,
    PostAndWait,
    /// No calls: the target is passive.
    Passive,
}

impl SyncMode {
    pub const fn calls(self) -> SyncCalls {
        match self {
            Self::Fence => SyncCalls {
                access: Access::Fence,
                completion: Completion::Fence,
                completion_for_all: Completion::Fence,
                exposure: Exposure::Fences,
                updates_target: true,
                title: "fence",
            },
            Self::Pscw => SyncCalls {
                access: Access::Start,
                completion: Completion::Complete,
                completion_for_all: Completion::Complete,
                exposure: Exposure::PostAndWait,
                updates_target: true,
                title: "post/start/complete/wait",
            },
            Self::Lock => SyncCalls {
                access: Access::Lock,
                completion: Completion::Unlock,
                completion_for_all: Completion::Unlock,
                exposure: Exposure::Passive,
                updates_target: true,
                title: "lock/unlock",
            },
            Self::LockAll => SyncCalls {
                access: Access::LockAll,
                completion: Completion::UnlockAll,
                completion_for_all: Completion::UnlockAll,
                exposure: Exposure::Passive,
                updates_target: true,
                title: "lock_all/unlock_all",
            },
            Self::Flush => SyncCalls {
                access: Access::HeldLock,
                completion: Completion::Flush,
                completion_for_all: Completion::FlushAll,
                exposure: Exposure::Passive,
                updates_target: true,
                title: "flush",
            },
            Self::FlushLocal => SyncCalls {
                access: Access::HeldLock,
                completion: Completion::FlushLocal,
                completion_for_all: Completion::FlushLocalAll,
                exposure: Exposure::Passive,
                updates_target: false,
                title: "flush_local",
            },
        }
    }

    /// Returns whether the target takes part in the synchronisation.
    pub fn is_active(self) -> bool {
        self.calls().exposure.is_active()
    }

    /// Returns whether the origin holds one lock for the whole batch.
    pub fn holds_lock(self) -> bool {
        self.calls().access == Access::HeldLock
    }
}

/// Compiles `$body` once for each mode, with `$calls` as a constant, and runs the copy for `$mode`.
/// A timed loop in `$body` then contains only that mode's calls, with no branch on the mode.
macro_rules! with_constant_calls {
    ($mode:expr, $calls:ident => $body:expr) => {
        with_constant_calls!($mode, $calls => $body; Fence Pscw Lock LockAll Flush FlushLocal)
    };
    ($mode:expr, $calls:ident => $body:expr; $($variant:ident)*) => {
        match $mode {
            $($crate::sync_mode::SyncMode::$variant => {
                const $calls: $crate::sync_mode::SyncCalls =
                    $crate::sync_mode::SyncMode::$variant.calls();
                $body
            })*
        }
    };
}
pub(crate) use with_constant_calls;

impl Access {
    /// Opens an access epoch to `targets`. Only `Lock` uses `lock` and `targets`.
    #[inline(always)]
    pub fn open(
        self,
        epochs: &Epochs,
        lock: Lock,
        mut targets: impl Iterator<Item = usize>,
    ) -> Result<()> {
        match self {
            Self::Fence => epochs.fence(),
            Self::Start => epochs.start(),
            Self::Lock => targets.try_for_each(|rank| epochs.lock(lock, rank)),
            Self::LockAll => epochs.lock_all(),
            Self::HeldLock => Ok(()),
        }
    }
}

impl Exposure {
    #[inline(always)]
    pub fn is_active(self) -> bool {
        !matches!(self, Self::Passive)
    }

    /// Returns whether a rank that both sends and receives must call `open` and `close` in addition
    /// to the calls of its access epoch.
    #[inline(always)]
    pub fn has_own_calls(self) -> bool {
        matches!(self, Self::PostAndWait)
    }

    #[inline(always)]
    pub fn open(self, epochs: &Epochs) -> Result<()> {
        match self {
            Self::Fences => epochs.fence(),
            Self::PostAndWait => epochs.post(),
            Self::Passive => Ok(()),
        }
    }

    #[inline(always)]
    pub fn close(self, epochs: &Epochs) -> Result<()> {
        match self {
            Self::Fences => epochs.fence(),
            Self::PostAndWait => epochs.wait(),
            Self::Passive => Ok(()),
        }
    }

    /// Returns the name of the function that `close` calls.
    pub fn closing_function(self) -> Option<&'static str> {
        match self {
            Self::Fences => Some("MPI_Win_fence"),
            Self::PostAndWait => Some("MPI_Win_wait"),
            Self::Passive => None,
        }
    }

    /// Receives the peer's message in a ping-pong. One fence both closes an epoch and opens the
    /// next, so this needs only one.
    #[inline(always)]
    pub fn receive_in_ping_pong(self, epochs: &Epochs) -> Result<()> {
        if self.has_own_calls() {
            self.open(epochs)?;
        }
        self.close(epochs)
    }
}
