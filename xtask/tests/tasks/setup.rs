//! What xtask says when libraries are missing or misnamed. Nothing here installs anything.

use crate::xtask;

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
