//! This module measures each rank's own time for a step, and reports the minimum, maximum and mean
//! over the ranks. OSU's collective benchmarks and the Intel MPI Benchmarks report times this way.
//!
//! A *step* is the unit of work whose time is reported. It can consist of several operations. In
//! this measure's samples, each rank is stored as one worker that starts at time 0, so the worker's
//! `end` is the rank's elapsed time.

use super::{Batch, Measure, OWN_CLOCKS};
use crate::{Timing, Topology, Work};
use results::MetricName::{self, Bandwidth, FastestRank, Latency, MeanOfRanks, SlowestRank};
use results::stats::summarise;
use results::{Better, CaseRecord, Metric, Sample, Unit, WorkerSample};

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
}

impl PerRankTimes {
    /// The seconds for one step in each sample, over the ranks for which `is_included` is true.
    pub fn times(
        &self,
        samples: &[Sample],
        statistic: RankStatistic,
        is_included: impl Fn(usize) -> bool,
    ) -> impl Iterator<Item = f64> {
        samples.iter().map(move |sample| {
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

    fn combine(&self, timings: &[Vec<Timing>], _: &Topology) -> Batch {
        let samples = (0..timings[0].len()).map(|series| sample_series(timings, series)).collect();
        Batch { samples: vec![samples], method: OWN_CLOCKS, barriers: 0.0 }
    }
}

/// Makes a sample in which each rank that did any work is one worker, and starts at time 0.
fn sample_series(timings: &[Vec<Timing>], series: usize) -> Sample {
    let mut workers = Vec::new();
    let mut total = Work::default();
    for (rank, all_series) in timings.iter().enumerate() {
        let timing = &all_series[series];
        if timing.spans.is_empty() {
            continue;
        }
        let work = timing.work();
        total += work;
        workers.push(WorkerSample {
            rank,
            thread: 0,
            start: 0.0,
            end: timing.seconds(),
            operations: work.operations,
        });
    }
    Sample {
        seconds: workers.iter().map(|worker| worker.end).fold(0.0, f64::max),
        operations: total.operations,
        bytes: total.bytes,
        series: timings[0][series].series.clone(),
        workers,
    }
}
