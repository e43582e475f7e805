//! This module lets the ranks of a [`Team`] agree on whether a step succeeded.

use super::Team;
use crate::recovery::heartbeat::Heartbeat;
use crate::{Error, Result, SharedError};

impl dyn Team + '_ {
    /// Succeeds only if `outcome` is a success on every rank. Otherwise every rank gets the error of
    /// the lowest rank that failed, which names that rank unless it is rank 0.
    ///
    /// It costs one reduction if no rank failed.
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T, SharedError> {
        let own_error = outcome.as_ref().err().cloned();
        match self.first(own_error) {
            None => outcome.map_err(SharedError),
            Some((0, error)) => Err(SharedError(error)),
            Some((rank, error)) => Err(SharedError(error.at(format!("rank {rank}")))),
        }
    }

    /// Calls [`Self::agree`] with the outcome of one of the library's own collective calls.
    ///
    /// If that call failed on this rank alone, the other ranks may still be inside it, and `agree`
    /// never returns. The watchdog then ends the job, and reports this error in place of a time-out.
    pub fn agree_after_collective<T>(&self, outcome: Result<T>) -> Result<T, SharedError> {
        tell_watchdog(outcome.as_ref().err());
        let agreed = self.agree(outcome);
        tell_watchdog(None);
        agreed
    }
}

fn tell_watchdog(unshared_error: Option<&Error>) {
    if let Some(heartbeat) = Heartbeat::of_this_thread() {
        heartbeat.tick();
        heartbeat.activity().unshared_error = unshared_error.cloned();
    }
}
