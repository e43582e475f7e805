//! Tests that jobs start under a real launcher.

use std::time::Duration;
use test_support::Job;

fn job() -> Job {
    Job::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/echo-rank"))
}

#[test]
fn each_rank_can_have_its_own_arguments_and_wrapper() {
    let job = job().ranks(3).args("all").rank_args(1, "'just one'");
    let outcome = job.wrapper("env WORD=a").rank_wrapper(2, "env WORD=b").run().success();
    let mut lines: Vec<_> = outcome.stdout.lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["0 a all", "1 a all just one", "2 b all"]);
    assert_eq!(outcome.left_behind, 0);
}

#[test]
#[should_panic = "did not end within"]
fn a_hang_fails_the_test() {
    job().args("hang").deadline(Duration::from_millis(50)).run();
}
