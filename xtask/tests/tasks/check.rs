//! These tests run `farside check`: crashes and hangs as findings, its files, and accepted findings.

use crate::Installed;
use results::findings::{FINDING, Finding, Symptom};
use results::{CaseStatus, Results, Verified};
use std::path::PathBuf;
use test_support::{Job, Signal, assert_refused, compile};

/// The library with planted bugs. It is built beside one test's programs, and is removed with them.
fn library(installed: &Installed) -> PathBuf {
    let built = installed.path("bin/libplanted-faulty_mpi.so");
    let binary = installed.path("bin/mpi-rma-bench");
    if built.exists() { built } else { compile(binary.to_str().unwrap(), "faulty_") }
}

/// Checks MPI on a library with the planted bug `fault`.
fn check_with(installed: &Installed, fault: &str, options: &str) -> Job {
    let job =
        installed.farside("check --only mpi-rma-bench --output-dir").arg(installed.path("results"));
    job.env("LD_PRELOAD", library(installed)).env("FAULTY", fault).args(options)
}

/// The same for a few cases.
fn check(installed: &Installed, fault: &str, options: &str) -> Job {
    check_with(installed, fault, options).args("-- --plain --op put,get,acc --sync fence,lock_all")
}

fn only_finding(results: &Results) -> &Finding {
    let [finding] = &results.findings.as_ref().unwrap()[..] else {
        panic!("{:?}", results.findings)
    };
    finding
}

#[test]
fn a_crash_an_error_or_a_hang_is_one_finding_and_the_sweep_goes_on() {
    let installed = Installed::new();
    for (fault, status, symptom, reason) in [
        ("crash", 1, Symptom::Crash, "rank 0 crashed with SIGSEGV"),
        ("refuse", 1, Symptom::Crash, "MPI_Get failed"),
        ("hang", 4, Symptom::Hang, "timed out"),
    ] {
        let job = check(&installed, &format!("{fault} call=MPI_Get"), "--format json");
        let outcome = job.run().expect_status(status);
        let results: Results = serde_json::from_str(&outcome.stdout).unwrap();
        let finding = only_finding(&results);
        assert_eq!((finding.title.as_str(), finding.symptom), ("MPI_Get", symptom), "{outcome}");
        assert!(finding.reason.contains(reason) && outcome.errors().len() == 1, "{outcome}");
        let (failed, passed): (Vec<_>, Vec<_>) =
            results.cases.iter().partition(|case| case.param_text("op") == "get");
        assert!(passed.iter().filter(|case| case.status == CaseStatus::Ok).count() >= 4);
        for case in failed {
            assert_eq!((case.status, case.verified), (CaseStatus::Failed, Verified::Unchecked));
            assert_eq!(case.details[FINDING].to_string(), finding.id);
        }
    }
}

#[test]
fn the_known_findings_that_the_first_release_stored_still_open() {
    let installed = Installed::new();
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/results/tests/fixtures/d0ae87e");
    for name in ["known.txt", "mpi-rma-check.json"] {
        let job = check(&installed, "", &format!("--known {fixtures}/{name}"));
        job.run().success().expect_stderr("which did not occur");
    }
}

