//! These tests check that `check` finds and describes planted bugs, and that its reproducers fail too.

use crate::BINARY;
use results::{CaseStatus, Verified};
use test_support::checks::{assert_c_agrees, assert_found, assert_same_calls, faulty};
use test_support::{Job, lazy};

/// These cases include a loop on threads, a wait, strided access and a random program.
const SAMPLE_CASES: [&str; 4] = [
    "--op iget --datatype 128 --ctx private --sync destroy --memory global",
    "--test wait --waiting test --comparison lt --datatype short",
    "--test mixed --threads 2 --ctx created",
    "--seed 1 --test random --program 2",
];

#[test]
fn a_bug_in_one_routine_is_found() {
    let options =
        "--op put,get,put_nbi,iput,p,add,fetch_add --datatype long,int,double --ctx none,created";
    assert_found(faulty(BINARY, "short"), options, "shmem_put on int, with no context");
    let title = "shmem_atomic_add on long, with a created context";
    assert_found(faulty(BINARY, "context"), options, title);

    let options = "--op iput,iget --target-stride 1,2,5";
    let title = "shmem_iput with a remote stride of 2 or 5";
    let finding = assert_found(faulty(BINARY, "spill"), options, title);
    assert!(finding.reason.contains("no operation should write"), "{}", finding.reason);
}

#[test]
fn a_quiet_that_returns_before_completion_is_found() {
    let options = "--op put_nbi --datatype mem --promise local,remote";
    let title =
        "shmem_put_nbi on mem, when the target's memory is read right after remote completion";
    assert_found(lazy(BINARY, "early=quiet copies"), options, title);
}

#[test]
fn lost_ordering_an_early_wait_and_lost_atomicity_are_found() {
    let title = "shmem_put before shmem_fence and a flag";
    assert_found(faulty(BINARY, "overtake"), "--test single,ordering --op put,p", title);
    let title = "Waiting for a value in shmem_wait_until";
    assert_found(faulty(BINARY, "impatient"), "--test wait --waiting wait_until,test", title);
    let title = "shmem_atomic_fetch_add under contention";
    assert_found(faulty(BINARY, "split"), "--test single,contention --op add,fetch_add", title);
}

#[test]
fn each_kind_of_script_passes_as_c() {
    assert_c_agrees(BINARY, &SAMPLE_CASES);
}

#[test]
fn every_kind_of_step_makes_the_same_calls_when_interpreted_and_as_c() {
    let cases = [
        "--op iput --origin-stride 5 --misaligned both --ctx private --sync destroy",
        "--op get_nbi --ctx default --sync barrier",
        "--op compare_swap --promise remote",
        "--op fetch_inc --ctx serialized",
        "--test ordering --op put",
        "--test ordering --op p --ctx created",
        "--test wait --waiting test --comparison lt",
    ];
    let expected = "align barrier_all ctx_create ctx_destroy ctx_fence ctx_long_atomic_fetch_inc \
        ctx_long_atomic_set ctx_long_get_nbi ctx_long_iput ctx_long_p ctx_quiet fence \
        long_atomic_compare_swap long_atomic_set long_put long_test long_wait_until quiet";
    assert_eq!(Vec::from_iter(assert_same_calls(BINARY, &cases)).join(" "), expected);
}

/// A skipped case also leaves the exit status at 0, so this test reads the result file.
#[test]
fn each_kind_of_script_runs_and_passes() {
    for options in SAMPLE_CASES {
        let job = Job::new(BINARY).ranks(2).args("check --plain --timeout 20s").args(options);
        let outcome = job.with_results().run().success();
        let [case] = &outcome.results().cases[..] else { panic!("{outcome}") };
        assert_eq!(case.status, CaseStatus::Ok, "{outcome}");
        assert_eq!(case.verified, Verified::Passed, "{outcome}");
    }
}
