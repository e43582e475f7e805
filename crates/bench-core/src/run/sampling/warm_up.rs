//! This module warms a case up, and chooses the number of iterations in a batch.
//!
//! A *batch* is the iterations that are timed together for one sample. The *budget* is the time for
//! which the case may be sampled. The batches that are run to find the number also serve as the
//! warm-up.

use super::commands::{BatchRunner, Phase};
use crate::Collective;

/// The harness never puts more iterations than this in a batch, however fast they seem.
const MAX_ITERATIONS: u64 = 1 << 32;

/// A batch is sized so that about this many fit in the time budget.
const BATCHES_PER_BUDGET: f64 = 50.0;

/// A large budget gives more batches of this length, and not longer ones.
const MAX_BATCH_SECONDS: f64 = 0.05;

/// A batch grows to this multiple of the length that it needs, so that the next is not just too short.
const OVERSHOOT: f64 = 1.2;

/// The largest factor by which a batch may be longer than the previous one.
const MAX_GROWTH: f64 = 10.0;

/// Runs the warm-up, and returns the number of iterations for each sample. Only rank 0 calls this.
pub fn warm_up(runner: &mut BatchRunner, budget_seconds: f64) -> Collective<u64> {
    let case = runner.case;
    if let Some(iterations @ 1..) = case.warmup {
        runner.run_batch(Phase::WarmUp, iterations)?;
    }
    if case.warmup.is_some()
        && let Some(iterations) = case.iterations
    {
        return Ok(iterations);
    }
    let max_iterations = case.iterations.unwrap_or(MAX_ITERATIONS);
    let calibrated = grow_batches(runner, budget_seconds, max_iterations)?;
    Ok(case.iterations.unwrap_or(calibrated))
}

/// Runs longer and longer batches until two in a row are long enough. One would not do, because a
/// single interruption can make a short batch look long.
fn grow_batches(
    runner: &mut BatchRunner,
    budget_seconds: f64,
    max_iterations: u64,
) -> Collective<u64> {
    let timer_error = runner.rank().clock_limits.timer_error();
    let mut iterations = 1;
    let mut barrier_seconds = f64::INFINITY;
    let mut previous_was_long = false;
    loop {
        let timed = runner.run_batch(Phase::WarmUp, iterations)?;
        barrier_seconds = barrier_seconds.min(timed.batch.barriers);
        let target_seconds = target_batch_seconds(budget_seconds, timer_error, barrier_seconds);

        let is_at_limit = iterations == max_iterations;
        let is_long = timed.seconds >= target_seconds || is_at_limit;
        let is_too_slow_to_repeat = is_at_limit && timed.seconds > budget_seconds;
        if (is_long && previous_was_long) || is_too_slow_to_repeat {
            return Ok(iterations);
        }
        if !is_long {
            let growth = (OVERSHOOT * target_seconds / timed.seconds).min(MAX_GROWTH);
            iterations = ((iterations as f64 * growth).ceil() as u64).min(max_iterations);
        }
        previous_was_long = is_long;
    }
}

/// How long a batch should take. It is long enough that the timer adds at most 0.1%, and that the
/// barriers add at most 1% unless that would take over a fifth of the budget.
fn target_batch_seconds(budget_seconds: f64, timer_error: f64, barrier_seconds: f64) -> f64 {
    let for_budget = (budget_seconds / BATCHES_PER_BUDGET).min(MAX_BATCH_SECONDS);
    let for_timer = 1000.0 * timer_error;
    let for_barriers = (100.0 * barrier_seconds).min(budget_seconds / 5.0);
    for_budget.max(for_timer).max(for_barriers)
}
