//! `cargo xtask gpu-bundle` makes a small archive for an NVIDIA node that has no network, Rust or MPI.

mod prune;

use crate::files::{copy_into, pack, remove_folder};
use crate::setup::{self, Libraries, LibraryOptions, Needs};
use crate::{build::repeat_flag, shell, workspace};
use anyhow::Result;
use bench_core::Error;
use fs_err as fs;
use gpu_toolkit::Vendor;
use launch::CommandLine;
use launch::machine::glob;
use std::path::{Path, PathBuf};
use std::{fs::Permissions, os::unix::fs::PermissionsExt};

const PROGRAMS: [&str; 2] = ["gin-bench", "gups-bench"];
const MAX_BYTES: u64 = 60 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Where the archive goes [default: target/gpu-bundle]
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Leave NCCL out, and rely on the node's own
    #[arg(long)]
    no_nccl: bool,
    /// Install nothing; name what is missing instead
    #[arg(long)]
    no_install: bool,
}

/// Builds the archive and prints its path.
pub fn gpu_bundle(args: &Args) -> Result<()> {
    setup::gpu_toolkit(Vendor::Nvidia, args.no_install)?;
    // These builds have no MPI, so they must not replace those in target/release.
    let work = workspace::metadata()?.target_directory.join("gpu-bundle");
    let options = LibraryOptions { mpi: None, no_install: args.no_install };
    let build = Libraries::provide(&options, Needs::LIBCLANG)?.apply(workspace::cargo("build"));
    let build = build.set("CARGO_TARGET_DIR", &work).with(["--release", "--no-default-features"]);
    let features = PROGRAMS.map(|program| format!("{program}/cuda"));
    shell::run_quietly(
        &build.with(repeat_flag("-p", &PROGRAMS)).with(repeat_flag("-F", &features)),
    )?;

    let name = format!("farside-gpu-{}-{}", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH);
    let tree = work.join(name);
    remove_folder(&tree)?;
    for program in PROGRAMS {
        copy_into(&work.join("release").join(program), &tree.join("bin"))?;
    }
    for licence in ["LICENSE-MIT", "LICENSE-APACHE"] {
        copy_into(&workspace::root().join(licence), &tree)?;
    }
    write_scripts(&tree)?;
    build_loopback_plugin(&tree.join("lib"))?;
    if !args.no_nccl {
        add_nccl(&tree.join("nccl"))?;
    }
    let archive = pack(&tree, args.output_dir.as_ref().unwrap_or(&work))?;
    let bytes = fs::metadata(&archive)?.len();
    let archive = archive.display();
    if bytes > MAX_BYTES {
        let remedy = "shorten FARSIDE_CUDA_ARCHS, or give --no-nccl";
        launch::bail_usage!("{archive} has {bytes} bytes, and the limit is {MAX_BYTES}; {remedy}");
    }
    launch::cli::print_line(archive);
    Ok(())
}

fn write_scripts(tree: &Path) -> std::io::Result<()> {
    for (name, text) in [("check", include_str!("check")), ("table", include_str!("table"))] {
        fs::write(tree.join(name), text)?;
        fs::set_permissions(tree.join(name), Permissions::from_mode(0o755))?;
    }
    Ok(())
}

/// Builds the plugin over which `check` tests NCCL on a node that has no NIC.
fn build_loopback_plugin(folder: &Path) -> Result<()> {
    let cuda = gpu_toolkit::Search::from_environment().cuda().map_err(Error::system)?;
    let source = workspace::root().join("xtask/src/gpu_bundle/loopback_plugin.cpp");
    fs::create_dir_all(folder)?;
    let compile = CommandLine::new(["c++", "-std=c++17", "-O2", "-shared", "-fPIC", "-isystem"]);
    let compile = compile.arg(cuda.include).arg(source).arg("-ldl");
    shell::run_quietly(&compile.arg("-o").arg(folder.join("libnccl-rma-loopback.so")))
}

