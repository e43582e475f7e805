//! This module examines the installed benchmark programs and their back ends.

use super::diagnosis::Diagnosis;
use super::hardware::rdma_adapters;
use gpu_toolkit::Vendor;
use itertools::Itertools;
use launch::{Allocation, Binary, GPU_BACKENDS, GpuBackend, Installation, LaunchContext};
use launch::{find_launcher, install_hint};
use std::path::Path;

/// The program `name` in `folder`, or else the reason why it cannot run.
pub fn inspect(folder: &Path, name: &str) -> Result<Binary, Diagnosis> {
    let path = folder.join(name);
    if !path.exists() {
        return Err(Diagnosis::problem(name, "not installed", install_hint(&[name])));
    }
    let binary = Binary::inspect(&path)
        .map_err(|error| Diagnosis::problem(name, error.message, install_hint(&[name])))?;
    if let Some(library) = &binary.info.library
        && let Some(mismatch) = library.mismatch()
    {
        return Err(Diagnosis::from_error(name, &mismatch));
    }
    Ok(binary)
}

/// The program's version and library.
pub fn describe(name: &str, binary: &Binary) -> Diagnosis {
    let library = binary.info.library.as_ref().map_or("no library", |library| &library.name);
    Diagnosis::ok(name, format!("{}, linked to {library}", binary.info.version))
}

/// One diagnosis for each CPU back end that is built, and for each GPU back end that could be.
pub fn backends(binary: &Binary, context: &LaunchContext) -> Vec<Diagnosis> {
    let program = &binary.info.program;
    let gpu_backends =
        GPU_BACKENDS.iter().filter(|backend| backend.program == program).collect_vec();
    let mut diagnoses = Vec::new();
    for name in &binary.info.backends {
        if gpu_backends.iter().all(|backend| backend.name != name) {
            diagnoses.push(cpu_backend(&format!("{program} {name}"), binary, context));
        }
    }
    if program == "fabric-bench" {
        diagnoses.extend(missing_fabric_backends(binary));
    }
    for backend in gpu_backends {
        let available = Prerequisites {
            is_built: binary.has_backend(backend.name),
            has_gpu: backend.gpu.is_detected(),
            has_rdma_adapter: !rdma_adapters().is_empty(),
        };
        diagnoses.push(gpu_backend(backend, available, Installation::current()));
    }
    diagnoses
}

fn missing_fabric_backends(binary: &Binary) -> impl Iterator<Item = Diagnosis> {
    let missing = ["ucx", "libfabric"].into_iter().filter(|name| !binary.has_backend(name));
    missing.map(|name| {
        let build = Installation::current().remedy(&["fabric-bench"], Some(name));
        let fix = format!("install the headers of {name}, then {build}");
        Diagnosis::problem(&format!("fabric-bench {name}"), "not built", fix)
    })
}

fn cpu_backend(subject: &str, binary: &Binary, context: &LaunchContext) -> Diagnosis {
    let Some(library) = &binary.info.library else { return Diagnosis::ok(subject, "can run") };
    let scheduler_can_launch = context.allocation.as_ref().is_some_and(Allocation::has_launcher);
    match find_launcher(library) {
        Ok(launcher) => {
            Diagnosis::ok(subject, format!("its launcher is {}", launcher.path.display()))
        }
        Err(_) if binary.info.program == "gups-bench" => {
            Diagnosis::ok(subject, "can run as one process")
        }
        Err(_) if scheduler_can_launch => Diagnosis::ok(subject, "the scheduler must launch it"),
        Err(error) => Diagnosis::from_error(subject, &error.message),
    }
}

/// Which of the things that a GPU back end needs are present.
#[derive(Clone, Copy)]
struct Prerequisites {
    is_built: bool,
    has_gpu: bool,
    has_rdma_adapter: bool,
}

fn gpu_backend(
    backend: &GpuBackend,
    available: Prerequisites,
    installation: Installation,
) -> Diagnosis {
    let subject = &format!("{} {}", backend.program, backend.name);
    let (vendor, listing_tool) = match backend.gpu {
        Vendor::Nvidia => ("NVIDIA", "nvidia-smi"),
        Vendor::Amd => ("AMD", "rocminfo"),
    };
    if !available.is_built {
        let fix = build_instructions(backend, installation);
        if available.has_gpu {
            return Diagnosis::problem(subject, "not built", fix);
        }
        let found = format!("not built, and no {vendor} GPU");
        return Diagnosis::problem(subject, found, format!("for a GPU node, {fix}"));
    }
    if !available.has_gpu {
        let fix = format!("use a node where `{listing_tool}` lists one");
        return Diagnosis::problem(subject, format!("no {vendor} GPU"), fix);
    }
    if backend.name == "nccl" && !available.has_rdma_adapter {
        let fix = "use `--backend peer`, or a node where `ibv_devices` lists one";
        return Diagnosis::problem(subject, "no RDMA adapter", fix);
    }
    Diagnosis::ok(subject, "built, and its hardware is present")
}

fn build_instructions(backend: &GpuBackend, installation: Installation) -> String {
    let toolkit = match backend.gpu {
        Vendor::Nvidia if backend.feature == "nvshmem" => "nvshmem",
        Vendor::Nvidia => "cuda",
        Vendor::Amd => "hip",
    };
    let build = installation.remedy(&[backend.program], Some(backend.feature));
    match installation {
        Installation::Archive => build,
        _ if backend.feature == "rocshmem" => format!("install rocSHMEM, then {build}"),
        Installation::Checkout => format!("run `cargo xtask setup {toolkit}`, then {build}"),
        Installation::Prefix | Installation::Cargo => {
            format!("load the {toolkit} toolkit, then {build}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_missing_prerequisite_of_a_gpu_back_end_has_its_own_fix() {
        let nccl = GPU_BACKENDS.iter().find(|backend| backend.name == "nccl").unwrap();
        let all = Prerequisites { is_built: true, has_gpu: true, has_rdma_adapter: true };
        let not_built = Prerequisites { is_built: false, ..all };
        let no_gpu = Prerequisites { has_gpu: false, ..all };
        let no_adapter = Prerequisites { has_rdma_adapter: false, ..all };

        let fix = |available| gpu_backend(nccl, available, Installation::Checkout).fix;
        assert!(fix(not_built).unwrap().contains("cargo xtask build --features cuda"));
        assert!(fix(no_gpu).unwrap().contains("nvidia-smi"));
        assert!(fix(no_adapter).unwrap().contains("--backend peer"));
        assert_eq!(fix(all), None);

        let build_fix = |installation| gpu_backend(nccl, not_built, installation).fix.unwrap();
        assert!(!build_fix(Installation::Archive).contains("cargo"));
        assert!(build_fix(Installation::Cargo).contains("URL gin-bench --features cuda"));
    }
}
