//! These tests check the manifest of a suite, and the suite's short launches.

use crate::{Installed, fixture};
use results::manifest::PlannedStep;
use std::fs;
use test_support::Job;

fn files(step: &PlannedStep) -> Vec<&str> {
    step.launches.iter().map(|launch| launch.file.to_str().unwrap()).collect()
}

#[test]
fn the_default_suite_has_five_short_launches_and_logs_their_tables() {
    let installed = Installed::new();
    let outcome = installed.suite("--only rma-rate").run().success();
    assert!(!outcome.stdout.contains("back end"), "{outcome}");
    assert_eq!(installed.log().matches("back end").count(), 5);
    outcome.expect_stdout("rma-rate, launch 5 of 5: ok").expect_stdout("== Summary");

    let [step] = &installed.manifest("suite").steps[..] else { panic!("one step was selected") };
    let later = (2..=5).map(|number| format!("rma-rate.{number}.json"));
    assert_eq!(files(step)[0], "rma-rate.json");
    assert!(later.eq(files(step).into_iter().skip(1)), "{step:?}");
    assert!(step.launches.iter().all(|launch| launch.error.is_none()), "{step:?}");

    let first = installed.results("rma-rate");
    assert!(first.cases.iter().map(|case| &case.name).eq(&step.cases), "{step:?}");
    assert!(first.command.contains(&"--budget".to_owned()), "{:?}", first.command);
    // Readers pool only launches of one set-up, so every launch must record the same variables.
    assert_eq!(first.environment.variables, installed.results("rma-rate.5").environment.variables);
}

#[test]
fn only_the_default_suite_shortens_the_budget() {
    let installed = Installed::new();
    for (args, launches, budgets) in [
        ("", 5, 1),
        ("-- --budget 1s", 5, 1),
        ("-- --samples=3", 5, 0),
        ("-- --precision 5", 5, 0),
        ("--launches 1", 1, 0),
        ("--launches 10", 10, 0),
        ("--quick", 1, 1),
    ] {
        let outcome = installed.suite("--dry-run --only rma-rate").args(args).run().success();
        assert_eq!(outcome.stdout.lines().count(), launches, "{outcome}");
        assert_eq!(outcome.stdout.matches("--budget").count(), launches * budgets, "{outcome}");
    }
    let outcome = installed.suite("--dry-run --only rma-rate --launches 10").run();
    outcome.expect_stdout("/rma-rate.1.json").expect_stdout("/rma-rate.10.json");
}

#[test]
fn a_step_that_leaves_no_file_is_in_the_manifest_and_gets_a_report() {
    let installed = Installed::new();
    let suite = installed.suite("--only rma-rate --launcher-options --no-such-flag");
    let outcome = suite.run().expect_status(1).expect_stdout("Report: ");
    // Only the first failure of a step shows its command and output. The log has every launch.
    assert_eq!(outcome.stderr.matches("--output ").count(), 1, "{outcome}");
    assert!(installed.log().contains("== rma-rate, launch 5 of 5"));
    let step = installed.manifest("suite").steps.remove(0);
    assert_eq!(step.cases.len(), 4, "{step:?}");
    for launch in &step.launches {
        assert!(launch.error.as_ref().unwrap().contains("did not finish"), "{step:?}");
    }
    assert_eq!(installed.listing("results"), ["report.html", "suite.log", "suite.manifest"]);
    let page = fs::read_to_string(installed.path("results/report.html")).unwrap();
    assert!(page.contains("step rma-rate left no result file") && !page.contains("Everything ran"));
}

#[test]
fn a_step_without_a_line_and_a_crash_after_measuring_keep_their_errors() {
    let installed = Installed::new();
    let library = installed.path("crash.so");
    let cc = Job::new("cc").args("-shared -fPIC -o").arg(&library);
    cc.arg(fixture("crash_in_finalize.c")).run().success();
    fs::write(installed.path("bin/shmem-bench"), "#!/bin/sh\nexit 1\n").unwrap();

    for args in ["", "--resume"] {
        let suite = installed.suite(args).args("--quick --only shmem-put-rate,rma-rate");
        suite.args("-- --samples 1").env("LD_PRELOAD", &library).run().expect_status(1);
        let steps = installed.manifest("suite").steps;
        let error = |step: usize| steps[step].launches[0].error.clone().unwrap();
        assert!(error(0).contains("cannot run here"), "{steps:?}");
        assert!(error(1).contains("measured, then the library crashed"), "{steps:?}");
    }
}
