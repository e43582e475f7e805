//! Holds the status and output of a job that has ended, and makes assertions about them.

use results::Results;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

/// The name of the result file in a job's folder.
pub(crate) const RESULTS: &str = "results.json";

/// A job that has ended. It displays as its command, status and output, for a failing assertion.
#[derive(Debug)]
pub struct Outcome {
    /// The exit status. If a signal ended the job, it is 128 plus the signal's number.
    pub status: i32,
    /// All of stdout.
    pub stdout: String,
    /// All of stderr.
    pub stderr: String,
    /// The time from start to end, without the time spent waiting for other tests' jobs.
    pub elapsed: Duration,
    /// Processes that outlived the job and had to be killed.
    pub left_behind: usize,
    pub(crate) line: String,
    pub(crate) folder: tempfile::TempDir,
}

impl Outcome {
    /// Asserts status 0.
    #[track_caller]
    pub fn success(self) -> Self {
        self.expect_status(0)
    }

    /// Asserts the status.
    #[track_caller]
    pub fn expect_status(self, status: i32) -> Self {
        assert!(self.status == status, "expected status {status}\n{self}");
        self
    }

    /// Asserts that stdout holds `text`, which may have been wrapped.
    #[track_caller]
    pub fn expect_stdout(self, text: &str) -> Self {
        let unwrapped = self.stdout.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        assert!(
            self.stdout.contains(text) || unwrapped.contains(text),
            "expected {text:?} on stdout\n{self}"
        );
        self
    }

    /// Asserts that stderr holds `text`.
    #[track_caller]
    pub fn expect_stderr(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr\n{self}");
        self
    }

    /// The lines of stderr that begin with `Error: `.
    pub fn errors(&self) -> Vec<&str> {
        self.stderr.lines().filter(|line| line.starts_with("Error: ")).collect()
    }

    /// The file that `Job::with_results` asked for. It is deleted when this outcome is dropped.
    pub fn results_path(&self) -> PathBuf {
        self.folder.path().join(RESULTS)
    }

    /// That file's contents.
    #[track_caller]
    pub fn results(&self) -> Results {
        match results::read(&self.results_path()) {
            Ok(results) => results,
            Err(error) => panic!("{error}\n{self}"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, status, elapsed, stdout, stderr, .. } = self;
        writeln!(out, "{line}\nstatus {status} after {elapsed:.2?}")?;
        write!(out, "--- stdout\n{stdout}--- stderr\n{stderr}")
    }
}
