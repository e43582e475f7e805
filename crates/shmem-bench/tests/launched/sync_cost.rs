//! These tests cover the command `sync`.

use crate::BINARY;
use test_support::{Job, assert_all_cases_wrong, checks::faulty, verified_cases};

#[test]
fn every_call_passes_on_each_number_of_pes() {
    let cases =
        verified_cases(Job::new(BINARY).ranks(3).args("sync --active-ranks 1,2,3").with_results());
    assert_eq!(cases.len(), 3 * 4);
    assert_eq!(cases[1].name, "shmem/sync/sync:barrier/active_ranks:2");
}

#[test]
fn a_put_that_does_not_arrive_is_wrong_data() {
    let job = faulty(BINARY, "lossy").args("sync --sync barrier,quiet,fence");
    assert_all_cases_wrong(job, 3, "was not complete after the calls that are timed");
}

#[test]
fn a_lock_that_admits_every_pe_is_wrong_data() {
    let job = faulty(BINARY, "unlocked").args("sync --sync lock --iterations 20");
    assert_all_cases_wrong(job, 1, "increments under the lock");
}
