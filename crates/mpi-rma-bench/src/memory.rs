//! What follows for a case from where its buffers lie.

use crate::axes::{OP, ORIGINAL, Original, REDUCE, WINDOW_KIND};
use bench_core::{Case, Params, Plan, Result};
use libraries::Quirk;
use mpi_runtime::{MemoryKind, ORIGIN_MEMORY, Reduce, TARGET_MEMORY, WindowKind};
use results::{Warning, WarningCode};

/// Where a rank has its own buffers, and its window.
pub fn kinds(params: &Params, rank: usize) -> [MemoryKind; 2] {
    let kinds = [ORIGIN_MEMORY, TARGET_MEMORY].map(|axis| params.get(&axis));
    match params.find(&ORIGINAL) {
        Some(Original::Osu) => [kinds[rank.min(1)]; 2],
        Some(Original::Imb) => [MemoryKind::Library; 2],
        None => kinds,
    }
}

pub fn is_origin_on_host(params: &Params) -> bool {
    params.get(&ORIGIN_MEMORY) == MemoryKind::Host
}

pub fn is_all_on_host(params: &Params) -> bool {
    is_origin_on_host(params) && params.get(&TARGET_MEMORY) == MemoryKind::Host
}

/// Whether one rank can have both.
pub fn go_together(origin: MemoryKind, target: MemoryKind) -> bool {
    origin.vendor().zip(target.vendor()).is_none_or(|(a, b)| a == b)
}

pub fn obstacle(params: &Params) -> Option<&'static str> {
    let [origin, target] = [ORIGIN_MEMORY, TARGET_MEMORY].map(|axis| params.get(&axis));
    if !params.get(&WINDOW_KIND).takes(target) {
        return Some("MPI allocates windows on the host; use --window-kind create or dynamic");
    }
    (!go_together(origin, target))
        .then_some("a rank has one GPU, so not both CUDA's and ROCm's memory")
}

/// Tells a case of its windows, if they take host memory.
pub fn declare_windows(case: &mut Case, bytes_on: impl Fn(usize) -> u64 + Send + Sync + 'static) {
    if case.params.get(&TARGET_MEMORY) == MemoryKind::Host {
        case.allocates_by_rank(case.params.get(&WINDOW_KIND) == WindowKind::Allocate, bytes_on);
    }
}

/// Says in advance where the library may touch GPU memory with the CPU.
pub fn review(plan: &mut Plan) -> Result<()> {
    let is_on_gpu =
        |axis, case: &Case| matches!(case.params.get(axis), MemoryKind::Cuda | MemoryKind::Rocm);
    let uses_gpu = |case: &Case| is_on_gpu(&ORIGIN_MEMORY, case) || is_on_gpu(&TARGET_MEMORY, case);
    let sums = |case: &Case| {
        is_on_gpu(&ORIGIN_MEMORY, case)
            && case.params.get(&OP).reduces()
            && case.params.get(&REDUCE) == Reduce::Sum
    };
    let has_ucx = std::env::var("OMPI_MCA_osc").is_ok_and(|choice| choice == "ucx");
    let message = match has_ucx {
        false if plan.runnable().any(uses_gpu) => {
            "Open MPI's osc/rdma crashes on GPU memory unless its network can reach that; if so, \
             launch with --mca osc ucx"
        }
        true if plan.runnable().any(sums) => {
            "Open MPI's osc/ucx can crash in a sum from GPU memory; use --origin-memory host or managed"
        }
        _ => return Ok(()),
    };
    if mpi_runtime::library().is_some_and(|library| library.profile().has(Quirk::PartlyGpuAware)) {
        plan.warnings.push(Warning::new(WarningCode::KnownFault, message));
    }
    Ok(())
}
