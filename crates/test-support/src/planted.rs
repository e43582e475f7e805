//! Makes jobs with a fault planted in their MPI or OpenSHMEM. `planted/planted.h` lists the faults.

use crate::{Job, Outcome, shared_library};
use results::{CaseRecord, CaseStatus, Verified};
use std::path::{Path, PathBuf};
use std::{process::Command, sync::OnceLock};

/// A two-rank job of `binary` with `fault`, such as `drop rank=0 nth=5`, that writes results.
pub fn planted(binary: &str, fault: &str) -> Job {
    let library = shared_planted_library(binary);
    Job::new(binary)
        .ranks(2)
        .rank_env("LD_PRELOAD", library)
        .rank_env("PLANT", fault)
        .with_results()
}

/// The same for a single process that no launcher starts.
pub fn planted_without_launcher(binary: &str, fault: &str) -> Job {
    Job::new(binary).rank_env("LD_PRELOAD", shared_planted_library(binary)).rank_env("PLANT", fault)
}

/// The library of a test program that runs only one binary. It is compiled once.
fn shared_planted_library(binary: &str) -> &'static Path {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    LIBRARY.get_or_init(|| planted_library(binary))
}

/// The library to preload for the fault in the variable `PLANT`.
pub fn planted_library(binary: &str) -> PathBuf {
    compile(binary, "")
}

/// A two-rank job on a library that delays its operations, as `planted/lazy.h` describes.
pub fn lazy(binary: &str, behaviour: &str) -> Job {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    let library = LIBRARY.get_or_init(|| compile(binary, "lazy_"));
    Job::new(binary)
        .ranks(2)
        .rank_env("LD_PRELOAD", library)
        .rank_env("LAZY", behaviour)
        .without_lingering()
        .with_results()
}

/// Builds a library beside the binary, with the compiler wrapper that the binary was built with.
pub fn compile(binary: &str, prefix: &str) -> PathBuf {
    let library = Job::new(binary).library();
    let source =
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("planted/{prefix}{}.c", library.api));
    let built = Path::new(binary).with_file_name(format!("libplanted-{prefix}{}.so", library.api));
    let mut compiler = Command::new(library.compiler.unwrap_or_else(|| "mpicc".to_owned()));
    compiler.args(["-O2", "-Wall", "-D_GNU_SOURCE"]).arg(source).arg("-ldl");
    shared_library(&built, compiler)
}

/// Asserts that the calls that reached the library are the ones that the results account for.
pub fn assert_counts_match(outcome: &Outcome) {
    let mut counted = Traffic::default();
    for line in outcome.stderr.lines().filter_map(|line| line.strip_prefix("planted: ")) {
        let mut numbers = line.split(' ').filter_map(|word| word.parse::<u64>().ok());
        counted.operations += numbers.next().unwrap_or(0);
        counted.bytes += numbers.next().unwrap_or(0);
    }
    let mut reported = Traffic::default();
    for case in outcome.results().cases {
        // Some samples of `overlap` only compute, and so move no bytes.
        for sample in case.samples.iter().filter(|sample| sample.bytes > 0) {
            reported.operations += sample.operations;
            reported.bytes += sample.bytes;
        }
        for untimed in case.untimed.values() {
            reported.operations += untimed.operations;
            reported.bytes += untimed.bytes;
        }
    }
    assert!(counted.operations > 0, "{outcome}");
    assert_eq!(counted, reported, "counted by the library, and reported\n{outcome}");
}

#[derive(Debug, Default, PartialEq)]
struct Traffic {
    operations: u64,
    bytes: u64,
}

/// Runs one sample of two iterations of each case, all of which must pass their data check.
#[track_caller]
pub fn verified_cases(job: Job) -> Vec<CaseRecord> {
    let outcome = job.args("--samples 1 --iterations 2").run().success();
    let cases = outcome.results().cases;
    assert!(cases.iter().all(|case| case.verified == Verified::Passed), "{outcome}");
    cases
}

/// Runs a job with `--keep-going`, and asserts that each of its `count` cases reports wrong data with
/// these words.
#[track_caller]
pub fn assert_all_cases_wrong(job: Job, count: usize, words: &str) {
    let outcome = job.without_lingering().args("--keep-going --samples 1").run().expect_status(3);
    let cases = outcome.results().cases;
    assert_eq!(cases.len(), count, "{outcome}");
    for case in cases {
        let is_named = case.reason.is_some_and(|reason| reason.contains(words));
        assert!(case.verified == Verified::Failed && is_named, "{}\n{outcome}", case.name);
    }
}

/// Runs one case with a fault in its data, which must end in one line that has all of `words`.
pub fn assert_wrong_data(binary: &str, fault: &str, arguments: &str, words: &[&str]) {
    let job = planted(binary, fault).without_lingering();
    let outcome = job.args(arguments).args("--samples 1 --budget 1ms").run().expect_status(3);
    let results = outcome.results();
    let case = results.cases.last().unwrap();
    let errors = outcome.errors();
    assert_eq!(errors.len(), 1, "{outcome}");
    for word in words.iter().chain(&[case.name.as_str(), "wrong data on rank ", "first bad byte"]) {
        assert!(errors[0].contains(word), "no '{word}' with {fault}\n{outcome}");
    }
    assert_eq!((case.status, case.verified), (CaseStatus::Failed, Verified::Failed));
    assert!(case.metrics.is_empty() && !results.complete, "{outcome}");
}
