//! These tests check `cargo xtask install`.

use crate::{Installed, xtask};
use std::fs;
use std::path::Path;
use test_support::Job;

fn install(prefix: &Path) -> Job {
    xtask("install --no-install --prefix").arg(prefix)
}

#[test]
fn the_prefix_gets_the_files_of_the_archive_and_a_module_file() {
    let archive = Installed::new();
    let installed = Installed(tempfile::tempdir().unwrap());
    install(&installed.path("")).run().success().expect_stderr("module load farside");

    let module_file = format!("share/modulefiles/farside/{}", env!("CARGO_PKG_VERSION"));
    let mut expected = archive.listing(".");
    expected.push(module_file.clone());
    expected.sort();
    assert_eq!(installed.listing("."), expected);

    let module = fs::read_to_string(installed.path(&module_file)).unwrap();
    let path_line = format!("prepend-path PATH \"{}\"", installed.path("bin").display());
    assert!(module.starts_with("#%Module") && module.contains(&path_line), "{module}");
    let doctor = installed.farside("doctor").run().success();
    let doctor = doctor.expect_stdout("puts arrived intact on one host");
    assert!(
        doctor.stdout.contains("xtask install") && !doctor.stdout.contains("archive"),
        "{doctor}"
    );
}

#[test]
fn installing_again_replaces_a_running_program_and_keeps_other_files() {
    // The unpacked archive stands for an earlier installation, and `sleep` for its running program.
    let installed = Installed::new();
    let program = installed.path("bin/gups-bench");
    let sleep = launch::machine::which("sleep").unwrap();
    Job::new("cp").arg(sleep).arg(&program).run().success();
    fs::write(installed.path("bin/other"), "kept").unwrap();
    let _running = Job::new(&program).arg("3600").spawn();

    install(&installed.path("")).run().success();
    assert_eq!(fs::read_to_string(installed.path("bin/other")).unwrap(), "kept");
    let gups = Job::new(installed.path("drop-in/gups")).args("--data 4096 --repeats 1");
    gups.run().success().expect_stdout("GUP/s Random:");
}

#[test]
fn an_unusable_prefix_is_refused_before_the_build() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("file"), "").unwrap();
    for (name, status, message) in [("file/prefix", 1, "cannot write to"), ("a:b", 2, "no colon")] {
        let outcome = install(&folder.path().join(name)).run();
        let outcome = outcome.expect_status(status).expect_stderr(message);
        assert!(!outcome.stderr.contains("--release"), "{outcome}");
    }
}
