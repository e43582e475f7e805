//! This module writes the commands with which Slurm and Flux start ranks inside a job.

use super::{Allocation, LaunchContext, LaunchOptions, Scheduler, flux, slurm};
use crate::CommandLine;
use bench_core::Hardware;
use libraries::{Family, LinkedLibrary};

/// The scheduler's launcher with its options. Returns `None` if the library's own launcher must
/// start the ranks.
pub(super) fn launcher(
    library: &LinkedLibrary,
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
    library: &LinkedLibrary,
    options: &LaunchOptions,
    context: &LaunchContext,
) -> Option<CommandLine> {
    let plugin = slurm::pmi_plugin(allocation, library, context)?;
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
    if context.nodes(options) == 1
        && let Some(network) = slurm::single_node_network(allocation, context)
    {
        line = line.arg(format!("--network={network}"));
    }
    if is_in_step {
        // The enclosing step holds the job's CPUs, so a new step would wait for them for ever.
        line = line.arg("--overlap");
    }
    Some(line)
}

fn flux_run(
    allocation: &Allocation,
    library: &LinkedLibrary,
    options: &LaunchOptions,
    context: &LaunchContext,
) -> CommandLine {
    let nodes = format!("--nodes={}", context.nodes(options));
    // Without --exclusive, each task gets only one core.
    let mut line = CommandLine::new([&allocation.program]).with(["run", &nodes, "--exclusive"]);
    let profile = library.profile();
    let needs_pmix = match profile.family {
        Family::OpenMpi => profile.major_version >= Some(5),
        _ => library.uses_pmix == Some(true) && library.slurm_plugins()[0] == "pmix",
    };
    if needs_pmix {
        line = line.arg("--setopt=pmi=pmix");
    }
    if context.needs_numa_binding() {
        let affinity = flux::numa_affinity(Hardware::here(), context.ranks_per_node(options));
        line = line.arg(format!("--setopt=cpu-affinity={affinity}"));
    }
    line
}
