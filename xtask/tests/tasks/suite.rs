//! These tests check the output of `farside suite`, and how it handles crashes and signals.

use crate::{Installed, fixture};
use std::fs;
use test_support::{Job, Signal};

#[test]
fn launches_interleave_and_an_earlier_suite_is_kept_apart() {
    let installed = Installed::new();
    let suite = |args| installed.suite(args).args("--quick -- --samples 1").run().success();
    suite("--only rma-bw");
    suite("--only rma-rate,rma-latency --launches 2");
    let log = installed.log();
    let order: Vec<_> = log.lines().filter_map(|line| line.strip_prefix("== rma-")).collect();
    let round = |n| ["rate", "latency"].map(|step| format!("{step}, launch {n} of 2"));
    assert_eq!(order, [round(1), round(2)].concat());
    assert!(installed.results("rma-latency.2").complete);
    assert!(installed.results("earlier/1/rma-bw").complete);
    assert!(!installed.path("results/rma-bw.json").exists());
}

#[test]
fn tables_go_to_the_log_or_with_verbose_to_stdout() {
    let installed = Installed::new();
    let outcome = installed.suite("--only gin-ping").run().success();
    assert!(!outcome.stdout.contains(" 1 MiB "), "{outcome}");
    assert_eq!(installed.log().matches(" 1 MiB ").count(), 5);
    assert_eq!(installed.results("gin-ping").cases.len(), 18);

    let verbose = installed.suite("--quick --verbose --only gin-ping").run().success();
    verbose.expect_stdout(" 1 MiB ");
    assert!(!installed.path("results/suite.log").exists());
}

#[test]
fn the_default_summary_fits_one_screen_and_the_plan_causes_no_warning() {
    let installed = Installed::new();
    let outcome = installed.suite("").run().success();
    let (_, summary) = outcome.stdout.split_once("== Summary\n").unwrap();
    // A busy machine adds a warning or two, which the plan cannot prevent.
    assert!(summary.lines().count() <= 24, "{outcome}");
    for code in ["oversubscribed", "fits-in-cache", "lost-updates"] {
        assert!(!summary.contains(code), "{outcome}");
    }
    let gin_row = summary.lines().find(|line| line.contains("gin-ping ")).unwrap();
    let used_cpu_back_end = installed.results("gin-ping").cases[0].backend == "host";
    assert_eq!(gin_row.contains("not GIN"), used_cpu_back_end, "{outcome}");
    assert_eq!(gin_row.contains(" to "), !used_cpu_back_end, "{outcome}");
}

#[test]
fn a_crash_in_finalize_is_told_from_an_unfinished_run_and_the_suite_goes_on() {
    let installed = Installed::new();
    let library = installed.path("crash.so");
    let cc = Job::new("cc").args("-shared -fPIC -o").arg(&library);
    cc.arg(fixture("crash_in_finalize.c")).run().success();
    fs::rename(installed.path("bin/shmem-bench"), installed.path("bin/shmem-bench.real")).unwrap();
    std::os::unix::fs::symlink(fixture("dies-early"), installed.path("bin/shmem-bench")).unwrap();

    let suite = installed.suite("--quick --only shmem-put-rate,rma-rate,gups -- --samples 1");
    let outcome = suite.env("LD_PRELOAD", library).run().expect_status(1);
    let outcome = outcome.expect_stdout("shmem-put-rate: did not finish (status");
    outcome.expect_stdout("rma-rate: measured, then the library crashed");
    assert!(installed.results("rma-rate").complete && installed.results("gups").complete);
}

#[test]
fn ctrl_c_keeps_what_was_measured_and_leaves_no_process() {
    let installed = Installed::new();
    let sweep = "--only rma-latency,gups -- --sizes 8:64k:+8 --samples 20";
    let mut suite = installed.suite(sweep).spawn();
    let file = installed.path("results/rma-latency.json");
    suite.wait_for(|_| results::read(&file).is_ok_and(|results| !results.cases.is_empty()));
    suite.signal(Signal::INT);
    let outcome = suite.wait().expect_status(130).expect_stdout("did not finish: interrupted");
    assert_eq!(outcome.left_behind, 0, "{outcome}");
    assert!(!installed.results("rma-latency").complete);
    assert!(!installed.path("results/gups.json").exists(), "{outcome}");
    let steps = installed.manifest("suite").steps;
    assert!(steps[0].launches[0].error.is_some() && steps[1].launches[0].error.is_none());
}

#[test]
fn bad_options_get_one_line_before_anything_runs() {
    let installed = Installed::new();
    for (args, words) in [
        ("--ranks 3", "3 is odd"),
        ("--launches 0", "'0'"),
        ("--only nothing", "'nothing'"),
        ("--hosts a,,b", "host names"),
        ("--launcher 'go {hosts}'", "with --hosts"),
    ] {
        let outcome = installed.suite(args).run().expect_status(2).expect_stderr(words);
        assert!(outcome.stderr.lines().count() == 1 && outcome.stdout.is_empty(), "{outcome}");
    }
    fs::write(installed.path("results"), "a file").unwrap();
    installed.suite("").run().expect_status(2).expect_stderr("choose another --output-dir");
}
