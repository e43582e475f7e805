//! These tests show that a call that returns too early is detected and named, and that a library
//! passes if it only delays operations as long as the standard allows.

use crate::BINARY;
use results::Verified;
use test_support::{Job, lazy};

const TRANSFERS: &str = "rate --op put,put_nbi,get,get_nbi --sizes 8";
const ATOMICS: &str = "atomics --op add,inc,set";

fn sweep(behaviour: &str, cases: &str) -> Job {
    lazy(BINARY, behaviour).args(cases).args("--samples 1 --iterations 1 --window-size 4")
}

/// `broken` has the expected error of each case. An empty text stands for a case that passes.
fn assert_named(behaviour: &str, cases: &str, broken: &[&str]) {
    let outcome = sweep(behaviour, cases).args("--keep-going").run().expect_status(3);
    let cases = outcome.results().cases;
    assert_eq!(cases.len(), broken.len(), "{outcome}");
    for (case, broken) in cases.iter().zip(broken) {
        let reason = case.reason.as_deref().unwrap_or_default();
        assert!(reason.contains(broken), "{behaviour}: {}: {reason}", case.name);
        assert_eq!(case.verified == Verified::Passed, broken.is_empty(), "{behaviour}: {reason}");
    }
}

#[test]
fn an_early_quiet() {
    let [target, source, result] =
        ["the target was updated", "the source was reusable", "the result was readable"]
            .map(|guarantee| format!("shmem_quiet returned before {guarantee}"));
    assert_named("early=quiet", TRANSFERS, &[&target, &source, "", &result]);
    assert_named("early=quiet copies", TRANSFERS, &[&target, &target, "", &result]);
    assert_named("early=quiet", ATOMICS, &[target.as_str(); 3]);
}

#[test]
fn a_blocking_call_that_does_not_block() {
    let put = "shmem_putmem returned before the source was reusable";
    let get = "shmem_getmem returned before the result was readable";
    assert_named("early=put", TRANSFERS, &[put, "", "", ""]);
    assert_named("early=get", TRANSFERS, &["", "", get, ""]);
}

#[test]
fn a_library_that_is_as_late_as_the_standard_allows_passes() {
    for cases in [TRANSFERS, ATOMICS] {
        let results = sweep("", cases).run().success().results();
        assert!(results.cases.iter().all(|case| case.verified == Verified::Passed));
    }
}
