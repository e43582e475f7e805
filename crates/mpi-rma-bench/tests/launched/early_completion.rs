//! These tests check that a synchronisation call that returns too early is found and named, and that
//! a library that merely completes operations as late as it may still passes.

use crate::BINARY;
use results::{CaseRecord, Verified, WarningCode};
use test_support::patterns::ONCE;
use test_support::{Job, lazy, planted};

const RESULT: &str = "the result was readable";
const SOURCE: &str = "the source was reusable";
const TARGET: &str = "the target was updated";

/// Every operation. Open MPI 4 crashes in compare-and-swap on allocated windows.
fn sweep(behaviour: &str, sync: &str) -> Job {
    let cases = "latency --op put,get,acc,gacc,fop,cas --sizes 8 --window-kind create";
    lazy(BINARY, behaviour).args(cases).args("--samples 1 --iterations 1 --sync").arg(sync)
}

fn reason(case: &CaseRecord) -> &str {
    case.reason.as_deref().unwrap_or("passed")
}

/// A library that `copies` its origin buffers at once never releases them too early.
fn assert_named(call: &str, sync: &str, copies: bool, broken_guarantees: [Option<&str>; 6]) {
    let behaviour = format!("early={call} {}", if copies { "copies" } else { "" });
    let outcome = sweep(&behaviour, sync).args("--keep-going").run().expect_status(3);
    let cases = outcome.results().cases;
    assert_eq!(cases.len(), broken_guarantees.len(), "{outcome}");
    for (case, guarantee) in cases.iter().zip(broken_guarantees) {
        let expected =
            guarantee.map(|guarantee| format!("MPI_Win_{call} returned before {guarantee}"));
        let expected = expected.as_deref().unwrap_or("passed");
        assert!(reason(case).contains(expected), "{behaviour}: {}: {}", case.name, reason(case));
        assert_eq!(case.verified == Verified::Failed, guarantee.is_some());
    }
}

#[test]
fn calls_that_guarantee_local_and_remote_completion() {
    for (call, sync) in
        [("fence", "fence"), ("unlock", "lock"), ("unlock_all", "lock_all"), ("flush", "flush")]
    {
        assert_named(call, sync, false, [SOURCE, RESULT, SOURCE, RESULT, RESULT, RESULT].map(Some));
        assert_named(call, sync, true, [TARGET, RESULT, TARGET, RESULT, RESULT, RESULT].map(Some));
    }
}

#[test]
fn calls_that_guarantee_only_local_completion() {
    let result = Some(RESULT);
    for (call, sync) in [("complete", "pscw"), ("flush_local", "flush_local")] {
        assert_named(call, sync, false, [SOURCE, RESULT, SOURCE, RESULT, RESULT, RESULT].map(Some));
        assert_named(call, sync, true, [None, result, None, result, result, result]);
    }
}

#[test]
fn an_early_return_from_the_targets_wait_is_found() {
    let outcome = sweep("early=wait copies", "pscw").run().expect_status(3);
    outcome.expect_stderr(&format!("MPI_Win_wait returned before {TARGET}"));
}

#[test]
fn a_library_that_is_as_late_as_the_standard_allows_passes() {
    for behaviour in ["", "copies buffers separate"] {
        let outcome =
            sweep(behaviour, "fence,pscw,lock,lock_all,flush,flush_local").run().success();
        let cases = outcome.results().cases;
        assert_eq!(cases.iter().filter(|case| case.verified == Verified::Passed).count(), 36);
    }
}

#[test]
fn a_row_says_data_only_if_the_completion_test_could_not_run() {
    let job = planted(BINARY, "no-datagrams").args("latency --sizes 8 --samples 1 --budget 1ms");
    let outcome = job.run().success().expect_stdout("data only");
    assert!(!outcome.stdout.contains("checked"), "{outcome}");
    let case = outcome.results().cases.remove(0);
    assert_eq!(case.verified, Verified::Passed);
    assert!(case.details.contains_key("target_looked"), "{outcome}");
    assert!(
        case.warnings.iter().any(|warning| warning.code == WarningCode::CompletionUntested),
        "{outcome}"
    );
}

#[test]
fn lost_greetings_and_notices_are_sent_again() {
    let job = planted(BINARY, "no-datagrams period=3").args("latency --sizes 8,16").args(ONCE);
    let outcome = job.run().success();
    assert_eq!(outcome.stdout.matches("  checked").count(), 2, "{outcome}");
}

#[test]
fn a_pair_that_cannot_connect_loses_only_its_own_completion_test() {
    let job = planted(BINARY, "no-datagrams rank=3").ranks(4).args("latency --sizes 8");
    let outcome = job.args(ONCE).run().success().expect_stderr("on 1 of 2 routes");
    let details = outcome.results().cases.remove(0).details;
    assert_eq!(details["completion_routes"], 2u64.into());
    assert_eq!(details["completion_routes_tested"], 1u64.into());
}

#[test]
fn a_peer_is_greeted_once_in_a_run() {
    let job = planted(BINARY, "count greetings=1").ranks(3);
    let job = job.args("latency --pattern ring,all-to-all --sizes 8,16").args(ONCE);
    let outcome = job.run().success();
    assert_eq!(outcome.stderr.matches("sent 2 greetings").count(), 3, "{outcome}");
}

#[test]
fn an_early_flush_is_found_if_peers_share_buffers() {
    let job = lazy(BINARY, "early=flush copies").ranks(4).args("bw --sizes 8").args(ONCE);
    let outcome = job.args("--pattern many-to-one --peer-buffers 2").run().expect_status(3);
    outcome.expect_stderr(&format!("MPI_Win_flush returned before {TARGET}"));
}

#[test]
fn without_the_check_a_rate_above_memory_bandwidth_is_implausible() {
    let is_implausible = |behaviour| {
        let job = lazy(BINARY, behaviour).args("latency --sizes 4M --no-verify --samples 3");
        let case = job.args("--iterations 4").run().success().results().cases.remove(0);
        case.warnings.iter().any(|warning| warning.code == WarningCode::Implausible)
    };
    assert_eq!(["early=flush", ""].map(is_implausible), [true, false]);
}
