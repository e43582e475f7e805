//! These tests cover the command `sync`.

use crate::{BINARY, with_exchange_fault};
use results::MetricName::Latency;
use test_support::{Job, assert_all_cases_wrong, checks::faulty, planted, verified_cases};

#[test]
fn every_mode_passes_on_each_number_of_ranks() {
    let job = Job::new(BINARY).ranks(3).args("sync --active-ranks 1,2,3").with_results();
    let cases = verified_cases(job);
    assert_eq!(cases.len(), 3 * 8);
    assert_eq!(cases[1].name, "mpi-rma/sync/sync:fence/active_ranks:2");
    assert_eq!(cases[1].samples[0].workers.len(), 2);
}

#[test]
fn a_contended_lock_is_held_for_a_get_and_a_put() {
    let job =
        planted(BINARY, "pace micros=10").args("sync --sync contended_shared,contended_exclusive");
    let outcome = job.args("--samples 1 --iterations 20").run().success();
    for case in outcome.results().cases {
        assert!((case.value(Latency).unwrap() / 20e-6 - 1.0).abs() < 0.001, "{outcome}");
    }
}

#[test]
fn an_epoch_that_does_not_complete_its_put_is_wrong_data() {
    let job = with_exchange_fault("late", "sync --sync fence,pscw,lock,lock_all,flush,flush_local");
    assert_all_cases_wrong(job, 6, "was not complete after the calls that are timed");
}

#[test]
fn an_exclusive_lock_that_admits_two_ranks_is_wrong_data() {
    let job = faulty(BINARY, "share").args("sync --sync contended_exclusive --iterations 100");
    assert_all_cases_wrong(job, 1, "increments under the lock");
}
