//! `farside doctor`: what is here, which back ends can run, and how to close each gap.

use crate::launch::{Allocation, Binary, find_launcher};
use crate::machine::{Gpu, ask, gpus, which};
use crate::{BENCHMARKS, GPU_BACKENDS, GpuBackend, install_hint};
use std::fs;
use std::path::Path;

const LAUNCHERS: [&str; 6] =
    ["mpirun", "mpiexec", "mpirun.openmpi", "mpiexec.mpich", "oshrun", "srun"];
const COMPILERS: [&str; 6] = ["mpicc", "mpicc.openmpi", "mpicc.mpich", "oshcc", "nvcc", "hipcc"];

/// One thing looked for: what was found, and the fix if that is a gap.
struct Finding {
    subject: String,
    found: String,
    fix: Option<String>,
}

fn fine(subject: &str, found: impl Into<String>) -> Finding {
    Finding { subject: subject.to_owned(), found: found.into(), fix: None }
}

fn gap(subject: &str, found: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding { fix: Some(fix.into()), ..fine(subject, found) }
}

/// The findings on this machine and on the benchmarks in `programs`. It starts no job.
pub fn report(programs: &Path) -> String {
    let (found, binaries): (Vec<_>, Vec<_>) =
        BENCHMARKS.iter().map(|name| program(programs, name)).unzip();
    let binaries: Vec<_> = binaries.into_iter().flatten().collect();
    let sections = [
        (format!("Programs in {}", programs.display()), found),
        ("Back ends".to_owned(), backends(&binaries, &gpus(), !adapters().is_empty())),
        ("Libraries and launchers on PATH".to_owned(), tools()),
        ("This machine".to_owned(), machine()),
    ];
    let mut text = String::new();
    for (title, findings) in sections.iter().filter(|(_, findings)| !findings.is_empty()) {
        text += &format!("{title}\n");
        let width = findings.iter().map(|finding| finding.subject.len()).max().unwrap_or(0);
        for Finding { subject, found, fix } in findings {
            text += &format!("  {subject:width$}  {found}\n");
            text.extend(fix.iter().map(|fix| format!("  {:width$}    Fix: {fix}\n", "")));
        }
        text += "\n";
    }
    text.trim_end().to_owned()
}

fn program(folder: &Path, name: &str) -> (Finding, Option<Binary>) {
    let path = folder.join(name);
    if !path.exists() {
        return (gap(name, "not installed", install_hint(&[name])), None);
    }
    match Binary::inspect(&path) {
        Ok(binary) => {
            let library = binary.info.library.as_ref().map_or("no library", |it| &it.name);
            (fine(name, format!("{}, linked to {library}", binary.info.version)), Some(binary))
        }
        Err(error) => (gap(name, error.message, install_hint(&[name])), None),
    }
}

fn backends(binaries: &[Binary], gpus: &[Gpu], has_adapter: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for binary in binaries {
        let on_gpu = GPU_BACKENDS.iter().filter(|backend| backend.program == binary.info.program);
        let on_cpu =
            binary.info.backends.iter().filter(|name| !on_gpu.clone().any(|it| it.name == *name));
        let subject = |backend: &str| format!("{} {backend}", binary.info.program);
        findings.extend(on_cpu.map(|name| cpu_backend(&subject(name), binary)));
        findings.extend(on_gpu.clone().map(|backend| {
            let has = Has {
                build: binary.has_backend(backend.name),
                gpu: gpus.contains(&backend.gpu),
                adapter: has_adapter,
            };
            gpu_backend(&subject(backend.name), backend, has)
        }));
    }
    findings
}

fn cpu_backend(subject: &str, binary: &Binary) -> Finding {
    let launcher = binary.info.library.as_ref().map(find_launcher).transpose();
    match launcher {
        Ok(Some(launcher)) => {
            fine(subject, format!("can run; its launcher is {}", launcher.display()))
        }
        Ok(None) => fine(subject, "can run"),
        Err(_) if binary.info.program == "gups-bench" => fine(subject, "can run as one process"),
        Err(_) if Allocation::current().is_some() => fine(subject, "can run under srun"),
        Err(error) => gap(subject, "cannot run", error.message),
    }
}

/// What a GPU back end needs.
#[derive(Clone, Copy)]
struct Has {
    build: bool,
    gpu: bool,
    adapter: bool,
}

