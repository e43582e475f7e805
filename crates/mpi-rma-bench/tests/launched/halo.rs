//! These tests cover the command `halo`.

use crate::{BINARY, job, with_exchange_fault};
use results::MetricName::{ExchangeTime, Overlap, StepTime, WorkTime};
use test_support::{Job, assert_all_cases_wrong, planted, verified_cases};

const METHODS: usize = 9;
const PUTS_AND_GETS: &str = "put_fence,get_fence,put_pscw,get_pscw,put_flag";
const DIFFERS: &str = "of the stencil differs from the serial answer: on face ";

fn on_ranks(ranks: u32, arguments: &str) -> Job {
    Job::new(BINARY).ranks(ranks).args("halo").args(arguments).with_results()
}

#[test]
fn every_method_passes_on_even_and_odd_grids() {
    for ranks in [1, 2, 3, 6] {
        let cases = verified_cases(on_ranks(ranks, "--dims 1,2,3 --periodic yes,no --sizes 24"));
        assert_eq!(cases.len(), 6 * METHODS, "{ranks} ranks");
    }
}

#[test]
fn faces_with_gaps_pass_both_packed_and_as_datatypes() {
    let cases =
        verified_cases(on_ranks(4, "--box 5x3x4,7x6 --ghost 1,2 --packing manual,datatype"));
    // The method `shared` needs no packing.
    assert_eq!(cases.len(), 4 * (2 * METHODS - 1));
    assert_eq!(cases[0].name, "mpi-rma/halo/method:isend/dims:3/size:160/box:5x3x4");
    assert_eq!(cases[0].details["grid"].to_string(), "2x2x1");
    // Each of the four ranks sends two faces of 3 x 4, two of 5 x 4 and two of 5 x 3 cells.
    let sample = &cases[0].samples[0];
    assert_eq!(4 * sample.bytes / sample.operations, 4 * 2 * (12 + 20 + 15) * 8);
}

#[test]
fn every_kind_of_window_passes() {
    let arguments =
        format!("--method {PUTS_AND_GETS} --window-kind create,dynamic,shared --sizes 8,40k");
    assert_eq!(verified_cases(on_ranks(2, &arguments)).len(), 30);
}

#[test]
fn the_step_time_is_that_of_the_slowest_rank() {
    let job = planted(BINARY, "pace micros=10 rank=1 slow=3");
    let outcome = job
        .args("halo --method put_fence --dims 2 --sizes 8 --samples 2 --iterations 50")
        .run()
        .success();
    let time = outcome.results().cases[0].value(StepTime).unwrap();
    assert!((time / (4.0 * 30e-6) - 1.0).abs() < 0.001, "{outcome}");
}

#[test]
fn interior_work_is_timed_alone_and_with_the_exchange() {
    let cases = verified_cases(on_ranks(2, "--sizes 8 --work 20us --no-touch"));
    assert_eq!(cases.len(), METHODS);
    assert_eq!(cases[0].name, "mpi-rma/halo/method:isend/dims:1/size:8/touch:false/work:20us");
    for case in cases {
        let series = case.samples[..3].iter().map(|sample| sample.series.as_deref().unwrap());
        assert!(series.eq(["step", "exchange", "work"]));
        assert!(case.value(ExchangeTime).is_some() && case.value(Overlap).is_some());
        assert!(case.value(WorkTime) > Some(2e-6), "{}", case.name);
    }
}

#[test]
fn a_dropped_put_or_get_is_wrong_data() {
    let job = planted(BINARY, "drop rank=1 nth=1 each-case=1");
    let job = job.args("halo --sizes 64 --method").args(PUTS_AND_GETS);
    assert_all_cases_wrong(job, 5, "as if it had not arrived");
}

#[test]
fn a_flush_fence_or_complete_that_returns_early_is_wrong_data() {
    let job = with_exchange_fault("late", "halo --sizes 64 --method").args(PUTS_AND_GETS);
    assert_all_cases_wrong(job, 5, DIFFERS);
}

#[test]
fn a_message_without_its_data_is_wrong_data() {
    let job = with_exchange_fault("empty", "halo --sizes 24 --method isend,persistent,neighbor");
    assert_all_cases_wrong(job, 3, DIFFERS);
}

#[test]
fn a_put_that_is_too_long_is_wrong_data() {
    let job = planted(BINARY, "overrun").args("halo --method put_fence --sizes 8 --iterations 2");
    assert_all_cases_wrong(job, 1, "wrote outside the ghost cells");
}

/// The check before the samples makes 16 puts on each rank.
#[test]
fn a_put_that_is_dropped_only_in_a_timed_step_is_wrong_data() {
    let arguments = "halo --method put_fence --sizes 8 --iterations 1";
    let job = planted(BINARY, "drop rank=0 nth=17").args(arguments);
    assert_all_cases_wrong(job.clone(), 1, "in the timed steps 9 to 9");
    assert_all_cases_wrong(job.args("--no-touch"), 1, "in the timed steps 9 to 9");
}

#[test]
fn a_grid_or_box_that_cannot_be_used_is_refused_with_its_cause() {
    for (arguments, cause) in [
        ("--grid 3x2", "--grid 3x2 needs 6 ranks, and the job has 2"),
        ("--box 4x4 --dims 3", "does not have the grid's 3 dimensions"),
        ("--box 4x1 --ghost 2", "--ghost 2 is wider than the box 4x1"),
        ("--box 4 --sizes 8", "give only one of them"),
        ("--sizes 12", "use a multiple of 8"),
        ("--ghost 2", "--ghost applies only to --box"),
        ("--work 5", "needs a unit"),
        ("--box 4G --dims 3", "and the limit is"),
    ] {
        let list = Job::new(BINARY).args("halo").args(arguments);
        let outcome = if arguments.contains("--grid") {
            job("halo").args(arguments)
        } else {
            list.args("--list")
        };
        outcome.without_lingering().run().expect_status(2).expect_stderr(cause);
    }
}
