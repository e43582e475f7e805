//! Overlap of a transfer with computation.
//!
//! Each round times the transfer alone (`put`), fixed work alone (`work`), and the work placed
//! between issue and wait (`both`). Overlap is `(put + work - both) / put`. A fourth pass reads
//! the clock between the steps, to divide `both` into `issue`, `compute` and `wait`.

use super::Measure;
use super::rates::{Totals, metric};
use crate::run::workers::{Rank, TimeSource};
use crate::{Result, Timing, Work, Workers, clock::real_seconds};
use results::MetricName::{
    self, BothTime, ComputeTime, IssueTime, Latency, PutTime, WaitTime, WorkTime,
};
use results::{Better, CaseRecord, Metric, Sample, Unit, stats};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{collections::BTreeMap, hint::black_box};

/// The samples of one round, in order, and the time that each gives.
const SERIES: [(&str, MetricName); 6] = [
    ("put", PutTime),
    ("work", WorkTime),
    ("both", BothTime),
    ("issue", IssueTime),
    ("compute", ComputeTime),
    ("wait", WaitTime),
];

/// The measure. Its batches come from [`Rounds`].
pub struct Overlap;

impl Measure for Overlap {
    fn headline(&self) -> MetricName {
        MetricName::Overlap
    }

    fn figure(&self, samples: &[Sample]) -> Metric {
        let overlaps = samples.chunks(SERIES.len()).map(|round| {
            let [put, work, both] = [0, 1, 2].map(|series| Totals::of(&round[series]).latency());
            (put + work - both) / put
        });
        stats::summarise(overlaps, Unit::Fraction, Better::Higher)
    }

    /// The three steps are timed in a pass of their own, since reading the clock between them
    /// disturbs a short put. They divide the undisturbed time of `both`, so they add up to it.
    fn add_figures(&self, record: &mut CaseRecord) {
        let series = |index| record.samples[index..].iter().step_by(SERIES.len()).map(Totals::of);
        let mut times = [0, 1, 2, 3, 4, 5].map(|index| metric(&Latency, series(index)));
        let total: f64 = times[3..].iter().map(|step| step.value).sum();
        let factor = if total > 0.0 { times[2].value / total } else { 0.0 };
        for step in &mut times[3..] {
            let figures = step.low.iter_mut().chain(&mut step.high).chain([&mut step.value]);
            figures.for_each(|figure| *figure *= factor);
            step.tail = BTreeMap::new();
        }
        record.metrics.extend(SERIES.map(|(_, name)| name).into_iter().zip(times));
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        let headings = ["alone", "issue", "compute", "wait", "together"];
        headings.into_iter().zip([PutTime, IssueTime, ComputeTime, WaitTime, BothTime]).collect()
    }

    /// Overlap can be 0, so its precision is in absolute points.
    fn precision_base(&self, _: &Metric) -> f64 {
        1.0
    }

    fn series(&self) -> usize {
        SERIES.len()
    }
}

/// A non-blocking transfer.
pub trait Transfer {
    /// Starts it, calls `meanwhile`, and waits until it is complete.
    fn run(&mut self, meanwhile: impl FnOnce()) -> Result<()>;

    /// Does `units` of work that touches no memory. Only a simulation replaces this.
    #[inline]
    fn compute(units: u64) {
        arithmetic(units);
    }
}

/// Work that the compiler cannot remove. Its eight independent chains keep the core's issue slots
/// full; one dependent chain would leave room for a short put to hide in, with no help from the
/// library.
#[inline(never)]
pub fn arithmetic(units: u64) {
    let mut chains = black_box([1u64, 2, 3, 4, 5, 6, 7, 8]);
    for unit in 0..black_box(units) {
        for (shift, chain) in (1..).zip(&mut chains) {
            *chain = chain.rotate_left(shift).wrapping_add(unit);
        }
    }
    black_box(chains);
}

/// Keeps the CPU busy for so many seconds.
pub fn compute_for(seconds: f64) {
    let end = real_seconds() + seconds;
    while real_seconds() < end {
        arithmetic(1000);
    }
}

/// For work beside a transfer. Unwinding would let the caller at memory that is in flight.
#[inline(always)]
pub fn without_unwinding(work: impl FnOnce()) {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| std::process::abort());
}

