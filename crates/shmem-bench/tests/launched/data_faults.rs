//! These tests show that every operation's data check fails on every kind of injected fault.

use crate::BINARY;
use test_support::assert_wrong_data;

const TRANSFERS: [&str; 4] =
    ["put-rate", "rate --op put", "rate --op get --memory global", "rate --op get_nbi"];
const FETCHING: [&str; 5] = ["fetch_add", "fetch_inc", "compare_swap", "swap", "fetch"];

fn assert_caught(command: &str, fault: &str, words: &[&str]) {
    assert_wrong_data(BINARY, fault, &format!("{command} --sizes 8 --window-size 64"), words);
}

/// The commands for the transfers, for the fetching atomics, and for the atomics in `others`.
fn commands(others: &[&str]) -> Vec<String> {
    let atomics = FETCHING.iter().chain(others).map(|op| format!("atomics --op {op}"));
    TRANSFERS.map(String::from).into_iter().chain(atomics).collect()
}

#[test]
fn one_dropped_message_of_a_window() {
    for command in commands(&["add", "inc", "set"]) {
        assert_caught(&command, "drop nth=37", &["byte 0 of message 37", "round 0"]);
    }
}

/// An increment carries no data to flip.
#[test]
fn one_flipped_byte() {
    for command in commands(&["add", "set"]) {
        assert_caught(&command, "flip nth=5", &["byte 4 of message 5", "round 0"]);
    }
}

/// An addition carries the same data in every round, so stale data cannot show in one.
#[test]
fn stale_data_from_the_previous_round() {
    for command in commands(&["set"]) {
        assert_caught(&command, "stale nth=9 period=64", &["of message 9", "round 1"]);
    }
}

/// The two rounds of slots take 128 operations; and the counter's operations follow them.
#[test]
fn one_lost_atomic_update() {
    for op in ["fetch_add", "fetch_inc", "add", "inc"] {
        assert_caught(&format!("atomics --op {op}"), "drop nth=150", &["atomic update was lost"]);
    }
}

#[test]
fn overlap_checks_its_one_message() {
    assert_wrong_data(BINARY, "drop", "put-overlap --sizes 1", &["on rank 1", "never arrived"]);
    assert_wrong_data(BINARY, "drop", "get-overlap --sizes 1", &["on rank 0", "never arrived"]);
}

#[test]
fn a_library_that_stops_working_after_the_first_check() {
    let words = ["the check passed before sampling and failed later"];
    assert_caught("rate --op put", "lose nth=192", &words);
    assert_caught("rate --op get", "truncate nth=192", &words);
}

/// A timed `fetch` or `compare_swap` changes no memory, so a round of the check follows each batch.
#[test]
fn operations_lost_only_for_a_while() {
    assert_caught("rate --op put_nbi", "lose nth=192 until=256", &["after timed batch 1,"]);
    for op in ["fetch", "compare_swap"] {
        assert_caught(
            &format!("atomics --op {op}"),
            "lose nth=192 until=320",
            &["after timed batch 1,"],
        );
    }
}

#[test]
fn operations_lost_only_at_the_timed_address() {
    let words = ["after timed batch 1,"];
    let atomics = ["fetch_add", "inc", "swap", "set"].map(|op| format!("atomics --op {op}"));
    for command in atomics.iter().map(String::as_str).chain(["put-rate", "rate --op get_nbi"]) {
        assert_caught(command, "lose at-start=1", &words);
    }
    assert_wrong_data(BINARY, "lose at-start=1", "get-overlap --sizes 8", &words);
}

#[test]
fn a_transfer_that_is_too_long_changes_a_guard() {
    for command in ["latency", "bw", "latency --op get", "bw --op get"] {
        for size in [8, 4096] {
            let arguments = format!("{command} --sizes {size}");
            assert_wrong_data(BINARY, "overrun", &arguments, &["guard byte 0 after message 0"]);
            assert_wrong_data(BINARY, "underrun", &arguments, &["guard byte"]);
        }
    }
}

/// One put tests the signal during set-up, the check makes 100, and the first batch makes one.
#[test]
fn a_batch_of_signals_without_their_data() {
    let arguments = "signal --op put_fence_flag --measure latency --sizes 8";
    assert_wrong_data(
        BINARY,
        "lose nth=102 until=9999 rank=0",
        &format!("{arguments} --iterations 2"),
        &["after timed batch 2,"],
    );
}
