//! This module defines the raw measurements of a case: its timed batches and its untimed work.

use super::RankSpread;
use serde::{Deserialize, Serialize};

/// One timed batch of operations. A worker is one thread of one rank.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Sample {
    /// The elapsed time of the batch, over all workers.
    pub seconds: f64,
    /// The operations that all workers did.
    pub operations: u64,
    /// The bytes that all workers moved.
    pub bytes: u64,
    /// The kind of batch, if the case times several kinds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
    /// Each worker's part of the batch, if there were several workers. If `all_ranks` is present,
    /// these are only the workers of the case's slowest ranks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<WorkerSample>,
    /// Totals and extremes over all ranks, if more than 256 were timed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub all_ranks: Option<RankSpread>,
}

impl Sample {
    /// The number of threads that worked at the same time, on all ranks together.
    pub fn threads(&self) -> usize {
        self.all_ranks.map_or(self.workers.len(), |all| all.threads).max(1)
    }
}

/// One thread's part of a batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WorkerSample {
    /// The thread's rank.
    pub rank: usize,
    /// The thread's index within its rank.
    pub thread: usize,
    /// When the thread started, in seconds after the first start that was read from the same clock.
    pub start: f64,
    /// When the thread finished, in seconds after the same moment.
    pub end: f64,
    /// The operations that this thread did.
    pub operations: u64,
}

/// Work that is not part of any sample, such as the warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Untimed {
    /// The operations done.
    pub operations: u64,
    /// The bytes moved.
    pub bytes: u64,
}
