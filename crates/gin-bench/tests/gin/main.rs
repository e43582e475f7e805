//! These tests run the real binary, under a real launcher if the build has MPI.

mod classic;
mod faults;
#[cfg(feature = "cuda")]
mod gpu;
mod host;
#[cfg(feature = "cuda")]
mod images;
mod ranks;
mod refusals;

use results::CaseRecord;
use std::path::{Path, PathBuf};
use std::process::Command;
use test_support::{Job, Outcome};

const BINARY: &str = env!("CARGO_BIN_EXE_gin-bench");

/// The thirteen benchmarks of nccl-tests, as each command with its operations.
const BENCHMARKS: [(&str, &str); 3] = [
    ("ping", "put,put_signal,put_counter,get,signal"),
    ("ping-pong", "put,put_signal,signal"),
    ("bw", "put,put_signal,put_counter,get,signal"),
];

/// Returns a job of one process, with no launcher.
fn alone(arguments: &str) -> Job {
    Job::new(BINARY).args(arguments)
}

/// Returns a job of two ranks, which are processes if the build has MPI and threads if not.
fn pair(arguments: &str) -> Job {
    if cfg!(feature = "mpi") { alone(arguments).ranks(2) } else { alone(arguments).exclusive() }
}

/// Asserts the status, that no result was printed, and that the one error holds `text`.
#[track_caller]
fn assert_refused(outcome: &Outcome, status: i32, text: &str) {
    let has_error = matches!(outcome.errors()[..], [error] if error.contains(text));
    assert!(outcome.status == status && has_error, "expected '{text}': {outcome}");
    assert!(!outcome.stdout.contains("checked"), "{outcome}");
}

/// Returns the number of operations that a case reports, both timed and untimed.
fn operations(case: &CaseRecord) -> u64 {
    let timed = case.samples.iter().map(|sample| sample.operations);
    timed.chain(case.untimed.values().map(|work| work.operations)).sum()
}

/// Builds a shared library from `tests/fixtures`.
fn shared_library(name: &str, mut compiler: Command) -> PathBuf {
    compiler.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures"));
    test_support::shared_library(&Path::new(env!("CARGO_TARGET_TMPDIR")).join(name), compiler)
}
