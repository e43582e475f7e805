//! This module takes the samples of one case, and turns them into metrics and warnings.
//!
//! Each sample comes from one *batch*, which is a number of iterations that are timed together. The
//! warm-up chooses that number, unless the case fixes it. With `--tails`, a further pass then times
//! single iterations, for percentiles.

use super::commands::{BatchRunner, OwnMeasurements, Phase};
use super::disturbance::Disturbance;
use super::precision::relative_error;
use super::stopping_rule::{StopReason, StopTest, StoppingRule};
use super::warm_up::warm_up;
use crate::clock::{real_seconds, seconds};
use crate::measure::tails::{TailPass, add_percentiles};
use crate::measure::{DEVICE_EVENTS, Sampled};
use crate::run::{Event, Listener};
use crate::{Case, Collective, Measure, Work, Workers, Workload};
use results::{CaseRecord, Sample, Unit, Warning, WarningCode, stats, units};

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
        own: OwnMeasurements::default(),
    };
    if !runner.rank().is_root() {
        runner.follow_rank_0()?;
        store_measurements(runner, Vec::new(), records);
        return Ok(Work::default());
    }

    let iterations = warm_up(runner, rule.budget)?;
    let has_several_records = records.len() > 1;
    let (samples, summary) = take_samples(runner, rule, iterations, has_several_records)?;
    if case.has_tails {
        measure_tails(runner, rule.budget, records)?;
    }
    runner.stop();
    store_measurements(runner, samples, records);
    for record in records {
        add_metrics(record, &*case.measure);
        record.details.insert("span".to_owned(), summary.method.into());
        record.details.insert("stopped".to_owned(), summary.stop_reason.as_str().into());
        record.details.extend(summary.disturbance.details());
        add_warnings(record, runner, rule, &summary);
    }
    Ok(runner.warm_up_work)
}

/// Puts `samples` in the records, with what the ranks have kept. This is a collective call.
fn store_measurements(runner: &mut BatchRunner, samples: Vec<Sample>, records: &mut [CaseRecord]) {
    let rank = runner.rank();
    let own = std::mem::take(&mut runner.own);
    let sampled = Sampled { samples, own_parts: own.sample_parts };
    runner.case.measure.store_samples(rank.team, rank.topology, sampled, records);
    rank.tick();
    let distributions = own.laps.over_all_ranks(rank.team);
    for record in records {
        record.distributions = distributions.clone();
    }
}

/// How the sampling of a case went.
struct SamplingSummary {
    stop_reason: StopReason,
    /// How the samples were timed.
    method: &'static str,
    disturbance: Disturbance,
    /// The median length of a batch.
    batch_seconds: f64,
    /// The median time that the timer and the barriers add to a batch.
    overhead_seconds: f64,
}

/// Takes samples until the stopping rule is met. If the case has several records, each comes from a
/// few ranks, so every rank's own samples must be precise.
fn take_samples(
    runner: &mut BatchRunner,
    rule: &mut StoppingRule,
    iterations: u64,
    has_several_records: bool,
) -> Collective<(Vec<Sample>, SamplingSummary)> {
    let rank = runner.rank();
    let mut stop_test = StopTest::new(rule);
    let mut samples = Vec::new();
    let mut batch_seconds = Vec::new();
    let mut barrier_seconds = Vec::new();

    let sampling_start = rank.clock.now();
    runner.begin_lost_time();
    let mut batch_boundaries = vec![real_seconds()];
    let (stop_reason, method) = loop {
        let timed = runner.run_batch(Phase::Sampling, iterations)?;
        batch_boundaries.push(real_seconds());
        batch_seconds.push(timed.seconds);
        barrier_seconds.push(timed.batch.barriers);
        samples.extend(timed.batch.samples);
        let batch_count = batch_seconds.len();
        (runner.emit)(Event::Sampled(batch_count))?;

        let spent_seconds = seconds(rank.clock.now() - sampling_start);
        let error = || {
            if has_several_records {
                runner.largest_error_of_a_rank()
            } else {
                relative_error(&samples, &*runner.case.measure)
            }
        };
        if let Some(reason) = stop_test.after_sample(batch_count as u64, spent_seconds, error) {
            break (reason, timed.batch.method);
        }
    };

    let wall_seconds: Vec<_> = batch_boundaries.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let disturbance =
        Disturbance { losses: runner.end_lost_time(&wall_seconds), batch_seconds: wall_seconds };
    let summary = SamplingSummary {
        stop_reason,
        method,
        disturbance,
        batch_seconds: stats::median(batch_seconds),
        overhead_seconds: stats::median(barrier_seconds) + rank.clock_limits.timer_error(),
    };
    Ok((samples, summary))
}

fn measure_tails(
    runner: &mut BatchRunner,
    budget_seconds: f64,
    records: &mut [CaseRecord],
) -> Collective<()> {
    let mut pass = TailPass::new(budget_seconds);
    while let Some(iterations) = pass.next_batch() {
        let batch = runner.run_tails_batch(iterations)?;
        pass.add_batch(iterations, &batch);
    }
    for record in records {
        record.untimed.insert("tails".to_owned(), pass.work.into());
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
    let error = relative_error(&record.samples, &*runner.case.measure);
    if rule.samples.is_none() && error > rule.tolerance {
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
