//! These tests run the search over toolkits that are installed in temporary folders.

use super::*;
use std::{fs::Permissions, os::unix::fs::PermissionsExt};

/// Creates a prefix with a CUDA toolkit and an NCCL of the given version.
fn install(prefix: PathBuf, nccl: u32) -> PathBuf {
    let header = format!("#define NCCL_VERSION_CODE {nccl}\n");
    for (file, text) in [
        ("bin/nvcc", ""),
        ("include/cuda.h", "#define CUDA_VERSION 13000"),
        ("include/nccl.h", &header),
    ] {
        fs::create_dir_all(prefix.join(file).parent().unwrap()).unwrap();
        fs::write(prefix.join(file), text).unwrap();
    }
    fs::set_permissions(prefix.join("bin/nvcc"), Permissions::from_mode(0o755)).unwrap();
    prefix
}

#[test]
fn a_users_toolkit_comes_before_the_projects() {
    let root = tempfile::tempdir().unwrap();
    let at = |name: &str| install(root.path().join(name), 23207);
    let wheel = at("cuda/nvidia/cu13");
    let path = at("path");
    let home = at("home");
    let named = at("named");
    let mut search = Search { local: Some(root.path().into()), ..Search::default() };
    assert_eq!(search.cuda().unwrap().nvcc, wheel.join("bin/nvcc"));
    search.path = Some(path.join("bin").into());
    assert_eq!(search.cuda().unwrap().nvcc, path.join("bin/nvcc"));
    search.variables.insert("CUDA_HOME", home.clone());
    assert_eq!(search.cuda().unwrap().nvcc, home.join("bin/nvcc"));
    search.variables.insert("NVCC", named.join("bin/nvcc"));
    assert_eq!(search.cuda().unwrap().nvcc, named.join("bin/nvcc"));
    search.variables.insert("NVCC", root.path().join("typo"));
    assert!(search.cuda().unwrap_err().starts_with("NVCC is "));
}

#[test]
fn an_old_nccl_is_skipped_unless_named() {
    let root = tempfile::tempdir().unwrap();
    let old = install(root.path().join("usr"), 22809);
    let wheel = install(root.path().join("cuda/nvidia/nccl"), 23207);
    let mut search =
        Search { system: vec![old.clone()], local: Some(root.path().into()), ..Search::default() };
    assert_eq!(search.nccl().unwrap().include, wheel.join("include"));
    search.variables.insert("NCCL_HOME", old);
    assert!(search.nccl().unwrap_err().contains("2.32 or later"));
}

#[test]
fn with_no_toolkit_one_line_names_the_set_up_command() {
    let search = Search::default();
    assert!(search.cuda().unwrap_err().contains("`cargo xtask setup cuda`"));
    assert!(search.nccl().unwrap_err().contains("`cargo xtask setup cuda`"));
    assert!(search.hipcc().unwrap_err().contains("`cargo xtask setup hip`"));
}

#[test]
fn a_toolkit_gets_the_nccl_of_its_own_cuda_or_none() {
    let root = tempfile::tempdir().unwrap();
    let site = install(root.path().join("site"), 22809);
    install(root.path().join("cuda/nvidia/nccl"), 23207);
    let search =
        Search { system: vec![site.clone()], local: Some(root.path().into()), ..Search::default() };
    fs::write(site.join("include/cuda.h"), "#define CUDA_VERSION 12060\n").unwrap();
    assert!(search.nccl().unwrap_err().contains("`cargo xtask setup cuda`"));
    let own = install(root.path().join("cuda12/nvidia/nccl"), 23207);
    assert_eq!(search.nccl().unwrap().include, own.join("include"));
    fs::write(site.join("include/cuda.h"), "#define CUDA_VERSION 12010\n").unwrap();
    assert!(search.nccl().unwrap_err().contains("older than CUDA 12.2"));
}

#[test]
fn a_hipcc_that_is_a_link_leads_to_its_own_runtime() {
    let root = tempfile::tempdir().unwrap();
    let [rocm, usr] = ["rocm", "usr"].map(|name| install(root.path().join(name), 0));
    fs::rename(rocm.join("bin/nvcc"), rocm.join("bin/hipcc")).unwrap();
    std::os::unix::fs::symlink(rocm.join("bin/hipcc"), usr.join("bin/hipcc")).unwrap();
    let search = Search { system: vec![usr], ..Search::default() };
    assert_eq!(search.hip_libraries(), Ok(None));
    fs::create_dir(rocm.join("lib")).unwrap();
    fs::write(rocm.join("lib/libamdhip64.so"), "").unwrap();
    assert_eq!(search.hip_libraries(), Ok(rocm.join("lib").canonicalize().ok()));
}
