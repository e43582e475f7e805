//! These tests cover `--op send`, the two-sided baseline, and `--window-kind shared`.

use crate::{BINARY, job, with_exchange_fault};
use test_support::{Job, assert_all_cases_wrong, verified_cases};

#[test]
fn sends_pass_in_each_command_with_and_without_threads() {
    for (command, messages) in [("latency --tails", 2), ("bw", 64), ("bibw", 128), ("rate", 64)] {
        let cases = verified_cases(job(command).args("--op send --sizes 1,40k --threads 1,2"));
        assert_eq!(cases.len(), 4, "{command}");
        assert!(cases[0].name.contains("/op:send/threads:1/size:1"), "{}", cases[0].name);
        assert_eq!(cases[0].samples[0].operations, 2 * messages, "{command}");
    }
}

#[test]
fn sends_pass_in_every_pattern() {
    let arguments =
        "latency --op send --pattern many-to-one,one-to-many,all-to-all,ring --active-ranks 2,3";
    let job = Job::new(BINARY).ranks(3).args(arguments).args("--sizes 24 --tails").with_results();
    assert_eq!(verified_cases(job).len(), 8);
}

#[test]
fn a_message_without_its_data_is_wrong_data() {
    for command in ["latency", "bw"] {
        let job = with_exchange_fault("empty", command).args("--op send --sizes 24");
        assert_all_cases_wrong(job, 1, "as if it never arrived");
    }
}

#[test]
fn an_option_of_windows_is_refused_for_sends_alone() {
    let list =
        |options| Job::new(BINARY).args("bw --list --sizes 8 --sync fence").args(options).run();
    list("--op send").expect_status(2).expect_stderr("--sync applies only to one-sided operations");
    let names = list("--op put,send").success().stdout;
    assert_eq!(
        names,
        "mpi-rma/bw/op:put/sync:fence/threads:1/size:8\nmpi-rma/bw/op:send/threads:1/size:8\n"
    );
}

#[test]
fn a_shared_window_passes_under_each_synchronisation() {
    let cases = verified_cases(job(
        "bw --op put,get --window-kind shared --sync fence,pscw,lock,flush --sizes 24",
    ));
    assert_eq!(cases.len(), 8);
}
