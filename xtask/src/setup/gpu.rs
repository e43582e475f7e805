//! Installing the GPU toolkits.

use super::installer::{HIPCC, Installer, run_installer};
use crate::{shell, workspace};
use bench_core::{Error, Result};
use farside::launch::Line;
use farside::machine::{Gpu, which};
use std::path::Path;

/// All are pinned: the nvcc wheel names its companions with no version, and leaves out cccl.
const WHEELS: [(&str, &str); 6] = [
    ("nvidia-cuda-nvcc", "13.0.88"),
    ("nvidia-nvvm", "13.0.88"),
    ("nvidia-cuda-crt", "13.0.88"),
    ("nvidia-cuda-runtime", "13.0.96"),
    ("nvidia-cuda-cccl", "13.0.85"),
    ("nvidia-nccl-cu13", "2.32.7"),
];

fn is_set(variables: &[&str]) -> bool {
    variables.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// Installs the toolkit for `gpu`, unless the user has one.
pub fn gpu_toolkit(gpu: Gpu, installer: &Installer) -> Result<()> {
    let any = |programs: [&str; 2]| programs.into_iter().any(|name| which(name).is_some());
    match gpu {
        // A site's CUDA rarely comes with an NCCL that has GIN, so only one that is named counts.
        Gpu::Nvidia => {
            let nvcc = is_set(&["NVCC", "CUDA_HOME"]) || any(["nvcc", "/usr/local/cuda/bin/nvcc"]);
            if nvcc && is_set(&["NCCL_HOME"]) { Ok(()) } else { cuda_wheels(installer) }
        }
        Gpu::Amd => {
            let named = is_set(&["HIPCC", "ROCM_PATH", "HIP_PATH"]);
            let hipcc = named || any(["hipcc", "/opt/rocm/bin/hipcc"]);
            if hipcc { Ok(()) } else { installer.install(&[&HIPCC]) }
        }
    }
}

fn has_wheels(folder: &Path) -> bool {
    let record =
        |(name, version): &(&str, &str)| format!("{}-{version}.dist-info", name.replace('-', "_"));
    WHEELS.iter().all(|wheel| folder.join(record(wheel)).is_dir())
}

/// Installs NVIDIA's wheels into `.farside/cuda`, unless they are there.
pub fn cuda_wheels(installer: &Installer) -> Result<()> {
    let folder = workspace::local("cuda");
    if has_wheels(&folder) {
        return Ok(());
    }
    let wheels = WHEELS.map(|(name, version)| format!("{name}=={version}"));
    let refuse = |cause: &str| {
        Error::system(format!(
            "CUDA and NCCL not found, and {cause}; set CUDA_HOME and NCCL_HOME to your own, or run \
             `pip install --target {} {}`",
            folder.display(),
            wheels.join(" ")
        ))
    };
    if installer.is_forbidden() {
        return Err(refuse("--no-install is given"));
    }
    let pip = Line::new(["python3", "-m", "pip"]);
    shell::output(&pip.clone().with(["--version"])).ok_or_else(|| refuse("python3 has no pip"))?;
    eprintln!(
        "Missing: CUDA and NCCL. Installing NVIDIA's wheels (about 500 MB) in {}.",
        folder.display()
    );
    // The folder appears whole or not at all, for build scripts take what they find in it.
    let draft = folder.with_extension("partial");
    shell::remove_folder(&draft)?;
    let install = pip.with(["install", "--no-deps", "--only-binary=:all:", "--target"]);
    run_installer(&install.with([&draft]).with(&wheels)).map_err(|_| refuse("pip failed"))?;
    shell::remove_folder(&folder)?;
    shell::on(&folder, std::fs::rename(&draft, &folder))
}
