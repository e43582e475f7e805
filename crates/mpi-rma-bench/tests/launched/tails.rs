//! These tests cover `--tails`.

use crate::BINARY;
use test_support::{planted, tails::assert_a_rare_stall_shows};

#[test]
fn a_rare_stall_shows_at_p999_under_any_synchronisation() {
    assert_a_rare_stall_shows(BINARY, 2, "latency --op put,fop --sync flush,lock,fence,pscw");
}

#[test]
fn windows_and_patterns_are_timed_an_operation_at_a_time() {
    assert_a_rare_stall_shows(BINARY, 2, "bw --pattern all-to-all --sync flush,pscw");
}

#[test]
fn the_headline_is_the_same_with_and_without() {
    let [with, without] = ["--tails", ""].map(|tails| {
        let job = planted(BINARY, "pace micros=20").args("bw --sizes 8 --samples 6 --budget 9ms");
        job.args(tails).run().success().results().cases.remove(0)
    });
    assert_eq!((&with.name, with.samples.len()), (&without.name, without.samples.len()));
    for (with, without) in with.samples.iter().zip(&without.samples) {
        assert_eq!(with.operations, without.operations);
        // The watchdog's readings move the fake clock by nanoseconds.
        assert!((with.seconds - without.seconds).abs() < 1e-6, "{with:?} {without:?}");
    }
}
