//! These tests run `farside run` and `farside suite` with cases that crash or hang.

use crate::Installed;
use results::{CaseStatus, Results};
use test_support::{Job, Signal, planted_library};

const SWEEP: &str = "run -- mpi-rma-bench latency --samples 2 --budget 1ms";

fn with_fault(installed: &Installed, fault: &str, job: Job) -> Job {
    let library = planted_library(installed.path("bin/mpi-rma-bench").to_str().unwrap());
    // Open MPI would otherwise linger for a second after a rank's non-zero status.
    job.env("LD_PRELOAD", library)
        .env("PLANT", fault)
        .env("OMPI_MCA_odls_base_sigkill_timeout", "0")
}

/// Asserts each size once and in order, with a value unless it is among `failed`.
fn assert_cases(results: &Results, sizes: std::ops::Range<u64>, failed: &[u64], reason: &str) {
    assert!(
        !results.complete && results.cases.iter().flat_map(|case| case.param_u64("size")).eq(sizes)
    );
    for case in &results.cases {
        let has_failed = failed.contains(&case.param_u64("size").unwrap());
        assert_eq!(case.status == CaseStatus::Failed, has_failed, "{case:?}");
        assert_eq!(case.metrics.is_empty(), has_failed, "{case:?}");
        assert_eq!(case.reason.iter().any(|text| text.contains(reason)), has_failed, "{case:?}");
    }
}

#[test]
fn every_other_case_is_measured_once() {
    let installed = Installed::new();
    let file = installed.path("out/r.json");
    std::fs::create_dir(installed.path("out")).unwrap();
    for (fault, failed, reason, status) in [
        ("rank=0 from=8 to=9 signal=11", &[8, 9][..], "rank 0 crashed with SIGSEGV", 1),
        ("rank=1 from=11 signal=6", &[11], "rank 1 crashed with SIGABRT", 1),
        ("rank=0 from=10 signal=9", &[10], "SIGKILL", 1),
        ("rank=1 from=10 signal=9", &[10], "SIGKILL", 1),
        ("rank=1 from=9", &[9], "timed out", 4),
    ] {
        // Under fence both ranks issue puts.
        let job = installed.farside(SWEEP).args("--sync fence --sizes 8:11:+1 --timeout 5s");
        let job = with_fault(&installed, &format!("die {fault}"), job.arg("--output").arg(&file));
        let outcome = job.run().expect_status(status);
        assert_cases(&results::read(&file).unwrap(), 8..12, failed, reason);
        let printed =
            ["back end", "  checked", "FAILED"].map(|text| outcome.stdout.matches(text).count());
        assert_eq!(printed, [1, 4 - failed.len(), failed.len()], "{outcome}");
        assert_eq!(std::fs::read_dir(installed.path("out")).unwrap().count(), 1, "a log is left");
        std::fs::remove_file(&file).unwrap();
    }
}

#[test]
fn earlier_results_outlive_a_supervised_rerun() {
    let installed = Installed::new();
    let path = |name: &str| installed.path(&format!("out/{name}"));
    std::fs::create_dir(path("")).unwrap();
    let run = |fault: &str| {
        let job = installed.farside(SWEEP).args("--sizes 8:10:+1");
        let job = job.arg("--output").arg(path("r.json")).arg("--output").arg(path("r.csv"));
        with_fault(&installed, fault, job).run()
    };
    let bytes = |stem: &str| {
        ["json", "csv"].map(|ending| std::fs::read(path(&format!("{stem}.{ending}"))).unwrap())
    };
    let not_reached = |name: &str| results::read(&path(name)).unwrap().not_reached.unwrap().len();
    let files = || std::fs::read_dir(path("")).unwrap().count();
    run("count").success();
    let first = bytes("r");

    // The supervisor writes the last record after a signal, and the benchmark after crashes.
    let warning = Signal::USR1.as_raw();
    for (signal, status, left) in [(warning, 128 + warning, 3), (9, 1, 0), (11, 1, 0)] {
        let outcome =
            run(&format!("die rank=0 from=8 to=10 signal={signal}")).expect_status(status);
        assert_eq!(outcome.stderr.matches("r.json still holds the earlier results").count(), 1);
        assert!(bytes("r") == first && files() == 4, "{outcome}");
        assert_eq!(not_reached("r.failed.json"), left);
    }

    let outcome = run("die rank=0 from=8 to=9 signal=9").expect_status(1);
    assert!(bytes("earlier/r.1") == first && files() == 3, "{outcome}");
    let second = bytes("r");
    let outcome =
        run(&format!("die rank=0 from=9 signal={warning}")).expect_stderr("r.json are in");
    assert!(bytes("earlier/r.2") == second && not_reached("r.json") == 2, "{outcome}");
}

#[test]
fn json_on_stdout_is_one_document_and_needs_no_file() {
    let installed = Installed::new();
    let job = installed.farside(SWEEP).args("--sizes 8:10:+1 --format json");
    let outcome = with_fault(&installed, "die rank=0 from=9 signal=9", job).run().expect_status(1);
    assert_cases(&serde_json::from_str(&outcome.stdout).unwrap(), 8..11, &[9], "SIGKILL");
}

#[test]
fn it_stops_if_every_launch_dies_or_a_scheduler_warns() {
    let installed = Installed::new();
    let run = |fault: &str| {
        let job = installed.farside(SWEEP).args("--sizes 8:99:+1 --format json");
        with_fault(&installed, fault, job).run()
    };
    let outcome = run("die from=1 to=99 signal=11").expect_status(1);
    let results = serde_json::from_str(&outcome.expect_stderr("10 launches died").stdout).unwrap();
    assert_cases(&results, 8..18, &Vec::from_iter(8..18), "SIGSEGV");

    let warning = Signal::USR1.as_raw();
    let outcome = run(&format!("die rank=0 from=10 signal={warning}")).expect_status(128 + warning);
    assert_cases(&serde_json::from_str(&outcome.stdout).unwrap(), 8..10, &[], "");
}

#[test]
fn a_suite_goes_on_within_a_step() {
    let installed = Installed::new();
    let suite = installed.suite("--quick --only rma-bw -- --sizes 8,16 --samples 1");
    let outcome = with_fault(&installed, "die rank=0 from=8 signal=11", suite).run();
    outcome.expect_status(1).expect_stdout("rma-bw: ended with status 1: 2 of 4 cases failed");
    let measured =
        installed.results("rma-bw").cases.into_iter().map(|case| !case.metrics.is_empty());
    assert!(measured.eq([false, true, false, true]));
}
