//! These tests run the harness on several ranks that share no clock, with known times for each rank.

use crate::simulation::*;
use bench_core::measure::{BANDWIDTH, LATENCY, MESSAGE_RATE, PerRankTimes, RankStatistic};
use bench_core::run::StoppingRule;
use bench_core::{Case, Measure, Team, ThreadTeam, Work};
use itertools::Itertools;
use results::{CaseRecord, MetricName};
use std::time::Duration;

const THREE_SAMPLES: StoppingRule = StoppingRule { samples: Some(3), ..StoppingRule::DEFAULT };

/// A case of 1,000 iterations with no warm-up.
fn fixed_case(measure: impl Measure + 'static) -> Case {
    let mut case = case(measure, 0);
    case.iterations = Some(1000);
    case.warmup = Some(0);
    case
}

/// Each rank does 1,000 operations of 8 bytes in a batch. One takes `nanoseconds(rank)`, and the rank
/// is not timed if that is 0.
fn measure_on(
    ranks: usize,
    measure: impl Measure + Clone + 'static,
    nanoseconds: fn(usize) -> u64,
) -> CaseRecord {
    let mut records_by_rank = ThreadTeam::run(ranks, |team| {
        let each = nanoseconds(team.rank());
        let simulated =
            SimulatedCase::new(fixed_case(measure.clone()), move |clock, workers, iterations| {
                let timing = workers.time_device(|| {
                    clock.advance(iterations * each);
                    let operations = if each == 0 { 0 } else { iterations };
                    Ok((Work::new(operations, 8), (iterations * each) as f64 * 1e-9))
                });
                Ok(vec![timing?])
            });
        run_on(&team, &FakeClock::new(1), THREE_SAMPLES, [simulated]).records
    });
    let record = records_by_rank.swap_remove(0).swap_remove(0);

    let mut recomputed = CaseRecord { samples: record.samples.clone(), ..CaseRecord::default() };
    measure.add_metrics(&mut recomputed);
    recomputed.metrics.insert(measure.headline(), measure.main_metric(&record.samples));
    assert_eq!(recomputed.metrics, record.metrics);
    record
}

#[track_caller]
fn assert_near(value: f64, expected: f64) {
    assert!((value / expected - 1.0).abs() < 1e-4, "{value} is not {expected}");
}

/// Every third rank is only a target. The others take from 1,001 to 1,400 ns, in a scattered order.
fn scattered(rank: usize) -> u64 {
    if rank.is_multiple_of(3) { 0 } else { 1001 + rank as u64 * 37 % 400 }
}

#[test]
fn a_large_job_lists_its_slowest_ranks_and_counts_all_of_them() {
    let record = measure_on(400, MESSAGE_RATE.by_rank(), scattered);
    let timed = (0..400).filter(|&rank| scattered(rank) > 0).collect_vec();
    let by_time = timed.iter().copied().sorted_by_key(|&rank| scattered(rank)).collect_vec();
    let rate_of = |rank: usize| 1e9 / scattered(rank) as f64;
    let slowest = by_time[265];

    let listed = record.ranks.iter().map(|rank| rank.rank).collect_vec();
    assert_eq!(listed, by_time[266 - 64..].iter().copied().sorted().collect_vec());
    for rank in &record.ranks {
        assert_near(rank.metrics[&MetricName::MessageRate].value, rate_of(rank.rank));
    }
    assert_eq!(record.timed_threads(), 266);
    assert_near(record.value(MetricName::MessageRate).unwrap(), 266.0 * rate_of(slowest));
    assert_near(
        record.value(MetricName::Fairness).unwrap(),
        rate_of(slowest) / rate_of(by_time[0]),
    );

    let rates = record.rank_rates.unwrap();
    assert_eq!(rates.ranks, 266);
    assert_near(rates.first, rate_of(1));
    assert_near(rates.min, rate_of(slowest));
    assert_near(rates.median, rate_of(by_time[132]).midpoint(rate_of(by_time[133])));
    assert_near(rates.max, rate_of(by_time[0]));
}

