//! These tests run `congestion` on a simulated network that slows down under load.

use crate::BINARY;
use results::MetricName::{Alone, CongestionFactor, CongestionFactorP99, Load, Loaded, LoadedP99};
use test_support::{Job, compile, planted};

#[test]
fn the_congestion_factors_match_the_simulated_network() {
    let load_marker = tempfile::NamedTempFile::new().unwrap();
    let job = Job::new(BINARY).ranks(4).rank_env("LD_PRELOAD", compile(BINARY, "crowded_"));
    let job = job.rank_env("PLANT", "pace micros=10 slow=3 period=50 stall=470");
    let job = job.rank_env("CROWD", load_marker.path()).with_results();
    let options =
        "--measure latency --pattern many-to-one --samples 5 --iterations 10 --budget 1ms";
    let outcome = job.args("congestion").args(options).run().success();
    let [case] = &outcome.results().cases[..] else { panic!("{outcome}") };
    let name =
        "mpi-rma/congestion/measure:latency/op:put/pattern:many-to-one/ranks:4/probes:1/size:8";
    assert_eq!(case.name, name);
    let expected = [
        (Alone, 10e-6),
        (Loaded, 30e-6),
        (CongestionFactor, 3.0),
        (LoadedP99, 500e-6),
        (CongestionFactorP99, 50.0),
    ];
    for (metric, expected) in expected {
        let found = case.value(metric.clone()).unwrap();
        assert!((found / expected - 1.0).abs() < 0.02, "{metric} is {found}\n{outcome}");
    }
    assert!(case.value(Load) > Some(0.0), "{outcome}");
}

#[test]
fn the_data_of_the_load_is_checked_too() {
    let job = planted(BINARY, "drop rank=3 nth=2 haste=100").ranks(4).without_lingering();
    let outcome = job.args("congestion --pattern many-to-one --measure bw --timeout 9h").run();
    outcome
        .expect_status(3)
        .expect_stderr("wrong data on rank 1: in the memory that rank 3 reached");
}

#[test]
fn a_job_with_no_ranks_left_for_the_load_is_refused() {
    Job::new(BINARY).args("congestion").run().expect_status(2).expect_stderr("at least 4 ranks");
    let outcome = Job::new(BINARY).args("congestion --probes 2").run();
    outcome.expect_status(2).expect_stderr("--probes 2 leaves fewer than 2 of the 4 ranks");
}
