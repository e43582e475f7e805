//! Starting ranks inside a Slurm allocation.

use super::{CommandLine, LaunchContext, LaunchOptions};
use libraries::Profile;

/// `srun`, with the ranks in blocks over as many nodes as they can reach.
///
/// `None` if Slurm lacks the library's PMI, without which every rank would be a world of its own.
pub(super) fn srun(
    library: &Profile,
    wanted: &LaunchOptions,
    here: &LaunchContext,
) -> Option<CommandLine> {
    let (allocation, variable) = (here.allocation.as_ref()?, |name| here.variables.get(name));
    let speaks = |plugin: &&String| library.slurm_plugins.iter().any(|it| plugin.starts_with(it));
    let offered =
        library.slurm_plugins.iter().find(|&it| allocation.plugins.iter().any(|own| own == it));
    let plugin =
        variable("SLURM_MPI_TYPE").filter(speaks).map(String::as_str).or(offered.copied())?;
    // A step holds the job's CPUs, and its variables describe its own binding, not a wish.
    let is_in_step = variable("SLURM_STEP_ID").is_some();
    let binding = match variable("SLURM_CPU_BIND") {
        Some(_) if !is_in_step => None,
        _ if here.needs_numa_binding() => Some("--cpu-bind=ldoms"),
        _ => Some("--cpu-bind=none"),
    };
    let line = CommandLine::new([&allocation.program]).with([
        format!("--mpi={plugin}"),
        format!("--nodes={}", here.nodes(wanted)),
        format!("--ntasks-per-node={}", here.ranks_per_node(wanted)),
        "--distribution=block:block".to_owned(),
        "--kill-on-bad-exit=1".to_owned(),
    ]);
    let hosts = wanted.hosts.first().map(|_| format!("--nodelist={}", wanted.hosts.join(",")));
    Some(line.with(binding).with(is_in_step.then_some("--overlap")).with(hosts))
}
