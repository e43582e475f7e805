//! This module combines the timings of all ranks into samples. A sample is all the work over one
//! common span of time, so a rate is never a sum of rates.
//!
//! A *batch* is a number of iterations that are timed together. It may time several kinds of loop,
//! called *series*, and gives one sample for each. A *record* is an entry in the result file. Most
//! cases have one, but a case of `links` can have one for each link.

use crate::clock::seconds;
use crate::run::workers::TimeSource;
use crate::{Timing, Topology, Work};
use results::{Sample, WorkerSample};

// These are the values of `details.span` in a result file. Each names a way of timing a sample.

/// The span runs from the first start to the last finish, on the clock of one host.
const HOST_CLOCK: &str = "host clock";
/// The span runs between two events on one GPU.
pub const DEVICE_EVENTS: &str = "device events";
/// The ranks share no clock, so rank 0 times the span, including a barrier at each end.
const BETWEEN_BARRIERS: &str = "between barriers";
/// The sample is the sum of the ranks' own times. See [`sum_of_timings`].
pub const OWN_CLOCKS: &str = "own clocks";

/// Makes a sample whose time and work are the sums of those of `timings`.
pub fn sum_of_timings<'a>(timings: impl Iterator<Item = &'a Timing> + Clone) -> Sample {
    let Work { operations, bytes } = timings.clone().map(Timing::work).sum();
    let seconds = timings.map(Timing::seconds).sum();
    Sample { seconds, operations, bytes, ..Sample::default() }
}

/// The longest time that any rank worked in a batch, over all series of `timings[rank][series]`.
pub fn longest_rank_seconds(timings: &[Vec<Timing>]) -> f64 {
    let seconds_by_rank = timings.iter().map(|series| series.iter().map(Timing::seconds).sum());
    seconds_by_rank.fold(0.0, f64::max)
}

/// The samples of one batch. Only rank 0 has them.
#[derive(Default)]
pub struct Batch {
    /// One sample for each record of the case and each series, indexed as `samples[record][series]`.
    pub samples: Vec<Vec<Sample>>,
    /// How the samples were timed, such as [`DEVICE_EVENTS`].
    pub method: &'static str,
    /// The seconds of barrier overhead that the samples include.
    pub barriers: f64,
}

impl Batch {
    /// Makes the samples of one record from `timings[rank][series]`.
    pub fn over_common_span(timings: &[Vec<Timing>], topology: &Topology) -> Self {
        let mut batch = Self::default();
        let mut samples = Vec::new();
        for series in 0..timings[0].len() {
            let by_rank: Vec<&Timing> = timings.iter().map(|rank| &rank[series]).collect();
            samples.push(batch.sample_series(&by_rank, topology));
        }
        batch.samples.push(samples);
        batch
    }

    /// Makes the samples for ranks that need not work at the same time. A sample adds up their times,
    /// so it describes a typical rank and not their total rate.
    pub fn on_own_clocks(timings: &[Vec<Timing>]) -> Self {
        let sample = |series: usize| Sample {
            series: timings[0][series].series.clone(),
            ..sum_of_timings(timings.iter().map(|rank| &rank[series]))
        };
        let samples = (0..timings[0].len()).map(sample).collect();
        Self { samples: vec![samples], method: OWN_CLOCKS, barriers: 0.0 }
    }

    /// Makes the sample of one series, and updates `method` and `barriers` to match.
    fn sample_series(&mut self, by_rank: &[&Timing], topology: &Topology) -> Sample {
        let active_ranks: Vec<usize> =
            (0..by_rank.len()).filter(|&rank| !by_rank[rank].spans.is_empty()).collect();
        let (&first, others) = active_ranks.split_first().expect("some rank works in every batch");
        let source = by_rank[first].source;
        let share_one_clock = others
            .iter()
            .all(|&rank| source == TimeSource::Host && topology.same_host(rank, first));

        let mut workers = worker_samples(by_rank, share_one_clock);
        let mut span = workers.iter().map(|worker| worker.end).fold(0.0, f64::max);
        match source {
            TimeSource::Sum => {}
            TimeSource::Host if share_one_clock => self.method = HOST_CLOCK,
            TimeSource::Device if share_one_clock => self.method = DEVICE_EVENTS,
            TimeSource::Host | TimeSource::Device => {
                let with_barriers = seconds(by_rank[0].between_barriers);
                self.method = BETWEEN_BARRIERS;
                self.barriers += (with_barriers - span).max(0.0);
                span = with_barriers;
            }
        }
        // The part of a single worker would only repeat the sample.
        if workers.len() == 1 {
            workers = Vec::new();
        }
        let Work { operations, bytes } = by_rank.iter().map(|timing| timing.work()).sum();
        Sample { seconds: span, operations, bytes, series: by_rank[0].series.clone(), workers }
    }
}

/// The part of each thread. Times count from the first start of any rank if the ranks share a clock,
/// and otherwise from the first start of the thread's own rank.
fn worker_samples(by_rank: &[&Timing], share_one_clock: bool) -> Vec<WorkerSample> {
    let earliest_start = by_rank.iter().filter_map(|timing| timing.start()).min();
    let mut workers = Vec::new();
    for (rank, timing) in by_rank.iter().enumerate() {
        let origin = if share_one_clock { earliest_start } else { timing.start() };
        let origin = origin.unwrap_or(0);
        workers.extend(timing.spans.iter().map(|span| WorkerSample {
            rank,
            thread: span.thread,
            start: seconds(span.start - origin),
            end: seconds(span.end - origin),
            operations: span.work.operations,
        }));
    }
    workers
}
