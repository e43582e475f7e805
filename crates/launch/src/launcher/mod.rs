//! This module chooses the command that starts a benchmark's ranks, such as `mpirun` or `srun`.
//!
//! Ranks start without CPU binding. They divide their host's CPUs among themselves and pin each
//! thread, which would be impossible if the launcher bound each rank to one core.

mod allocation;
mod choice;
mod context;
mod flux;
mod host_arguments;
mod host_option;
mod mpirun;
mod options;
mod schedulers;
mod search;
mod slurm;
#[cfg(test)]
mod tests;
mod workarounds;

pub use allocation::{Allocation, Scheduler};
pub use choice::Launcher;
pub use context::LaunchContext;
pub use host_option::is_host_name;
pub use options::LaunchOptions;
pub use search::{FoundLauncher, find_launcher};
