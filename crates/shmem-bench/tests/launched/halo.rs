//! These tests cover the command `halo`.

use crate::{BINARY, on_planted_signals};
use results::MetricName::StepTime;
use test_support::{Job, assert_all_cases_wrong, planted, verified_cases};

const WITHOUT_SIGNALS: &str = "halo --method shmem_barrier,shmem_flag";

#[test]
fn the_methods_pass_on_even_and_odd_grids() {
    for (ranks, faces) in [(1, "--sizes 24"), (3, "--sizes 24"), (4, "--box 3 --ghost 2")] {
        let job = Job::new(BINARY).ranks(ranks).args(WITHOUT_SIGNALS).args(faces).with_results();
        assert_eq!(verified_cases(job.args("--dims 1,2,3 --periodic yes,no")).len(), 12);
    }
}

#[test]
fn puts_with_a_signal_pass_where_the_library_has_them() {
    let cases = verified_cases(
        on_planted_signals("right").args("halo --method shmem_signal --dims 1,3 --sizes 24"),
    );
    assert_eq!(cases[1].name, "shmem/halo/method:shmem_signal/dims:3/size:24");
}

#[test]
fn a_step_takes_the_time_of_its_puts() {
    let job =
        planted(BINARY, "pace micros=10").args("halo --method shmem_barrier --dims 3 --sizes 8");
    let outcome = job.args("--samples 1 --iterations 50").run().success();
    let time = outcome.results().cases[0].value(StepTime).unwrap();
    assert!((time / 60e-6 - 1.0).abs() < 0.001, "{outcome}");
}

#[test]
fn a_dropped_put_is_wrong_data() {
    let job = planted(BINARY, "drop rank=1 nth=1 each-case=1").args(WITHOUT_SIGNALS);
    assert_all_cases_wrong(job.args("--sizes 64"), 2, "as if it had not arrived");
    let job = on_planted_signals("empty").args("halo --method shmem_signal --sizes 64");
    assert_all_cases_wrong(job, 1, "as if it had not arrived");
}

#[test]
fn a_barrier_flag_or_signal_that_comes_before_the_data_is_wrong_data() {
    let job = on_planted_signals("trailing").args("halo --sizes 24 --iterations 1");
    assert_all_cases_wrong(job, 3, "of the stencil differs from the serial answer");
}
