//! This module defines the measures that divide work by time or time by work, such as bandwidth,
//! message rate and latency.

use super::totals::{self, Totals};
use super::{Measure, SampleTime};
use itertools::Itertools;
use results::MetricName::{self, Bandwidth, Fairness, Latency, MessageRate, RoundTrip, UpdateRate};
use results::{
    Better, CaseRecord, Metric, Metrics, RankMetrics, Sample, Unit, WorkerMetrics, stats,
};
use std::collections::BTreeMap;

/// A measure with one main metric and at most one secondary metric. It reports both for the whole
/// case and for each thread.
#[derive(Clone)]
pub struct Rate {
    main: MetricName,
    secondary: Option<Secondary>,
    is_by_rank: bool,
    has_own_clocks: bool,
    /// The number of operations that each thread has in flight at once. Only a latency depends on it.
    in_flight: usize,
}

#[derive(Clone)]
struct Secondary {
    heading: &'static str,
    metric: MetricName,
}

pub const MESSAGE_RATE: Rate = Rate::new(MessageRate, secondary("bandwidth", Bandwidth));
pub const BANDWIDTH: Rate = Rate::new(Bandwidth, secondary("message rate", MessageRate));
/// The time that one thread takes for one operation.
pub const LATENCY: Rate = Rate::new(Latency, secondary("message rate", MessageRate));
/// The time of one step, which is a group of operations that are in flight together.
pub const STEP_LATENCY: Rate = Rate::new(Latency, secondary("bandwidth", Bandwidth));
/// The time for two operations, one in each direction.
pub const ROUND_TRIP: Rate = Rate::new(RoundTrip, secondary("half round trip", Latency));
/// The time for one load in a pointer chase.
pub const LOAD_LATENCY: Rate = Rate::new(Latency, secondary("load rate", UpdateRate));
pub const UPDATE_RATE: Rate = Rate::new(UpdateRate, None);

const fn secondary(heading: &'static str, metric: MetricName) -> Option<Secondary> {
    Some(Secondary { heading, metric })
}

impl Rate {
    const fn new(main: MetricName, secondary: Option<Secondary>) -> Self {
        Self { main, secondary, is_by_rank: false, has_own_clocks: false, in_flight: 1 }
    }

    /// Also reports the metrics of each rank, and the fairness between the ranks.
    pub fn by_rank(self) -> Self {
        Self { is_by_rank: true, ..self }
    }

    /// Reports the main metric of a typical origin, and no total over the origins.
    pub fn on_own_clocks(self) -> Self {
        Self { has_own_clocks: true, secondary: None, ..self }
    }

    /// Describes a loop that issues `in_flight` operations and then completes them together. The
    /// latency of each operation is then the time of the whole group.
    pub fn with_in_flight(self, in_flight: usize) -> Self {
        Self { in_flight, ..self }
    }

    fn metric(&self, name: &MetricName, totals: &[Totals]) -> Metric {
        let per_thread = self.in_flight as f64;
        let scale =
            |totals: &Totals| Totals { in_flight: totals.in_flight * per_thread, ..*totals };
        totals::summarise(name, totals.iter().map(scale))
    }

    fn metrics(&self, totals: &[Totals], moves_bytes: bool) -> Metrics {
        let mut metrics = Metrics::new();
        metrics.insert(self.main.clone(), self.metric(&self.main, totals));
        if let Some(Secondary { metric: name, .. }) = &self.secondary {
            // A signal moves no bytes, so it has no bandwidth.
            if *name != Bandwidth || moves_bytes {
                metrics.insert(name.clone(), self.metric(name, totals));
            }
        }
        metrics
    }
}

