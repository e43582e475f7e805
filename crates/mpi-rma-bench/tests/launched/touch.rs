//! These tests cover `--touch`.

use crate::{BINARY, job};
use test_support::{Job, assert_all_cases_wrong, planted, verified_cases};

#[test]
fn touched_buffers_pass_under_each_synchronisation() {
    for command in ["latency", "bw", "bibw", "rate"] {
        let job = job(command)
            .args("--touch --op put,get,send --sync fence,pscw,lock,lock_all,flush --sizes 5000");
        let cases = verified_cases(job);
        assert_eq!(cases.len(), 11, "{command}");
        assert!(cases[0].name.ends_with("/op:put/sync:fence/threads:1/size:5000/touch:true"));
    }
}

#[test]
fn touched_buffers_pass_with_several_peers_and_idle_ranks() {
    let arguments =
        "latency --touch --op put,get,send --sync pscw,lock,flush --pattern all-to-all,many-to-one";
    let job = Job::new(BINARY)
        .ranks(3)
        .args(arguments)
        .args("--active-ranks 2,3 --sizes 24")
        .with_results();
    assert_eq!(verified_cases(job).len(), 28);
}

/// The iterations of an untouched batch all move the same data, so a later one hides the loss.
#[test]
fn only_touched_buffers_show_a_loss_in_the_middle_of_a_batch() {
    let arguments = "latency --op put,get --sizes 64 --iterations 300 --budget 1s";
    let job = planted(BINARY, "drop rank=0 nth=250 each-case=1").args(arguments);
    assert_all_cases_wrong(
        job.clone().args("--touch"),
        2,
        "the destination did not hold what had just been written",
    );
    job.args("--samples 1").run().success();
}

#[test]
fn options_that_cannot_touch_are_refused_with_a_remedy() {
    for (options, cause) in [
        ("--op acc", "only to contiguous puts, gets and sends"),
        ("--sync flush_local", "use --sync flush"),
        ("--threads 2", "use --threads 1"),
        ("--target busy", "cannot be busy"),
    ] {
        let job = Job::new(BINARY).args("latency --touch --list --sizes 8").args(options);
        job.run().expect_status(2).expect_stderr(cause);
    }
}
