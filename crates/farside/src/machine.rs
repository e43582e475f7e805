//! What this machine has: programs, GPUs and rights.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// Whether `path` is a file that may be executed.
pub fn is_program(path: &Path) -> bool {
    path.is_file() && rustix::fs::access(path, rustix::fs::Access::EXEC_OK).is_ok()
}

/// The folders on `PATH`, in order.
pub fn path_folders() -> Vec<PathBuf> {
    std::env::var_os("PATH").map(|path| std::env::split_paths(&path).collect()).unwrap_or_default()
}

/// The program that a shell would start for `name`.
pub fn which(name: impl AsRef<Path>) -> Option<PathBuf> {
    let name = name.as_ref();
    if name.components().count() > 1 {
        return is_program(name).then(|| name.to_owned());
    }
    path_folders().into_iter().map(|folder| folder.join(name)).find(|path| is_program(path))
}

/// All that a program prints when asked a question such as `--version`, if it succeeds.
pub fn ask(program: &Path, question: &str) -> Option<String> {
    let output = Command::new(program).arg(question).stdin(Stdio::null()).output().ok()?;
    let text = [output.stdout, output.stderr].concat();
    output.status.success().then(|| String::from_utf8_lossy(&text).into_owned())
}

/// Whether this process runs as root.
pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// A maker of GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpu {
    /// Programmed with CUDA.
    Nvidia,
    /// Programmed with HIP.
    Amd,
}

/// The kinds of GPU that a driver offers here.
pub fn gpus() -> Vec<Gpu> {
    gpus_in(Path::new("/dev"))
}

fn gpus_in(devices: &Path) -> Vec<Gpu> {
    // `nvidiactl` exists with a driver alone; a card is `nvidia` and a number.
    let is_card =
        |name: &str| name.strip_prefix("nvidia").is_some_and(|n| n.parse::<u32>().is_ok());
    let mut entries = std::fs::read_dir(devices).into_iter().flatten().flatten();
    let nvidia = entries.any(|entry| is_card(&entry.file_name().to_string_lossy()));
    let amd = devices.join("kfd").exists();
    [nvidia.then_some(Gpu::Nvidia), amd.then_some(Gpu::Amd)].into_iter().flatten().collect()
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
        assert_eq!(gpus_in(devices.path()), [Gpu::Nvidia]);
        add("kfd");
        assert_eq!(gpus_in(devices.path()), [Gpu::Nvidia, Gpu::Amd]);
    }
}
