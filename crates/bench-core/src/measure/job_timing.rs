//! This module reduces the timings of one batch over all ranks. It makes two collective calls of a
//! fixed size, however large the job is.
//!
//! A *batch* is a number of iterations that are timed together. It may time several kinds of loop,
//! called *series*. A rank is *timed* in a series if it did any operations there.

use crate::clock::seconds;
use crate::run::workers::TimeSource;
use crate::{OrderedWord, Rank, Reduction, Timing, Work};

/// What all ranks did in one batch.
pub struct JobBatch {
    pub series: Vec<JobTiming>,
    /// The longest time that any rank worked, over all series.
    pub longest_rank_seconds: f64,
    /// Whether a rank's clock did not advance while that rank worked.
    pub has_stopped_clock: bool,
}

/// What all timed ranks did in one series of a batch.
pub struct JobTiming {
    pub series: Option<String>,
    pub source: TimeSource,
    pub work: Work,
    pub threads: usize,
    /// The sum of the ranks' times.
    pub rank_seconds: f64,
    pub longest_rank_seconds: f64,
    /// The seconds for one operation on the fastest rank.
    pub fastest_operation: f64,
    /// The seconds for one operation on the slowest rank.
    pub slowest_operation: f64,
    /// The first start and the last finish in nanoseconds, if all timed ranks read the same clock.
    pub on_one_clock: Option<[u64; 2]>,
    /// The longest time from a rank's start until it left the closing barrier. The rank that started
    /// first leaves that barrier after all have finished, so this covers the work of all ranks.
    pub until_all_finished: f64,
}

/// The words of one rank, of which the largest over all ranks are kept. A value whose smallest is
/// needed has its bits inverted, which reverses the order.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Extremes {
    source: i64,
    highest_host: i64,
    inverted_lowest_host: i64,
    inverted_first_start: i64,
    last_end: i64,
    seconds: i64,
    until_all_finished: i64,
    slowest_operation: i64,
    inverted_fastest_operation: i64,
    /// The rank's time in all series together.
    batch_seconds: i64,
    has_stopped_clock: i64,
}

/// The words of one rank that are added up over all ranks.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Sums {
    ranks: u64,
    threads: u64,
    operations: u64,
    bytes: u64,
    nanoseconds: u64,
}

const SOURCES: [TimeSource; 3] = [TimeSource::Host, TimeSource::Device, TimeSource::Sum];

impl JobBatch {
    /// `timings` has this rank's timing of each series. This is a collective call.
    pub fn reduce(rank: &Rank, timings: &[Timing]) -> Self {
        let host = rank.topology.host_index(rank.team.rank());
        let batch_seconds = timings.iter().map(Timing::seconds).sum();
        let mut extremes: Vec<_> =
            timings.iter().map(|timing| Extremes::of(timing, host, batch_seconds)).collect();
        let mut sums: Vec<_> = timings.iter().map(Sums::of).collect();
        rank.team.all_reduce(bytemuck::cast_slice_mut(&mut extremes), Reduction::Max);
        rank.team.all_reduce(bytemuck::cast_slice_mut(&mut sums), Reduction::Sum);

        let mut batch =
            Self { series: Vec::new(), longest_rank_seconds: 0.0, has_stopped_clock: false };
        for (timing, extremes, sums) in itertools::izip!(timings, extremes, sums) {
            assert!(sums.ranks > 0, "some rank works in every series of a batch");
            let batch_seconds = f64::from_word(extremes.batch_seconds);
            batch.longest_rank_seconds = batch.longest_rank_seconds.max(batch_seconds);
            batch.has_stopped_clock |= extremes.has_stopped_clock == 1;
            batch.series.push(JobTiming::new(timing.series.clone(), extremes, sums));
        }
        batch
    }
}

impl JobTiming {
    fn new(series: Option<String>, extremes: Extremes, sums: Sums) -> Self {
        let source = SOURCES[extremes.source as usize];
        let is_one_host = extremes.highest_host == !extremes.inverted_lowest_host;
        let is_one_clock = sums.ranks == 1 || (source == TimeSource::Host && is_one_host);
        let bounds = [!extremes.inverted_first_start, extremes.last_end].map(u64::from_word);
        Self {
            series,
            source,
            work: Work { operations: sums.operations, bytes: sums.bytes },
            threads: sums.threads as usize,
            rank_seconds: seconds(sums.nanoseconds),
            longest_rank_seconds: f64::from_word(extremes.seconds),
            fastest_operation: f64::from_word(!extremes.inverted_fastest_operation),
            slowest_operation: f64::from_word(extremes.slowest_operation),
            on_one_clock: if is_one_clock { Some(bounds) } else { None },
            until_all_finished: seconds(u64::from_word(extremes.until_all_finished)),
        }
    }
}

impl Extremes {
    fn of(timing: &Timing, host: usize, batch_seconds: f64) -> Self {
        let (Some(start), Some(end)) = (timing.start(), timing.end()) else {
            return bytemuck::cast([i64::MIN; size_of::<Self>() / size_of::<i64>()]);
        };
        let source = SOURCES.iter().position(|&source| source == timing.source);
        let operation_seconds = timing.seconds() / timing.work().operations as f64;
        Self {
            source: source.expect("every source is listed") as i64,
            highest_host: host.to_word(),
            inverted_lowest_host: !host.to_word(),
            inverted_first_start: !start.to_word(),
            last_end: end.to_word(),
            seconds: timing.seconds().to_word(),
            until_all_finished: timing.until_all_finished.to_word(),
            slowest_operation: operation_seconds.to_word(),
            inverted_fastest_operation: !operation_seconds.to_word(),
            batch_seconds: batch_seconds.to_word(),
            has_stopped_clock: (timing.source != TimeSource::Sum && end <= start).into(),
        }
    }
}

impl Sums {
    fn of(timing: &Timing) -> Self {
        let Work { operations, bytes } = timing.work();
        Self {
            ranks: (!timing.spans.is_empty()).into(),
            threads: timing.spans.len() as u64,
            operations,
            bytes,
            nanoseconds: timing.nanoseconds(),
        }
    }
}