impl Measure for Rate {
    fn headline(&self) -> MetricName {
        self.main.clone()
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        self.metric(&self.main, &samples.iter().map(Totals::of).collect_vec())
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        let samples = &record.samples;
        let moves_bytes = samples[0].bytes > 0;
        let metrics = |totals: &[Totals]| self.metrics(totals, moves_bytes);
        record.metrics = metrics(&samples.iter().map(Totals::of).collect_vec());
        record.workers = totals_by_thread(samples)
            .into_iter()
            .map(|((rank, thread), totals)| WorkerMetrics {
                rank,
                thread,
                metrics: metrics(&totals),
            })
            .collect();
        if self.is_by_rank {
            record.ranks = totals_by_rank(samples)
                .into_iter()
                .map(|(rank, totals)| RankMetrics { rank, metrics: metrics(&totals) })
                .collect();
            let fairness =
                stats::summarise(samples.iter().map(fairness), Unit::Fraction, Better::Higher);
            record.metrics.insert(Fairness, fairness);
        }
        if self.in_flight > 1 {
            record.details.insert("in_flight".to_owned(), self.in_flight.into());
        }
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        let mut columns = Vec::new();
        if let Some(secondary) = &self.secondary {
            columns.push((secondary.heading, secondary.metric.clone()));
        }
        if self.is_by_rank {
            columns.push(("fairness", Fairness));
        }
        columns
    }

    fn is_by_rank(&self) -> bool {
        self.is_by_rank
    }

    fn sample_time(&self) -> SampleTime {
        if self.has_own_clocks { SampleTime::SumOfRanks } else { SampleTime::CommonSpan }
    }
}

/// Each thread's part of every sample, by rank and thread index.
fn totals_by_thread(samples: &[Sample]) -> BTreeMap<(usize, usize), Vec<Totals>> {
    let mut by_thread = BTreeMap::<_, Vec<_>>::new();
    for sample in samples {
        for worker in &sample.workers {
            if let Some(totals) = Totals::of_threads(sample, std::slice::from_ref(worker)) {
                by_thread.entry((worker.rank, worker.thread)).or_default().push(totals);
            }
        }
    }
    by_thread
}

/// Each rank's part of every sample.
fn totals_by_rank(samples: &[Sample]) -> BTreeMap<usize, Vec<Totals>> {
    let mut by_rank = BTreeMap::<_, Vec<_>>::new();
    for (rank, totals) in samples.iter().flat_map(split_by_rank) {
        by_rank.entry(rank).or_default().push(totals);
    }
    by_rank
}

fn split_by_rank(sample: &Sample) -> impl Iterator<Item = (usize, Totals)> {
    let threads_by_rank = sample.workers.chunk_by(|a, b| a.rank == b.rank);
    threads_by_rank
        .filter_map(|threads| Some((threads[0].rank, Totals::of_threads(sample, threads)?)))
}

/// The slowest rank's rate divided by the fastest rank's rate.
fn fairness(sample: &Sample) -> f64 {
    if let Some(all_ranks) = sample.all_ranks {
        return all_ranks.fastest / all_ranks.slowest;
    }
    let rates = split_by_rank(sample).map(|(_, totals)| totals.operation_rate());
    rates.minmax().into_option().map_or(1.0, |(slowest, fastest)| slowest / fastest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use results::WorkerSample;

    #[test]
    fn a_ranks_time_ends_with_its_last_thread_and_fairness_compares_the_extremes() {
        let ends = [(1, 0, 1.0), (1, 1, 2.0), (2, 0, 8.0), (2, 1, 4.0), (4, 0, 4.0), (4, 1, 1.0)];
        let worker =
            |(rank, thread, end)| WorkerSample { rank, thread, start: 0.5, end, operations: 8 };
        let workers = ends.map(worker).into();
        let sample =
            Sample { seconds: 8.0, operations: 48, bytes: 96, workers, ..Sample::default() };
        let mut record = CaseRecord { samples: vec![sample], ..CaseRecord::default() };

        MESSAGE_RATE.by_rank().add_metrics(&mut record);

        let rates = record.ranks.iter().map(|rank| (rank.rank, rank.metrics[&MessageRate].value));
        assert_eq!(rates.collect_vec(), [(1, 8.0), (2, 2.0), (4, 4.0)]);
        assert_eq!(record.value(MessageRate), Some(6.0));
        assert_eq!(record.value(Fairness), Some(0.25));
    }
}
