//! This module predicts whether OpenSHMEM's symmetric heap fits on a host.
//!
//! Besides its own heap, Open MPI maps the heap of every PE on the host once for each context,
//! including the default one. It crashes if they do not fit in the address space.

use bench_core::{Error, HostMemory, Plan, Result, address_space_left, parse};
use std::env;

pub(crate) const HEAP_VARIABLE: &str = "SHMEM_SYMMETRIC_SIZE";
pub(crate) const OLDER_HEAP_VARIABLES: [&str; 2] =
    ["SHMEM_SYMMETRIC_HEAP_SIZE", "SMA_SYMMETRIC_SIZE"];

/// The room that a heap which Farside sizes has beyond what the cases use.
pub(crate) const SPARE_HEAP_BYTES: u64 = 64 << 20;

const DEFAULT_HEAP_BYTES: u64 = 256 << 20;

/// An allowance for Open MPI's components, transports and threads.
const LIBRARY_BYTES: u64 = 512 << 20;

fn number_in(variable: &str) -> Option<u64> {
    parse::whole(&env::var(variable).ok()?).ok()
}

/// The PEs on this host, or `None` under any launcher but Open MPI's.
fn local_pes() -> Option<u64> {
    number_in("OMPI_COMM_WORLD_LOCAL_SIZE")
}

fn configured_heap_bytes() -> u64 {
    OLDER_HEAP_VARIABLES.into_iter().find_map(number_in).unwrap_or(DEFAULT_HEAP_BYTES)
}

/// The bytes of heap to ask for when the library starts, or 0 if no case uses the heap.
///
/// A heap that is too large would stop the start, so this leaves out the cases that the host has no
/// room for. They are skipped later. All PEs must ask for the same size before they can communicate,
/// so this must not depend on how much memory is free.
pub fn heap_bytes_for(plan: &Plan) -> u64 {
    let memory = HostMemory::of_idle_host(local_pes().unwrap_or(1) as usize);
    let mut heap_bytes = 0;
    for case in plan.runnable().filter(|case| case.library_bytes > 0) {
        let whole_heap = case.library_bytes.saturating_add(SPARE_HEAP_BYTES);
        let fits = memory.require_room(case).is_ok() && require_to_start(whole_heap, 0).is_ok();
        heap_bytes = heap_bytes.max(if fits { case.library_bytes } else { 1 });
    }
    heap_bytes
}

/// Fails unless the library can start, and then create this many contexts.
pub(crate) fn require_room_to_start(contexts: usize) -> Result<()> {
    require_to_start(configured_heap_bytes(), contexts)
}

fn require_to_start(heap_bytes: u64, contexts: usize) -> Result<()> {
    let Some(local_pes) = local_pes() else { return Ok(()) };
    require_address_space(heap_bytes, 1 + local_pes * (contexts as u64 + 1), LIBRARY_BYTES)
}

/// Fails unless a library that has started can create this many contexts.
pub(crate) fn require_room_for_contexts(contexts: usize) -> Result<()> {
    /// An allowance for a context's transports, and for the stack and allocator of its thread.
    const CONTEXT_BYTES: u64 = 80 << 20;
    let Some(local_pes) = local_pes() else { return Ok(()) };
    let contexts = contexts as u64;
    require_address_space(configured_heap_bytes(), local_pes * contexts, contexts * CONTEXT_BYTES)
}

fn require_address_space(heap_bytes: u64, mappings: u64, other_bytes: u64) -> Result<()> {
    let needed = heap_bytes.saturating_mul(mappings).saturating_add(other_bytes);
    match address_space_left() {
        Some(available) if needed > available => Err(Error::usage(format!(
            "OpenSHMEM maps its heap {mappings} times and needs {needed} bytes of address space, and \
             {available} are available; raise ulimit -v, or lower {HEAP_VARIABLE}"
        ))),
        _ => Ok(()),
    }
}
