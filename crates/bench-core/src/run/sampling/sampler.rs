//! This module takes the samples of one case, and turns them into metrics and warnings.
//!
//! Each sample comes from one *batch*, which is a number of iterations that are timed together. The
//! warm-up chooses that number, unless the case fixes it. With `--tails`, a further pass then times
//! single iterations, for percentiles.

use super::commands::{BatchRunner, Phase};
use super::disturbance::Disturbance;
use super::stopping_rule::{StopReason, StopTest, StoppingRule};
use super::warm_up::warm_up;
use crate::clock::{real_seconds, seconds};
use crate::measure::DEVICE_EVENTS;
use crate::measure::tails::{TailPass, add_percentiles};
use crate::run::{Event, Listener};
use crate::{Case, Collective, Measure, Work, Workers, Workload};
use results::{CaseRecord, Unit, Warning, WarningCode, stats, units};

/// A case gets a warning if the timer and the barriers take more than this fraction of a batch.
const MAX_OVERHEAD_FRACTION: f64 = 0.05;

/// Warms up and samples a case. This is a collective call. On rank 0 it fills `records` with samples
/// and metrics, and returns the work of the warm-up.
///
/// `slowest_iteration` is the number of seconds that an iteration of the first batch may take.
pub fn sample(
    case: &Case,
    rule: &mut StoppingRule,
    slowest_iteration: f64,
    workload: &mut dyn Workload,
    workers: &mut Workers,
    records: &mut [CaseRecord],
    emit: &mut Listener,
) -> Collective<Work> {
    let runner = &mut BatchRunner {
        case,
        workload,
        workers,
        emit,
        slowest_iteration,
        is_first_batch: true,
        warm_up_work: Work::default(),
    };
    if !runner.rank().is_root() {
        runner.follow_rank_0()?;
        return Ok(Work::default());
    }

    let iterations = warm_up(runner, rule.budget)?;
    let summary = take_samples(runner, rule, iterations, records)?;
    if case.has_tails {
        measure_tails(runner, rule.budget, records)?;
    }
    for record in records {
        add_metrics(record, &*case.measure);
        record.details.insert("stopped".to_owned(), summary.stop_reason.as_str().into());
        record.details.extend(summary.disturbance.details());
        add_warnings(record, runner, rule, &summary);
    }
    runner.stop();
    Ok(runner.warm_up_work)
}

/// How the sampling of a case went.
struct SamplingSummary {
    stop_reason: StopReason,
    disturbance: Disturbance,
    /// The median length of a batch.
    batch_seconds: f64,
    /// The median time that the timer and the barriers add to a batch.
    overhead_seconds: f64,
}

/// Adds samples to `records` until the stopping rule is met.
fn take_samples(
    runner: &mut BatchRunner,
    rule: &mut StoppingRule,
    iterations: u64,
    records: &mut [CaseRecord],
) -> Collective<SamplingSummary> {
    let rank = runner.rank();
    let case = runner.case;
    let mut stop_test = StopTest::new(rule);
    let mut batch_seconds = Vec::new();
    let mut barrier_seconds = Vec::new();

    let sampling_start = rank.clock.now();
    let lost_before = runner.read_lost_time();
    let mut batch_boundaries = vec![real_seconds()];
    let stop_reason = loop {
        let timed = runner.run_batch(Phase::Sampling, iterations)?;
        batch_boundaries.push(real_seconds());
        batch_seconds.push(timed.seconds);
        barrier_seconds.push(timed.batch.barriers);
        for (record, samples) in records.iter_mut().zip(timed.batch.samples) {
            record.samples.extend(samples);
            record.details.entry("span".to_owned()).or_insert_with(|| timed.batch.method.into());
        }
        let sample_count = batch_seconds.len();
        (runner.emit)(Event::Sampled(sample_count))?;

        let spent_seconds = seconds(rank.clock.now() - sampling_start);
        let largest_error = || {
            let errors = records.iter().map(|record| relative_error(record, &*case.measure));
            errors.fold(0.0, f64::max)
        };
        if let Some(reason) =
            stop_test.after_sample(sample_count as u64, spent_seconds, largest_error)
        {
            break reason;
        }
    };

    let mut lost = runner.read_lost_time();
    for (after, &before) in lost.iter_mut().flatten().zip(lost_before.iter().flatten()) {
        *after = after.since(before);
    }
    let disturbance = Disturbance {
        lost,
        batch_seconds: batch_boundaries.windows(2).map(|pair| pair[1] - pair[0]).collect(),
        is_oversubscribed: case.threads > rank.topology.threads_per_rank(),
    };
    Ok(SamplingSummary {
        stop_reason,
        disturbance,
        batch_seconds: stats::median(batch_seconds),
        overhead_seconds: stats::median(barrier_seconds) + rank.clock_limits.timer_error(),
    })
}

/// The distance from the main metric to the further end of its interval, as a fraction of the metric.
/// It is infinite while there are too few samples for an interval.
fn relative_error(record: &CaseRecord, measure: &dyn Measure) -> f64 {
    let metric = measure.main_metric(&record.samples);
    let distance_to =
        |end: Option<f64>| end.map_or(f64::INFINITY, |end| (end - metric.value).abs());
    let base = measure.precision_base(&metric).max(f64::MIN_POSITIVE);
    distance_to(metric.low).max(distance_to(metric.high)) / base
}

fn measure_tails(
    runner: &mut BatchRunner,
    budget_seconds: f64,
    records: &mut [CaseRecord],
) -> Collective<()> {
    let mut pass = TailPass::new(budget_seconds);
    while let Some(iterations) = pass.next_batch() {
        let timings = runner.run_tails_batch(iterations)?;
        pass.add_batch(iterations, &timings);
    }
    for record in records {
        pass.store(record);
    }
    Ok(())
}

fn add_metrics(record: &mut CaseRecord, measure: &dyn Measure) {
    measure.add_metrics(record);
    add_percentiles(record);
    record.metrics.insert(measure.headline(), measure.main_metric(&record.samples));
}

fn add_warnings(
    record: &mut CaseRecord,
    runner: &BatchRunner,
    rule: &StoppingRule,
    summary: &SamplingSummary,
) {
    // A GPU times its own work, so it does not matter if the thread that waits for it is disturbed.
    if record.details["span"] != DEVICE_EVENTS.into() {
        record.warnings.extend(summary.disturbance.warning(runner.rank().topology));
    }
    if summary.overhead_seconds > MAX_OVERHEAD_FRACTION * summary.batch_seconds {
        record.warnings.push(short_batch_warning(summary));
    }
    if rule.samples.is_none() && relative_error(record, &*runner.case.measure) > rule.tolerance {
        record.warnings.push(imprecise_warning(rule.tolerance));
    }
}

fn short_batch_warning(summary: &SamplingSummary) -> Warning {
    let message = format!(
        "a timed batch takes only {}, and the timing overhead is {}; raise the number of iterations \
         or --budget",
        units::format_value(summary.batch_seconds, &Unit::Seconds),
        units::format_value(summary.overhead_seconds, &Unit::Seconds),
    );
    Warning::new(WarningCode::ShortBatch, message)
}

fn imprecise_warning(tolerance: f64) -> Warning {
    let message = format!(
        "the samples are noisy, so the 95% interval extends more than {} from the result; raise \
         --budget, or stop other work on the machine",
        units::format_value(tolerance, &Unit::Fraction)
    );
    Warning::new(WarningCode::Imprecise, message)
}
