//! These tests plant bugs in the MPI library, and check that every operation's data check finds them.

use crate::BINARY;
use test_support::{assert_wrong_data, planted};

/// Open MPI 4 crashes in compare-and-swap on allocated windows, so these are created.
fn assert_detected(op: &str, fault: &str, words: &[&str]) {
    let arguments = format!("rate --op {op} --threads 1 --window-kind create");
    assert_wrong_data(BINARY, fault, &arguments, words);
}

const OPS: [&str; 6] = ["put", "get", "acc", "gacc", "fop", "cas"];

#[test]
fn one_dropped_message_of_a_window() {
    OPS.iter()
        .for_each(|op| assert_detected(op, "drop nth=37", &["byte 0 of message 37", "round 0"]));
}

#[test]
fn one_flipped_byte() {
    OPS.iter()
        .for_each(|op| assert_detected(op, "flip nth=5", &["byte 4 of message 5", "round 0"]));
}

#[test]
fn stale_data_from_the_previous_round() {
    OPS.iter()
        .for_each(|op| assert_detected(op, "stale nth=9 period=64", &["of message 9", "round 1"]));
}

/// The two rounds of slots take 128 operations; the counter's follow.
#[test]
fn one_lost_atomic_update() {
    OPS[2..].iter().for_each(|op| assert_detected(op, "drop nth=300", &["atomic update was lost"]));
}

#[test]
fn the_rank_that_holds_the_bad_byte_is_named() {
    assert_wrong_data(BINARY, "drop rank=0", "bibw --sizes 1", &["on rank 1", "never arrived"]);
    assert_wrong_data(BINARY, "drop rank=1", "latency --sync pscw --sizes 1", &["on rank 0"]);
}

#[test]
fn a_library_that_stops_working_after_the_first_check() {
    let words = ["the check passed before sampling and failed later"];
    assert_wrong_data(BINARY, "lose nth=192", "bw --sizes 4k", &words);
    assert_wrong_data(BINARY, "truncate nth=192", "bw --op get --sizes 4k", &words);
    assert_wrong_data(
        BINARY,
        "truncate nth=1000",
        "latency --op acc --sizes 4k --iterations 999",
        &words,
    );
}

/// Three rounds of 64 messages precede the first batch, which has one window.
#[test]
fn one_lost_batch() {
    for op in ["put", "get"] {
        let arguments = format!("bw --op {op} --sizes 64k");
        assert_wrong_data(BINARY, "lose nth=192 until=256", &arguments, &["after timed batch 1,"]);
    }
}

#[test]
fn operations_lost_only_at_the_timed_address() {
    OPS.iter().for_each(|op| assert_detected(op, "lose at-start=1", &["after timed batch 1,"]));
}

#[test]
fn the_data_of_every_kind_of_timed_batch_is_checked() {
    for arguments in [
        "overlap --sizes 8",
        "progress --op get --sizes 8 --compute 1ms",
        "latency --sync pscw --sizes 8",
        "latency --target-type vector --sizes 64",
        "links --sizes 4k",
    ] {
        let job = planted(BINARY, "lose at-start=1").without_lingering().args(arguments);
        let outcome = job.args("--samples 1 --budget 1ms").run().expect_status(3);
        outcome.expect_stderr("after timed batch 1,");
    }
    for (name, arguments) in [
        ("IMB-RMA", "Unidir_put -msglog 3:3 -iter 2"),
        ("IMB-RMA", "Truly_passive_put -msglog 3:3 -iter 2"),
        ("IMB-EXT", "Accumulate -msglen tests/released/eight.txt -iter 2"),
        ("osu_get_bw", "-m 8:8 -i 2 -x 1 -z"),
    ] {
        let job = planted(BINARY, "lose at-start=1").without_lingering().args(arguments);
        job.named(name).run().expect_status(3).expect_stderr("after timed batch 1,");
    }
}

/// The check takes 3 x 64 operations and 512 for its counter. The first batch has 64.
#[test]
fn one_lost_term_of_a_timed_sum() {
    let words = ["after timed batch 1,", "expected 0x4040404040404040, found 0x3f3f3f3f3f3f3f3f"];
    assert_detected("fop", "drop nth=710", &words);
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
    let words = ["after timed batch 1,", "guard byte 0 after the last message"];
    assert_wrong_data(BINARY, "overrun at-start=1", "latency --sizes 4k", &words);
}