#[test]
fn a_latency_is_the_same_whether_or_not_all_ranks_are_listed() {
    let all_but_one: fn(usize) -> u64 = |rank| if rank == 5 { 0 } else { 2000 };
    for (nanoseconds, listed) in [(all_but_one, 256), (|_| 2000, 64)] {
        let record = measure_on(257, LATENCY, nanoseconds);
        assert_near(record.value(MetricName::Latency).unwrap(), 2e-6);
        assert_eq!(record.workers.len(), listed);
        assert_eq!(record.rank_rates.is_some(), listed == 64);
        assert_eq!(record.samples[0].all_ranks.is_some(), listed == 64);
    }
}

#[test]
fn the_fastest_slowest_and_mean_rank_are_the_same_whether_or_not_all_ranks_are_listed() {
    for (lists_every_rank, listed) in [(true, 300), (false, 64)] {
        let headline = RankStatistic::Mean;
        let measure = PerRankTimes { headline, operations: 2, bytes: None, lists_every_rank };
        let record = measure_on(300, measure, |rank| 1000 + rank as u64);
        assert_eq!(record.samples[0].workers.len(), listed);
        assert_near(record.value(MetricName::FastestRank).unwrap(), 2000e-9);
        assert_near(record.value(MetricName::SlowestRank).unwrap(), 2598e-9);
        assert_near(record.value(MetricName::MeanOfRanks).unwrap(), 2299e-9);
    }
}

#[test]
fn the_set_up_of_a_slower_rank_is_not_timed() {
    let clock = &FakeClock::new(1);
    let records_by_rank = ThreadTeam::run(2, |team| {
        let is_slow_to_set_up = team.rank() == 1;
        let simulated =
            SimulatedCase::new(fixed_case(BANDWIDTH), move |clock, workers, iterations| {
                if is_slow_to_set_up {
                    // By the end of the sleep, rank 0 is waiting in the opening barrier.
                    std::thread::sleep(Duration::from_millis(20));
                    clock.advance(1_000_000_000);
                }
                let timing = workers.time_device(|| {
                    clock.advance(iterations * 1000);
                    Ok((Work::new(iterations, 8), iterations as f64 * 1e-6))
                });
                Ok(vec![timing?])
            });
        run_on(&team, clock, THREE_SAMPLES, [simulated]).records
    });
    let record = &records_by_rank[0][0];
    assert_eq!(record.details["span"].to_string(), "between barriers");
    for sample in &record.samples {
        assert_near(sample.seconds, 2e-3);
    }
}

#[test]
fn the_tails_of_all_ranks_are_in_one_histogram() {
    let rule = StoppingRule { budget: 1e-4, ..THREE_SAMPLES };
    let records_by_rank = ThreadTeam::run(3, |team| {
        let nanoseconds = [99, 9_000, 70_000_000][team.rank()];
        let mut case = case(LATENCY, 0);
        case.has_tails = true;
        let simulated = SimulatedCase::new(case, move |clock, workers, iterations| {
            let timing = workers.time(&mut [()], |worker, ()| {
                worker.repeat(iterations, || {
                    clock.advance(nanoseconds);
                    Ok(())
                })?;
                Ok(Work::new(iterations, 8))
            });
            Ok(vec![timing?])
        });
        run_on(&team, &FakeClock::new(1), rule, [simulated]).records
    });
    let buckets = &records_by_rank[0][0].distributions[0].buckets;
    assert_eq!(buckets.len(), 3, "{buckets:?}");
    for (&(seconds, count), expected) in buckets.iter().zip([100e-9, 9e-6, 70e-3]) {
        assert!((0.999..1.01).contains(&(seconds / expected)), "{buckets:?}");
        assert_eq!(count, 2000);
    }
}
