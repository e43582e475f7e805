//! These tests check what happens to earlier results when a new run has the same `--output`.

use crate::BINARY;
use results::Results;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;
use test_support::{Job, Signal, assert_refused, planted};

const SWEEP: &str = "latency --sizes 8:10:+1 --samples 2 --budget 1ms";

/// A folder in which a run has completed and written `r.json` and `r.csv`.
struct Folder {
    folder: tempfile::TempDir,
    first_json: Vec<u8>,
    first_csv: Vec<u8>,
}

impl Folder {
    fn with_results() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut this = Self { folder, first_json: Vec::new(), first_csv: Vec::new() };
        this.job("count").run().success();
        this.first_json = this.bytes("r.json");
        this.first_csv = this.bytes("r.csv");
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn read(&self, name: &str) -> Results {
        results::read(&self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.folder.path()).unwrap();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name()));
        names.sort();
        names.into_iter().map(|name| name.into_string().unwrap()).collect()
    }

    fn job(&self, fault: &str) -> Job {
        let job = planted(BINARY, fault).without_lingering().args(SWEEP);
        job.arg("--output").arg(self.path("r.json")).arg("--output").arg(self.path("r.csv"))
    }

    /// Asserts that the two files with this stem hold the first run, byte for byte.
    #[track_caller]
    fn assert_first_run_is_in(&self, stem: &str) {
        assert!(self.bytes(&format!("{stem}.json")) == self.first_json);
        assert!(self.bytes(&format!("{stem}.csv")) == self.first_csv);
    }
}

fn die_at(size: u64, signal: Signal) -> String {
    format!("die rank=0 from={size} signal={}", signal.as_raw())
}

fn sizes_not_reached(results: &Results) -> Vec<&str> {
    let names = results.not_reached.as_ref().expect("an incomplete run has the list");
    names.iter().map(|name| name.rsplit("size:").next().unwrap()).collect()
}

#[test]
fn a_rerun_that_measures_nothing_is_recorded_beside_the_earlier_results() {
    let folder = Folder::with_results();
    for (fault, timeout, not_reached) in [
        (die_at(8, Signal::SEGV), "60s", &["9", "10"][..]),
        ("die rank=0 from=8".to_owned(), "5s", &["9", "10"]),
        (die_at(8, Signal::USR1), "60s", &["8", "9", "10"]),
        (die_at(8, Signal::KILL), "60s", &["8", "9", "10"]),
    ] {
        let outcome = folder.job(&fault).arg("--timeout").arg(timeout).run();
        assert_ne!(outcome.status, 0, "{outcome}");
        let names_both = |line: &str| line.contains("r.json") && line.contains("r.failed.json");
        assert!(outcome.stderr.lines().any(names_both), "{outcome}");
        folder.assert_first_run_is_in("r");
        let rerun = folder.read("r.failed.json");
        assert_eq!(sizes_not_reached(&rerun), not_reached, "{outcome}");
        assert!(folder.path("r.failed.csv").exists() && !folder.path("earlier").exists());
    }

    folder.job("count").run().success();
    assert_eq!(folder.names(), ["r.csv", "r.json"]);
    assert!(folder.bytes("r.json") != folder.first_json);
    assert_eq!(folder.read("r.json").not_reached, None);
}

#[test]
fn a_rerun_that_ends_incomplete_keeps_a_copy_of_the_earlier_results() {
    let folder = Folder::with_results();
    let killed = folder.job(&die_at(9, Signal::KILL)).run().expect_stderr("earlier/r.1.json");
    folder.assert_first_run_is_in("earlier/r.1");
    assert_eq!(sizes_not_reached(&folder.read("r.json")), ["9", "10"], "{killed}");
    assert!(!folder.path("r.failed.json").exists());

    let second_run = folder.bytes("r.json");
    let wrong = folder.job("flip rank=0 nth=0").arg("--keep-going").run().expect_status(3);
    wrong.expect_stderr(&format!("r.json are in {}", folder.path("earlier/r.2.json").display()));
    assert!(folder.bytes("earlier/r.2.json") == second_run);
    assert_eq!(folder.read("r.json").not_reached, Some(Vec::new()));

    // A run that completes removes only its own copies.
    folder.job("count").run().success();
    folder.assert_first_run_is_in("earlier/r.1");
    assert_eq!(fs::read_dir(folder.path("earlier")).unwrap().count(), 4);
}

