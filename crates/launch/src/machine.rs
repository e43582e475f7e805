//! This module finds the programs, CPUs and user rights of the local machine.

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

pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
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
