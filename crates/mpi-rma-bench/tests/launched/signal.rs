//! These tests cover the command `signal`.

use crate::BINARY;
use results::MetricName::{Latency, MessageRate, RoundTrip};
use test_support::{Job, assert_wrong_data, planted};

#[test]
fn a_planted_cost_bounds_the_rate() {
    let job =
        planted(BINARY, "pace micros=20").args("signal --sizes 8,5000 --samples 1 --iterations 3");
    let outcome = job.args("--window-kind allocate,dynamic --measure rate").run().success();
    // A message is a put and an accumulate. The origin's polls of its counter count as operations too.
    for case in outcome.results().cases {
        assert_eq!(case.samples[0].operations, 3 * 64);
        assert!(case.value(MessageRate) <= Some(25e3), "{outcome}");
    }
}

#[test]
fn a_round_trip_is_two_messages() {
    let job = planted(BINARY, "count")
        .args("signal --measure latency --sizes 8 --samples 1 --iterations 5");
    let case = job.run().success().results().cases.remove(0);
    assert_eq!(case.name, "mpi-rma/signal/measure:latency/size:8");
    assert_eq!((case.samples[0].operations, case.samples[0].bytes), (10, 80));
    assert_eq!(case.value(RoundTrip), case.value(Latency).map(|half| 2.0 * half));
}

#[test]
fn a_flag_without_its_data_is_wrong_data() {
    let words = ["a signal came without its data", "rank 0 reached", "byte 0 of message 1"];
    assert_wrong_data(BINARY, "drop rank=0 nth=2", "signal --measure rate --sizes 64", &words);
}

#[test]
fn a_put_that_is_too_long_changes_a_guard() {
    let words = ["a guard byte after the last message"];
    assert_wrong_data(BINARY, "overrun", "signal --measure latency --sizes 4k", &words);
}

#[test]
fn the_heading_names_the_one_sided_component_of_open_mpi() {
    if !Job::new(BINARY).is_open_mpi() {
        return eprintln!("skipped: only Open MPI reports the component of a window");
    }
    let job = crate::job("signal --measure latency --sizes 8 --samples 1 --iterations 1");
    job.run().success().expect_stdout("transport osc/");
}
