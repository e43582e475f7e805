//! The harness's whole view of other ranks.

use crate::{Error, Result, SharedError, recovery::heartbeat::Heartbeat};
use serde::{Serialize, de::DeserializeOwned};

/// The ranks of one job. Only a rank's main thread calls these, and every rank makes the same
/// collective calls in the same order. A failure inside one of them ends the job.
pub trait Team {
    fn rank(&self) -> usize;
    fn size(&self) -> usize;
    fn barrier(&self);

    /// Replaces `bytes` with rank 0's.
    fn broadcast(&self, bytes: &mut Vec<u8>);

    /// Returns every rank's bytes on rank 0, in rank order, and nothing elsewhere.
    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>>;

    /// Ends every rank with this exit status.
    fn abort(&self, status: u8) -> !;

    /// Says that ranks share CPUs, so that waiting should yield instead of spin.
    fn share_cpus(&self) {}
}

impl dyn Team + '_ {
    /// Gives every rank the value that rank 0 passes.
    pub fn announce<T: Serialize + DeserializeOwned>(&self, value: Option<T>) -> T {
        let mut bytes = value.filter(|_| self.rank() == 0).map_or_else(Vec::new, |v| encode(&v));
        self.broadcast(&mut bytes);
        decode(&bytes)
    }

    /// Gives rank 0 every rank's value, and the others nothing.
    pub fn collect<T: Serialize + DeserializeOwned>(&self, value: &T) -> Vec<T> {
        self.gather(&encode(value)).iter().map(|bytes| decode(bytes)).collect()
    }

    /// Gives every rank every rank's value.
    pub fn exchange<T: Serialize + DeserializeOwned>(&self, value: &T) -> Vec<T> {
        self.announce(Some(self.collect(value)))
    }

    /// Succeeds only if every rank did. Otherwise every rank gets the lowest failing rank's error.
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T, SharedError> {
        let errors = self.collect(&outcome.as_ref().err().cloned());
        let first = errors.into_iter().enumerate().find_map(|(rank, error)| {
            error.map(|error| if rank == 0 { error } else { error.at(format!("rank {rank}")) })
        });
        match self.announce(Some(first)) {
            Some(error) => Err(SharedError(error)),
            None => outcome.map_err(SharedError),
        }
    }

    /// [`Self::agree`], for the outcome of a library's collective call. If that failed on this rank
    /// alone, the others may still be inside it; the watchdog then ends the job with this error.
    pub fn agree_after_collective<T>(&self, outcome: Result<T>) -> Result<T, SharedError> {
        let hold = |error: Option<&Error>| {
            if let Some(heartbeat) = Heartbeat::of_this_thread() {
                heartbeat.tick();
                heartbeat.activity().unshared_error = error.cloned();
            }
        };
        hold(outcome.as_ref().err());
        let agreed = self.agree(outcome);
        hold(None);
        agreed
    }
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the ranks' messages are plain data")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> T {
    serde_json::from_slice(bytes).expect("the ranks run the same program in step")
}

/// Exercises a team's collectives on all of its ranks, and says which one broke its contract.
/// Every job runs this first, so every implementation meets it in every test.
pub fn conformance(team: &dyn Team) -> Result<()> {
    // Empty messages, and ones longer than any implementation's first chunk.
    let message =
        |rank: usize| (0..rank % 3 * 5000).map(|i| (i * 7 + rank) as u8).collect::<Vec<_>>();
    let mut broken = None;
    for length in [0, 2] {
        let mut bytes = if team.rank() == 0 { message(length) } else { vec![1] };
        team.broadcast(&mut bytes);
        broken = broken.or((bytes != message(length)).then_some("broadcast"));
    }
    team.barrier();
    let ranks = if team.rank() == 0 { team.size() } else { 0 };
    let gathered = team.gather(&message(team.rank()));
    broken = broken.or((!gathered.into_iter().eq((0..ranks).map(message))).then_some("gather"));
    broken.map_or(Ok(()), |call| {
        Err(Error::wrong_data(format!("the library's {call} delivered wrong data at start-up")))
    })
}