/// Takes the batches, on the main thread. A rank that is only a target passes no transfer.
pub struct Rounds {
    size: u64,
    units: u64,
}

impl Rounds {
    /// Each transfer moves `size` bytes.
    pub fn new(size: u64) -> Self {
        Self { size, units: 64 }
    }

    /// Sizes the work to take as long as the transfer. Returns the transfers made.
    pub fn tune<T: Transfer>(&mut self, rank: &Rank, transfer: Option<T>) -> Result<Work> {
        let (Some(mut transfer), mut transfers) = (transfer, 0) else { return Ok(Work::default()) };
        let alone = nanoseconds_a_call(rank, || transfer.run(|| transfers += 1))?;
        // A call's fixed cost makes time not quite proportional to units, so close in by steps.
        for _ in 0..3 {
            let work = nanoseconds_a_call(rank, || work_alone::<T>(self.units))?;
            self.units = ((self.units as f64 * alone / work).round() as u64).clamp(1, 1 << 40);
        }
        Ok(Work::new(transfers, self.size))
    }

    /// One round of all the series.
    pub fn batch<T: Transfer>(
        &self,
        workers: &Workers,
        mut transfer: Option<T>,
        iterations: u64,
    ) -> Result<Vec<Timing>> {
        let (units, transfer, clock) = (self.units, &mut transfer, workers.rank.clock);
        let (moving, idle) = (Work::new(iterations, self.size), Work::new(iterations, 0));
        let put = pass(workers, transfer, moving, |transfer| transfer.run(|| ()))?;
        let work = pass(workers, transfer, idle, |_| work_alone::<T>(units))?;
        let both = pass(workers, transfer, moving, |transfer| transfer.run(|| T::compute(units)))?;
        let mut steps = [0; 3];
        let stepped = pass(workers, transfer, moving, |transfer| {
            let (start, mut issued, mut computed) = (clock.now(), 0, 0);
            transfer.run(|| {
                issued = clock.now();
                T::compute(units);
                computed = clock.now();
            })?;
            let [issue, compute, wait] = steps;
            steps = [
                issue + issued - start,
                compute + computed - issued,
                wait + clock.now() - computed,
            ];
            Ok(())
        })?;
        let reads = (workers.rank.clock_limits.cost * 1e9 * iterations as f64) as u64;
        let step = |index: usize| {
            let mut step = Timing { source: TimeSource::Sum, ..stepped.clone() };
            for span in &mut step.spans {
                span.end = span.start + steps[index].saturating_sub(reads);
                span.work = if index == 0 { moving } else { idle };
            }
            step
        };
        let timings = [put, work, both, step(0), step(1), step(2)].into_iter().zip(SERIES);
        Ok(timings.map(|(timing, (name, _))| timing.named(name)).collect())
    }
}

#[inline]
fn work_alone<T: Transfer>(units: u64) -> Result<()> {
    T::compute(units);
    Ok(())
}

/// Times `body` once for each of the work's operations.
fn pass<T>(
    workers: &Workers,
    transfer: &mut Option<T>,
    work: Work,
    mut body: impl FnMut(&mut T) -> Result<()>,
) -> Result<Timing> {
    workers.time_main_thread(|worker| {
        let Some(transfer) = transfer else { return Ok(Work::default()) };
        worker.repeat(work.operations, || body(transfer)).map(|()| work)
    })
}

/// The median nanoseconds a call, over five runs that dwarf the clock's cost.
pub fn nanoseconds_a_call(rank: &Rank, mut call: impl FnMut() -> Result<()>) -> Result<f64> {
    let (clock, wanted) = (rank.clock, (rank.clock_limits.floor() * 1e12).max(2e5) as u64);
    let mut run = |calls: u64| {
        rank.tick();
        let start = clock.now();
        (0..calls).try_for_each(|_| call()).map(|()| clock.now() - start)
    };
    // The first call may set up a connection.
    run(1)?;
    let mut calls = 1;
    while calls < 1 << 24 && run(calls)? < wanted {
        calls *= 2;
    }
    let times: Vec<_> = (0..5).map(|_| run(calls)).collect::<Result<_>>()?;
    Ok(stats::median(times.into_iter().map(|time| time as f64 / calls as f64)))
}
