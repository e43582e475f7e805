//! These tests run `farside run --launches`.

use crate::Installed;
use std::fs;
use test_support::{Job, assert_refused, planted_library};

const GUPS: &str = "gups-bench --data 2k --samples 2 --budget 1ms";

/// `farside run` with these `--output` files in the folder `results`.
fn run(installed: &Installed, launches: u32, command: &str, outputs: &[&str]) -> Job {
    fs::create_dir_all(installed.path("results")).unwrap();
    let mut job = installed.farside(&format!("run --launches {launches} -- {command}"));
    for output in outputs {
        job = job.arg("--output").arg(installed.path("results").join(output));
    }
    job
}

#[test]
fn every_launch_is_kept_and_an_earlier_run_is_archived() {
    let installed = Installed::new();
    let latency = "mpi-rma-bench latency --sizes 8,16 --samples 2 --budget 1ms";
    let outcome = run(&installed, 3, latency, &["x.json"]).run().success();
    assert_eq!(outcome.stdout.matches("back end mpi").count(), 1, "{outcome}");
    let (_, summary) = outcome.stdout.split_once("== Summary").unwrap();
    assert!(summary.contains("size:16") && summary.contains("median of 3 launches"), "{outcome}");
    let step = installed.manifest("x").steps.remove(0);
    assert_eq!(step.launches.len(), 3);
    assert!(installed.results("x.3").cases.iter().map(|case| &case.name).eq(&step.cases));
    let earlier = installed.listing("results");
    assert_eq!(earlier, ["x.1.json", "x.2.json", "x.3.json", "x.manifest"]);

    assert_refused(run(&installed, 2, "gups-bench --dta 2k", &["x.json"]).run(), "--dta");
    assert_eq!(installed.listing("results"), earlier);

    run(&installed, 2, GUPS, &["x.csv"]).run().success();
    assert_eq!(installed.listing("results/earlier/1"), earlier);
    let mut present = installed.listing("results");
    present.retain(|name| !name.starts_with("earlier/"));
    assert_eq!(present, ["x.1.csv", "x.1.json", "x.2.csv", "x.2.json", "x.manifest"]);
}

#[test]
fn resuming_adds_launches_of_the_same_command_only() {
    let installed = Installed::new();
    let resume = |launches| run(&installed, launches, GUPS, &["x.json"]).arg("--resume");
    resume(2).run().success();
    let first = installed.results("x.1");
    assert_refused(resume(3).args("--threads 1").run(), "arguments (changed)");
    assert_refused(resume(1).run(), "already has 2 launches");
    resume(3).run().success();
    assert!(installed.results("x.1") == first && installed.results("x.3").complete);
}

#[test]
fn a_failure_is_shown_and_recorded_for_every_launch() {
    let installed = Installed::new();
    let library = planted_library(installed.path("bin/mpi-rma-bench").to_str().unwrap());
    let job = run(&installed, 2, "mpi-rma-bench latency --sizes 8,9 --samples 2", &["x.json"])
        .env("LD_PRELOAD", library)
        .env("PLANT", "die rank=0 from=9 signal=11")
        .env("OMPI_MCA_odls_base_sigkill_timeout", "0");
    let outcome = job.run().expect_status(1).expect_stderr("2 of 2 launches failed");
    assert_eq!(outcome.stderr.matches("Launching again after").count(), 2, "{outcome}");
    for launch in installed.manifest("x").steps.remove(0).launches {
        assert!(launch.error.unwrap().contains("SIGSEGV"));
    }
}

#[test]
fn stdout_is_one_document_or_the_run_is_refused_and_no_temporary_file_stays() {
    let installed = Installed::new();
    let run = |launches, args| {
        let job = run(&installed, launches, GUPS, &[]).args(args);
        job.env("TMPDIR", installed.path("results")).run()
    };
    assert_refused(run(2, "--format json"), "one document for each");
    assert_refused(run(2, "--format=CSV"), "one document for each");
    assert_refused(run(2, "--resume"), "add --output");
    assert_refused(run(2, "--output x.txt"), "must end in .json or .csv");
    assert!(results::parse(&run(1, "--format json").success().stdout).unwrap().complete);
    run(2, "").success().expect_stderr("Launch 2 of 2: ok");
    assert_eq!(fs::read_dir(installed.path("results")).unwrap().count(), 0);
}
