//! These tests run `farside ab` and `farside rank --run` on a benchmark whose cases crash or hang.

use crate::Installed;
use results::CaseStatus::{Failed, Ok};
use test_support::planted_library;

/// A shell command that measures sizes 8, 9 and 10 with two ranks. `fault` is planted in it.
fn command(installed: &Installed, fault: &str) -> String {
    let benchmark = "mpi-rma-bench latency --sizes 8:10:+1 --samples 2 --timeout 3s";
    let line = installed.farside("run --dry-run --").args(benchmark).run().success().stdout;
    if fault.is_empty() {
        return line;
    }
    let library = planted_library(installed.path("bin/mpi-rma-bench").to_str().unwrap());
    // Open MPI would otherwise wait for a second after a rank's non-zero status.
    let no_delay = "OMPI_MCA_odls_base_sigkill_timeout=0";
    format!("LD_PRELOAD='{}' PLANT='{fault}' {no_delay} {line}", library.display())
}

fn assert_only_size_9_failed(installed: &Installed, file: &str) {
    let statuses: Vec<_> = installed.results(file).cases.iter().map(|case| case.status).collect();
    assert_eq!(statuses, [Ok, Failed, Ok], "{file}");
}

#[test]
fn ab_compares_the_other_cases_after_a_crash_or_a_hang() {
    for (fault, status, cause) in
        [("die rank=0 from=9 signal=11", 1, "SIGSEGV"), ("die rank=0 from=9", 4, "timed out")]
    {
        let installed = Installed::new();
        let job =
            installed.farside("ab --max-time 20s --output-dir").arg(installed.path("results"));
        let outcome = job.arg(command(&installed, "")).arg(command(&installed, fault)).run();
        let outcome = outcome.expect_status(status).expect_stderr(cause).expect_stdout("size:10");
        assert_eq!(outcome.left_behind, 0, "{outcome}");
        assert_only_size_9_failed(&installed, "b/0001");
        assert!(installed.results("a/0001").complete);
    }
}

#[test]
fn ab_stops_a_hung_launch_at_max_time_and_leaves_none_of_its_files() {
    let installed = Installed::new();
    let hanging = command(&installed, "die rank=0 from=9").replace("--timeout 3s", "--timeout 5m");
    let job = installed.farside("ab --max-time 3s --output-dir").arg(installed.path("results"));
    let outcome = job.arg(&hanging).arg(&hanging).run().expect_status(4);
    assert_eq!(outcome.left_behind, 0, "{outcome}");
    assert_eq!(installed.listing("results"), [""; 0]);
}

#[test]
fn rank_measures_the_cases_after_a_crash_in_every_round() {
    let installed = Installed::new();
    let job = installed.farside("rank --launches 2 --output-dir").arg(installed.path("results"));
    let job = job.arg("--run").arg(command(&installed, ""));
    let job = job.arg("--run").arg(command(&installed, "die rank=0 from=9 signal=11"));
    job.run().expect_status(1).expect_stderr("command B ended with status 1 in round 1");
    assert_only_size_9_failed(&installed, "b/0001");
    assert_only_size_9_failed(&installed, "b/0002");
}
