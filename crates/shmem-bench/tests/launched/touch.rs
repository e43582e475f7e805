//! These tests cover `--touch`.

use crate::{BINARY, job};
use test_support::{Job, assert_all_cases_wrong, planted, verified_cases};

#[test]
fn touched_buffers_pass_with_each_transfer() {
    for command in ["latency", "bw", "rate"] {
        let cases =
            verified_cases(job(command).args("--touch --op put,put_nbi,get,get_nbi --sizes 5000"));
        assert_eq!(cases.len(), 4, "{command}");
        assert!(cases[0].name.ends_with("/op:put/memory:heap/threads:1/size:5000/touch:true"));
    }
}

#[test]
fn touched_buffers_pass_with_several_peers_and_idle_pes() {
    let arguments =
        "latency --touch --op put,get_nbi --pattern all-to-all,one-to-many --active-ranks 2,3";
    let job = Job::new(BINARY).ranks(3).args(arguments).args("--sizes 24").with_results();
    assert_eq!(verified_cases(job).len(), 8);
}

#[test]
fn a_loss_in_the_middle_of_a_batch_is_wrong_data() {
    let job = planted(BINARY, "drop rank=0 nth=250 each-case=1");
    let job = job.args("latency --touch --op put,get --sizes 64 --iterations 300 --budget 1s");
    assert_all_cases_wrong(job, 2, "the destination did not hold what had just been written");
}
