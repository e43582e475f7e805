//! What the launcher says about this process, before any library has started.

use std::env;

/// A launcher's variables for the job's size and this process's rank, the most specific first.
const VARIABLES: [(&str, &str); 5] = [
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"),
    ("PMI_SIZE", "PMI_RANK"),
    ("MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID"),
    (ALLOCATION_SIZE, "SLURM_PROCID"),
];

/// Slurm also sets this in a batch script, where a lone process is no mistake.
const ALLOCATION_SIZE: &str = "SLURM_NTASKS";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Launched {
    pub size: usize,
    pub rank: usize,
    /// Where `size` came from; empty with no launcher.
    pub variable: &'static str,
}

impl Launched {
    pub fn detect() -> Self {
        let number = |name: &str| env::var(name).ok()?.trim().parse::<usize>().ok();
        let found = VARIABLES.iter().find_map(|&(variable, rank)| {
            Some(Self { size: number(variable)?.max(1), rank: number(rank).unwrap_or(0), variable })
        });
        found.unwrap_or(Self { size: 1, rank: 0, variable: "" })
    }

    /// Whether a launcher certainly started several processes.
    pub fn several(self) -> bool {
        self.size > 1 && self.variable != ALLOCATION_SIZE
    }
}

/// The launcher that goes with a library, for messages.
pub(crate) fn matching(library: &str) -> &'static str {
    if library.contains("SHMEM") {
        "its own oshrun"
    } else if library.contains("Open MPI") {
        "Open MPI's mpirun (mpirun.openmpi on Debian) or srun --mpi=pmix"
    } else if library.contains("MPICH") {
        "MPICH's mpiexec (mpirun.mpich on Debian) or srun --mpi=pmi2"
    } else {
        "that library's own launcher"
    }
}

/// Whether stderr reaches a terminal, directly or through the launchers that forward it.
pub(crate) fn stderr_reaches_terminal() -> bool {
    const FORWARDERS: [&str; 7] =
        ["mpirun", "mpiexec", "oshrun", "orterun", "prterun", "hydra_pmi_proxy", "prte"];
    let mut last = std::process::id().to_string();
    while let Some(parent) = super::read(format!("/proc/{last}/status"))
        .and_then(|status| super::field(&status, "PPid").map(str::to_owned))
    {
        let name = super::read(format!("/proc/{parent}/comm")).unwrap_or_default();
        if !FORWARDERS.iter().any(|forwarder| name.starts_with(forwarder)) {
            break;
        }
        last = parent;
    }
    std::fs::read_link(format!("/proc/{last}/fd/2")).is_ok_and(|target| {
        target.starts_with("/dev/pts") || target.to_string_lossy().starts_with("/dev/tty")
    })
}
