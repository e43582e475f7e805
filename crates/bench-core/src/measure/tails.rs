//! This module controls the pass for `--tails`, which times operations one at a time after a case's
//! samples. It sizes the batches of that pass, and adds its histograms and percentiles to a record.
//!
//! A sample gives only the mean time of many operations, so it cannot show *tail latencies*, which
//! are the times of the slowest operations. The pass runs in *batches*, and after each one rank 0
//! gathers the times. A *series* is one kind of operation, and has its own histogram.

use super::longest_rank_seconds;
use crate::clock::seconds;
use crate::{Timing, Work};
use results::MetricName::{self, LatencyMax, LatencyP50, LatencyP90, LatencyP99, LatencyP999};
use results::{CaseRecord, Distribution};
use std::collections::BTreeMap;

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

/// The histogram of one series, over all threads of all ranks.
struct Histogram {
    series: Option<String>,
    counts_by_nanoseconds: BTreeMap<u64, u64>,
}

/// The state of the pass. Only rank 0 has it.
pub struct TailPass {
    budget_seconds: f64,
    spent_seconds: f64,
    next_iterations: u64,
    /// The operations that each thread has timed so far.
    timed_iterations: u64,
    /// The work of all ranks, including the warm-up.
    work: Work,
    /// This is empty until the warm-up has run.
    histograms: Vec<Histogram>,
}

impl TailPass {
    pub fn new(budget_seconds: f64) -> Self {
        Self {
            budget_seconds,
            spent_seconds: 0.0,
            next_iterations: WARM_UP_ITERATIONS,
            timed_iterations: 0,
            work: Work::default(),
            histograms: Vec::new(),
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

    /// Adds the timings of one batch, indexed as `timings[rank][series]`.
    pub fn add_batch(&mut self, iterations: u64, timings: &[Vec<Timing>]) {
        let batch_seconds = longest_rank_seconds(timings);
        let growth = (self.budget_seconds / TARGET_BATCHES as f64 / batch_seconds).min(MAX_GROWTH);
        let min_iterations = MIN_OPERATIONS / TARGET_BATCHES;
        self.next_iterations = ((iterations as f64 * growth) as u64).max(min_iterations);
        self.work += timings.iter().flatten().map(Timing::work).sum();

        let was_warm_up = self.histograms.is_empty();
        if was_warm_up {
            self.histograms.extend(timings[0].iter().map(|timing| Histogram {
                series: timing.series.clone(),
                counts_by_nanoseconds: BTreeMap::new(),
            }));
            return;
        }
        self.timed_iterations += iterations;
        self.spent_seconds += batch_seconds;
        for (series, histogram) in self.histograms.iter_mut().enumerate() {
            for &(nanoseconds, count) in timings.iter().flat_map(|rank| &rank[series].laps) {
                *histogram.counts_by_nanoseconds.entry(nanoseconds).or_default() += count;
            }
        }
    }

    /// Stores the histograms, and the amount of work that the pass did.
    pub fn store(&self, record: &mut CaseRecord) {
        record.distributions = self.histograms.iter().map(Histogram::to_distribution).collect();
        record.untimed.insert("tails".to_owned(), self.work.into());
    }
}

impl Histogram {
    fn to_distribution(&self) -> Distribution {
        let counts = self.counts_by_nanoseconds.iter();
        let buckets = counts.map(|(&nanoseconds, &count)| (seconds(nanoseconds), count)).collect();
        Distribution { series: self.series.clone(), buckets }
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
