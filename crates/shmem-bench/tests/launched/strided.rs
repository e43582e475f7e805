//! These tests cover `iput` and `iget` in the ordinary benchmarks.

use crate::{BINARY, job};
use results::{MetricName, Verified};
use test_support::checks::faulty;

#[test]
fn each_width_is_checked_and_also_timed_with_manual_packing() {
    let job = job(
        "bw --op iput,iget --block 1,4,16 --origin-type vector,contiguous --target-type vector,contiguous",
    );
    let results =
        job.args("--sizes 64 --window-size 3 --samples 2 --iterations 2").run().success().results();
    let measured = results.cases.iter().filter(|case| case.verified == Verified::Passed);
    assert_eq!(measured.filter(|case| case.value(MetricName::ByHand).is_some()).count(), 18);
}

#[test]
fn a_byte_in_a_gap_is_wrong_data() {
    let job = faulty(BINARY, "spill").args("latency --op iput --sizes 64");
    job.run().expect_status(3).expect_stderr("in the gap after byte 7 of message 0");
}
