//! Every operation's check, shown to fail on every kind of planted fault.

use crate::BINARY;
use test_support::assert_wrong_data;

/// Open MPI 4 crashes in compare-and-swap on allocated windows, so these are created.
fn caught(op: &str, fault: &str, words: &[&str]) {
    let arguments = format!("rate --op {op} --threads 1 --window-kind create");
    assert_wrong_data(BINARY, fault, &arguments, words);
}

const OPS: [&str; 6] = ["put", "get", "acc", "gacc", "fop", "cas"];

#[test]
fn one_dropped_message_of_a_window() {
    OPS.iter().for_each(|op| caught(op, "drop nth=37", &["byte 0 of message 37", "round 0"]));
}

#[test]
fn one_flipped_byte() {
    OPS.iter().for_each(|op| caught(op, "flip nth=5", &["byte 4 of message 5", "round 0"]));
}

#[test]
fn last_rounds_data() {
    OPS.iter().for_each(|op| caught(op, "stale nth=9 period=64", &["of message 9", "round 1"]));
}

/// The two rounds of slots take 128 operations; the counter's follow.
#[test]
fn one_lost_atomic_update() {
    OPS[2..].iter().for_each(|op| caught(op, "drop nth=300", &["atomic update was lost"]));
}

#[test]
fn the_rank_that_holds_the_bad_byte_is_named() {
    assert_wrong_data(BINARY, "drop rank=0", "bibw --sizes 1", &["on rank 1", "never arrived"]);
    assert_wrong_data(BINARY, "drop rank=1", "latency --sync pscw --sizes 1", &["on rank 0"]);
}
