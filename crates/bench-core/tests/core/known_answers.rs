//! These tests run the harness on a simulated clock, so the true value of every metric is known.

use crate::simulation::*;
use bench_core::measure::overlap::{Overlap, OverlapRounds, OverlappedTransfer};
use bench_core::measure::{BANDWIDTH, LATENCY, MESSAGE_RATE, ROUND_TRIP};
use bench_core::run::StoppingRule;
use bench_core::{SingleRank, Team, ThreadTeam, Work};
use results::{CaseRecord, CaseStatus, MetricName};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex};

const ONE_MESSAGE: Work = Work { operations: 1, bytes: 8 };

#[track_caller]
fn assert_near(case: &CaseRecord, metric: &str, expected: f64) {
    let value = case.value(metric.to_owned().into()).unwrap();
    assert!((value / expected - 1.0).abs() < 1e-3, "{metric} is {value}, not {expected}");
}

/// The case's warning codes. `disturbed` is left out, because it depends on the real machine's load.
fn warning_codes(case: &CaseRecord) -> Vec<&str> {
    let codes = case.warnings.iter().map(|warning| warning.code.as_str());
    codes.filter(|&code| code != "disturbed").collect()
}

#[test]
fn bandwidth_is_in_bytes_and_half_a_round_trip_has_its_own_name() {
    let cases = run([
        SimulatedCase::timed(case(BANDWIDTH, 0), Work::new(1, 1 << 20), || 1e6),
        SimulatedCase::timed(case(ROUND_TRIP, 1), Work::new(2, 8), || 16e3),
    ]);
    assert_near(&cases[0], "bandwidth", 1048.576e6);
    assert_near(&cases[1], "round_trip", 16e-6);
    assert_near(&cases[1], "latency", 8e-6);
    assert_eq!(cases[0].samples.len(), 10);
    assert_eq!(cases[0].details["stopped"].to_string(), "precision");
}

/// Each operation advances the shared clock, as if it held a global lock for that long.
#[test]
fn serialised_threads_are_no_faster_than_one() {
    let simulated = |threads| {
        let mut case = case(MESSAGE_RATE, threads);
        case.threads = threads;
        case.baseline = Some(("test/case/index:1".to_owned(), threads as f64));
        SimulatedCase::timed(case, ONE_MESSAGE, || 20e3)
    };
    for (case, threads) in run([1, 2, 8].map(simulated)).iter().zip([1.0, 2.0, 8.0]) {
        assert_near(case, "message_rate", 50_000.0);
        assert_near(case, "efficiency", 1.0 / threads);
    }
}

#[test]
fn ranks_share_one_span_and_devices_fall_back_on_the_barriers() {
    let clock = &FakeClock::new(1);
    let on_devices = || {
        SimulatedCase::new(case(MESSAGE_RATE, 1), |clock, workers, iterations| {
            // Each device reports a microsecond for an operation, but the devices run one at a time.
            let timing = workers.time_device(|| {
                clock.advance(iterations * 1000);
                Ok((Work::new(iterations, 8), iterations as f64 * 1e-6))
            });
            Ok(vec![timing?])
        })
    };
    let mut ranks = ThreadTeam::run(4, |team| {
        let cases =
            [SimulatedCase::timed(case(MESSAGE_RATE, 0), ONE_MESSAGE, || 1e3), on_devices()];
        run_on(&team, clock, StoppingRule::DEFAULT, cases).records
    });
    for (case, span) in ranks.remove(0).iter().zip(["host clock", "between barriers"]) {
        assert_near(case, "message_rate", 1e6);
        assert_eq!(case.details["span"].to_string(), span);
        assert_eq!(case.workers.len(), 4);
    }
}

#[test]
fn batches_grow_to_suit_a_coarse_clock_and_a_small_fixed_count_gets_a_warning() {
    let mut fixed = case(LATENCY, 1);
    fixed.iterations = Some(100);
    let cases =
        [case(LATENCY, 0), fixed].map(|case| SimulatedCase::timed(case, ONE_MESSAGE, || 50.0));
    let cases = run_on(&SingleRank, &FakeClock::new(1000), StoppingRule::DEFAULT, cases).records;
    assert_near(&cases[0], "latency", 50e-9);
    assert!(warning_codes(&cases[0]).is_empty());
    assert_eq!(warning_codes(&cases[1]), ["short-batch"]);
}

#[test]
fn a_stopped_clock_is_an_error_from_the_start_or_later() {
    for stops_later in [false, true] {
        let clock = &FakeClock::new(1);
        clock.read_cost.store(stops_later.into(), SeqCst);
        let case = SimulatedCase::new(case(MESSAGE_RATE, 0), |clock, workers, iterations| {
            clock.read_cost.store(0, SeqCst);
            Ok(vec![workers.time(&mut [()], |_, ()| Ok(Work::new(iterations, 8)))?])
        });
        let run = run_on(&SingleRank, clock, StoppingRule::DEFAULT, [case]);
        let error = run.outcome.unwrap_err();
        assert!(error.status() == 1 && error.message.contains("clock did not advance"), "{error}");
        assert!(run.records.iter().all(|case| case.metrics.is_empty()));
    }
}

static OVERLAP_CLOCK: LazyLock<FakeClock> = LazyLock::new(|| FakeClock::new(1));

/// A put of 100 us, which progresses either from the moment it is issued or only during the wait.
struct SimulatedPut {
    in_background: bool,
}

