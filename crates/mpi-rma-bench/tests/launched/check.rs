//! `check` finds and names planted faults, and its reproducers fail as it did.

use crate::{BINARY, job};
use results::{CaseStatus, Verified};
use test_support::checks::{assert_c_agrees, assert_found, faulty};
use test_support::{Job, assert_refused, lazy};

const OPS: &str = "--op put,get,acc,gacc,fop,cas,rput,rget,racc,rgacc";
const SHAPES: &str = "contiguous,vector,indexed,subarray,struct,resized";
const SYNCS: &str = "--sync fence,pscw,lock,lock_all,flush,flush_all,flush_local,flush_local_all";

#[test]
fn a_fault_in_one_operation() {
    let finding = assert_found(
        faulty(BINARY, "drop call=MPI_Raccumulate"),
        &format!("{OPS} {SYNCS}"),
        "MPI_Raccumulate",
    );
    assert_eq!(finding.id, "mpi-rma/check/wrong_data/test:single/op:racc");
    assert!(
        finding.failed == finding.tried
            && finding.expected.is_some()
            && finding.expected != finding.got
    );
    assert!(
        finding.command.ends_with("check --plain --test single --op racc"),
        "{}",
        finding.command
    );
    let sizes = "--op put,get --count 0,1,7,4KiB,8KiB,64KiB+,1MiB+";
    assert_found(
        faulty(BINARY, "drop call=MPI_Get from=5000"),
        sizes,
        "MPI_Get with a count of 8KiB or more",
    );
}

#[test]
fn a_fault_in_one_shape() {
    let options = format!("--op put,get --origin-type {SHAPES} --target-type {SHAPES}");
    let title = "MPI_Put with a struct target type";
    let finding =
        assert_found(faulty(BINARY, "flatten call=MPI_Put target=struct"), &options, title);
    assert!(finding.reason.contains("where no operation may write"), "{}", finding.reason);
}

#[test]
fn a_window_that_starts_past_an_aligned_address() {
    let options = "--op put,get --window-kind create --shifted-window no,yes";
    let library = Job::new(BINARY).library().name;
    if library == "MPICH 4.0.2" {
        let finding = assert_found(
            job(""),
            options,
            "MPI_Put and MPI_Get on a created window, where the window starts one element past an aligned address",
        );
        assert!(finding.reason.contains("window[63]"), "{}", finding.reason);
    } else if Job::new(BINARY).is_open_mpi() {
        assert_c_agrees(BINARY, &["--op put --window-kind dynamic --shifted-window yes"]);
    }
}

/// The fault is UCX 1.13's, which is the one under Debian 12's MPICH.
#[test]
fn a_put_behind_a_backlog() {
    if Job::new(BINARY).library().name == "MPICH 4.0.2" {
        let title = "MPI_Put under MPI_Win_flush_all, behind a backlog of messages";
        assert_found(job(""), "--op put --sync flush,flush_all --backlog no,yes", title);
    }
    assert_c_agrees(BINARY, &["--op put --sync flush --backlog yes"]);
}

#[test]
fn a_synchronisation_that_returns_early() {
    let options = format!("--op put {SYNCS} --promise local,remote,none");
    let title = "MPI_Put under MPI_Win_flush_all, when the target looks as soon as it may";
    assert_found(lazy(BINARY, "early=flush_all copies"), &options, title);
    let title = "MPI_Rget when the origin uses its buffers as soon as it may";
    assert_found(lazy(BINARY, "early=request"), "--op get,rget --promise local,none", title);
    lazy(BINARY, "copies buffers")
        .args("check --plain")
        .args(OPS)
        .args(SYNCS)
        .args("--promise local,remote")
        .run()
        .success();
}

#[test]
fn lost_atomicity_ordering_and_exclusion() {
    let options = "--test single,contention --op acc,fop --reduce sum,replace";
    assert_found(faulty(BINARY, "split"), options, "MPI_Fetch_and_op under contention");
    assert_found(
        faulty(BINARY, "overtake"),
        "--test single,ordering --op fop",
        "MPI_Fetch_and_op in a series of accumulates",
    );
    assert_found(
        faulty(BINARY, "share"),
        "--test exclusion --sync exclusive,lock_all",
        "Exclusion by a lock",
    );
}

#[test]
fn each_sort_of_script_passes_here_and_as_c() {
    let lines = [
        "--op rgacc --origin-type subarray --target-type reversed --result-type resized --count 33 --early-free yes --request test --reduce prod --datatype double_complex",
        "--op acc --reduce minloc --datatype short_int --count 33 --sync pscw_test --assertions yes --unit byte",
        "--op put --origin-type indexed --target-type struct --window-kind dynamic --promise remote --sync flush --datatype longdouble",
        "--test contention --op cas --threads 2 --sync fence",
        "--test mixed --window-kind shared --datatype float",
        "--test exclusion --sync lock",
    ];
    assert_c_agrees(BINARY, &lines);
    let options = "check --plain --test single,ordering,contention,mixed,exclusion --count 0,7,8KiB+ --threads 1,2";
    let results = job(options)
        .ranks(3)
        .args(OPS)
        .args("--timeout 20s")
        .run()
        .success()
        .expect_stdout("No findings")
        .expect_stdout("Everything ran on one host")
        .results();
    assert!(results.complete && results.findings == Some(vec![]) && results.cases.len() > 40);
    let has_passed =
        |it: &results::CaseRecord| (it.status, it.verified) == (CaseStatus::Ok, Verified::Passed);
    assert!(results.cases.iter().all(|case| has_passed(case) && case.metrics.is_empty()));
}

#[test]
fn the_default_selection_has_every_triple_of_operation_and_shapes() {
    let names = Job::new(BINARY).args("check --list").run().success().stdout;
    let has = |name: &str, part: &str| name.split('/').any(|it| it == part);
    for op in ["put", "get", "acc", "gacc", "rput", "rget", "racc", "rgacc"] {
        for (origin, target) in
            [("vector", "struct"), ("resized", "resized"), ("subarray", "indexed")]
        {
            let parts = [
                format!("op:{op}"),
                format!("origin_type:{origin}"),
                format!("target_type:{target}"),
            ];
            assert!(
                names.lines().any(|name| parts.iter().all(|part| has(name, part))),
                "{parts:?}"
            );
        }
    }
    // MPICH 5.0.2 fails here, and in no case with fewer of these values.
    let parts = ["op:gacc", "datatype:short_int", "count:4099", "window_kind:create"];
    assert!(names.lines().any(|name| parts.iter().all(|part| has(name, part))));
    let random = |options: &str| {
        Job::new(BINARY).args(options).run().success().stdout.matches("test:random").count()
    };
    assert_eq!(["check --list", "check --list --seed 4,5"].map(random), [0, 128]);
}

#[test]
fn what_makes_no_sense_is_refused() {
    for (options, words) in [
        ("--op rput --sync fence", "no legal case has these values of --op and --sync"),
        ("--samples 3", "--samples does not apply to check"),
        ("--threads 3", "--threads 3 is not among its 2 values"),
    ] {
        assert_refused(Job::new(BINARY).args("check --list").args(options).run(), words);
    }
}
