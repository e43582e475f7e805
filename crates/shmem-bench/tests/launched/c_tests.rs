//! These tests check that each of `check`'s tests in C passes on a sound library, and fails on a planted bug.

use crate::BINARY;
use std::collections::BTreeSet;
use test_support::Job;
use test_support::checks::{
    assert_c_agrees, assert_c_test_fails, assert_c_tests_are_well_formed, c_test_names,
};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

const FAULTS: [(&str, &str); 12] = [
    ("atomic_polling", "lossy"),
    ("byte_counts", "lossy"),
    ("every_target", "lossy"),
    ("heap", "lossy"),
    ("many_contexts --ctx created", "lossy"),
    ("queries", "lossy"),
    ("threaded_puts", "lossy"),
    ("threaded_waits", "lossy"),
    ("zero_count", "lossy"),
    ("locks", "unlocked"),
    ("test_lock", "unlocked"),
    ("heap_limits", "endless"),
];

/// These tests look only for crashes, hangs and refusals, or need their own launch or OpenSHMEM 1.5.
const WITHOUT_PLANTED_DATA_FAULT: &str =
    "lock_polling startup symmetric_size endings nonblocking_atomics signals teams wait_sets";

#[test]
fn every_reproducer_compiles_and_asks_only_about_parameters_that_exist() {
    assert_c_tests_are_well_formed(BINARY, FOLDER);
}

#[test]
fn each_test_finds_a_planted_bug() {
    let with_fault = FAULTS.iter().map(|(options, _)| options.split(' ').next().unwrap());
    let listed = with_fault.chain(WITHOUT_PLANTED_DATA_FAULT.split_whitespace());
    assert_eq!(BTreeSet::from_iter(listed.map(str::to_owned)), c_test_names(FOLDER));
    for (options, fault) in FAULTS {
        assert_c_test_fails(BINARY, fault, options);
    }
}

#[test]
fn the_tests_pass_on_three_pes_and_as_c() {
    let tests = "atomic_polling,byte_counts,every_target,heap,heap_limits,lock_polling,locks,queries,\
                 test_lock,threaded_puts,threaded_waits";
    let job = Job::new(BINARY).ranks(3).args("check --plain --timeout 60s --test").arg(tests);
    job.run().success().expect_stdout("No findings: 11 cases passed");
    assert_c_agrees(BINARY, &["--test locks", "--test endings"]);
}