#[test]
fn a_finding_reaches_every_file_can_be_repeated_and_can_be_accepted() {
    let installed = Installed::new();
    let read = |name| std::fs::read_to_string(installed.path(name)).unwrap();
    let headline = "MPI_Put: wrong data in 2 of 2 cases";
    check(&installed, "drop call=MPI_Put", "").run().expect_status(3).expect_stdout(headline);
    assert!(read("results/report.html").contains(headline));
    assert!(read("results/junit.xml").contains(&format!("<failure message=\"{headline}\"")));
    let Finding { id, command, .. } = only_finding(&installed.results("mpi-rma-check")).clone();
    let library = library(&installed);
    let repeat = Job::new("sh").arg("-c").arg(command).exclusive().env("LD_PRELOAD", library);
    repeat
        .env("FAULTY", "drop call=MPI_Put")
        .run()
        .expect_status(3)
        .expect_stdout("in 1 of 1 case");

    let known = installed.path("known.txt");
    std::fs::write(
        &known,
        format!("\u{feff}# Accepted\r\n\r\n  {} # reported\r\n", id.to_uppercase()),
    )
    .unwrap();
    let with = |fault, file: &std::path::Path| {
        check(&installed, fault, &format!("--known {}", file.display())).run()
    };
    with("drop call=MPI_Put", &installed.path("results/mpi-rma-check.json"))
        .success()
        .expect_stdout("(known)");
    with("drop call=MPI_Put", &known).success();
    let junit = read("results/junit.xml");
    assert!(junit.contains("failures=\"0\" errors=\"0\" skipped=\"1\""), "{junit}");
    with("drop call=MPI_Get", &known).expect_status(3).expect_stderr("which did not occur");
    std::fs::write(&known, "\nmpi-rma/check/crash/op:putt\n").unwrap();
    assert_refused(with("", &known), "known.txt, line 2: op has no value 'putt'");
}

#[test]
fn an_id_from_a_narrowed_run_does_not_accept_a_bug_in_what_that_run_left_out() {
    let installed = Installed::new();
    check_with(&installed, "drop call=MPI_Put", "-- --plain --op put").run().expect_status(3);
    let mut narrowed = installed.results("mpi-rma-check");
    let id_file = installed.path("known.txt");
    std::fs::write(&id_file, &only_finding(&narrowed).id).unwrap();
    // The first release wrote this id, which says nothing about the operation.
    narrowed.findings.as_mut().unwrap()[0].id = "mpi-rma/check/wrong_data/test:single".to_owned();
    let old_file = installed.path("old.json");
    results::write_json(&narrowed, &mut std::fs::File::create(&old_file).unwrap()).unwrap();

    for known in [id_file, old_file] {
        let options = format!("--known {} -- --plain --op put,get", known.display());
        check_with(&installed, "drop call=MPI_Put", &options).run().success();
        check_with(&installed, "drop call=MPI_Get", &options).run().expect_status(3);
    }
}

#[test]
fn a_put_that_hangs_at_random_is_a_finding_with_its_rate() {
    let installed = Installed::new();
    let options =
        "--timeout 300ms -- --test single --op put --count 1,7 --window-kind allocate --backlog no";
    let job = check_with(&installed, "hang call=MPI_Put one_in=20", options);
    let outcome = job.run().expect_status(4).expect_stdout("not every time (");
    let results = installed.results("mpi-rma-check");
    let rates =
        Vec::from_iter(results.findings.iter().flatten().filter_map(|finding| finding.rate));
    assert!(rates.iter().any(|rate| rate.runs > 3 * rate.failed_runs), "{outcome}");
}

#[test]
fn one_slow_moment_is_only_a_warning() {
    let installed = Installed::new();
    let fault = format!("call=MPI_Put stall={}", installed.path("stalled").display());
    let outcome = check_with(&installed, &fault, "--timeout 2s -- --plain --op put").run();
    outcome
        .success()
        .expect_stdout("No findings")
        .expect_stderr("no case hung with a longer time-out");
}

#[test]
fn an_interrupted_check_reports_its_findings_so_far_and_can_be_resumed() {
    let installed = Installed::new();
    let reproducers = installed.path("bugs");
    let options = format!("--reproducers {} -- --plain --op put,get,acc", reproducers.display());
    // The library drops every put, and stalls at the first get.
    let marker = installed.path("stalled");
    let fault = format!("drop call=MPI_Put stall_at=MPI_Get stall={}", marker.display());
    let mut running = check_with(&installed, &fault, &format!("--timeout 60s {options}")).spawn();
    running.wait_for(|_| marker.exists());
    running.signal(Signal::INT);
    running
        .wait()
        .expect_status(130)
        .expect_stdout("1. MPI_Put")
        .expect_stdout("did not finish: 1 finding so far");
    let interrupted = installed.results("mpi-rma-check");
    assert!(std::path::Path::new(only_finding(&interrupted).reproducer.as_ref().unwrap()).exists());
    assert!(!interrupted.complete && interrupted.not_reached.is_some());

    let known = installed.path("empty.txt");
    std::fs::write(&known, "").unwrap();
    let resume = format!("--resume --known {} {options}", known.display());
    check_with(&installed, &fault, &resume)
        .run()
        .expect_status(3)
        .expect_stdout("1 finding; 2 cases passed");
    let resumed = installed.results("mpi-rma-check");
    assert_eq!(resumed.started, interrupted.started);
    assert_eq!(resumed.cases[0].name, interrupted.cases[0].name);
    assert_eq!(only_finding(&resumed).title, "MPI_Put");
}