fn gpu_backend(subject: &str, backend: &GpuBackend, has: Has) -> Finding {
    let (maker, toolkit, tool) = match backend.gpu {
        Gpu::Nvidia => ("NVIDIA", "cuda", "nvidia-smi"),
        Gpu::Amd => ("AMD", "hip", "rocminfo"),
    };
    let build = format!(
        "{}run `cargo xtask setup {toolkit} && cargo xtask build --features {}`",
        if backend.feature == "rocshmem" { "install rocSHMEM, then " } else { "" },
        backend.feature
    );
    match has {
        Has { gpu: false, build: false, .. } => gap(
            subject,
            format!("not built, and no {maker} GPU"),
            format!("for a GPU node, {build}"),
        ),
        Has { gpu: false, .. } => {
            gap(subject, format!("no {maker} GPU"), format!("use a node where `{tool}` lists one"))
        }
        Has { build: false, .. } => gap(subject, "not built", build),
        Has { adapter: false, .. } if backend.name == "nccl" => gap(
            subject,
            "no RDMA adapter",
            "use `--backend peer`, or a node where `ibv_devices` lists one",
        ),
        _ => fine(subject, "built, and its hardware is here"),
    }
}

fn tools() -> Vec<Finding> {
    let mut findings = Vec::new();
    for name in COMPILERS {
        findings.extend(which(name).map(|path| fine(name, path.display().to_string())));
    }
    for (name, path) in LAUNCHERS.into_iter().filter_map(|name| Some((name, which(name)?))) {
        let version = version_line(&ask(&path, "--version").unwrap_or_default());
        findings.push(fine(name, format!("{}: {version}", path.display())));
    }
    if !findings.iter().any(|finding| finding.subject.starts_with("mpi")) {
        findings.push(gap(
            "MPI",
            "none",
            "load your site's module, or run `cargo xtask setup` in a checkout",
        ));
    }
    findings.extend(Allocation::current().map(|Allocation { nodes, plugins, .. }| {
        fine("Slurm job", format!("nodes: {nodes}; srun --mpi takes {}", plugins.join(", ")))
    }));
    findings
}

/// Hydra has its version in its second line.
fn version_line(text: &str) -> String {
    match text.lines().find_map(|line| line.trim().strip_prefix("Version:")) {
        Some(version) => format!("Hydra {}", version.trim()),
        None => text.lines().next().unwrap_or("gives no version").to_owned(),
    }
}

fn names_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name().display().to_string()).collect();
    names.sort();
    names
}

fn adapters() -> Vec<String> {
    names_in("/sys/class/infiniband")
}

fn machine() -> Vec<Finding> {
    let list = |items: Vec<String>| if items.is_empty() { "none".into() } else { items.join(", ") };
    let gpu = |gpu: Gpu| match gpu {
        Gpu::Nvidia => format!("NVIDIA ({})", list(nvidia_models())),
        Gpu::Amd => "AMD".to_owned(),
    };
    let cpus = match std::thread::available_parallelism().map_or(1, usize::from) {
        1 => gap("CPUs", "1, which two ranks would share", "ask for more, as with `salloc -n 2`"),
        cpus => fine("CPUs", cpus.to_string()),
    };
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    vec![
        cpus,
        fine("GPUs", list(gpus().into_iter().map(gpu).collect())),
        fine("RDMA adapters", list(adapters())),
        huge_pages(&read("/sys/kernel/mm/transparent_hugepage/enabled"), &read("/proc/meminfo")),
    ]
}

fn nvidia_models() -> Vec<String> {
    let model = |card: String| {
        let text =
            fs::read_to_string(format!("/proc/driver/nvidia/gpus/{card}/information")).ok()?;
        Some(text.lines().find_map(|line| line.strip_prefix("Model:"))?.trim().to_owned())
    };
    names_in("/proc/driver/nvidia/gpus").into_iter().filter_map(model).collect()
}

fn huge_pages(transparent: &str, meminfo: &str) -> Finding {
    let mode = transparent.split(['[', ']']).nth(1).unwrap_or("absent");
    let free = meminfo.lines().find_map(|line| line.strip_prefix("HugePages_Free:"));
    let found = format!("transparent: {mode}; reserved and free: {}", free.unwrap_or("0").trim());
    match mode {
        "always" | "madvise" => fine("Huge pages", found),
        _ => gap(
            "Huge pages",
            format!("{found}; GUPS will be slower"),
            "run `echo madvise | sudo tee /sys/kernel/mm/transparent_hugepage/enabled`",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gap_of_a_gpu_back_end_has_its_own_fix() {
        let nccl = GPU_BACKENDS.iter().find(|backend| backend.name == "nccl").unwrap();
        let fix = |build, gpu, adapter| gpu_backend("", nccl, Has { build, gpu, adapter }).fix;
        assert!(fix(false, true, true).unwrap().contains("cargo xtask build --features cuda"));
        assert!(fix(true, false, true).unwrap().contains("nvidia-smi"));
        assert!(fix(true, true, false).unwrap().contains("--backend peer"));
        assert_eq!(fix(true, true, true), None);
    }

    #[test]
    fn huge_pages_that_are_off_are_a_gap() {
        let on = huge_pages("always [madvise] never\n", "HugePages_Free:   12\n");
        assert_eq!(
            (on.found.as_str(), on.fix),
            ("transparent: madvise; reserved and free: 12", None)
        );
        assert!(huge_pages("always madvise [never]\n", "").fix.unwrap().contains("echo madvise"));
    }
}
