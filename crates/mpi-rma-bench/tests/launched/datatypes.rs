//! These tests cover request-based operations and derived datatypes.

use crate::{BINARY, job};
use results::{CaseStatus, MetricName, Verified};
use test_support::{Job, assert_refused, checks::faulty, lazy};

const QUICK: &str = "--samples 2 --iterations 2";

#[test]
fn every_datatype_of_every_buffer_is_checked_and_compared_with_manual_packing() {
    let shapes = "contiguous,vector,indexed,subarray,struct";
    let options = format!(
        "bw --op put,get,rgacc --reduce sum --origin-type {shapes} --target-type contiguous,indexed"
    );
    let job = job(&options)
        .args("--result-type contiguous,subarray --block 3 --stride 7 --sizes 24 --window-size 3");
    let outcome = job.args(QUICK).run().success().expect_stdout("manual pack");
    let cases = outcome.results().cases;
    assert_eq!(cases.iter().filter(|case| case.verified == Verified::Passed).count(), 40);
    for case in cases {
        let series = if case.params.contains_key("block") { 2 } else { 1 };
        assert_eq!(
            (case.samples.len(), case.value(MetricName::ByHand).is_some()),
            (2 * series, series == 2)
        );
        assert!(case.samples.iter().all(|sample| sample.bytes == 2 * 3 * 24), "{}", case.name);
    }
}

#[test]
fn a_byte_in_a_gap_is_wrong_data() {
    for (fault, options) in [
        ("target=vector", "put --target-type vector"),
        ("origin=struct", "rget --origin-type struct"),
    ] {
        let job = faulty(BINARY, &format!("flatten {fault}"))
            .args("latency --sizes 64 --op")
            .args(options);
        job.args(QUICK)
            .run()
            .expect_status(3)
            .expect_stderr("in the gap after byte 7 of message 0");
    }
}

#[test]
fn a_request_that_completes_early_is_caught() {
    let sweep = |behaviour| {
        lazy(BINARY, behaviour)
            .args("latency --op rput,rget,racc,rgacc --sizes 8 --sync lock,flush --keep-going")
            .args(QUICK)
    };
    let cases = sweep("early=request").run().expect_status(3).results().cases;
    assert!(
        cases.len() == 8
            && cases.iter().all(|case| case
                .reason
                .iter()
                .any(|text| text.contains("MPI_Waitall returned before"))),
        "{cases:?}"
    );
    sweep("").run().success();
}

#[test]
fn a_count_past_an_int_is_a_case_like_any_other() {
    let names = Job::new(BINARY).args("latency --op put,acc --sizes 3G --list").run().success();
    assert_eq!((names.stdout.lines().count(), names.stderr.as_str()), (2, ""));
}

#[test]
fn what_mpi_forbids_is_skipped_or_refused() {
    let cases = job("rate --op put,rput --sync fence --threads 1")
        .args(QUICK)
        .run()
        .success()
        .results()
        .cases;
    assert_eq!(
        Vec::from_iter(cases.iter().map(|case| case.status)),
        [CaseStatus::Ok, CaseStatus::Skipped]
    );
    for (options, words) in [
        ("--op get --result-type vector", "for the buffer of a get, use --origin-type"),
        ("--block 4", "--block applies only to a buffer whose type is not contiguous"),
        ("--origin-type vector --sizes 12", "not a whole number of blocks"),
        ("--origin-type vector --block 8 --stride 4", "would overlap"),
    ] {
        assert_refused(Job::new(BINARY).args("latency --list").args(options).run(), words);
    }
}
