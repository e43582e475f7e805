//! This module writes the commands with which Slurm and Flux start ranks inside a job.

use super::{Allocation, LaunchContext, LaunchOptions, Scheduler};
use crate::CommandLine;
use libraries::{Family, Profile};

/// The scheduler's launcher with its options. Returns `None` if the library's own launcher must
/// start the ranks.
pub(super) fn launcher(
    library: &Profile,
    options: &LaunchOptions,
    context: &LaunchContext,
) -> Option<CommandLine> {
    let allocation = context.allocation.as_ref()?;
    match allocation.scheduler {
        Scheduler::Slurm => srun(allocation, library, options, context),
        Scheduler::Flux => Some(flux_run(allocation, library, options, context)),
        Scheduler::Pbs | Scheduler::Lsf => None,
    }
}

/// Places the ranks in blocks, on as many nodes as possible.
///
/// Returns `None` if Slurm has no PMI plugin for the library. Without one, every rank would start as
/// a separate job of size 1.
fn srun(
    allocation: &Allocation,
    library: &Profile,
    options: &LaunchOptions,
    context: &LaunchContext,
) -> Option<CommandLine> {
    let plugin = pmi_plugin(allocation, library, context)?;
    let mut line = CommandLine::new([&allocation.program]).with([
        format!("--mpi={plugin}"),
        format!("--nodes={}", context.nodes(options)),
        format!("--ntasks-per-node={}", context.ranks_per_node(options)),
        "--distribution=block:block".to_owned(),
        "--kill-on-bad-exit=1".to_owned(),
    ]);

    // Inside a job step, SLURM_CPU_BIND describes that step's binding and not the user's choice.
    let is_in_step = context.variables.contains_key("SLURM_STEP_ID");
    let user_binds_ranks = !is_in_step && context.variables.contains_key("SLURM_CPU_BIND");
    if !user_binds_ranks {
        let binding = if context.needs_numa_binding() { "ldoms" } else { "none" };
        line = line.arg(format!("--cpu-bind={binding}"));
    }
    if is_in_step {
        // The enclosing step holds the job's CPUs, so a new step would wait for them for ever.
        line = line.arg("--overlap");
    }
    if !options.hosts.is_empty() {
        line = line.arg(format!("--nodelist={}", options.hosts.join(",")));
    }
    Some(line)
}

/// The user's `SLURM_MPI_TYPE` if the library supports it, or else the best plugin that Slurm has.
fn pmi_plugin<'a>(
    allocation: &Allocation,
    library: &Profile,
    context: &'a LaunchContext,
) -> Option<&'a str> {
    if let Some(requested) = context.variables.get("SLURM_MPI_TYPE")
        && library.slurm_plugins.iter().any(|supported| requested.starts_with(supported))
    {
        return Some(requested);
    }
    let is_installed = |plugin: &&str| allocation.plugins.iter().any(|name| name == plugin);
    library.slurm_plugins.iter().copied().find(is_installed)
}

fn flux_run(
    allocation: &Allocation,
    library: &Profile,
    options: &LaunchOptions,
    context: &LaunchContext,
) -> CommandLine {
    let nodes = format!("--nodes={}", context.nodes(options));
    // Without --exclusive, each task gets only one core.
    let mut line = CommandLine::new([&allocation.program]).with(["run", &nodes, "--exclusive"]);
    if !options.hosts.is_empty() {
        line = line.arg(format!("--requires=host:{}", options.hosts.join(",")));
    }
    if library.family == Family::OpenMpi && library.major_version >= Some(5) {
        line = line.arg("--setopt=pmi=pmix");
    }
    if context.needs_numa_binding() {
        line = line.arg("--setopt=cpu-affinity=per-task");
    }
    line
}
