//! Tests the real binary, started as its users start it.

#[cfg(feature = "mpi")]
mod bale;
mod chase;
mod drop_in;
mod faults;
#[cfg(feature = "mpi")]
mod global;
#[cfg(any(feature = "cuda", feature = "hip"))]
mod gpu;
mod hpcc;
mod readers;
mod refusals;
mod updates;

use results::CaseRecord;
use test_support::Job;

fn program(arguments: &str) -> Job {
    Job::new(env!("CARGO_BIN_EXE_gups-bench")).args(arguments)
}

/// A run on the CPU, whichever back ends are built in.
fn gups(arguments: &str) -> Job {
    program(arguments).args("--backend cpu")
}

/// The cases of a run that must succeed.
fn cases(job: Job) -> Vec<CaseRecord> {
    job.with_results().run().success().results().cases
}

fn warns(case: &CaseRecord, code: &str) -> bool {
    case.warnings.iter().any(|warning| warning.code.as_str() == code)
}

/// Compiles a source file from this folder into a shared library, which it puts in `folder`.
fn compile_library(
    compiler: &str,
    source: &str,
    folder: &tempfile::TempDir,
    name: &str,
) -> std::path::PathBuf {
    let source = format!("{}/tests/cli/{source}", env!("CARGO_MANIFEST_DIR"));
    let mut command = std::process::Command::new(compiler);
    command.args(["-O1", "-w", &source]);
    test_support::shared_library(&folder.path().join(name), command)
}
