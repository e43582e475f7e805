//! This module examines the compilers, launchers and scheduler on `PATH`.

use super::diagnosis::Diagnosis;
use super::job_script::installed_scheduler;
use bench_core::parse::word_of;
use launch::machine::{output_of, which};
use launch::{Allocation, Installation};
use results::units::plural;

const COMPILERS: [&str; 6] = ["mpicc", "mpicc.openmpi", "mpicc.mpich", "oshcc", "nvcc", "hipcc"];
const LAUNCHERS: [&str; 6] =
    ["mpirun", "mpiexec", "mpirun.openmpi", "mpiexec.mpich", "oshrun", "srun"];

pub fn diagnose(allocation: Option<&Allocation>) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for name in COMPILERS {
        let Some(path) = which(name) else { continue };
        diagnoses.push(Diagnosis::ok(name, path.display().to_string()));
    }
    for name in LAUNCHERS {
        let Some(path) = which(name) else { continue };
        let version = version_line(&output_of(&path, &["--version"]).unwrap_or_default());
        diagnoses.push(Diagnosis::ok(name, format!("{}: {version}", path.display())));
    }
    let has_mpi = diagnoses.iter().any(|diagnosis| diagnosis.subject.starts_with("mpi"));
    if !has_mpi {
        let fix = match Installation::current() {
            Installation::Checkout => "load your site's module, or run `cargo xtask setup`",
            _ => "load the module of the library that the programs were built with",
        };
        diagnoses.push(Diagnosis::problem("MPI", "none", fix));
    }
    diagnoses.extend(scheduler(allocation));
    diagnoses
}

fn scheduler(allocation: Option<&Allocation>) -> Option<Diagnosis> {
    let Some(allocation) = allocation else {
        let found = format!("{}, but this is outside any job", word_of(&installed_scheduler()?));
        let fix = "to reach the compute nodes, submit what `farside doctor --job-script` prints";
        return Some(Diagnosis::problem("Scheduler", found, fix));
    };
    let nodes = plural(allocation.nodes, "node");
    let mut found = format!("{}, in a job of {nodes}", word_of(&allocation.scheduler));
    if !allocation.plugins.is_empty() {
        found += &format!("; srun --mpi takes {}", allocation.plugins.join(", "));
    }
    Some(Diagnosis::ok("Scheduler", found))
}

/// The line of a launcher's `--version` output that has the version. For Hydra it is not the first.
fn version_line(text: &str) -> String {
    match text.lines().find_map(|line| line.trim().strip_prefix("Version:")) {
        Some(version) => format!("Hydra {}", version.trim()),
        None => text.lines().next().unwrap_or("gives no version").to_owned(),
    }
}
