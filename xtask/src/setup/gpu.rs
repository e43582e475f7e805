//! Installing the GPU toolkits.

use super::{install::install, packages::HIPCC};
use crate::{files, shell, workspace};
use anyhow::{Result, anyhow, ensure};
use gpu_toolkit::Vendor;
use launch::CommandLine;
use launch::machine::which;

/// All are pinned: the nvcc wheel names its companions with no version, and leaves out cccl.
const WHEELS: [(&str, &str); 6] = [
    ("nvidia-cuda-nvcc", "13.0.88"),
    ("nvidia-nvvm", "13.0.88"),
    ("nvidia-cuda-crt", "13.0.88"),
    ("nvidia-cuda-runtime", "13.0.96"),
    ("nvidia-cuda-cccl", "13.0.85"),
    ("nvidia-nccl-cu13", "2.32.7"),
];

/// All that a site's CUDA 12 needs.
const CUDA_12_WHEELS: [(&str, &str); 1] = [("nvidia-nccl-cu12", "2.32.7")];

fn is_set(variables: &[&str]) -> bool {
    variables.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// Installs the toolkit for `gpu`, unless the user has one.
pub fn gpu_toolkit(gpu: Vendor, no_install: bool) -> Result<()> {
    let any = |programs: [&str; 2]| programs.into_iter().any(|name| which(name).is_some());
    match gpu {
        // A site's CUDA rarely comes with an NCCL that has GIN, so only one that is named counts.
        Vendor::Nvidia => {
            let nvcc = is_set(&["NVCC", "CUDA_HOME"]) || any(["nvcc", "/usr/local/cuda/bin/nvcc"]);
            if nvcc && is_set(&["NCCL_HOME"]) { Ok(()) } else { cuda_wheels(no_install) }
        }
        Vendor::Amd => {
            let named = is_set(&["HIPCC", "ROCM_PATH", "HIP_PATH"]);
            let hipcc = named || any(["hipcc", "/opt/rocm/bin/hipcc"]);
            if hipcc { Ok(()) } else { install(&[&HIPCC], no_install) }
        }
    }
}

/// Installs NVIDIA's wheels under `.farside`, unless they are there.
pub fn cuda_wheels(no_install: bool) -> Result<()> {
    let toolkit = gpu_toolkit::Search::from_environment().cuda();
    let name = toolkit.map_or("cuda", |cuda| cuda.wheel_folder());
    let wheels = if name == "cuda" { &WHEELS[..] } else { &CUDA_12_WHEELS };
    let folder = workspace::local(name);
    let record = |name: &str, version| format!("{}-{version}.dist-info", name.replace('-', "_"));
    if wheels.iter().all(|(name, version)| folder.join(record(name, version)).is_dir()) {
        return Ok(());
    }
    let wheels = Vec::from_iter(wheels.iter().map(|(name, version)| format!("{name}=={version}")));
    let place = folder.display();
    let remedy = format!("or run `pip install --target {place} {}`", wheels.join(" "));
    let remedy = format!("set CUDA_HOME and NCCL_HOME to your own, {remedy}");
    let refuse = |cause| anyhow!("CUDA and NCCL not found, and {cause}; {remedy}");
    ensure!(!no_install, refuse("--no-install is given"));
    let pip = CommandLine::new(["python3", "-m", "pip"]);
    shell::output(&pip.clone().arg("--version")).ok_or_else(|| refuse("python3 has no pip"))?;
    eprintln!("Missing: CUDA and NCCL. Installing NVIDIA's wheels (up to 500 MB) in {place}.");
    // The folder appears whole or not at all, for build scripts take what they find in it.
    let draft = folder.with_extension("partial");
    files::remove_folder(&draft)?;
    let install = pip.with(["install", "--no-deps", "--only-binary=:all:", "--target"]);
    shell::run_quietly(&install.arg(&draft).with(&wheels)).map_err(|_| refuse("pip failed"))?;
    files::remove_folder(&folder)?;
    Ok(fs_err::rename(&draft, &folder)?)
}
