//! This module reads the job's size and this process's rank from the launcher's environment
//! variables. They are available before any communication library has started.

use std::env;

/// The names of one launcher's variables.
struct Variables {
    size: &'static str,
    rank: &'static str,
}

/// The most specific launchers come first, because `mpirun` may itself run under Slurm.
const LAUNCHERS: [Variables; 6] = [
    Variables { size: "OMPI_COMM_WORLD_SIZE", rank: "OMPI_COMM_WORLD_RANK" },
    Variables { size: "PMI_SIZE", rank: "PMI_RANK" },
    Variables { size: "MV2_COMM_WORLD_SIZE", rank: "MV2_COMM_WORLD_RANK" },
    Variables { size: "FLUX_JOB_SIZE", rank: "FLUX_TASK_RANK" },
    Variables { size: "SLURM_STEP_NUM_TASKS", rank: "SLURM_PROCID" },
    Variables { size: SLURM_ALLOCATION_SIZE, rank: "SLURM_PROCID" },
];

/// Slurm also sets this variable in a batch script, where running a single process is normal.
const SLURM_ALLOCATION_SIZE: &str = "SLURM_NTASKS";

const LOCAL_RANK_VARIABLES: [&str; 6] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",
    "FLUX_TASK_LOCAL_ID",
    "SLURM_LOCALID",
];

/// What the launcher's variables say about this process.
#[derive(Clone, Copy, Debug)]
pub struct Launcher {
    pub size: usize,
    pub rank: usize,
    /// The name of the variable that gave `size`. It is empty if there is no launcher.
    pub variable: &'static str,
    /// This is stored at start-up, because a library that starts as a singleton overwrites the
    /// launcher's variables.
    pub is_first_on_host: bool,
}

impl Launcher {
    pub fn detect() -> Self {
        for variables in &LAUNCHERS {
            let Some(size) = number_in(variables.size) else { continue };
            let rank = number_in(variables.rank).unwrap_or(0);
            let is_first_on_host = Self::local_rank().unwrap_or(rank) == 0;
            return Self { size: size.max(1), rank, variable: variables.size, is_first_on_host };
        }
        Self { size: 1, rank: 0, variable: "", is_first_on_host: true }
    }

    /// This process's index among the processes on its host, if the launcher provides it.
    pub fn local_rank() -> Option<usize> {
        LOCAL_RANK_VARIABLES.into_iter().find_map(number_in)
    }

    /// Whether it is certain that a launcher started more than one process.
    pub fn started_several(self) -> bool {
        self.size > 1 && self.variable != SLURM_ALLOCATION_SIZE
    }
}

fn number_in(variable: &str) -> Option<usize> {
    env::var(variable).ok()?.trim().parse().ok()
}
