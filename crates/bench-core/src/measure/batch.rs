//! This module turns the timings of one batch into samples. A sample is all the work over one common
//! span of time, so a rate is never a sum of rates.
//!
//! A *batch* is a number of iterations that are timed together. It may time several kinds of loop,
//! called *series*, and gives one sample for each. A *worker* is one thread of one rank.

use super::job_timing::JobTiming;
use crate::clock::seconds;
use crate::run::workers::TimeSource;
use crate::{Timing, Work};
use results::{RankSpread, Sample, WorkerSample};

// These are the values of `details.span` in a result file. Each names a way of timing a sample.

/// The span runs from the first start to the last finish, on the clock of one host.
const HOST_CLOCK: &str = "host clock";
/// The span runs between two events on one GPU.
pub const DEVICE_EVENTS: &str = "device events";
/// The ranks share no clock. The span is the longest time from a rank's start until it left the
/// barrier that closes the batch.
const BETWEEN_BARRIERS: &str = "between barriers";
/// Each rank's time counts from its own start.
const OWN_CLOCKS: &str = "own clocks";

/// How the times of the ranks make the time of a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SampleTime {
    /// The time in which all ranks did their work. Each thread is stored as a worker.
    CommonSpan,
    /// The sum of the ranks' times, for ranks that need not work at the same time. The sample describes
    /// a typical rank and not their total rate, and it has no workers.
    SumOfRanks,
    /// The time of the slowest rank. Each rank is stored as one worker that starts at time 0.
    SlowestRank,
}

/// The samples of one batch. They do not have their workers yet.
#[derive(Default)]
pub struct Batch {
    /// One sample for each series.
    pub samples: Vec<Sample>,
    /// How the samples were timed, such as [`DEVICE_EVENTS`].
    pub method: &'static str,
    /// The seconds of barrier overhead that the samples include.
    pub barriers: f64,
}

impl Batch {
    pub(crate) fn new(sample_time: SampleTime, timings: &[JobTiming]) -> Self {
        let mut batch = Self { method: OWN_CLOCKS, ..Self::default() };
        for timing in timings {
            let (seconds, all_ranks) = match sample_time {
                SampleTime::CommonSpan => (batch.common_span(timing), Some(spread(timing))),
                SampleTime::SumOfRanks => (timing.rank_seconds, None),
                SampleTime::SlowestRank => (timing.longest_rank_seconds, Some(spread(timing))),
            };
            let Work { operations, bytes } = timing.work;
            let series = timing.series.clone();
            let workers = Vec::new();
            batch.samples.push(Sample { seconds, operations, bytes, series, workers, all_ranks });
        }
        batch
    }

    /// Returns the seconds of one series, and updates `method` and `barriers` to match.
    fn common_span(&mut self, timing: &JobTiming) -> f64 {
        match (timing.source, timing.on_one_clock) {
            (TimeSource::Sum, _) => timing.longest_rank_seconds,
            (source, Some([start, end])) => {
                self.method = if source == TimeSource::Host { HOST_CLOCK } else { DEVICE_EVENTS };
                seconds(end.saturating_sub(start))
            }
            (_, None) => {
                self.method = BETWEEN_BARRIERS;
                self.barriers += (timing.until_all_finished - timing.longest_rank_seconds).max(0.0);
                timing.until_all_finished
            }
        }
    }
}

fn spread(timing: &JobTiming) -> RankSpread {
    RankSpread {
        threads: timing.threads,
        fastest: timing.fastest_operation,
        mean: timing.rank_seconds / timing.work.operations as f64,
        slowest: timing.slowest_operation,
    }
}

/// One rank's part of a sample, as a sample of its own.
pub(crate) fn own_part(
    sample_time: SampleTime,
    rank: usize,
    own: &Timing,
    job: &JobTiming,
) -> Sample {
    let Work { operations, bytes } = own.work();
    let workers = match sample_time {
        SampleTime::CommonSpan => threads_as_workers(rank, own, job),
        SampleTime::SlowestRank if !own.spans.is_empty() => {
            vec![WorkerSample { rank, thread: 0, start: 0.0, end: own.seconds(), operations }]
        }
        SampleTime::SlowestRank | SampleTime::SumOfRanks => Vec::new(),
    };
    Sample { seconds: own.seconds(), operations, bytes, workers, ..Sample::default() }
}

/// Times count from the first start of any rank if the ranks share a clock, and otherwise from the
/// first start of this rank.
fn threads_as_workers(rank: usize, own: &Timing, job: &JobTiming) -> Vec<WorkerSample> {
    // The part of a single worker would only repeat the sample.
    if job.threads == 1 {
        return Vec::new();
    }
    let origin = job.on_one_clock.map(|[start, _]| start).or(own.start()).unwrap_or(0);
    let workers = own.spans.iter().map(|span| WorkerSample {
        rank,
        thread: span.thread,
        start: seconds(span.start - origin),
        end: seconds(span.end - origin),
        operations: span.work.operations,
    });
    workers.collect()
}

/// Makes a sample whose time and work are the sums of those of `samples`.
pub fn sum_of_samples<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Sample {
    let mut sum = Sample::default();
    for sample in samples {
        sum.seconds += sample.seconds;
        sum.operations += sample.operations;
        sum.bytes += sample.bytes;
    }
    sum
}
