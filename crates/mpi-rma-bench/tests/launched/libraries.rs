//! These tests must pass on every MPI library. CI runs them on six.

use crate::{BINARY, job, with_working_cas};
use results::{CaseRecord, CaseStatus, Verified};
use std::path::{Path, PathBuf};
use std::process::Command;
use test_support::{Job, assert_refused, shared_library};

fn has_correct_data(case: &CaseRecord) -> bool {
    case.verified == Verified::Passed
}

#[test]
fn every_operation_moves_the_right_bytes_and_the_run_records_its_transport() {
    let job = job("latency --op put,get,acc,gacc,fop,cas --sync fence,pscw,lock,flush");
    let job = job.args("--sizes 8 --samples 1 --budget 5ms");
    let outcome = with_working_cas(job).run().success().expect_stdout("same host");
    let results = outcome.results();
    assert_eq!(results.cases.len(), 24, "{outcome}");
    assert!(results.cases.iter().all(has_correct_data), "{outcome}");
    // Open MPI reports a transport for each window, and the MPICH family one for the whole run.
    let runtime = &results.environment.runtime;
    let has_transport = runtime.contains_key("mpi_device")
        || runtime.contains_key("mpi_provider")
        || results.cases[0].details.contains_key("transport");
    assert!(has_transport, "{runtime:?}");
}

#[test]
fn a_placement_is_measured_or_skipped_with_its_reason() {
    let job = job("latency --sizes 8 --samples 1 --placement same-numa,cross-socket");
    let outcome = job.run().success();
    let results = outcome.results();
    let [same_numa, cross_socket] = &results.cases[..] else { panic!("{outcome}") };
    assert_eq!(same_numa.param_text("placement"), "same-numa");
    assert_eq!(same_numa.status, CaseStatus::Ok, "{outcome}");
    assert_eq!(cross_socket.param_text("placement"), "cross-socket");
    // The result depends on whether the host has a second socket.
    if cross_socket.status == CaseStatus::Ok {
        assert!(has_correct_data(cross_socket), "{outcome}");
    } else {
        assert_eq!(cross_socket.status, CaseStatus::Skipped, "{outcome}");
        assert!(cross_socket.reason.as_ref().unwrap().contains("no free cores"), "{outcome}");
    }
    for rank in &results.environment.ranks {
        assert!(rank.socket.is_some() && rank.numa_node.is_some(), "{outcome}");
    }
}

/// Compiles C code into a library that can be preloaded.
fn preloadable(code: &str, folder: &Path) -> PathBuf {
    let source = folder.join("preloaded.c");
    std::fs::write(&source, code).unwrap();
    let mut compiler = Command::new("cc");
    compiler.arg(source);
    shared_library(&folder.join("libpreloaded.so"), compiler)
}

/// Builds a library that, if it is preloaded, makes MPI report another version.
fn library_that_reports(version: &str, folder: &Path) -> PathBuf {
    let code = format!(
        r#"#include <stdio.h>
int MPI_Get_library_version(char *version, int *length) {{
    *length = sprintf(version, "{version}");
    return 0;
}}
"#
    );
    preloadable(&code, folder)
}

#[test]
fn the_thread_level_allows_for_the_watchdog_unless_that_would_slow_the_library() {
    // `MPI_THREAD_SINGLE` is 0 in every library.
    const REPORT_LEVEL: &str = r#"#include <stdio.h>
int PMPI_Init_thread(int *, char ***, int, int *);
int MPI_Init_thread(int *argc, char ***argv, int wanted, int *granted) {
    fputs(wanted == 0 ? "requested single\n" : "requested more\n", stderr);
    return PMPI_Init_thread(argc, argv, wanted, granted);
}
"#;
    let folder = tempfile::tempdir().unwrap();
    let library = preloadable(REPORT_LEVEL, folder.path());
    let by_default = if Job::new(BINARY).is_open_mpi() { "single" } else { "more" };
    for (option, expected) in [("", by_default), ("--thread-level funneled", "more")] {
        let job = job("latency --sizes 8 --samples 1").args(option);
        let outcome = job.rank_env("LD_PRELOAD", &library).run().success();
        assert!(outcome.stderr.contains(&format!("requested {expected}")), "{outcome}");
    }
}