#[test]
fn a_time_budget_is_spent_on_new_random_programs_or_cuts_the_selection_short() {
    let installed = Installed::new();
    // One program is selected, and it has no such call. Those of other seeds do.
    let options = "--time 8s --timeout 20s -- --test random --program 1 --length 1";
    let outcome = check_with(&installed, "drop call=MPI_Raccumulate", options).run();
    let results = installed.results("mpi-rma-check");
    assert!(results.findings.unwrap()[0].smallest.contains("/seed:100"), "{outcome}");

    assert_refused(check_with(&installed, "", "--time 1ms").run(), "used up before the first case");
    // The first put stalls until it counts as hung, which takes longer than the budget.
    let fault = format!("stall={}", installed.path("stalled").display());
    let options = "--time 8s --timeout 8s --format markdown -- --plain --op put,get";
    let outcome = check_with(&installed, &fault, options).run().expect_status(4);
    outcome
        .expect_stdout("The check did not finish: 1 finding so far")
        .expect_stderr("[out-of-time]");
}

#[test]
fn each_transport_has_its_own_findings_and_markdown_lists_only_those() {
    let installed = Installed::new();
    let options = "--all-transports --format markdown -- --plain --op put,get";
    let job = check_with(&installed, "drop call=MPI_Get", options).env("UCX_TLS", "sm,self");
    let outcome =
        job.run().expect_status(3).expect_stdout("#### 1. MPI\\_Get, over sm: wrong data");
    assert!(!outcome.stdout.contains("op:put"), "{outcome}");
    let finding = only_finding(&installed.results("mpi-rma-check-pt2pt")).clone();
    assert!(finding.id.ends_with("/transport:pt2pt"), "{}", finding.id);
    assert!(finding.command.starts_with("OMPI_MCA_osc=pt2pt "), "{}", finding.command);

    // An id of one transport says nothing about another.
    let known = installed.path("known.txt");
    std::fs::write(&known, finding.id).unwrap();
    check(&installed, "drop call=MPI_Get", &format!("--known {}", known.display()))
        .run()
        .expect_status(3);
}

/// Debian 12's Open MPI has these bugs.
#[test]
fn a_bug_that_farside_avoids_and_a_refused_window_are_findings() {
    let installed = Installed::new();
    if !Job::new(installed.path("bin/mpi-rma-bench")).library().name.starts_with("Open MPI v4.1") {
        return;
    }
    let check = |options| {
        installed.farside("check --output-dir").arg(installed.path("results")).args(options)
    };
    let outcome = check("--only shmem-bench -- --plain --test startup").run().expect_status(1);
    outcome.expect_stdout("A program that calls only shmem_init and shmem_finalize: a crash");

    let options = "--only mpi-rma-bench -- --plain --test window,attributes --window-kind create --communicator world,self";
    let outcome = check(options).run().expect_status(1).expect_stdout("1 finding;");
    outcome
        .expect_stdout("with MPI_COMM_SELF: a legal call is refused")
        .expect_stdout("MPI_Win_create failed");
}

#[test]
fn a_random_program_shrinks_to_the_operation_that_fails() {
    let installed = Installed::new();
    let options = "--timeout 20s --seed 1 -- --test random --program 1";
    let outcome = check_with(&installed, "drop", options).run().expect_status(3);
    let smallest = only_finding(&installed.results("mpi-rma-check")).smallest.clone();
    assert!(smallest.ends_with("/seed:1/program:1/earlier:0/length:1"), "{outcome}");
}
