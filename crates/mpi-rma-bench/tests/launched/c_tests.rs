//! These tests check that each of `check`'s tests in C passes on a sound library, and fails on a planted bug.

use crate::{BINARY, job};
use results::CaseStatus;
use std::collections::BTreeSet;
use test_support::Job;
use test_support::checks::{
    assert_c_agrees, assert_c_test_fails, assert_c_tests_are_well_formed, assert_found,
    c_test_names, faulty,
};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

/// These tests fail if puts are dropped.
const USING_PUT: &str = "absolute_addresses attach_and_detach byte_counts communicators derived_types \
    every_target hints int_counts many_operations many_regions mcs_lock mixed_struct mutex \
    overlapping_windows repeated_windows several_windows small_windows sync_sequence thresholds \
    threaded_epochs two_regions window_memory:--window-kind=create window_sizes empty_epochs adjacent_regions \
    empty_groups:--sync=pscw epoch_series:--sync=fence unchecked_posts";

/// The other tests that check data, each with a bug that it must find.
const OTHER_FAULTS: [(&str, &str); 7] = [
    ("late_wait:--op=rput", "drop call=MPI_Rput"),
    ("shared_counter", "drop call=MPI_Get"),
    ("linked_list", "drop call=MPI_Fetch_and_op"),
    ("null_target", "stray"),
    ("zero_count", "stray"),
    ("attributes", "misreport"),
    ("shared_memory", "misreport"),
];

/// These tests look only for crashes, hangs and refusals, or need MPI 4.
const WITHOUT_PLANTED_DATA_FAULT: &str = "window null_lock poll_own_window poll_under_lock startup \
    large_count large_count_calls shared_query";

fn faults() -> impl Iterator<Item = (&'static str, &'static str)> {
    USING_PUT.split_whitespace().map(|test| (test, "drop call=MPI_Put")).chain(OTHER_FAULTS)
}

#[test]
fn every_reproducer_compiles_and_asks_only_about_parameters_that_exist() {
    assert_c_tests_are_well_formed(BINARY, FOLDER);
}

#[test]
fn each_test_finds_a_planted_bug() {
    let with_fault = faults().map(|(test, _)| test.split(':').next().unwrap());
    let listed = with_fault.chain(WITHOUT_PLANTED_DATA_FAULT.split_whitespace());
    assert_eq!(BTreeSet::from_iter(listed.map(str::to_owned)), c_test_names(FOLDER));
    for (test, fault) in faults() {
        assert_c_test_fails(BINARY, fault, &test.replace(':', " "));
    }
}

#[test]
fn the_large_count_calls_find_a_planted_bug_where_the_library_has_them() {
    let options = "large_count_calls,large_count";
    if Job::new(BINARY).is_open_mpi() {
        job("check --plain --test").args(options).run().success().expect_stdout("older than MPI 4");
    } else {
        for test in options.split(',') {
            assert_c_test_fails(BINARY, "drop call=MPI_Put_c", test);
        }
    }
}

#[test]
fn a_bug_at_one_size_beside_a_power_of_two_is_found_and_its_reproducer_fails() {
    let library = faulty(BINARY, "drop call=MPI_Get exactly=16383");
    let title = "MPI_Get of bytes, with counts at and beside the powers of two";
    let finding = assert_found(library, "--test single,byte_counts --op put,get", title);
    assert!(finding.reason.contains("with a count of 16383 "), "{}", finding.reason);
}

#[test]
fn a_bug_in_a_single_operation_is_not_reported_again_by_the_tests_that_use_it() {
    let tests =
        "--test single,communicators,every_target,hints,mcs_lock,mutex,two_regions,sync_sequence";
    let library = faulty(BINARY, "drop call=MPI_Put");
    assert_found(library, &format!("{tests} --op put,get"), "MPI_Put");
}

#[test]
fn the_tests_pass_on_three_ranks_and_as_c() {
    // Open MPI refuses the first of these, and Debian 12's MPICH fails the second.
    let left_out = ["adjacent_regions", "small_windows", "large_count", "thresholds"];
    let mut tests = Vec::from_iter(c_test_names(FOLDER));
    tests.retain(|test| !left_out.contains(&test.as_str()));
    let options = "--window-kind allocate,create --sync lock_all,pscw --op put,racc";
    let check = job("check --plain --timeout 60s --test").arg(tests.join(",")).args(options);
    let outcome = check.ranks(3).run().success().expect_stdout("No findings");
    let results = outcome.results();
    let passed = results.cases.iter().filter(|case| case.status == CaseStatus::Ok);
    let passed_tests = BTreeSet::from_iter(passed.map(|case| case.param_text("test")));
    // A direct launch skips `startup`, and two more tests need a newer MPI.
    assert!(passed_tests.len() >= tests.len() - 3, "{outcome}");

    assert_c_agrees(
        BINARY,
        &["--test mcs_lock", "--test derived_types --variant nested", "--test startup"],
    );
}

#[test]
fn a_limit_that_the_standard_permits_is_reported_and_is_no_finding() {
    if Job::new(BINARY).is_open_mpi() {
        let outcome = job("check --plain --timeout 20s --test many_regions").run().success();
        outcome
            .expect_stdout("A limit that the standard permits: MPI_Win_attach has room for only");
    }
}
