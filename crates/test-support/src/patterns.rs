//! Tests `--pattern` in any program that has it. Each `command` must send windows of 64 messages.

use crate::{Job, assert_counts_match, planted};
use results::{CaseRecord, MetricName, Verified};

/// One sample of one iteration.
pub const ONCE: &str = "--samples 1 --iterations 1";

/// Runs a job with the `count` fault, whose cases must all be checked, counted and right.
pub fn passing_cases(job: Job) -> Vec<CaseRecord> {
    let outcome = job.args(ONCE).run().success();
    assert_counts_match(&outcome);
    let cases = outcome.results().cases;
    assert!(cases.iter().all(|case| case.verified == Verified::Passed), "{outcome}");
    cases
}

fn active_ranks(case: &CaseRecord) -> u64 {
    case.param_u64("active_ranks").expect("a case with a pattern")
}

/// Each message takes its origin 20 us, so an origin sends 50,000 a second to any number of targets.
pub fn assert_rates_follow_a_fixed_cost(binary: &str, command: &str) {
    // Each rank has its own fake clock. In this order, a case's origins start with equal clocks.
    for patterns in ["pairs", "all-to-all,ring,random,many-to-one,one-to-many"] {
        let job = planted(binary, "pace micros=20").ranks(4).args(command);
        let outcome = job.args("--pattern").args(patterns).args(ONCE).run().success();
        let cases = outcome.results().cases;
        assert!(cases.iter().map(|case| case.param_text("pattern")).eq(patterns.split(',')));
        for case in cases {
            let (origins, targets_of_each) = match &*case.param_text("pattern") {
                "pairs" => (0..2, 1),
                "many-to-one" => (1..4, 1),
                "one-to-many" => (0..1, 3),
                "all-to-all" => (0..4, 3),
                _ => (0..4, 1),
            };
            let is_near = |found: f64, expected: f64| (found / expected - 1.0).abs() < 0.01;
            let [total, fairness] = [MetricName::MessageRate, MetricName::Fairness]
                .map(|name| case.value(name).unwrap());
            assert_eq!(case.samples[0].operations, origins.len() as u64 * targets_of_each * 64);
            assert!(is_near(total, origins.len() as f64 * 50e3), "{outcome}");
            assert!(is_near(fairness, 1.0), "{outcome}");
            // A single origin gets no record of its own.
            let listed = if origins.len() > 1 { origins } else { 0..0 };
            assert!(case.ranks.iter().map(|own| own.rank).eq(listed), "{outcome}");
            for own in &case.ranks {
                assert!(is_near(own.metrics[&MetricName::MessageRate].value, 50e3), "{outcome}");
            }
        }
    }
}

/// One origin drops message 5 of its second window: to its second target, or else in round 1.
pub fn assert_a_dropped_message_is_named(binary: &str, command: &str) {
    for (origin, patterns, count) in
        [(0, "pairs,one-to-many", 5), (2, "many-to-one,all-to-all,ring,random", 12)]
    {
        let fault = format!("drop rank={origin} nth=69 each-case=1 haste=100");
        let job = planted(binary, &fault).without_lingering();
        let job = job.ranks(5).args(command).args("--active-ranks 3,4,5 --keep-going --timeout 9h");
        let outcome = job.args("--pattern").args(patterns).args(ONCE).run().expect_status(3);
        let cases = outcome.results().cases;
        assert_eq!(cases.len(), count, "{outcome}");
        for case in cases {
            let ranks = active_ranks(&case);
            let target = match &*case.param_text("pattern") {
                "pairs" => ranks / 2,
                "one-to-many" => 2,
                "many-to-one" => 0,
                "all-to-all" => 4 % ranks,
                "ring" => 3 % ranks,
                _ => RANDOM_TARGETS[ranks as usize - 3],
            };
            let named = format!(
                "wrong data on rank {target}: in the memory that rank {origin} reached, the first \
                 bad byte is byte 0 of message 5 "
            );
            assert_eq!(case.verified, Verified::Failed, "{outcome}");
            assert!(case.reason.unwrap().contains(&named), "no '{named}'\n{outcome}");
        }
    }
}

/// Rank 2 drops message 5 in the third turn of the check, which goes to rank 1. In the timed loop
/// all origins write the same bytes there.
pub fn assert_a_dropped_message_is_named_with_shared_buffers(binary: &str, command: &str) {
    let job = planted(binary, "drop rank=2 nth=133 haste=100").without_lingering();
    let job = job.ranks(4).args(command).args("--pattern all-to-all --peer-buffers 1 --timeout 9h");
    job.args(ONCE).run().expect_status(3).expect_stderr(
        "wrong data on rank 1: in the memory that rank 2 reached, the first bad byte is byte 0 of \
         message 5 ",
    );
}

/// Runs a job of four ranks in which three peers share two buffers, and returns its cases.
pub fn passing_cases_with_shared_buffers(job: Job) -> Vec<CaseRecord> {
    let cases = passing_cases(job.ranks(4).args("--peer-buffers 2"));
    for case in &cases {
        assert_eq!(case.details["shared_buffers"], 2u64.into(), "{}", case.name);
    }
    cases
}

/// The target of rank 2 with seed 1, among 3, 4 and 5 ranks.
const RANDOM_TARGETS: [u64; 3] = [1, 1, 0];
