//! These tests cover what a killed run leaves behind, `--resume` and `--keep-going`.

mod reruns;

use crate::BINARY;
use results::CaseStatus::{Failed, Ok};
use results::{MetricName, Results};
use std::{fs, path::Path};
use test_support::{Job, Signal, assert_refused, planted};

const SWEEP: &str = "latency --sizes 8:11:+1 --samples 2 --budget 1ms";

fn job(fault: &str, arguments: &str, file: &Path) -> Job {
    // Open MPI would otherwise linger for a second after a rank's non-zero status.
    let job = planted(BINARY, fault).env("OMPI_MCA_odls_base_sigkill_timeout", "0");
    job.args(arguments).arg("--output").arg(file)
}

fn die_at(size: u64, signal: Signal) -> String {
    format!("die rank=0 from={size} signal={}", signal.as_raw())
}

fn statuses(results: &Results) -> Vec<results::CaseStatus> {
    results.cases.iter().map(|case| case.status).collect()
}

#[test]
fn a_signal_on_rank_0_loses_no_finished_case() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("r.json");
    for (signal, name, expected) in [
        (Signal::SEGV, "SIGSEGV", &[Ok, Ok, Ok, Failed][..]),
        (Signal::USR1, "SIGUSR1", &[Ok; 3]),
        (Signal::XCPU, "SIGXCPU", &[Ok; 3]),
    ] {
        let outcome = job(&die_at(11, signal), SWEEP, file).run();
        let results = results::read(file).unwrap();
        assert_eq!(results.not_reached.as_ref().unwrap().len(), 4 - expected.len());
        assert!(results.environment.controls.contains_key("compute"));
        assert!(outcome.status != 0 && !results.complete, "{outcome}");
        assert_eq!(statuses(&results), expected, "{outcome}");
        assert!(results.error.unwrap().contains(name), "{outcome}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "no log is left");
        fs::remove_file(file).unwrap();
    }
}

#[test]
fn a_killed_run_resumes_where_it_was_and_no_other_command_can() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("r.json");
    let resume = |arguments| job("count", arguments, file).arg("--resume").run();
    resume(SWEEP).success().expect_stderr("so every case runs");
    let whole = results::read(file).unwrap();
    resume(SWEEP).success().expect_stderr("planted: 0 operations");
    assert!(whole.complete && results::read(file).unwrap().cases == whole.cases);

    fs::remove_file(file).unwrap();
    let killed = job(&die_at(11, Signal::KILL), SWEEP, file).run();
    assert_refused(resume("latency --sizes 8"), "differs in command");
    // Only the log has all three, and to measure one of them again would be fatal.
    let fault = format!("{} to=10", die_at(8, Signal::KILL));
    let resumed = job(&fault, SWEEP, file).arg("--resume").run().success();
    let results = results::read(file).unwrap();
    assert!(results.complete && statuses(&results) == [Ok; 4], "{killed}\n{resumed}");
    assert_eq!(resumed.stdout.matches("  checked").count(), 4, "{resumed}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1, "no log is left");

    fs::write(file, "{\"schema\"").unwrap();
    assert_refused(resume(SWEEP), "is truncated");
}

#[test]
fn a_resumed_case_uses_the_baseline_of_the_earlier_launch() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("r.json");
    let rate = "rate --threads 2 --samples 1 --budget 1ms --format classic";
    job("count", rate, file).run().success();
    let mut cut = results::read(file).unwrap();
    (cut.complete, _) = (false, cut.cases.pop());
    results::replace_file(file, |out| results::write_json(&cut, out)).unwrap();

    let outcome = job("count", rate, file).arg("--resume").run().success();
    outcome.expect_stdout("Mmsgs/s with one thread").expect_stdout(" No Errors");
    let [one, two] = &results::read(file).unwrap().cases[..] else { panic!("not two cases") };
    let [alone, both] = [one, two].map(|case| case.value(MetricName::MessageRate).unwrap());
    assert_eq!(one, &cut.cases[0]);
    assert_eq!(two.value(MetricName::Efficiency), Some(both / (2.0 * alone)));
}

#[test]
fn keep_going_continues_after_wrong_data_and_resume_still_reports_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = &folder.path().join("r.json");
    for (fault, option) in [("flip rank=0 nth=0", "--keep-going"), ("count", "--resume")] {
        let outcome = job(fault, SWEEP, file).arg(option).run().expect_status(3);
        let outcome = outcome.expect_stderr("1 of 4 cases failed").expect_stdout("FAILED");
        let results = results::read(file).unwrap();
        assert!(!results.complete && statuses(&results) == [Failed, Ok, Ok, Ok], "{outcome}");
    }
}
