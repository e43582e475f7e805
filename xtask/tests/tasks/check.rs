//! These tests run `farside check`: crashes and hangs as findings, its files, and accepted findings.

use crate::Installed;
use results::findings::{FINDING, Finding, Symptom};
use results::{CaseStatus, Results, Verified};
use std::path::PathBuf;
use test_support::{Job, assert_refused, compile};

/// The library with planted bugs. It is built beside one test's programs, and is removed with them.
fn library(installed: &Installed) -> PathBuf {
    let built = installed.path("bin/libplanted-faulty_mpi.so");
    let binary = installed.path("bin/mpi-rma-bench");
    if built.exists() { built } else { compile(binary.to_str().unwrap(), "faulty_") }
}

/// Checks a few MPI cases on a library with the planted bug `fault`.
fn check(installed: &Installed, fault: &str, options: &str) -> Job {
    let library = library(installed);
    let job =
        installed.farside("check --only mpi-rma-bench --output-dir").arg(installed.path("results"));
    let job = job.env("LD_PRELOAD", library).env("FAULTY", fault);
    job.args(options).args("-- --plain --op put,get,acc --sync fence,lock_all")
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
