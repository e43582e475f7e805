//! This module controls the pass for `--tails`, which times operations one at a time after a case's
//! samples. It sizes the batches of that pass, and adds the percentiles to a record.
//!
//! A sample gives only the mean time of many operations, so it cannot show *tail latencies*, which
//! are the times of the slowest operations. The pass runs in *batches*, so that rank 0 can end it
//! in time. A *series* is one kind of operation, and has its own histogram.

use super::JobBatch;
use crate::Work;
use results::CaseRecord;
use results::MetricName::{self, LatencyMax, LatencyP50, LatencyP90, LatencyP99, LatencyP999};

/// The reported percentiles, each as its column heading, its metric and its fraction.
pub const PERCENTILES: [(&str, MetricName, f64); 5] = [
    ("p50", LatencyP50, 0.5),
    ("p90", LatencyP90, 0.9),
    ("p99", LatencyP99, 0.99),
    ("p99.9", LatencyP999, 0.999),
    ("max", LatencyMax, 1.0),
];

/// The space that one histogram is expected to take in a result file.
pub const BYTES: u64 = 16_000;

/// Each thread times at least this many operations. With fewer, p99.9 would be the maximum or the
/// value next to it.
const MIN_OPERATIONS: u64 = 2000;

/// Each thread times at most this many operations.
const MAX_OPERATIONS: u64 = 1_000_000;

/// The time budget is divided into about this many batches.
const TARGET_BATCHES: u64 = 20;

/// The first batch is a warm-up, whose times are discarded.
const WARM_UP_ITERATIONS: u64 = 10;

/// The largest factor by which a batch may be longer than the previous one.
const MAX_GROWTH: f64 = 10.0;

/// The state of the pass. Only rank 0 has it.
pub struct TailPass {
    budget_seconds: f64,
    spent_seconds: f64,
    next_iterations: u64,
    /// The operations that each thread has timed so far.
    timed_iterations: u64,
    /// The work of all ranks, including the warm-up.
    pub work: Work,
    is_warmed_up: bool,
}

impl TailPass {
    pub fn new(budget_seconds: f64) -> Self {
        Self {
            budget_seconds,
            spent_seconds: 0.0,
            next_iterations: WARM_UP_ITERATIONS,
            timed_iterations: 0,
            work: Work::default(),
            is_warmed_up: false,
        }
    }

    /// The iterations of the next batch, or `None` if the pass is over.
    pub fn next_batch(&self) -> Option<u64> {
        let has_time_left = self.spent_seconds < self.budget_seconds;
        let target = if has_time_left { MAX_OPERATIONS } else { MIN_OPERATIONS };
        if self.timed_iterations >= target {
            return None;
        }
        Some(self.next_iterations.min(target - self.timed_iterations))
    }

    pub(crate) fn add_batch(&mut self, iterations: u64, batch: &JobBatch) {
        let batch_seconds = batch.longest_rank_seconds;
        let growth = (self.budget_seconds / TARGET_BATCHES as f64 / batch_seconds).min(MAX_GROWTH);
        let min_iterations = MIN_OPERATIONS / TARGET_BATCHES;
        self.next_iterations = ((iterations as f64 * growth) as u64).max(min_iterations);
        self.work += batch.series.iter().map(|timing| timing.work).sum();

        if self.is_warmed_up {
            self.timed_iterations += iterations;
            self.spent_seconds += batch_seconds;
        }
        self.is_warmed_up = true;
    }
}

/// Adds [`PERCENTILES`] to a record that has exactly one histogram. A measure with several series
/// computes its own percentiles.
pub fn add_percentiles(record: &mut CaseRecord) {
    let [distribution] = &record.distributions[..] else { return };
    for (_, name, fraction) in PERCENTILES {
        if let Some(metric) = distribution.percentile(fraction) {
            record.metrics.insert(name, metric);
        }
    }
}
