//! Runs `check` on a library with a planted bug, and runs the C reproducers that it writes.

use crate::planted::compile;
use crate::{Job, Outcome};
use results::findings::Finding;
use std::collections::BTreeSet;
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

/// The failing rank of a reproducer exits with 1. MPICH's launcher then kills the other ranks, and
/// sometimes reports their signal instead.
const FAILURE_STATUSES: [i32; 2] = [1, 9];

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
    let outcome = reproduce(&job, Path::new(source)).expect_stdout("FAILED");
    assert!(FAILURE_STATUSES.contains(&outcome.status), "{outcome}");
    findings.remove(0)
}

/// Writes the reproducer of each plain case that `options` select, and returns their paths.
pub fn list_reproducers(binary: &str, options: &str, folder: &Path) -> Vec<PathBuf> {
    let list = Job::new(binary).args("check --plain --list").args(options);
    let names = list.args("--reproducers").arg(folder).run().success().stdout;
    let files = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert_eq!(files.len(), names.lines().count(), "{options}");
    files
}

/// Asserts that the one plain case of each line of options passes as C.
pub fn assert_c_agrees(binary: &str, lines: &[&str]) {
    for options in lines {
        let folder = tempfile::tempdir().unwrap();
        let [source] = &list_reproducers(binary, options, folder.path())[..] else {
            panic!("{options}")
        };
        reproduce(&Job::new(binary).ranks(2), source).success().expect_stdout("rank 0: passed");
    }
}

/// Asserts that the one plain case of each line of options passes, and makes the same calls, both in
/// `check` and as C. Returns the names of those calls.
pub fn assert_same_calls(binary: &str, lines: &[&str]) -> BTreeSet<String> {
    let library = compile(binary, "steps_");
    let mut names = BTreeSet::new();
    for options in lines {
        let folder = tempfile::tempdir().unwrap();
        let [source] = &list_reproducers(binary, options, folder.path())[..] else {
            panic!("{options}")
        };
        let job = Job::new(binary)
            .ranks(2)
            .rank_env("LD_PRELOAD", &library)
            .rank_env("STEPS", folder.path());
        let check = job.clone().args("check --plain --timeout 20s").args(options);
        check.run().success().expect_stdout("No findings: 1 case passed");
        let interpreted = [0, 1].map(|rank| calls_of_script(folder.path(), rank, options));
        reproduce(&job, source).success().expect_stdout("rank 0: passed");
        let compiled = [0, 1].map(|rank| calls_of_script(folder.path(), rank, options));
        assert_eq!(interpreted, compiled, "{options}");
        names.extend(
            interpreted.iter().flatten().map(|call| call.split(' ').next().unwrap().to_owned()),
        );
    }
    names
}

/// Reads the record that `planted/steps.h` describes, and returns the first run of the script in it.
fn calls_of_script(folder: &Path, rank: usize, options: &str) -> Vec<String> {
    let record = std::fs::read_to_string(folder.join(rank.to_string())).unwrap();
    let (before_end, _) = record.split_once("\nend\n").expect("the script ended");
    let (_, script) = before_end.rsplit_once("begin\n").expect("the script began");
    let mut calls = Vec::from_iter(script.lines().map(str::to_owned));
    // A loop polls any number of times, and the harness may repeat a barrier to agree on an outcome.
    let repeatable = ["Win_test", "long_test", "Barrier", "barrier_all", "Type_free"];
    calls.dedup_by(|call, previous| {
        call == previous && repeatable.iter().any(|name| call.starts_with(name))
    });
    // The notification may arrive before the target has polled at all.
    calls.retain(|call| !call.starts_with("Iprobe"));
    // The harness may add a barrier between the window's creation and the script's first step.
    let first_step =
        calls.iter().position(|call| !call.starts_with("Win_a") && !call.starts_with("Win_cr"));
    if let Some(index) = first_step.filter(|&index| calls[index].starts_with("Barrier")) {
        calls.remove(index);
    }
    if options.contains("--threads 2") {
        calls.sort();
    }
    calls
}

/// Asserts that a test in C reports wrong data under a planted bug, and returns that finding.
#[track_caller]
pub fn assert_c_test_fails(binary: &str, fault: &str, options: &str) -> Finding {
    let job = faulty(binary, fault).args("check --plain --timeout 20s --test").args(options);
    let outcome = job.run().expect_status(3);
    let mut findings = outcome.results().findings.unwrap();
    assert_eq!(findings.len(), 1, "{outcome}");
    findings.remove(0)
}

/// Returns the names of a program's tests in C.
pub fn c_test_names(manifest_folder: &str) -> BTreeSet<String> {
    let files = Path::new(manifest_folder).join("c-tests").read_dir().unwrap();
    let names = files.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter_map(|name| name.strip_suffix(".c").map(str::to_owned)).collect()
}

/// Compiles the reproducer of every test in C, with all warnings as errors. Also asserts that each
/// parameter that a test asks about exists, since a misspelt one would never be true.
pub fn assert_c_tests_are_well_formed(binary: &str, manifest_folder: &str) {
    let all_cases = Job::new(binary).args("check --list").run().success().stdout;
    let help = Job::new(binary).args("check --help").run().success().stdout;
    let folder = tempfile::tempdir().unwrap();
    let mut options = Vec::new();
    for name in c_test_names(manifest_folder) {
        let first_case = all_cases
            .lines()
            .find(|case| case.split('/').any(|part| part == format!("test:{name}")));
        let parts =
            first_case.unwrap_or_else(|| panic!("{name} is not selected")).split('/').skip(2);
        options.push(Vec::from_iter(parts.map(as_option)).join(" "));
    }
    let mut sources = Vec::new();
    for (index, options) in options.iter().enumerate() {
        sources.extend(list_reproducers(binary, options, &folder.path().join(index.to_string())));
    }
    let mut compiler = Command::new(Job::new(binary).library().compiler.unwrap());
    let output =
        compiler.args(["-fsyntax-only", "-Wall", "-Werror"]).args(&sources).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let set_by_harness = ["cpus:shared", "launch:own", "thread_level:multiple", "variant:plain"];
    for source in sources {
        let text = std::fs::read_to_string(&source).unwrap();
        let is_word = |text: &&str| {
            text.chars().all(|letter| letter.is_ascii_lowercase() || "_:".contains(letter))
        };
        for word in text.split('"').filter(is_word).filter(|word| !set_by_harness.contains(word)) {
            let Some((key, value)) = word.split_once(':') else { continue };
            let is_in_a_name = all_cases.split(['/', '\n']).any(|part| part == word);
            let is_in_help = key != "variant"
                && help.contains(&format!("--{}", key.replace('_', "-")))
                && help.contains(value);
            assert!(is_in_a_name || is_in_help, "{word} in {}", source.display());
        }
    }
}

/// Turns `window_kind:create` into `--window-kind create`.
fn as_option(parameter: &str) -> String {
    let (key, value) = parameter.split_once(':').unwrap();
    format!("--{} {value}", key.replace('_', "-"))
}
