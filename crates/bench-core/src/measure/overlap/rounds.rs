//! This module calibrates the computation of an overlap case, and times its rounds.
//!
//! A *round* is four timed loops, called *passes*. They run the transfer alone (`put`), the
//! computation alone (`work`), and the two together (`both`). The fourth repeats `both`, and reads
//! the clock between its *steps*: issue, compute and wait.

use super::compute::arithmetic;
use super::metrics::Series;
use crate::run::workers::TimeSource;
use crate::{Rank, Result, Timing, Work, Workers};
use results::stats;

const INITIAL_COMPUTE_UNITS: u64 = 64;
const MAX_COMPUTE_UNITS: u64 = 1 << 40;

/// A call has a fixed overhead, so its time is not quite proportional to its units. The calibration
/// therefore corrects the units several times.
const CALIBRATION_STEPS: usize = 3;

/// A non-blocking transfer.
pub trait OverlappedTransfer {
    /// Issues the transfer, calls `meanwhile`, and then waits until the transfer is complete.
    fn run(&mut self, meanwhile: impl FnOnce()) -> Result<()>;

    /// Does `units` of computation that touches no memory. Only a simulation overrides this.
    #[inline]
    fn compute(units: u64) {
        arithmetic(units);
    }
}

/// Times the batches of an overlap case on the main thread. A rank that is only a target passes
/// `None` as its transfer.
pub struct OverlapRounds {
    message_bytes: u64,
    compute_units: u64,
}

/// The nanoseconds spent in each step, summed over the iterations of a pass.
#[derive(Default)]
struct StepTimes {
    issue: u64,
    compute: u64,
    wait: u64,
}

impl OverlapRounds {
    pub fn new(message_bytes: u64) -> Self {
        Self { message_bytes, compute_units: INITIAL_COMPUTE_UNITS }
    }

    /// Sizes the computation so that it takes as long as the transfer. Returns the transfers made.
    pub fn tune<T: OverlappedTransfer>(
        &mut self,
        rank: &Rank,
        transfer: Option<T>,
    ) -> Result<Work> {
        let Some(mut transfer) = transfer else { return Ok(Work::default()) };
        let mut transfer_count = 0;
        let transfer_time = nanoseconds_per_call(rank, || transfer.run(|| transfer_count += 1))?;
        for _ in 0..CALIBRATION_STEPS {
            let compute_time =
                nanoseconds_per_call(rank, || compute_alone::<T>(self.compute_units))?;
            let units = (self.compute_units as f64 * transfer_time / compute_time).round() as u64;
            self.compute_units = units.clamp(1, MAX_COMPUTE_UNITS);
        }
        Ok(Work::new(transfer_count, self.message_bytes))
    }

    /// Times one round, and returns a timing for each series.
    pub fn batch<T: OverlappedTransfer>(
        &self,
        workers: &Workers,
        mut transfer: Option<T>,
        iterations: u64,
    ) -> Result<Vec<Timing>> {
        let transfer = &mut transfer;
        let units = self.compute_units;
        let clock = workers.rank.clock;
        let with_bytes = Work::new(iterations, self.message_bytes);
        let without_bytes = Work::new(iterations, 0);

        let put = time_pass(workers, transfer, with_bytes, |transfer| transfer.run(|| ()))?;
        let work = time_pass(workers, transfer, without_bytes, |_| compute_alone::<T>(units))?;
        let both = time_pass(workers, transfer, with_bytes, |transfer| {
            transfer.run(|| T::compute(units))
        })?;

        let mut steps = StepTimes::default();
        let stepped = time_pass(workers, transfer, with_bytes, |transfer| {
            let mut issued = 0;
            let mut computed = 0;
            let start = clock.now();
            transfer.run(|| {
                issued = clock.now();
                T::compute(units);
                computed = clock.now();
            })?;
            let completed = clock.now();
            steps.issue += issued - start;
            steps.compute += computed - issued;
            steps.wait += completed - computed;
            Ok(())
        })?;

        // Each step includes one read of the clock in every iteration.
        let clock_overhead = (workers.rank.clock_limits.cost * 1e9 * iterations as f64) as u64;
        let step_timing = |nanoseconds: u64, work: Work| {
            let mut timing = Timing { source: TimeSource::Sum, ..stepped.clone() };
            for span in &mut timing.spans {
                span.end = span.start + nanoseconds.saturating_sub(clock_overhead);
                span.work = work;
            }
            timing
        };
        Ok(vec![
            put.named(Series::Put.name()),
            work.named(Series::Work.name()),
            both.named(Series::Both.name()),
            step_timing(steps.issue, with_bytes).named(Series::Issue.name()),
            step_timing(steps.compute, without_bytes).named(Series::Compute.name()),
            step_timing(steps.wait, without_bytes).named(Series::Wait.name()),
        ])
    }
}

#[inline]
fn compute_alone<T: OverlappedTransfer>(units: u64) -> Result<()> {
    T::compute(units);
    Ok(())
}

/// Times a loop that calls `body` once for each operation of `work`.
fn time_pass<T>(
    workers: &Workers,
    transfer: &mut Option<T>,
    work: Work,
    mut body: impl FnMut(&mut T) -> Result<()>,
) -> Result<Timing> {
    workers.time_main_thread(|worker| {
        let Some(transfer) = transfer else { return Ok(Work::default()) };
        worker.repeat(work.operations, || body(transfer))?;
        Ok(work)
    })
}

/// Estimates the time of one `call`, as the median over several runs. Each run is long enough that
/// the timer overhead is negligible.
pub fn nanoseconds_per_call(rank: &Rank, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    const RUNS: usize = 5;
    const MAX_CALLS: u64 = 1 << 24;
    const MIN_RUN_NANOSECONDS: f64 = 2e5;

    // A run lasts at least 1000 times the timer's error, which is in seconds.
    let target_nanoseconds =
        (rank.clock_limits.timer_error() * 1e12).max(MIN_RUN_NANOSECONDS) as u64;
    let mut time_calls = |calls: u64| -> Result<u64> {
        rank.tick();
        let start = rank.clock.now();
        for _ in 0..calls {
            call()?;
        }
        Ok(rank.clock.now() - start)
    };
    // The first call may set up a connection.
    time_calls(1)?;
    let mut calls = 1;
    while calls < MAX_CALLS && time_calls(calls)? < target_nanoseconds {
        calls *= 2;
    }
    let mut times = Vec::new();
    for _ in 0..RUNS {
        times.push(time_calls(calls)? as f64 / calls as f64);
    }
    Ok(stats::median(times))
}
