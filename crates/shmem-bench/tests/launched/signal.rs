//! These tests run `signal` on the library's own calls, and on preloaded replacements.

use crate::{BINARY, on_planted_signals};
use results::{CaseStatus, MetricName, Verified};
use test_support::{Job, planted};

fn with_signals(behaviour: &str, arguments: &str) -> Job {
    on_planted_signals(behaviour).args("signal --samples 1 --iterations 2").args(arguments)
}

#[test]
fn a_call_that_the_library_lacks_is_skipped_with_that_reason() {
    let job = planted(BINARY, "pace micros=20").args("signal --measure rate --sizes 8 --samples 1");
    let outcome = job.args("--iterations 2").run().success();
    let [with_signal, with_flag] = &outcome.results().cases[..] else { panic!("{outcome}") };
    let lacks = "this library lacks shmem_putmem_signal, which needs OpenSHMEM 1.5";
    if with_signal.status == CaseStatus::Skipped {
        assert_eq!(with_signal.reason.as_deref(), Some(lacks));
    } else {
        assert_eq!(with_signal.reason, None);
        assert_eq!(with_signal.verified, Verified::Passed);
    }
    assert_eq!(with_flag.name, "shmem/signal/op:put_fence_flag/measure:rate/size:8");
    let rate = with_flag.value(MetricName::MessageRate).unwrap();
    assert!((rate / 50e3 - 1.0).abs() < 0.01, "{outcome}");
}

#[test]
fn correct_signals_pass() {
    let job = with_signals("right", "--op put_signal,put_signal_nbi,put_fence_flag --sizes 1,5000");
    let cases = job.run().success().results().cases;
    assert!(cases.len() == 12 && cases.iter().all(|case| case.verified == Verified::Passed));
}

#[test]
fn data_that_trails_its_signal_or_never_comes_is_wrong() {
    for (behaviour, op, words) in [
        ("trailing", "put_signal", "data trailed its signal: in the memory that rank 0 reached"),
        ("trailing", "put_fence_flag", "data trailed its signal"),
        ("empty", "put_signal_nbi", "a signal came without its data"),
    ] {
        let job = with_signals(
            behaviour,
            &format!("--op {op} --measure rate --window-size 1 --sizes 24"),
        );
        job.run().expect_status(3).expect_stderr(words);
    }
}

#[test]
fn a_signal_that_never_comes_is_no_hang() {
    let outcome = with_signals("silent", "--op put_signal --measure rate --sizes 8").run();
    let is_known = outcome.stderr.contains("exports shmem_putmem_signal, but it sends no signal");
    assert!(
        is_known || outcome.status == 3 && outcome.stderr.contains("never arrived"),
        "{outcome}"
    );
}
