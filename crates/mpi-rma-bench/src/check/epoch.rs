//! The synchronisation calls round a script's operations.

use super::dimensions::Sync;
use crate::check::interpreter::Call;
use checker::Script;
use checker::script::{WINDOW, Who};
use mpi_runtime::Lock;

#[derive(Clone, Copy)]
pub struct Epoch {
    pub sync: Sync,
    pub origins: Who,
    pub asserts: bool,
}

impl Epoch {
    /// The calls that take and give up a passive epoch's lock.
    pub fn lock(self) -> [Call; 2] {
        let lock = if self.sync == Sync::Exclusive { Lock::Exclusive } else { Lock::Shared };
        match self.sync.locks_all() {
            true => [Call::LockAll(self.asserts), Call::UnlockAll],
            false => [Call::Lock(lock, self.asserts), Call::Unlock],
        }
    }

    /// The call that frees the origin's buffers, and its name.
    pub fn completion(self) -> (Call, &'static str) {
        match self.sync {
            Sync::Fence => (Call::ClosingFence(self.asserts), "MPI_Win_fence"),
            Sync::Pscw | Sync::PscwTest => (Call::Complete, "MPI_Win_complete"),
            Sync::Lock | Sync::Exclusive => (Call::Unlock, "MPI_Win_unlock"),
            Sync::LockAll => (Call::UnlockAll, "MPI_Win_unlock_all"),
            Sync::Flush => (Call::Flush, "MPI_Win_flush"),
            Sync::FlushAll => (Call::FlushAll, "MPI_Win_flush_all"),
            Sync::FlushLocal => (Call::FlushLocal, "MPI_Win_flush_local"),
            Sync::FlushLocalAll => (Call::FlushLocalAll, "MPI_Win_flush_local_all"),
        }
    }

    /// Steps in which the target loads or stores in its window. A passive one needs a lock for that,
    /// which is of this epoch's sort, so that a fault in the other sort is not taken for this one's.
    pub fn at_target(self, script: &mut Script<Call>, steps: impl FnOnce(&mut Script<Call>)) {
        if self.sync.is_active() {
            return steps(script);
        }
        let (target, [lock, unlock]) =
            (Who::Rank(script.target), Self { asserts: false, ..self }.lock());
        script.call(target, lock);
        steps(script);
        script.call(target, unlock);
    }

    /// What comes before the first epoch.
    pub fn begin(self, script: &mut Script<Call>) {
        self.at_target(script, Script::fill_window);
        script.barrier();
    }

    pub fn open(self, script: &mut Script<Call>) {
        match self.sync {
            Sync::Fence => script.call(Who::All, Call::OpeningFence(self.asserts)),
            Sync::Pscw | Sync::PscwTest => {
                script.call(Who::Rank(script.target), Call::Post(self.asserts));
                // The assertion says that the post has been made.
                if self.asserts {
                    script.barrier();
                }
                script.call(self.origins, Call::Start(self.asserts));
            }
            _ => script.call(self.origins, self.lock()[0].clone()),
        }
    }

    pub fn complete(self, script: &mut Script<Call>) {
        let who = if self.sync == Sync::Fence { Who::All } else { self.origins };
        script.call(who, self.completion().0);
    }

    pub fn close(self, script: &mut Script<Call>) {
        match self.sync {
            Sync::Pscw => script.call(Who::Rank(script.target), Call::Wait),
            Sync::PscwTest => script.call(Who::Rank(script.target), Call::Test),
            sync if sync.flushes() => script.call(self.origins, self.lock()[1].clone()),
            _ => {}
        }
    }

    /// What comes after the last epoch.
    pub fn end(self, script: &mut Script<Call>) {
        script.barrier();
        script.look_at_locals();
        self.at_target(script, |script| script.look(WINDOW, "at the end"));
    }
}
