//! These tests pin the OpenSHMEM calls in every timed loop. `test_support::trace` explains the
//! notation.

use crate::program;
use insta::assert_snapshot;
use test_support::{released::transcript, trace::timed_calls};

/// A round of two iterations: the transfer alone, with work, and then each iteration step by step.
const OVERLAP_REGIONS: usize = 4;

fn unchecked(script: &str, regions: usize) -> String {
    transcript(&program(), script, |job| timed_calls(job.args("--no-verify"), regions))
}

#[test]
fn put_rate() {
    let script = r"
        -n 2 shmem-bench put-rate -T 1,2 -W 3 -M 12 -S 8,100
        -n 2 put_ctx_mbw_mr -M 128
    ";
    let text = unchecked(script, 1);
    assert_snapshot!(text);
}

#[test]
fn latency() {
    let script = r"
        -n 2 shmem-bench latency --iterations 2 --op put,put_nbi,get,get_nbi --sizes 8
        -n 2 shmem-bench latency --iterations 2 --op put,put_nbi,get,get_nbi --sizes 8 --threads 2
        -n 2 osu_oshm_put global --sizes 8
    ";
    let text = unchecked(script, 1);
    assert_snapshot!(text);
}

#[test]
fn rate() {
    let script = r"
        -n 2 shmem-bench rate --iterations 2 --window-size 3 --op put,put_nbi,get,get_nbi --sizes 24
        -n 2 shmem-bench rate --iterations 2 --window-size 3 --op put,put_nbi,get,get_nbi --sizes 24 \
            --threads 2
        -n 4 osu_oshm_put_mr heap --sizes 8,8k
        -n 2 osu_oshm_get_mr_nb global --sizes 8
    ";
    let text = unchecked(script, 1);
    assert_snapshot!(text);
}

#[test]
fn atomics() {
    let script = r"
        -n 2 shmem-bench atomics --iterations 2 --window-size 3 --sizes 4,8
        -n 2 shmem-bench atomics --iterations 2 --window-size 3 --sizes 4,8 --threads 2
        -n 2 osu_oshm_atomics heap --sizes 8
    ";
    let text = unchecked(script, 1);
    assert_snapshot!(text);
}

#[test]
fn overlap() {
    let script = r"
        -n 2 shmem-bench put-overlap heap,global --iterations 2 --sizes 8
        -n 2 shmem-bench get-overlap heap,global --iterations 2 --sizes 8
    ";
    let text = unchecked(script, OVERLAP_REGIONS);
    assert_snapshot!(text);
}

#[test]
fn the_data_check_changes_no_timed_call() {
    let script = r"
        -n 2 shmem-bench rate --iterations 2 --window-size 3 --op put,put_nbi,get,get_nbi --sizes 8
        -n 2 shmem-bench atomics --iterations 2 --window-size 3 --sizes 8
    ";
    assert_eq!(transcript(&program(), script, |job| timed_calls(job, 1)), unchecked(script, 1));
}

#[test]
fn offset() {
    let script = "-n 2 shmem-bench latency --iterations 2 --op put,get --sizes 8 --offset 0,3";
    let text = unchecked(script, 1);
    assert_snapshot!(text);
}

#[test]
fn osus_bandwidths() {
    let names = ["put_bw", "get_bw", "put_nb_bw", "get_nb_bw"];
    let script = names.map(|name| format!("-n 2 osu_oshm_{name} heap --sizes 16k\n")).concat();
    let text = unchecked(&script, 1);
    assert_snapshot!(text);
}

#[test]
fn bw() {
    let script = "-n 2 shmem-bench bw --iterations 2 --op put,put_nbi,get,get_nbi --sizes 24";
    let text = unchecked(script, 1);
    assert_snapshot!(text);
}
