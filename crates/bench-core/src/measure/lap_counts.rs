//! This module keeps one rank's histograms in the pass for `--tails`, and adds up those of all ranks
//! when the pass is over.
//!
//! A *lap* is one iteration that is timed by itself. A *series* is one kind of operation, and has its
//! own histogram. A *bucket* is named by the longest time in it, in nanoseconds.

use crate::clock::seconds;
use crate::run::workers::buckets_up_to;
use crate::{Reduction, Team, Timing};
use results::Distribution;
use std::collections::BTreeMap;

/// The histograms of one rank's threads. It is empty until the warm-up batch has run.
#[derive(Default)]
pub struct LapCounts {
    histograms: Vec<Histogram>,
}

struct Histogram {
    series: Option<String>,
    counts_by_bucket: BTreeMap<u64, u64>,
}

impl LapCounts {
    /// Adds one timing for each series. The laps of the first batch are a warm-up, and are discarded.
    pub fn add_batch(&mut self, timings: &[Timing]) {
        if self.histograms.is_empty() {
            self.histograms.extend(timings.iter().map(|timing| Histogram {
                series: timing.series.clone(),
                counts_by_bucket: BTreeMap::new(),
            }));
            return;
        }
        for (histogram, timing) in self.histograms.iter_mut().zip(timings) {
            for &(bucket, count) in &timing.laps {
                *histogram.counts_by_bucket.entry(bucket).or_default() += count;
            }
        }
    }

    /// Returns the distribution of each series over all ranks. This is a collective call.
    pub fn over_all_ranks(&self, team: &dyn Team) -> Vec<Distribution> {
        self.histograms.iter().map(|histogram| histogram.over_all_ranks(team)).collect()
    }
}

impl Histogram {
    fn over_all_ranks(&self, team: &dyn Team) -> Distribution {
        let own_longest = self.counts_by_bucket.keys().last().copied().unwrap_or(0);
        let all_buckets = buckets_up_to(team.max(own_longest));
        let own_count = |bucket| self.counts_by_bucket.get(bucket).copied().unwrap_or(0);
        let mut counts: Vec<u64> = all_buckets.iter().map(own_count).collect();
        team.all_reduce(bytemuck::cast_slice_mut(&mut counts), Reduction::Sum);

        let used = all_buckets.into_iter().zip(counts).filter(|&(_, count)| count > 0);
        let buckets = used.map(|(bucket, count)| (seconds(bucket), count)).collect();
        Distribution { series: self.series.clone(), buckets }
    }
}
