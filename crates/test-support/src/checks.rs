//! Runs `check` on a library with a planted bug, and runs the C reproducers that it writes.

use crate::planted::compile;
use crate::{Job, Outcome};
use results::findings::Finding;
use std::path::{Path, PathBuf};
use std::{process::Command, sync::OnceLock};

/// The library to preload for the bug in the variable `FAULTY`. `planted/faulty_*.c` list the bugs.
fn faulty_library(binary: &str) -> &'static Path {
    static LIBRARY: OnceLock<PathBuf> = OnceLock::new();
    LIBRARY.get_or_init(|| compile(binary, "faulty_"))
}

/// A two-rank job on such a library.
pub fn faulty(binary: &str, fault: &str) -> Job {
    let job = Job::new(binary).ranks(2).rank_env("LD_PRELOAD", faulty_library(binary));
    job.rank_env("FAULTY", fault).without_lingering().with_results()
}

/// Compiles a reproducer for the job's library, and runs it in the job's place.
pub fn reproduce(job: &Job, source: &Path) -> Outcome {
    reproduce_with(job, source, &[])
}

/// The same, linked to more libraries.
pub fn reproduce_with(job: &Job, source: &Path, libraries: &[&Path]) -> Outcome {
    let program = source.with_extension("");
    let mut compiler = Command::new(job.library().compiler.unwrap());
    let output = compiler
        .args(["-O1", "-Wall", "-Werror", "-pthread", "-o"])
        .arg(&program)
        .arg(source)
        .args(libraries)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    job.clone().instead(program).run()
}

/// Runs the plain cases that `options` leave, which must give wrong data and one finding with this
/// title. Its reproducer must fail on the same library.
#[track_caller]
pub fn assert_found(job: Job, options: &str, title: &str) -> Finding {
    let folder = tempfile::tempdir().unwrap();
    let check = job
        .clone()
        .args("check --plain --timeout 20s")
        .args(options)
        .args("--reproducers")
        .arg(folder.path());
    let outcome = check.run().expect_status(3).expect_stdout(title);
    let mut findings = outcome.results().findings.unwrap();
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| &finding.title)), [title], "{outcome}");
    let source = findings[0].reproducer.as_ref().unwrap();
    reproduce(&job, Path::new(source)).expect_status(1).expect_stdout("FAILED");
    findings.remove(0)
}

/// Asserts that the one plain case of each line of options passes, both in `check` and as C.
pub fn assert_c_agrees(binary: &str, lines: &[&str]) {
    for options in lines {
        let folder = tempfile::tempdir().unwrap();
        let job = Job::new(binary);
        let list = job
            .clone()
            .args("check --plain --list")
            .args(options)
            .args("--reproducers")
            .arg(folder.path());
        assert_eq!(list.run().success().stdout.lines().count(), 1, "{options}");
        let source = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
        reproduce(&job.ranks(2), &source).success().expect_stdout("rank 0: passed");
    }
}
