//! Overlap of a transfer with computation.
//!
//! Each round times the transfer alone (`put`), fixed work alone (`work`), and the work placed
//! between issue and wait (`both`). Overlap is `(put + work - both) / put`. A fourth pass reads
//! the clock between the steps, to divide `both` into `issue`, `compute` and `wait`.

use crate::clock::Clock;
use crate::{Crew, Result, Timing, Work, Worker, stats};
use std::hint::black_box;

/// A non-blocking transfer.
pub trait Transfer: Send {
    /// Starts it.
    fn issue(&mut self);

    /// Waits until it is complete.
    fn wait(&mut self);

    /// Does `units` of work that touches no memory. Only a simulation replaces this.
    #[inline]
    fn compute(&mut self, units: u64) {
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

/// The overlap measurement. A rank that is only a target passes no transfer.
pub struct Overlap {
    size: u64,
    units: u64,
}

impl Overlap {
    /// Each transfer moves `size` bytes.
    pub fn new(size: u64) -> Self {
        Self { size, units: 64 }
    }

    /// Sizes the work to take as long as the transfer. Returns the transfers made.
    pub fn tune(&mut self, crew: &Crew, transfer: Option<&mut impl Transfer>) -> Work {
        let (Some(transfer), mut transfers) = (transfer, 0) else { return Work::default() };
        let alone = pace(crew, || {
            transfer.issue();
            transfer.wait();
            transfers += 1;
        });
        // A call's fixed cost makes time not quite proportional to units, so close in by steps.
        for _ in 0..3 {
            let work = pace(crew, || transfer.compute(self.units));
            self.units = ((self.units as f64 * alone / work).round() as u64).clamp(1, 1 << 40);
        }
        Work::new(transfers, self.size)
    }

    /// One round of all the series.
    pub fn batch<T: Transfer>(
        &self,
        crew: &mut Crew,
        mut transfer: Option<&mut T>,
        iterations: u64,
    ) -> Result<Vec<Timing>> {
        let (units, clock) = (self.units, crew.clock());
        let (moving, idle) = (Work::new(iterations, self.size), Work::new(iterations, 0));
        let (put, _) = pass(crew, &mut transfer, moving, |transfer, _| {
            transfer.issue();
            transfer.wait();
        })?;
        let (work, _) = pass(crew, &mut transfer, idle, |transfer, _| transfer.compute(units))?;
        let (both, _) = pass(crew, &mut transfer, moving, |transfer, _| {
            transfer.issue();
            transfer.compute(units);
            transfer.wait();
        })?;
        let (stepped, steps) = pass(crew, &mut transfer, moving, |transfer, steps| {
            steps.start(clock);
            transfer.issue();
            steps.end(0, clock);
            transfer.compute(units);
            steps.end(1, clock);
            transfer.wait();
            steps.end(2, clock);
        })?;
        let reads = (crew.grain().cost * 1e9 * iterations as f64) as u64;
        let step =
            |index: usize| stepped.step(steps.totals[index].saturating_sub(reads), index == 0);
        Ok(vec![
            put.series("put"),
            work.series("work"),
            both.series("both"),
            step(0).series("issue"),
            step(1).series("compute"),
            step(2).series("wait"),
        ])
    }
}

/// Times `body` once for each of the work's operations.
fn pass<T: Transfer>(
    crew: &mut Crew,
    transfer: &mut Option<&mut T>,
    work: Work,
    body: impl Fn(&mut T, &mut Steps) + Sync,
) -> Result<(Timing, Steps)> {
    let mut state = transfer.as_deref_mut().map(|transfer| (transfer, Steps::default()));
    let timing = crew.time(state.as_mut_slice(), |worker: &Worker, (transfer, steps)| {
        let once = || {
            body(transfer, steps);
            Ok(())
        };
        worker.repeat(work.operations, once).map(|()| work)
    })?;
    Ok((timing, state.map(|(_, steps)| steps).unwrap_or_default()))
}

/// Nanoseconds spent in issue, compute and wait.
#[derive(Default)]
struct Steps {
    totals: [u64; 3],
    last: u64,
}

impl Steps {
    fn start(&mut self, clock: &dyn Clock) {
        self.last = clock.now();
    }

    fn end(&mut self, step: usize, clock: &dyn Clock) {
        let now = clock.now();
        self.totals[step] += now - self.last;
        self.last = now;
    }
}

/// The median nanoseconds a call, over five runs that dwarf the clock's cost.
fn pace(crew: &Crew, mut call: impl FnMut()) -> f64 {
    let (clock, wanted) = (crew.clock(), (crew.grain().floor() * 1e12).max(2e5) as u64);
    let mut run = |calls: u64| {
        crew.tick();
        let start = clock.now();
        (0..calls).for_each(|_| call());
        clock.now() - start
    };
    // The first call may set up a connection.
    run(1);
    let calls =
        (0..24).map(|power| 1 << power).find(|&calls| run(calls) >= wanted).unwrap_or(1 << 24);
    stats::median((0..5).map(|_| run(calls) as f64 / calls as f64))
}
