//! Times the steps of a halo exchange, for any method.
//!
//! A timed step writes its own number to every boundary cell, and adds up the ghost cells. The sum
//! over a batch therefore shows whether every step delivered that step's data.

use super::layout::COPIES;
use super::measure::SERIES_WITH_WORK;
use super::step::{Exchange, Step, StepCells};
use super::{Halo, HaloTransport, check};
use bench_core::measure::overlap::{arithmetic, units_per_second};
use bench_core::strided::WORD_BYTES;
use bench_core::{Checked, Collective, Observations, Rank, Result, Timing, Work, Worker};
use bench_core::{Workers, Workload};

pub struct HaloWorkload<T> {
    halo: Halo,
    transport: T,
    next_step: Step,
    /// The argument of `arithmetic` for the interior work of one step.
    work_units: u64,
    /// The error of the first batch that did not deliver its data.
    batch_error: Option<String>,
}

impl<T: HaloTransport> HaloWorkload<T> {
    /// This is collective. It writes all the memory, which keeps page faults out of the timed loop.
    pub fn new(halo: Halo, transport: T, rank: &Rank) -> Self {
        check::initialise(&halo, &transport, rank);
        rank.team.barrier();
        Self { halo, transport, next_step: Step::FIRST, work_units: 0, batch_error: None }
    }

    fn work_of(&self, steps: u64) -> Work {
        Work::new(steps, self.halo.cells_per_step() * WORD_BYTES as u64)
    }

    fn time_steps(
        &mut self,
        workers: &Workers,
        steps: u64,
        work: impl Fn() + Copy,
    ) -> Result<Timing> {
        let first = self.next_step;
        let last = Step(first.0 + steps - 1);
        self.next_step = last.next();
        let calls = self.transport.exchange()?;
        let cells = StepCells::of_each_copy(&self.halo, &self.transport);
        let done = self.work_of(steps);
        let cells_per_step = self.halo.cells_per_step();

        let mut found = 0;
        let timing;
        let expected;
        if self.halo.touches {
            timing = workers.time_main_thread(|worker| {
                found = repeat_steps::<true>(&calls, &cells, worker, first, steps, work)?;
                Ok(done)
            })?;
            let sum_of_numbers = u128::from(first.0 + last.0) * u128::from(steps) / 2;
            expected = cells_per_step.wrapping_mul(sum_of_numbers as u64);
        } else {
            cells.iter().for_each(|copy| copy.write_boundary(first.0));
            timing = workers.time_main_thread(|worker| {
                repeat_steps::<false>(&calls, &cells, worker, first, steps, work)?;
                Ok(done)
            })?;
            found = cells[last.copy()].sum_of_ghosts();
            expected = cells_per_step.wrapping_mul(first.0);
        }
        if found != expected && self.batch_error.is_none() {
            self.batch_error = Some(format!(
                "in the timed steps {} to {}, some ghost cells did not hold their neighbour's \
                 boundary: their sum is {found}, and should be {expected}",
                first.0, last.0
            ));
        }
        Ok(timing)
    }
}

/// The timed loop. Returns the sum of the ghost cells that it read.
#[inline(never)]
fn repeat_steps<const TOUCHES: bool>(
    calls: &impl Exchange,
    cells: &[StepCells; COPIES],
    worker: &Worker,
    first: Step,
    steps: u64,
    work: impl Fn() + Copy,
) -> Result<u64> {
    let mut step = first;
    let mut sum = 0u64;
    worker.repeat(steps, || {
        let cells = &cells[step.copy()];
        if TOUCHES {
            cells.write_boundary(step.0);
        }
        cells.exchange(calls, step, work)?;
        if TOUCHES {
            sum = sum.wrapping_add(cells.sum_of_ghosts());
        }
        step = step.next();
        Ok(())
    })?;
    Ok(sum)
}

impl<T: HaloTransport> Workload for HaloWorkload<T> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let first = self.next_step;
        let fault = check::run(&self.halo, &self.transport, &mut self.next_step, workers.rank)?;
        Ok(Checked { work: self.work_of(self.next_step.0 - first.0), fault })
    }

    /// Every rank does the same amount of work, which takes the given time on the fastest of them.
    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        if !self.halo.work.is_zero() {
            let speed = workers.rank.team.max(units_per_second());
            self.work_units = (self.halo.work.as_secs_f64() * speed).ceil() as u64;
        }
        Ok(Work::default())
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        if self.halo.work.is_zero() {
            return Ok(vec![self.time_steps(workers, iterations, || ())?]);
        }
        let units = self.work_units;
        let with_work = self.time_steps(workers, iterations, || arithmetic(units))?;
        let without_work = self.time_steps(workers, iterations, || ())?;
        let work_alone = workers.time_main_thread(|worker| {
            worker.repeat(iterations, || {
                arithmetic(units);
                Ok(())
            })?;
            Ok(Work::new(iterations, 0))
        })?;
        let timings = [with_work, without_work, work_alone].into_iter().zip(SERIES_WITH_WORK);
        Ok(timings.map(|(timing, series)| timing.named(series)).collect())
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = self.check(workers)?;
        checked.keep_first_fault(self.batch_error.take());
        Ok(checked)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        workers.rank.team.barrier();
        let mut observations = Observations::default();
        observations.details.insert("grid".to_owned(), self.halo.grid.extents.record());
        if let Some(component) = self.transport.component() {
            observations.details.insert("transport".to_owned(), component.into());
        }
        self.transport.close(self.next_step)?;
        Ok(observations)
    }
}
