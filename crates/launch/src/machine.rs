//! This module finds the programs, GPUs and user rights of the local machine.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The folders that a variable such as `PATH` lists.
pub fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).iter().flat_map(env::split_paths).collect()
}

/// The existing paths under `folder` that match the shell pattern, in alphabetical order.
pub fn glob(folder: impl AsRef<Path>, pattern: &str) -> Vec<PathBuf> {
    let folder = glob::Pattern::escape(&folder.as_ref().to_string_lossy());
    let Ok(matches) = glob::glob(&format!("{folder}/{pattern}")) else { return Vec::new() };
    matches.flatten().filter(|path| path.exists()).collect()
}

/// The program that a shell would start for a name or a path.
pub fn which(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    which::which(name).ok()
}

/// Runs `program` and returns its stdout followed by its stderr. Returns `None` if it fails.
pub fn output_of(program: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program).args(arguments).output().ok()?;
    if !output.status.success() {
        return None;
    }
    let bytes = [output.stdout, output.stderr].concat();
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The number of CPUs that this process may use.
pub fn cpu_count() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The kernel's mode for transparent huge pages: `always`, `madvise` or `never`.
pub fn transparent_huge_pages() -> Option<String> {
    let modes = fs::read_to_string("/sys/kernel/mm/transparent_hugepage/enabled").ok()?;
    // The file lists every mode, and has the active one in brackets.
    modes.split(['[', ']']).nth(1).map(str::to_owned)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuVendor {
    Nvidia,
    Amd,
}

/// The vendors whose GPUs have a device file on this machine.
pub fn gpus() -> Vec<GpuVendor> {
    gpus_in(Path::new("/dev"))
}

fn gpus_in(device_folder: &Path) -> Vec<GpuVendor> {
    let mut vendors = Vec::new();
    // `nvidiactl` exists as soon as the driver is loaded. Only a GPU has a numbered device file.
    if !glob(device_folder, "nvidia[0-9]*").is_empty() {
        vendors.push(GpuVendor::Nvidia);
    }
    if device_folder.join("kfd").exists() {
        vendors.push(GpuVendor::Amd);
    }
    vendors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_without_a_card_is_no_gpu() {
        let devices = tempfile::tempdir().unwrap();
        let add = |name| std::fs::write(devices.path().join(name), "").unwrap();
        add("nvidiactl");
        add("nvidia-uvm");
        assert_eq!(gpus_in(devices.path()), []);
        add("nvidia3");
        assert_eq!(gpus_in(devices.path()), [GpuVendor::Nvidia]);
        add("kfd");
        assert_eq!(gpus_in(devices.path()), [GpuVendor::Nvidia, GpuVendor::Amd]);
    }
}
