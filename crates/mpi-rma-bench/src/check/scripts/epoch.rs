//! This module adds the synchronisation calls that surround a script's operations.
//!
//! A *script* is the test program of one case, stored as data. The methods here make no MPI calls.
//! They append steps to the script, each for one rank or for all.

use crate::check::calls::Call;
use crate::check::sync_variant::SyncVariant;
use crate::sync_mode::Access;
use checker::Script;
use checker::script::{Ranks, WINDOW};
use mpi_runtime::{Assertion, Completion};

/// A script calls `initialize_window` once, then `open`, `complete` and `close` for each epoch, and
/// `verify_all` at the end.
#[derive(Clone, Copy)]
pub struct Epoch {
    pub sync: SyncVariant,
    pub origins: Ranks,
    /// Whether each call gets the assertion that is true for it.
    pub asserts: bool,
}

impl Epoch {
    pub fn new(sync: SyncVariant, origins: Ranks) -> Self {
        Self { sync, origins, asserts: false }
    }

    fn assertion(self, assertion: Assertion) -> Assertion {
        if self.asserts { assertion } else { Assertion::None }
    }

    /// Returns the call that opens a passive target epoch.
    pub fn lock_call(self) -> Call {
        let assertion = self.assertion(Assertion::NoCheck);
        if self.sync.locks_all() {
            Call::LockAll(assertion)
        } else {
            Call::Lock(self.sync.lock_type(), assertion)
        }
    }

    pub fn unlock_call(self) -> Call {
        Call::Complete(if self.sync.locks_all() {
            Completion::UnlockAll
        } else {
            Completion::Unlock
        })
    }

    /// Returns the call after which the origin may reuse its buffers.
    pub fn completion_call(self) -> Call {
        match self.sync.completion() {
            Completion::Fence => Call::Fence(self.assertion(Assertion::NoSucceed)),
            completion => Call::Complete(completion),
        }
    }

    /// Adds steps in which the target loads from or stores to its own window.
    ///
    /// A passive target must lock its window for that. It uses the same kind of lock as this epoch, so
    /// that a bug in another kind of lock is not attributed to this one.
    pub fn access_own_window(
        self,
        script: &mut Script<Call>,
        add_steps: impl FnOnce(&mut Script<Call>),
    ) {
        if self.sync.is_active() {
            add_steps(script);
            return;
        }
        let own_epoch = Self::new(self.sync, script.target_only());
        script.call(own_epoch.origins, own_epoch.lock_call());
        add_steps(script);
        script.call(own_epoch.origins, own_epoch.unlock_call());
    }

    pub fn initialize_window(self, script: &mut Script<Call>) {
        self.access_own_window(script, Script::fill_window);
        script.barrier();
    }

    pub fn open(self, script: &mut Script<Call>) {
        match self.sync.mode().calls().access {
            Access::Fence => {
                script.call(Ranks::All, Call::Fence(self.assertion(Assertion::NoPrecede)))
            }
            Access::Start => {
                let assertion = self.assertion(Assertion::NoCheck);
                script.call(script.target_only(), Call::Post(assertion));
                // `MPI_MODE_NOCHECK` asserts that the target has already posted.
                if self.asserts {
                    script.barrier();
                }
                script.call(self.origins, Call::Start(assertion));
            }
            Access::Lock | Access::LockAll | Access::HeldLock => {
                script.call(self.origins, self.lock_call());
            }
        }
    }

    pub fn complete(self, script: &mut Script<Call>) {
        let ranks = if self.sync == SyncVariant::Fence { Ranks::All } else { self.origins };
        script.call(ranks, self.completion_call());
    }

    /// Ends whatever part of the epoch `complete` has left open.
    pub fn close(self, script: &mut Script<Call>) {
        match self.sync {
            SyncVariant::Pscw => script.call(script.target_only(), Call::WinWait),
            SyncVariant::PscwTest => script.call(script.target_only(), Call::WinTest),
            sync if sync.flushes() => script.call(self.origins, self.unlock_call()),
            _ => {}
        }
    }

    pub fn verify_all(self, script: &mut Script<Call>) {
        script.barrier();
        script.verify_local_arrays();
        self.access_own_window(script, |script| script.verify(WINDOW, "at the end"));
    }
}
