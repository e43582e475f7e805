//! These tests check the reported counts and metrics, on every axis.

use crate::{BINARY, job};
use results::{MetricName, Verified};
use test_support::{Outcome, assert_counts_match, planted};

/// Runs `cases` cases, all of which must pass their check with every call accounted for.
fn counted(ranks: u32, arguments: &str, cases: usize) -> Outcome {
    let outcome = planted(BINARY, "count")
        .ranks(ranks)
        .args(arguments)
        .args("--samples 2 --budget 1ms")
        .run();
    let outcome = outcome.success();
    assert_counts_match(&outcome);
    let passed =
        outcome.results().cases.into_iter().filter(|case| case.verified == Verified::Passed);
    assert_eq!(passed.count(), cases, "{outcome}");
    outcome
}

/// Threads stay on the heap: Open MPI 4 can report their puts to global memory complete too early.
#[test]
fn every_transfer_passes_and_is_counted() {
    for benchmark in ["latency", "rate"] {
        let ops = format!("{benchmark} --op put,put_nbi,get,get_nbi --sizes 1,9001");
        counted(2, &format!("{ops} --memory heap,global"), 16);
        counted(2, &format!("{ops} --threads 1,3"), 16);
    }
}

/// The runtime sends a long window in pieces of 256 messages.
#[test]
fn a_window_of_several_pieces_passes_and_is_counted() {
    counted(2, "bw --op put_nbi,get --sizes 8 --window-size 256,257,513", 6);
}

#[test]
fn every_atomic_passes_and_is_counted() {
    counted(2, "atomics --memory heap,global --window-size 20", 16);
    counted(2, "atomics --threads 3", 8);
}

/// Open MPI 4 crashes in a 32-bit compare-and-swap, which is a known bug.
#[test]
fn atomics_work_on_32_bits() {
    let arguments =
        "atomics --op fadd,finc,add,inc,swap,set,fetch --sizes 4 --samples 1 --format classic";
    job(arguments)
        .run()
        .success()
        .expect_stdout("\nshmem_int_fadd  ")
        .expect_stdout("\nshmem_int_fetch  ");
}

#[test]
fn put_rate_rounds_its_count_down_to_whole_windows_and_says_so() {
    let outcome =
        counted(2, "put-rate -T 3 -M 1000 -W 10 -S 24", 1).expect_stderr("rounded down to 990");
    let case = &outcome.results().cases[0];
    assert_eq!(case.name, "shmem/put-rate/threads:3/size:24/window_size:10");
    assert_eq!((case.samples[0].operations, case.samples[0].bytes), (990, 990 * 24));
    assert!(case.samples[0].workers.iter().all(|worker| worker.operations == 330));
}

#[test]
fn four_pes_run_as_two_pairs() {
    let case = counted(4, "put-rate -M 640", 1).results().cases.remove(0);
    assert_eq!((case.param_u64("pairs"), case.samples[0].operations), (Some(2), 1280));
}

#[test]
fn the_overlap_steps_add_up_and_the_result_follows_from_the_samples() {
    for command in ["put-overlap", "get-overlap"] {
        for case in counted(2, &format!("{command} heap,global --sizes 1,64k"), 4).results().cases {
            let time = |step| case.value(format!("{step}_time").into()).unwrap();
            let steps = time("issue") + time("compute") + time("wait");
            assert!((steps / time("both") - 1.0).abs() < 1e-9, "{case:?}");
            let overlaps = case.samples.chunks(6).map(|round| {
                let [transfer, compute, both] = [0, 1, 2].map(|series| round[series].seconds);
                (transfer + compute - both) / transfer
            });
            let reported = case.value(MetricName::Overlap).unwrap();
            assert!((reported - results::stats::median(overlaps)).abs() < 1e-6);
        }
    }
}

#[test]
fn an_offset_is_checked_and_counted() {
    counted(2, "latency --op put,get_nbi --sizes 1,64 --threads 1,2 --offset 0,3,129", 24);
}

#[test]
fn a_known_time_for_each_message_comes_back_as_the_bandwidth() {
    let job = planted(BINARY, "pace micros=20").args("bw --op put,put_nbi,get,get_nbi --sizes 1k");
    let outcome = job.args("--samples 2 --iterations 2").run().success();
    assert_counts_match(&outcome);
    let cases = outcome.results().cases;
    assert_eq!(cases[3].name, "shmem/bw/op:get_nbi/memory:heap/threads:1/size:1024");
    for case in cases {
        let bandwidth = case.headline_metric().unwrap().value;
        assert!((bandwidth / (1024.0 * 50_000.0) - 1.0).abs() < 1e-3, "{outcome}");
        assert_eq!((case.verified, case.samples[0].operations), (Verified::Passed, 128));
    }
}

#[test]
fn a_window_that_outlasts_the_time_out_is_no_hang() {
    let job = planted(BINARY, "hold micros=1000").args("rate --sizes 8 --window-size 4500");
    let job = job.args("--iterations 1 --samples 1 --no-verify --timeout 3s");
    assert!(job.run().success().results().cases[0].samples[0].seconds >= 4.5);
}
