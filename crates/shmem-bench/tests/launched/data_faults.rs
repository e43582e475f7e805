//! Every operation's check, shown to fail on every kind of planted fault.

use crate::BINARY;
use test_support::assert_wrong_data;

const TRANSFERS: [&str; 4] =
    ["put-rate", "rate --op put", "rate --op get --memory global", "rate --op get_nbi"];
const FETCHING: [&str; 5] = ["fetch_add", "fetch_inc", "compare_swap", "swap", "fetch"];

fn caught(command: &str, fault: &str, words: &[&str]) {
    assert_wrong_data(BINARY, fault, &format!("{command} --sizes 8 --window-size 64"), words);
}

/// The transfers, the fetching atomics, and these others.
fn commands(others: &[&str]) -> Vec<String> {
    let atomics = FETCHING.iter().chain(others).map(|op| format!("atomics --op {op}"));
    TRANSFERS.map(String::from).into_iter().chain(atomics).collect()
}

#[test]
fn one_dropped_message_of_a_window() {
    for command in commands(&["add", "inc", "set"]) {
        caught(&command, "drop nth=37", &["byte 0 of message 37", "round 0"]);
    }
}

/// An increment carries no data to flip.
#[test]
fn one_flipped_byte() {
    for command in commands(&["add", "set"]) {
        caught(&command, "flip nth=5", &["byte 4 of message 5", "round 0"]);
    }
}

/// Adding carries the same data in every round.
#[test]
fn last_rounds_data() {
    for command in commands(&["set"]) {
        caught(&command, "stale nth=9 period=64", &["of message 9", "round 1"]);
    }
}

/// The two rounds of slots take 128 operations; the counter's follow.
#[test]
fn one_lost_atomic_update() {
    for op in ["fetch_add", "fetch_inc", "add", "inc"] {
        caught(&format!("atomics --op {op}"), "drop nth=150", &["atomic update was lost"]);
    }
}

#[test]
fn overlap_checks_its_one_message() {
    assert_wrong_data(BINARY, "drop", "put-overlap --sizes 1", &["on rank 1", "never arrived"]);
    assert_wrong_data(BINARY, "drop", "get-overlap --sizes 1", &["on rank 0", "never arrived"]);
}