impl OverlappedTransfer for SimulatedPut {
    fn run(&mut self, meanwhile: impl FnOnce()) -> bench_core::Result<()> {
        let issued = OVERLAP_CLOCK.peek();
        meanwhile();
        let start = if self.in_background { issued } else { OVERLAP_CLOCK.peek() };
        OVERLAP_CLOCK.advance_to(start + 100_000);
        Ok(())
    }

    fn compute(units: u64) {
        OVERLAP_CLOCK.advance(3 * units);
    }
}

#[test]
fn overlap_is_full_with_background_progress_and_zero_without() {
    let simulated = |in_background| {
        SimulatedCase::new(
            case(Overlap, usize::from(in_background)),
            move |_, workers, iterations| {
                let mut rounds = OverlapRounds::new(8);
                rounds.tune(workers.rank, Some(SimulatedPut { in_background }))?;
                rounds.batch(workers, Some(SimulatedPut { in_background }), iterations)
            },
        )
    };
    let cases = [true, false].map(simulated);
    let cases = run_on(&SingleRank, &OVERLAP_CLOCK, StoppingRule::DEFAULT, cases).records;
    assert_eq!(cases.len(), 2);
    for (case, (overlap, wait)) in cases.iter().zip([(1.0, 0.0), (0.0, 100e-6)]) {
        assert!(
            (case.value(MetricName::Overlap).unwrap() - overlap).abs() < 1e-3,
            "{:?}",
            case.metrics
        );
        assert!(
            (case.value(MetricName::WaitTime).unwrap() - wait).abs() < 1e-7,
            "{:?}",
            case.metrics
        );
        assert_near(case, "compute_time", 100e-6);
    }
}

/// Exponentially distributed noise, scaled so that its median is 1. The generator is SplitMix64.
fn skewed(seed: u64, spread: f64) -> impl Fn() -> f64 + Sync {
    let state = Mutex::new(seed);
    move || {
        let mut state = state.lock().unwrap();
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (*state ^ *state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        let exponential = -(1.0 - (mixed >> 11) as f64 / (1u64 << 53) as f64).ln();
        (1.0 + spread * exponential) / (1.0 + spread * std::f64::consts::LN_2)
    }
}

/// With these three spreads, sampling stops at the first test of the precision, after several tests,
/// and when the budget is spent.
#[test]
fn the_interval_covers_the_true_median_under_the_real_stopping_rule() {
    for spread in [0.02, 0.06, 0.5] {
        let trial = |index: usize| {
            let noise = skewed((index as u64) << 32, spread);
            SimulatedCase::timed(case(LATENCY, index), ONE_MESSAGE, move || 1000.0 * noise())
        };
        let covers = |case: &&CaseRecord| {
            let metric = case.headline_metric().unwrap();
            (metric.low.unwrap()..=metric.high.unwrap()).contains(&1e-6)
        };
        let covered = run((0..1000).map(trial)).iter().filter(covers).count();
        println!("spread {spread}: {covered} of 1000 intervals cover the median");
        assert!(covered >= 930, "spread {spread}: {covered} of 1000");
    }
}

#[test]
fn a_noisy_case_stops_on_its_budget_and_says_so() {
    let noise = skewed(1, 2.0);
    let case =
        &run([SimulatedCase::timed(case(LATENCY, 0), ONE_MESSAGE, move || 1000.0 * noise())])[0];
    let before_last: f64 = case.samples.iter().rev().skip(1).map(|sample| sample.seconds).sum();
    assert!(before_last < 0.25 && before_last + case.samples.last().unwrap().seconds > 0.249);
    assert_eq!(warning_codes(case), ["imprecise"]);
}

#[test]
fn a_slow_tail_shows_in_p99_which_takes_a_hundred_samples() {
    let tail = |samples| {
        let mut case = case(LATENCY, 0);
        case.iterations = Some(1);
        case.warmup = Some(0);
        let batches = AtomicU64::new(0);
        let nanoseconds = move || if batches.fetch_add(1, SeqCst) % 50 == 25 { 1e8 } else { 1e6 };
        let rule = StoppingRule { samples: Some(samples), ..StoppingRule::DEFAULT };
        let cases = [SimulatedCase::timed(case, ONE_MESSAGE, nanoseconds)];
        let case = run_on(&SingleRank, &FakeClock::new(1), rule, cases).records.remove(0);
        assert_near(&case, "latency", 1e-3);
        let tail = &case.metrics[&MetricName::Latency].tail;
        ["p90", "p99"].map(|name| tail.get(name).map(|seconds| (seconds * 1e3).round()))
    };
    assert_eq!(tail(500), [Some(1.0), Some(100.0)]);
    assert_eq!(tail(99), [None, None]);
}

#[test]
fn a_skip_lets_the_run_go_on_and_wrong_data_on_any_rank_ends_it_for_all() {
    let clock = &FakeClock::new(1);
    let ranks = ThreadTeam::run(3, |team| {
        let mut cases = [0, 1, 2, 3]
            .map(|index| SimulatedCase::timed(case(LATENCY, index), ONE_MESSAGE, || 1e3));
        cases[0].case.skip = Some("no such call".to_owned());
        if team.rank() == 2 {
            cases[2].behaviour.wrong_data = Some("byte 7".to_owned());
        }
        run_on(&team, clock, StoppingRule::DEFAULT, cases)
    });
    let statuses: Vec<_> = ranks[0].records.iter().map(|case| case.status).collect();
    assert_eq!(statuses, [CaseStatus::Skipped, CaseStatus::Ok, CaseStatus::Failed]);
    for rank in ranks {
        let error = rank.outcome.unwrap_err();
        assert_eq!(error.status(), 3);
        assert_eq!(error.message, "test/case/index:2: wrong data on rank 2: byte 7");
    }
}
