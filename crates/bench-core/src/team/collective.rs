//! This module defines [`Team`], which is the harness's only way to communicate with other ranks.

use crate::recovery::heartbeat::Heartbeat;
use crate::{Error, Result, SharedError};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The collective operations of one job. Rank 0 is the root of every operation.
///
/// Only a rank's main thread calls these methods, and every rank makes the same collective calls in
/// the same order. A failure inside one of them ends the job.
pub trait Team {
    fn rank(&self) -> usize;
    fn size(&self) -> usize;
    fn barrier(&self);

    /// Replaces `bytes` with the bytes of rank 0.
    fn broadcast(&self, bytes: &mut Vec<u8>);

    /// On rank 0, returns the bytes of every rank in rank order. On other ranks the list is empty.
    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>>;

    /// Ends every rank with this exit status.
    fn abort(&self, status: u8) -> !;

    /// Tells the team that ranks share CPUs, so that a waiting rank should yield instead of spin.
    fn share_cpus(&self) {}
}

impl dyn Team + '_ {
    /// Broadcasts a value from rank 0, which must pass `Some`. What other ranks pass is ignored.
    pub fn broadcast_value<T: Serialize + DeserializeOwned>(&self, value: Option<T>) -> T {
        let mut bytes = match value {
            Some(value) if self.rank() == 0 => encode(&value),
            _ => Vec::new(),
        };
        self.broadcast(&mut bytes);
        decode(&bytes)
    }

    /// On rank 0, returns the value of every rank in rank order. On other ranks the list is empty.
    pub fn gather_values<T: Serialize + DeserializeOwned>(&self, value: &T) -> Vec<T> {
        self.gather(&encode(value)).iter().map(|bytes| decode(bytes)).collect()
    }

    /// On every rank, returns the value of every rank in rank order.
    pub fn all_gather<T: Serialize + DeserializeOwned>(&self, value: &T) -> Vec<T> {
        let values = self.gather_values(value);
        self.broadcast_value(Some(values))
    }

    /// Succeeds only if `outcome` is a success on every rank. Otherwise every rank gets the error of
    /// the lowest rank that failed.
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T, SharedError> {
        let own_error = outcome.as_ref().err().cloned();
        let errors_by_rank = self.gather_values(&own_error);
        match self.broadcast_value(Some(first_error(errors_by_rank))) {
            Some(error) => Err(SharedError(error)),
            None => outcome.map_err(SharedError),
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

/// The error of the lowest rank that has one. It names that rank, unless it is rank 0.
fn first_error(errors_by_rank: Vec<Option<Error>>) -> Option<Error> {
    for (rank, error) in errors_by_rank.into_iter().enumerate() {
        match error {
            Some(error) if rank == 0 => return Some(error),
            Some(error) => return Some(error.at(format!("rank {rank}"))),
            None => {}
        }
    }
    None
}

fn tell_watchdog(unshared_error: Option<&Error>) {
    if let Some(heartbeat) = Heartbeat::of_this_thread() {
        heartbeat.tick();
        heartbeat.activity().unshared_error = unshared_error.cloned();
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the messages between ranks are plain data")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    serde_json::from_slice(bytes)
        .expect("all ranks make the same collective calls in the same order")
}