#[test]
fn resume_continues_a_failed_rerun_and_takes_no_case_from_the_run_before() {
    let folder = Folder::with_results();
    let first_run = folder.read("r.json");
    folder.job(&die_at(8, Signal::KILL)).run();
    folder.job(&die_at(8, Signal::SEGV)).arg("--resume").run().expect_stderr("Resuming the run in");
    folder.assert_first_run_is_in("r");

    folder.job(&die_at(10, Signal::SEGV)).arg("--resume").run();
    let cut_short = folder.read("r.json");
    folder.job(&die_at(10, Signal::SEGV)).arg("--resume").run();
    folder.job("count").arg("--resume").run().success();
    let resumed = folder.read("r.json");
    assert!(resumed.complete && resumed.cases[..2] == cut_short.cases[..2]);
    assert!(resumed.cases.iter().all(|case| !first_run.cases.contains(case)));
    folder.assert_first_run_is_in("earlier/r.1");
    assert_eq!(fs::read_dir(folder.path("earlier")).unwrap().count(), 2);
}

#[test]
fn resume_ignores_a_failed_rerun_of_another_command() {
    let folder = Folder::with_results();
    let first_run = folder.read("r.json");
    folder.job(&die_at(8, Signal::SEGV)).arg("--no-verify").run();
    folder.job("count").arg("--resume").run().success();
    assert!(folder.read("r.json").cases == first_run.cases);
    assert_eq!(folder.names(), ["r.csv", "r.json"]);
}

#[test]
fn a_rerun_keeps_file_links_and_permissions() {
    let folder = Folder::with_results();
    fs::set_permissions(folder.path("r.json"), fs::Permissions::from_mode(0o600)).unwrap();
    fs::hard_link(folder.path("r.json"), folder.path("hard.json")).unwrap();
    fs::rename(folder.path("r.csv"), folder.path("target.csv")).unwrap();
    std::os::unix::fs::symlink("target.csv", folder.path("r.csv")).unwrap();

    folder.job(&die_at(9, Signal::SEGV)).run();
    folder.assert_first_run_is_in("earlier/r.1");
    assert!(folder.bytes("hard.json") == folder.bytes("r.json"));
    assert!(folder.path("r.csv").is_symlink() && folder.bytes("target.csv") != folder.first_csv);
    for name in ["r.json", "earlier/r.1.json"] {
        assert_eq!(folder.path(name).metadata().unwrap().mode() & 0o777, 0o600);
    }
}

#[test]
fn an_output_with_the_longest_name_is_kept_too() {
    let folder = Folder::with_results();
    let output = folder.path(&("n".repeat(250) + ".json"));
    fs::write(&output, &folder.first_json).unwrap();
    let job = |fault: &str| {
        planted(BINARY, fault).without_lingering().args(SWEEP).arg("--output").arg(&output)
    };
    job(&die_at(8, Signal::SEGV)).run();
    assert!(fs::read(&output).unwrap() == folder.first_json);
    assert!(results::layout::failed_rerun_file(&output).exists());
    job("count").run().success();
    assert_eq!(folder.names().len(), 3);
}

#[test]
fn nothing_is_replaced_if_the_earlier_results_cannot_be_kept() {
    let folder = Folder::with_results();
    fs::write(folder.path("r.failed.json"), "notes").unwrap();
    assert_refused(folder.job("count").run(), "r.failed.json already exists");

    fs::rename(folder.path("r.failed.json"), folder.path("earlier")).unwrap();
    folder.job("count").run().expect_status(1).expect_stderr("cannot keep the earlier results");
    folder.assert_first_run_is_in("r");
    assert_eq!(folder.bytes("earlier"), b"notes");
}

#[test]
fn a_second_run_with_the_output_of_a_running_one_is_refused() {
    let folder = Folder::with_results();
    let running = ["r.csv"].map(|name| bench_core::OutputFile::named(folder.path(name)).unwrap());
    let locks = bench_core::OutputLocks::take(&running).unwrap();
    assert_refused(folder.job("count").run(), "another benchmark is still writing");
    drop(locks);
    folder.assert_first_run_is_in("r");
    assert_eq!(folder.names(), ["r.csv", "r.json"]);

    let mut hung = folder.job("die rank=0 from=8").spawn();
    hung.wait_for(|_| folder.path("r.failed.csv").exists());
    assert!(bench_core::OutputLocks::take(&running).is_err());
}
