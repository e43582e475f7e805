//! These tests cover the command lines and launches that are refused.

use crate::{BINARY, job};
use test_support::{Job, assert_refused, planted};

#[test]
fn bad_arguments_get_one_line() {
    for (arguments, text) in [
        ("put-rate -T 0", "at least 1"),
        ("put-rate -T abc", "'abc'"),
        ("put-rate -M 10", "-M 10 is less than one round"),
        ("put-rate -M -640", "'-640' is negative"),
        ("put-rate -S 0", "at least 1"),
        ("put-rate -S 8 --sizes 8", "cannot be used with"),
        ("put-rate -S 1e18 -T 64", "the limit is 18446744073709551615"),
        ("put-overlap heapish", "'heapish' is not one of heap, global"),
        ("put-overlap --threads 2", "'--threads'"),
        ("atomics --sizes 6", "4 or 8 bytes"),
    ] {
        assert_refused(Job::new(BINARY).args(arguments).run(), text);
    }
    assert_refused(Job::new(BINARY).named("osu_oshm_put_overlap").run(), "heap or global");
}

#[test]
fn a_small_heap_is_refused_with_a_setting_that_works() {
    let run = |heap: &str| {
        job("put-rate -T 2 -S 8M -W 1 -M 2 --samples 1")
            .rank_env("SHMEM_SYMMETRIC_SIZE", heap)
            .run()
    };
    let refused = run("4M");
    let setting = refused.errors()[0].rsplit_once("SHMEM_SYMMETRIC_SIZE=").unwrap().1.to_owned();
    assert_refused(refused, "needs 16801920 bytes of symmetric heap");
    run(&setting).success();
}

/// Runs two cases, of which only the first fits, and returns the reason for skipping the second.
fn reason_to_skip_second_case(job: Job) -> String {
    let outcome = job.args("--samples 1").run().success();
    let reasons = Vec::from_iter(outcome.results().cases.into_iter().map(|case| case.reason));
    let [None, Some(reason)] = &reasons[..] else { panic!("{outcome}") };
    reason.clone()
}

#[test]
fn a_case_that_does_not_fit_in_the_heap_is_skipped() {
    let job = job("latency --sizes 8,16M").rank_env("SHMEM_SYMMETRIC_SIZE", "8M");
    let reason = reason_to_skip_second_case(job);
    assert!(reason.contains("bytes of symmetric heap, and "), "{reason}");
}

#[test]
fn a_case_whose_contexts_do_not_fit_the_address_space_is_skipped() {
    let job = job("put-rate -T 1,16 -M 1024").wrapper("prlimit --as=4294967296");
    let reason = reason_to_skip_second_case(job);
    assert!(reason.contains("maps its heap 32 times"), "{reason}");
}

#[test]
fn more_global_memory_than_there_is_is_refused() {
    let outcome = job("rate --memory global --sizes 8M").run().expect_status(2);
    assert!(outcome.errors()[0].contains("needs 419438720 bytes of global memory"), "{outcome}");
}

#[test]
fn heaps_that_do_not_fit_the_address_space_are_refused_before_the_library_starts() {
    let outcome = job("put-rate").wrapper("prlimit --as=800000000").run().expect_status(2);
    outcome.expect_stderr("needs 1879048192 bytes of address space").expect_stderr("ulimit -v");
}

#[test]
fn the_list_says_which_cases_cannot_run() {
    let listed = Job::new(BINARY).args("rate --list --memory global --sizes 8,8M").run().success();
    assert_eq!((listed.stdout.lines().count(), listed.stderr.lines().count()), (2, 1), "{listed}");
    listed.expect_stderr("size:8388608: needs 419438720 bytes of global memory");
}

#[test]
fn one_thread_runs_where_the_library_refuses_more() {
    let job = planted(BINARY, "no-threads").args("put-rate -T 1,2 -M 128 --samples 1");
    let outcome = job.run().success().expect_stdout("skipped: this library does not grant");
    assert_eq!(outcome.stdout.matches("  checked").count(), 1, "{outcome}");
}

#[test]
fn every_command_is_accepted_for_65_536_ranks() {
    test_support::assert_large_job_is_planned(&Job::new(BINARY));
}