#[test]
fn the_build_says_whether_it_uses_pmix() {
    let is_open_mpi = Job::new(BINARY).is_open_mpi();
    let folder = tempfile::tempdir().unwrap();
    let version = r"MPICH Version: 4.2\nMPICH configure: --with-pmix=/usr";
    let mut command = Command::new(BINARY);
    command.arg("--build-info").env("LD_PRELOAD", library_that_reports(version, folder.path()));
    let info = String::from_utf8(command.output().unwrap().stdout).unwrap();
    assert!(info.contains(r#""uses_pmix": true"#), "{info}");
    // None of the other libraries that these tests run on is built with PMIx.
    assert!(is_open_mpi || Job::new(BINARY).library().uses_pmix != Some(true));
}

#[test]
fn a_library_of_another_major_version_is_refused() {
    if Job::new(BINARY).library().path.is_some_and(|path| path.contains("libmpi_abi")) {
        eprintln!("skipped: a build for the standard ABI accepts any library");
        return;
    }
    let is_open_mpi = Job::new(BINARY).is_open_mpi();
    let version = if is_open_mpi { "Open MPI v1.0.0" } else { "MPICH Version: 1.0.0" };
    let folder = tempfile::tempdir().unwrap();
    let library = library_that_reports(version, folder.path());
    assert_refused(job("latency").rank_env("LD_PRELOAD", library).run(), "but the loader chose");
}

/// Returns the folder of another installed MPI library that has the same file name as the binary's own,
/// so that the loader can mistake one for the other.
fn library_with_same_file_name() -> Option<PathBuf> {
    let own_library = PathBuf::from(Job::new(BINARY).library().path?);
    let file_name = own_library.file_name()?;
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.farside");
    for name in ["openmpi5", "mvapich", "intel"] {
        if let Ok(folder) = installed.join(name).join("lib").canonicalize()
            && folder.join(file_name).exists()
            && !own_library.starts_with(&folder)
        {
            return Some(folder);
        }
    }
    None
}

#[test]
fn another_installed_library_under_the_binary_is_refused_before_it_starts() {
    let Some(folder) = library_with_same_file_name() else {
        // Open MPI 4 and 5 have the same file name. Some other libraries have no such counterpart.
        let has_counterpart = Job::new(BINARY).library().name.starts_with("Open MPI v4");
        let is_ci = std::env::var_os("CI").is_some();
        assert!(!(is_ci && has_counterpart), "CI needs `cargo xtask setup --mpi openmpi5`");
        eprintln!("skipped: no other MPI library with the same file name is installed");
        return;
    };
    let outcome = job("latency").rank_env("LD_LIBRARY_PATH", folder).run();
    assert!(outcome.elapsed.as_secs() < 50, "{outcome}");
    assert_refused(outcome, "but the loader chose");
}

/// Open MPI's component `osc/sm` cannot create a window over the program's own memory. Other libraries
/// ignore the variable that selects it.
#[test]
fn only_open_mpi_is_told_to_change_its_window_component_and_only_once() {
    const REMEDY: &str = "--mca osc ucx";
    let job = job("latency --window-kind create,allocate --sizes 8,16 --samples 1");
    let outcome = job.env("OMPI_MCA_osc", "sm").run().success();
    let mentions = outcome.stdout.matches(REMEDY).count() + outcome.stderr.matches(REMEDY).count();
    if Job::new(BINARY).is_open_mpi() {
        let is_warning =
            |line: &&str| line.starts_with("Warning: ") && !line.contains("[debug-build]");
        let first_warning = outcome.stderr.lines().find(is_warning);
        assert!(first_warning.is_some_and(|line| line.contains(REMEDY)), "{outcome}");
        assert_eq!(mentions, 1, "{outcome}");
    } else {
        assert_eq!(mentions, 0, "{outcome}");
        let cases = outcome.results().cases;
        assert_eq!(cases.len(), 4, "{outcome}");
        assert!(cases.iter().all(has_correct_data), "{outcome}");
    }
}
