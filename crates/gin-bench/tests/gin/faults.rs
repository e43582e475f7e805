//! These tests inject faults into the host back end's copies, through `fixtures/copies.c`.

use crate::{operations, pair, shared_library};
use results::{MetricName, Verified};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use test_support::Job;

pub static COPIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let mut compiler = Command::new("cc");
    compiler.args(["-fno-builtin", "copies.c"]);
    shared_library("gin-copies.so", compiler)
});

/// The preloaded library recognises messages by their size, 1236 bytes.
fn with_copy_hooks(arguments: &str) -> Job {
    pair(&format!("{arguments} --backend host --sizes 1236"))
        .rank_env("LD_PRELOAD", &*COPIES)
        .with_results()
}

fn with_fault(arguments: &str, fault: &str, message: &str) -> Job {
    with_copy_hooks(arguments).rank_env("COPIES_FAULT", fault).rank_env("COPIES_AT", message)
}

#[test]
fn the_messages_counted_are_the_messages_reported() {
    for arguments in [
        "ping --op put,put_signal,put_counter,get",
        "ping-pong --op put_signal",
        "bw --op put,put_signal,put_counter,get -c 2 -t 32 --gin_ag --gin_bd",
    ] {
        let outcome = with_copy_hooks(arguments).args("--budget 5ms").run().success();
        let counts = outcome.stderr.lines().filter_map(|line| line.strip_prefix("copies: "));
        let counted: u64 = counts.map(|count| count.parse::<u64>().unwrap()).sum();
        assert_eq!(
            counted,
            outcome.results().cases.iter().map(operations).sum::<u64>(),
            "{outcome}"
        );
    }
}

#[test]
fn wrong_data_gives_status_3_and_no_result() {
    for (arguments, fault, place) in [
        (
            "bw -t 32",
            "drop",
            "rank 1: in the memory that rank 0 reached, the first bad byte is byte 0 of message 6 ",
        ),
        (
            "ping --op get",
            "flip",
            "rank 0: in what was fetched from rank 1, the first bad byte is byte 77 of message 6 ",
        ),
    ] {
        let outcome = with_fault(arguments, fault, "7").run().expect_status(3).expect_stderr(place);
        let case = outcome.results().cases.remove(0);
        assert_eq!((case.verified, case.metrics.len()), (Verified::Failed, 0));
        assert!(matches!(outcome.errors()[..], [error] if error.contains(&case.name)), "{outcome}");
    }
}

/// The messages of `ping` before its first batch: two rounds of 64, and the completion test.
const BEFORE_BATCHES: u64 = 3 * 64;

/// Runs three batches of ten iterations, in which `fault` affects a range of messages.
fn assert_caught(arguments: &str, fault: &str, messages: RangeInclusive<u64>, words: &str) {
    let job = with_fault(arguments, fault, &messages.start().to_string());
    let job = job.rank_env("COPIES_UNTIL", messages.end().to_string());
    let outcome = job.args("-w 0 -n 10 --samples 3").run().expect_status(3).expect_stderr(words);
    let case = outcome.results().cases.remove(0);
    assert_eq!((case.verified, case.metrics.len()), (Verified::Failed, 0));
}

#[test]
fn a_batch_that_moves_nothing_is_named() {
    let second_batch = BEFORE_BATCHES + 11..=BEFORE_BATCHES + 20;
    let words = "after timed batch 2, in the memory that rank 0 reached";
    assert_caught("ping --op put", "drop", second_batch.clone(), words);
    let words = "after timed batch 2, in what was fetched from rank 1";
    assert_caught("ping --op get", "drop", second_batch, words);
}

#[test]
fn messages_that_are_lost_after_sampling_are_wrong_data() {
    let words = "failed later: in the memory that rank 0 reached";
    assert_caught("ping --op put", "drop", BEFORE_BATCHES + 31..=u64::MAX, words);
}

#[test]
fn a_message_that_is_too_long_changes_a_guard() {
    for command in ["ping --op put", "ping --op get", "bw -c 2 -t 4", "bw --gin_bd"] {
        assert_caught(command, "overrun", 1..=u64::MAX, "guard byte 0 after message 63");
        assert_caught(command, "underrun", 1..=128, "4 before the start of message 0");
    }
    let in_a_batch = BEFORE_BATCHES + 15;
    let words = "guard byte 0 after the last message";
    assert_caught("ping --op put", "overrun", in_a_batch..=in_a_batch, words);
}

#[cfg(feature = "mpi")]
#[test]
fn a_signal_that_never_comes_gives_status_4_and_the_values() {
    for (command, cause) in [
        (
            "bw",
            "rank 1: phase batch: timed out: waited 3.00 s for the signal on context 0 after the loop: expected 50, seen 6",
        ),
        (
            "ping-pong",
            "phase sampling: timed out: waited 3.00 s for the signal on context 0 in iteration 7 of 50: expected 7, seen 6",
        ),
    ] {
        let arguments = format!("{command} --op put_signal -n 50 -w 0 --no-verify --timeout 4s");
        let outcome =
            with_fault(&arguments, "deaf", "7").run().expect_status(4).expect_stderr(cause);
        let results = outcome.results();
        assert!(!results.complete && results.cases[0].status == results::CaseStatus::Failed);
        assert!(outcome.elapsed.as_secs() < 70 && outcome.left_behind == 0, "{outcome}");
    }
}

#[cfg(feature = "mpi")]
#[test]
fn a_rank_stopped_during_a_ping_pong_is_found_by_the_other_ranks_wait() {
    // Only the second size is held up.
    let job = pair("ping-pong --backend host --op put_signal --sizes 4,1236 --no-verify");
    let job = job.args("-w 0 -n 20000 --samples 1 --timeout 4s").with_results();
    let mut running =
        job.rank_env("LD_PRELOAD", &*COPIES).rank_env("COPIES_DELAY_US", "10000").spawn();
    running.wait_for(|running| running.stderr().contains("holding"));
    running.signal_rank(1, test_support::Signal::STOP);
    let outcome = running.wait().expect_status(4).expect_stderr("rank 0, case gin/ping-pong/");
    let outcome = outcome.expect_stderr("phase sampling: timed out: waited 3.00 s for the signal");
    let results = outcome.results();
    assert!(!results.complete && results.cases[0].status == results::CaseStatus::Ok, "{outcome}");
    assert_eq!(outcome.left_behind, 0);
}

#[test]
fn a_long_healthy_batch_does_not_time_out() {
    // The batch takes over 6 s, and each message far less than the limit.
    let job = with_copy_hooks("ping -n 6000 -w 0 --samples 1 --no-verify --timeout 4s");
    let case = job.rank_env("COPIES_DELAY_US", "1000").run().success().results().cases.remove(0);
    assert!(case.value(MetricName::Latency).unwrap() >= 1e-3);
}
