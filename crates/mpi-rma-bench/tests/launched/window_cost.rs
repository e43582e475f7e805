//! These tests cover the command `window`.

use crate::{BINARY, job, with_exchange_fault};
use results::MetricName::{
    AttachTime, CreateTime, FirstAccessTime, FreeTime, MemoryOverhead, SecondAccessTime,
};
use test_support::{Job, assert_all_cases_wrong, planted, verified_cases};

#[test]
fn every_kind_of_window_is_timed_on_each_number_of_ranks() {
    let cases = verified_cases(Job::new(BINARY).ranks(3).args("window --sizes 4k").with_results());
    assert_eq!(cases.len(), 4 * 2);
    assert_eq!(cases[0].name, "mpi-rma/window/window_kind:allocate/active_ranks:2/size:4096");
    for case in cases {
        assert!(case.value(CreateTime) > Some(0.0) && case.value(FreeTime) > Some(0.0));
        assert_eq!(case.value(AttachTime).is_some(), case.name.contains("dynamic"));
    }
}

#[test]
fn a_planted_cost_of_a_put_shows_only_in_the_accesses() {
    let job = planted(BINARY, "pace micros=30").args("window --window-kind create --sizes 4k");
    let case = job.args("--samples 2 --iterations 3").run().success().results().cases.remove(0);
    let microseconds = |metric| (case.value(metric).unwrap() * 1e6).round();
    assert_eq!(
        [CreateTime, FirstAccessTime, SecondAccessTime, FreeTime].map(microseconds),
        [0.0, 30.0, 30.0, 0.0]
    );
}

#[test]
fn the_memory_overhead_leaves_out_the_windows_bytes_and_includes_the_librarys() {
    let arguments = "window --window-kind allocate,create --sizes 4M --samples 1";
    let overheads = |job: Job| {
        let cases = job.run().success().results().cases;
        Vec::from_iter(
            cases.iter().map(|case| case.value(MemoryOverhead).unwrap() / f64::from(1 << 20)),
        )
    };
    let plain = overheads(job(arguments));
    assert!(plain.iter().all(|&mebibytes| mebibytes < 1.0), "{plain:?}");
    let wasteful = overheads(with_exchange_fault("wasteful", arguments));
    assert!(wasteful.iter().all(|mebibytes| (7.5..9.5).contains(mebibytes)), "{wasteful:?}");
}

#[test]
fn an_access_that_is_dropped_is_wrong_data() {
    let job = planted(BINARY, "lose rank=0").args("window --sizes 4k");
    assert_all_cases_wrong(job, 4, "the first access by rank 0 did not deliver its data");
}
