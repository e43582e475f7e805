//! Implements HPC Challenge RandomAccess.
//!
//! A sample is one whole run by the rules of HPC Challenge. [`local`] implements the modes single
//! and star, in which each table belongs to one thread. `global` implements the mode in which one
//! table is distributed over the ranks.

#[cfg(all(feature = "mpi", target_arch = "x86_64"))]
mod avx512;
mod axes;
mod benchmark;
mod check;
mod drop_in;
#[cfg(feature = "mpi")]
mod global;
mod kernel;
mod local;
#[cfg(feature = "mpi")]
mod partition;
mod spec;
mod stream;
mod summary;

pub use benchmark::HPCC;
pub use drop_in::DROP_IN;

use bench_core::{Backend, Collective, Request, Team, Topology};

/// Collective. If the tables are sized to the memory, this returns the back end with the amount for
/// each rank that all ranks must use. Before the runtime started, each rank could only estimate it.
pub fn agree_on_memory(
    request: &Request,
    team: &dyn Team,
    topology: &Topology,
) -> Collective<Option<Backend>> {
    if request.drop_in == Some(DROP_IN.name) {
        return Ok(Some(drop_in::backend_of_rank_0(team)?));
    }
    if request.job.backend.host_memory.is_none() {
        return Ok(None);
    }
    let own_bytes = bench_core::half_of_memory(topology.local_ranks().count());
    let host_memory = team.all_gather(&own_bytes).into_iter().min();
    Ok(Some(Backend { host_memory, ..request.job.backend.clone() }))
}
