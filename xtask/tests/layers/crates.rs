//! Which crate may use which.

use serde_json::Value;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

const MPI_SHMEM_AND_GPU: [&str; 10] = [
    "mpi",
    "mpi-sys",
    "build-probe-mpi",
    "mpi-runtime",
    "shmem-runtime",
    "cudarc",
    "hip-runtime-sys",
    "nccl-sys",
    "gpu-kernels",
    "gpu-runtime",
];

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn packages() -> Vec<Value> {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(["metadata", "--no-deps", "--format-version=1"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    list(&serde_json::from_slice::<Value>(&output.stdout).unwrap()["packages"]).to_vec()
}

/// The top source file of every library and program.
pub fn roots() -> Vec<PathBuf> {
    let packages = packages();
    let targets = packages.iter().flat_map(|package| list(&package["targets"]));
    let shipped = targets.filter(|target| target["kind"][0] == "lib" || target["kind"][0] == "bin");
    shipped.map(|target| target["src_path"].as_str().unwrap().into()).collect()
}

/// What `name` can be built with under any feature, directly or through the workspace's crates.
fn used_by<'a>(name: &str, packages: &'a [Value]) -> BTreeSet<&'a str> {
    let package = packages.iter().filter(|package| package["name"] == name);
    let declared = package.flat_map(|package| list(&package["dependencies"]));
    let direct = declared.filter(|it| it["kind"] != "dev").map(|it| it["name"].as_str().unwrap());
    direct.flat_map(|name| used_by(name, packages).into_iter().chain([name])).collect()
}

#[test]
fn crates_use_only_what_lies_below_them() {
    let packages = packages();
    let forbid = |name: &str, forbidden: &[&str]| {
        let mut used = used_by(name, &packages);
        used.retain(|used| forbidden.contains(used));
        assert!(used.is_empty(), "{name} must not use {used:?}");
    };
    assert!(used_by("xtask", &packages).contains("serde"), "indirect use goes unseen");
    forbid("results", &["clap", "signal-hook", "bench-core"]);
    for name in ["results", "bench-core", "one-sided", "checker", "analysis", "farside", "xtask"] {
        forbid(name, &MPI_SHMEM_AND_GPU);
        forbid(name, &farside::BENCHMARKS);
    }
    forbid("bench-core", &["one-sided"]);
    forbid("analysis", &["one-sided", "farside"]);
    forbid("farside", &["one-sided"]);
    for name in farside::BENCHMARKS {
        forbid(name, &farside::BENCHMARKS);
        forbid(name, &["analysis", "farside"]);
    }
}
