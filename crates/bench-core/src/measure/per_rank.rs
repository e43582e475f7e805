//! This module measures each rank's own time for a step, and reports the minimum, maximum and mean
//! over the ranks. OSU's collective benchmarks and the Intel MPI Benchmarks report times this way.
//!
//! A *step* is the unit of work whose time is reported. It can consist of several operations. In
//! this measure's samples, each rank is stored as one worker that starts at time 0, so the worker's
//! `end` is the rank's elapsed time.

use super::{Measure, SampleTime};
use results::MetricName::{self, Bandwidth, FastestRank, Latency, MeanOfRanks, SlowestRank};
use results::stats::summarise;
use results::{Better, CaseRecord, Metric, Sample, Unit};

/// How the times of the ranks are reduced to one value.
#[derive(Clone, Copy, Debug)]
pub enum RankStatistic {
    Fastest,
    Slowest,
    Mean,
}

/// A measure in which every rank times its own steps.
#[derive(Clone, Copy, Debug)]
pub struct PerRankTimes {
    /// The statistic that is reported as the latency.
    pub headline: RankStatistic,
    /// The operations that one rank does in one step.
    pub operations: u64,
    /// The bytes of one step, if a bandwidth is to be reported.
    pub bytes: Option<u64>,
    /// Whether every rank's time is stored even in a large job, for results over subsets of the ranks.
    pub lists_every_rank: bool,
}

/// The seconds for one operation on the slowest rank of a sample of `SampleTime::SlowestRank`.
pub fn slowest_rank_seconds(sample: &Sample) -> f64 {
    if let Some(all_ranks) = sample.all_ranks {
        return all_ranks.slowest;
    }
    let times = sample.workers.iter().map(|worker| worker.end / worker.operations as f64);
    times.fold(0.0, f64::max)
}

/// Summarises `slowest_rank_seconds` over one series of a case that has `series_count` of them.
pub fn slowest_rank_time(samples: &[Sample], series: usize, series_count: usize) -> Metric {
    let own_samples = samples.iter().skip(series).step_by(series_count);
    summarise(own_samples.map(slowest_rank_seconds), Unit::Seconds, Better::Lower)
}

impl PerRankTimes {
    /// The seconds for one step in each sample, over the ranks for which `is_included` is true. It
    /// must include all timed ranks, unless the measure lists every rank.
    pub fn times(
        &self,
        samples: &[Sample],
        statistic: RankStatistic,
        is_included: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = f64> {
        samples.iter().map(move |sample| {
            if let Some(all_ranks) = sample.all_ranks {
                let seconds_per_operation = match statistic {
                    RankStatistic::Fastest => all_ranks.fastest,
                    RankStatistic::Slowest => all_ranks.slowest,
                    RankStatistic::Mean => all_ranks.mean,
                };
                return seconds_per_operation * self.operations as f64;
            }
            let ranks = sample.workers.iter().filter(|worker| is_included(worker.rank));
            let times =
                ranks.map(|worker| worker.end * self.operations as f64 / worker.operations as f64);
            match statistic {
                RankStatistic::Fastest => times.fold(f64::INFINITY, f64::min),
                RankStatistic::Slowest => times.fold(0.0, f64::max),
                RankStatistic::Mean => times.clone().sum::<f64>() / times.count() as f64,
            }
        })
    }

    fn step_time(&self, samples: &[Sample], statistic: RankStatistic) -> Metric {
        summarise(self.times(samples, statistic, |_| true), Unit::Seconds, Better::Lower)
    }
}

impl Measure for PerRankTimes {
    fn headline(&self) -> MetricName {
        Latency
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        self.step_time(samples, self.headline)
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        for (name, statistic) in [
            (FastestRank, RankStatistic::Fastest),
            (SlowestRank, RankStatistic::Slowest),
            (MeanOfRanks, RankStatistic::Mean),
        ] {
            record.metrics.insert(name, self.step_time(&record.samples, statistic));
        }
        if let Some(bytes @ 1..) = self.bytes {
            let times = self.times(&record.samples, self.headline, |_| true);
            let rates = times.map(|seconds| bytes as f64 / seconds);
            let bandwidth = summarise(rates, Unit::BytesPerSecond, Better::Higher);
            record.metrics.insert(Bandwidth, bandwidth);
        }
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        vec![("fastest rank", FastestRank), ("slowest rank", SlowestRank)]
    }

    fn sample_time(&self) -> SampleTime {
        SampleTime::SlowestRank
    }

    fn lists_every_rank(&self) -> bool {
        self.lists_every_rank
    }
}
