//! Decides how much memory each rank gives to the tables of HPC Challenge RandomAccess.

mod hpl_problem;
pub mod input;

use bench_core::{Backend, Collective, Request, Team, Topology};

/// The name of the drop-in, which takes the amount from HPC Challenge's input file.
pub const DROP_IN_NAME: &str = "hpcc";

/// Collective. If the tables are sized to the memory, this returns the back end with the amount for
/// each rank that all ranks must use. Before the runtime started, each rank could only estimate it.
pub fn agree_on_memory(
    request: &Request,
    team: &dyn Team,
    topology: &Topology,
) -> Collective<Option<Backend>> {
    if request.drop_in == Some(DROP_IN_NAME) {
        return Ok(Some(backend_of_rank_0(team)?));
    }
    if request.job.backend.host_memory.is_none() {
        return Ok(None);
    }
    let own_bytes = bench_core::half_of_memory(topology.local_ranks().count());
    let host_memory = team.all_gather(&own_bytes).into_iter().min();
    Ok(Some(Backend { host_memory, ..request.job.backend.clone() }))
}

/// Collective. HPC Challenge reads its input on rank 0, and other hosts may not have the same file.
fn backend_of_rank_0(team: &dyn Team) -> Collective<Backend> {
    let own = team.agree(input::backend(team.size()))?;
    let host_memory = team.broadcast_value(Some(own.host_memory));
    Ok(Backend { host_memory, ..own })
}