/// Copies the NCCL that the programs were built for, with only the GPU code that they can use.
fn add_nccl(folder: &Path) -> Result<()> {
    let search = gpu_toolkit::Search::from_environment();
    let cuda = search.cuda().map_err(Error::system)?;
    let nccl = search.nccl().map_err(Error::system)?;
    let capabilities = gpu_toolkit::cuda_architectures(&cuda).map_err(Error::usage)?;
    let refuse = |cause: &str| Error::system(format!("{cause}; give --no-nccl to do without it"));
    let library = nccl.library.ok_or_else(|| refuse("no libnccl.so.2 beside NCCL's headers"))?;
    let mut bytes = fs::read(&library)?;
    prune::keep_only(&mut bytes, &capabilities)
        .ok_or_else(|| refuse("cannot find the GPU code in libnccl.so.2"))?;

    fs::create_dir_all(folder)?;
    let notice = format!(
        "This is NVIDIA's NCCL, under its own licence.\nIt has \
         been changed: only the GPU code for compute capabilities {capabilities:?} is kept.\n"
    );
    fs::write(folder.join("NOTICE"), notice)?;
    // NVIDIA's wheel keeps the licence in its `.dist-info` folder, beside the `nvidia` folder.
    let wheels = nccl.include.ancestors().nth(3);
    for licences in wheels.iter().flat_map(|wheels| glob(wheels, "nvidia_nccl*/licenses")) {
        copy_into(&licences, folder)?;
    }
    Ok(fs::write(folder.join("libnccl.so.2"), bytes)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use test_support::{Job, Outcome};

    /// Runs the bundle's `check`, with the shell commands `script` in place of each program.
    fn check(script: &str) -> Outcome {
        check_in(&tempfile::tempdir().unwrap(), script)
    }

    fn check_in(tree: &tempfile::TempDir, script: &str) -> Outcome {
        fs::create_dir(tree.path().join("bin")).unwrap();
        for program in PROGRAMS.map(|name| tree.path().join("bin").join(name)) {
            fs::write(&program, format!("#!/bin/sh\n{script}\n")).unwrap();
            fs::set_permissions(program, Permissions::from_mode(0o755)).unwrap();
        }
        write_scripts(tree.path()).unwrap();
        Job::new("bash").arg(tree.path().join("check")).arg(tree.path().join("results")).run()
    }

    #[test]
    fn without_a_gpu_every_step_is_skipped_and_the_node_does_not_pass() {
        check("echo 'Error: peer cannot run: no NVIDIA driver on this machine' >&2; exit 1")
            .expect_status(1)
            .expect_stderr("no step passed")
            .expect_stdout("skipped  test-gups: peer cannot run: no NVIDIA driver")
            .expect_stdout("0 passed, 0 failed, ");
    }

    #[test]
    fn without_a_nic_nccl_is_tested_over_the_plugin_and_its_benchmarks_are_skipped() {
        let lacks =
            "echo 'Error: NCCL 2.32.7 connected the ranks but has no GIN back end' >&2; exit 1";
        check(&format!(
            "case $NCCL_RMA_PLUGIN$* in *loopback.so*) ;; *'backend nccl'*) {lacks};; esac"
        ))
        .success()
        .expect_stdout("passed   test-nccl-set-up\n")
        .expect_stdout("passed   test-nccl-dispatch\n")
        .expect_stdout("skipped  nccl-ping: NCCL 2.32.7 connected the ranks but has no GIN");
        // If NCCL refuses the plugin too, nothing of NCCL's has passed.
        check(&format!("case $* in *'--backend nccl'*) {lacks};; esac"))
            .success()
            .expect_stdout("skipped  test-nccl-set-up: ");
    }

    #[test]
    fn the_proxy_is_tested_whichever_back_end_nccl_prefers() {
        check("case $* in *'--gin-backend proxy'*) exit 3;; esac")
            .expect_stdout("passed   test-nccl-bw\n")
            .expect_stdout("FAILED   test-nccl-proxy-get: status 3")
            .expect_stdout("passed   nccl-ping\n");
    }

    #[test]
    fn it_ends_with_a_table_of_the_checked_results_and_an_archive() {
        let rows = [
            ("tuned", "read", 30, "passed"),
            ("tuned", "atomic", 12, "passed"),
            ("nvidia", "atomic", 10, "failed"),
        ]
        .map(|(kernel, op, rate, verified)| {
            format!(
                "gups/kernel:{kernel}/op:{op}/x,update_rate,{rate}e9,,,1/s,higher,ok,{verified}"
            )
        });
        // The last argument is the CSV file.
        let script = format!("for last; do :; done; echo '{}' >\"$last\"", rows.join("\n"));
        let tree = tempfile::tempdir().unwrap();
        let outcome = check_in(&tree, &script).success();
        assert!(!outcome.stdout.contains("NVIDIA's method"), "{outcome}");
        outcome.expect_stdout("| GUPS, tuned, atomic | 12 G/s | Random reads | 30 G/s | 0.40 |\n");

        let listing = Job::new("tar").arg("-tf").arg(tree.path().join("results.tar.gz")).run();
        for file in ["gups.log", "gups.csv", "node.txt", "steps.txt", "performance.md"] {
            assert!(listing.stdout.contains(&format!("results/{file}\n")), "{listing}");
        }
    }

    #[test]
    fn any_other_error_is_a_failure_and_the_rest_still_runs() {
        check("case $* in ping-pong*) echo 'Error: wrong data on rank 1' >&2; exit 3;; esac")
            .expect_status(1)
            .expect_stdout("FAILED   test-peer-ping-pong: status 3: wrong data on rank 1")
            .expect_stdout("passed   peer-bw\n");
    }
}
