//! These tests check what xtask says when libraries are missing or misnamed. They install nothing.

use crate::xtask;
use std::collections::BTreeSet;
use test_support::Job;

#[test]
fn no_install_names_the_missing_packages() {
    // An empty checkout and PATH hide every library.
    let empty = tempfile::tempdir().unwrap();
    let bare = |args| {
        let unset = "env -u MPICC -u OSHCC -u MPI_PKG_CONFIG -u CRAY_MPICH_DIR PATH=";
        xtask(args).wrapper(unset).env("CARGO_MANIFEST_DIR", empty.path().join("xtask")).run()
    };
    for (args, packages) in [
        ("suite --no-install", "openmpi-bin libopenmpi-dev"),
        ("build --no-install --mpi mpich", "mpich libmpich-dev"),
        ("setup cuda --no-install", "nvidia-nccl-cu13=="),
    ] {
        let outcome = bare(args).expect_status(1).expect_stderr(packages);
        assert_eq!(outcome.errors().len(), 1, "{outcome}");
    }
    assert_eq!(empty.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_library_that_the_user_names_is_never_replaced_by_another() {
    let job = |args| xtask(args).wrapper("env -u MPI_PKG_CONFIG -u CRAY_MPICH_DIR");
    job("build --no-install --mpi opnmpi").run().expect_status(2).expect_stderr("'opnmpi'");
    let outcome = job("build --no-install").env("MPICC", "false").run();
    outcome.expect_status(2).expect_stderr("MPICC is 'false'");
}

/// A dependency whose features differ is compiled again, and with it all that uses it.
#[test]
fn the_suite_builds_xtask_and_the_programs_with_the_same_features() {
    let features = |packages: &str| {
        let tree = "tree --edges normal,build --prefix none --format '{p} {f}' --no-dedupe";
        let outcome = Job::new(env!("CARGO")).args(tree).args(packages).run().success();
        outcome.stdout.lines().map(str::to_owned).collect::<BTreeSet<_>>()
    };
    let programs = format!("-p farside -p {}", launch::BENCHMARKS.join(" -p "));
    let programs = features(&programs);
    let workspace = features("--workspace");
    let twice: Vec<_> = programs.difference(&workspace).collect();
    assert!(programs.len() > 50 && twice.is_empty(), "built twice: {twice:?}");
}
