//! These tests cover the drop-ins for OSU's five collectives.

use crate::{BINARY, job};
use results::Verified;
use test_support::{assert_refused, planted, shape};

const WITH_DATA: [&str; 4] = ["broadcast", "collect", "fcollect", "reduce"];

#[test]
fn each_is_checked_on_an_odd_number_of_pes() {
    for name in WITH_DATA {
        let job = job("-m 8 -i 3 -f").ranks(3).named(&format!("osu_oshm_{name}"));
        let outcome = job.run().success();
        let row = |size| format!("{size:<10}{0:>20}{0:>20}{0:>20}           3\n", "_");
        let heading =
            "# Size         Avg Latency(us)     Min Latency(us)     Max Latency(us)  Iterations\n";
        let table = format!(" Latency Test v7.4\n{heading}{}{}", row(4), row(8));
        assert!(shape::right_aligned(&outcome.stdout).ends_with(&table), "{outcome}");
        assert!(outcome.results().cases.iter().all(|case| case.verified == Verified::Passed));
    }
}

#[test]
fn the_result_is_the_mean_over_the_pes_of_the_calls_alone() {
    let job = planted(BINARY, "pace micros=10 rank=1 slow=3").args("-i 5 -f");
    let outcome = job.named("osu_oshm_barrier").run().success();
    let row = outcome.stdout.lines().last().unwrap().split_whitespace();
    assert_eq!(Vec::from_iter(row), ["20.00", "10.00", "30.00", "5"], "{outcome}");
}

#[test]
fn a_damaged_result_is_detected() {
    for name in WITH_DATA {
        let job = planted(BINARY, "flip rank=1 nth=1").without_lingering().args("-m 16:16");
        let outcome = job.named(&format!("osu_oshm_{name}")).run().expect_status(3);
        let element = if name.ends_with("collect") { 6 } else { 2 };
        let outcome = outcome.expect_stderr("wrong data on rank 1");
        outcome.expect_stderr(&format!("in element {element} (round 2)"));
    }
}

/// The check makes two calls, and the warm-up and the sample follow.
#[test]
fn calls_that_later_do_nothing_or_write_too_much_are_detected() {
    for (name, fault, words) in [
        ("broadcast", "lose nth=2", "after timed batch 1,"),
        ("reduce", "lose nth=2", "after timed batch 1,"),
        ("fcollect", "overrun nth=2 until=3", "guard byte 0 after the collective's result"),
    ] {
        let job = planted(BINARY, fault).without_lingering().args("-m 16:16 -i 3");
        job.named(&format!("osu_oshm_{name}")).run().expect_status(3).expect_stderr(words);
    }
}

#[test]
fn a_barrier_that_does_not_wait_is_detected() {
    let job = planted(BINARY, "drop nth=99").without_lingering().named("osu_oshm_barrier");
    job.run().expect_status(3).expect_stderr("wrong data on rank");
}

#[test]
fn a_limit_that_leaves_no_size_is_refused() {
    assert_refused(job("-m 64:64 -M 100").named("osu_oshm_collect").run(), "-m and -M leave");
}
