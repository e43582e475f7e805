//! This module decides how often each message size is repeated, by IMB's rules, and warms it up.
//!
//! A *repetition* is one iteration of a benchmark's loop. A *batch* is all the repetitions of one
//! size, and is timed as a whole. A *trial* is a batch whose time is not reported.

use super::catalogue::BenchmarkKind;
use super::option_values::{AggregateMode, IterationPolicy};
use super::options::{BENCHMARK, LIMITS, MODE, PAUSE, POLICY, RANKS};
use super::options::{SIZE_EXPONENTS, TIME_LIMIT, WARM_UP};
use bench_core::axes::SIZE;
use bench_core::{Checked, Collective, Observations, Params, Timing, Work, Workers, Workload};
use std::time::Duration;

/// The trial run that estimates the time of a repetition lasts at most this long.
const MAX_TRIAL_SECONDS: f64 = 1.0;

const PAUSE_AFTER_SIZE: Duration = Duration::from_millis(100);

/// Returns the number of repetitions before `-time` reduces it.
pub fn max_repetitions(params: &Params) -> u64 {
    let limits = params.get(&LIMITS);
    let size = params.get(&SIZE);
    match params.get(&POLICY) {
        IterationPolicy::Off => limits.repetitions,
        IterationPolicy::MultipleNp => {
            let ranks = params.get(&RANKS);
            let largest_size = (1u64 << params.get(&SIZE_EXPONENTS).max) as f64;
            let fraction = largest_size / (ranks as f64 * size.max(4) as f64 + largest_size);
            let repetitions = (limits.repetitions as f64 * fraction).round() as u64;
            (repetitions / ranks).max(1) * ranks
        }
        IterationPolicy::Dynamic => {
            let synchronises_each = params.find(&MODE) == Some(AggregateMode::NonAggregate)
                || params.get(&BENCHMARK).kind == BenchmarkKind::Window;
            let limit = if synchronises_each {
                limits.non_aggregate_repetitions
            } else {
                limits.repetitions
            };
            let volume = limits.mebibytes.saturating_mul(1 << 20);
            volume.checked_div(size).unwrap_or(u64::MAX).clamp(1, limit)
        }
    }
}

/// Wraps a workload so that each of its batches has IMB's number of repetitions.
pub struct Repeated<'a> {
    inner: Box<dyn Workload + 'a>,
    params: &'a Params,
    repetitions: u64,
    untimed_work: Work,
}

impl<'a> Repeated<'a> {
    pub fn new(inner: Box<dyn Workload + 'a>, params: &'a Params) -> Self {
        Self { inner, params, repetitions: max_repetitions(params), untimed_work: Work::default() }
    }

    /// Runs an untimed batch, and returns the slowest rank's seconds per repetition.
    fn run_trial(&mut self, workers: &mut Workers, repetitions: u64) -> Collective<f64> {
        let timings = self.inner.batch(workers, repetitions)?;
        self.untimed_work += timings.iter().map(Timing::work).sum();
        let own_seconds = timings.iter().map(Timing::seconds).fold(0.0, f64::max);
        Ok(workers.rank.team.max(own_seconds) / repetitions as f64)
    }

    fn repetitions_within(&self, limit_seconds: f64, seconds_per_repetition: f64) -> u64 {
        ((limit_seconds / seconds_per_repetition) as u64).clamp(1, self.repetitions)
    }
}

impl Workload for Repeated<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.inner.check(workers)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.inner.check_after_sampling(workers)
    }

    /// IMB's trial run warms a size up more than its warm-up does, so this makes the same trial.
    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        if self.params.get(&POLICY) == IterationPolicy::Dynamic {
            let limit_seconds = self.params.get(&TIME_LIMIT).as_secs_f64();
            let first_estimate = self.run_trial(workers, 1)?;
            let trial_seconds = limit_seconds.min(MAX_TRIAL_SECONDS);
            let trial_repetitions = self.repetitions_within(trial_seconds, first_estimate);
            let estimate = self.run_trial(workers, trial_repetitions)?;
            self.repetitions = self.repetitions_within(limit_seconds, estimate);
        }
        if self.params.get(&WARM_UP) {
            // The warm-up is a tenth of the repetitions, but at least ten if there are that many.
            let warm_up = (self.repetitions / 10).max(self.repetitions.min(10));
            self.run_trial(workers, warm_up)?;
        }
        Ok(std::mem::take(&mut self.untimed_work))
    }

    fn batch(&mut self, workers: &mut Workers, _: u64) -> Collective<Vec<Timing>> {
        self.inner.batch(workers, self.repetitions)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let mut observations = self.inner.finish(workers)?;
        observations.details.insert("repetitions".to_owned(), self.repetitions.into());
        if self.params.get(&PAUSE) {
            std::thread::sleep(PAUSE_AFTER_SIZE);
        }
        Ok(observations)
    }
}
