//! This module warns before a run about cases that the MPI library is known to crash on. The cases
//! still run.

use crate::axes::{OP, REDUCE, WINDOW_KIND};
use crate::gpu::{ORIGIN_MEMORY, TARGET_MEMORY};
use crate::runtime::library_has;
use bench_core::axes::SIZE;
use bench_core::{Case, Plan, Result};
use libraries::Quirk;
use mpi_runtime::{Op, Reduce, WindowKind};
use results::{Warning, WarningCode};

pub fn warn_of_cas_crash(plan: &mut Plan) {
    let is_affected = |case: &Case| {
        case.params.get(&OP) == Op::Cas
            && case.params.get(&SIZE) == 8
            && case.params.get(&WINDOW_KIND) == WindowKind::Allocate
    };
    let has_workaround = std::env::var_os("OMPI_MCA_osc_rdma_priority").is_some();
    if plan.cases.iter().any(is_affected) && library_has(Quirk::CasCrashes) && !has_workaround {
        warn(
            plan,
            "Open MPI 4 can crash in MPI_Compare_and_swap on an MPI_Win_allocate window within one \
             host; use --window-kind create, or launch with --mca osc_rdma_priority 50",
        );
    }
}

/// Warns if the library may access device memory with the CPU. This never fails; it returns a
/// `Result` so that it can be a benchmark's `review`.
pub fn warn_of_gpu_crashes(plan: &mut Plan) -> Result<()> {
    let uses_osc_ucx = std::env::var("OMPI_MCA_osc").is_ok_and(|selection| selection == "ucx");
    let message = if !uses_osc_ucx && plan.runnable().any(uses_device_memory) {
        "Open MPI's osc/rdma crashes on GPU memory that the network cannot access directly; if it \
         does, launch with --mca osc ucx"
    } else if uses_osc_ucx && plan.runnable().any(sums_from_device_memory) {
        "Open MPI's osc/ucx can crash in a sum from GPU memory; use --origin-memory host or managed"
    } else {
        return Ok(());
    };
    if library_has(Quirk::PartlyGpuAware) {
        warn(plan, message);
    }
    Ok(())
}

fn uses_device_memory(case: &Case) -> bool {
    case.params.get(&ORIGIN_MEMORY).is_device_memory()
        || case.params.get(&TARGET_MEMORY).is_device_memory()
}

fn sums_from_device_memory(case: &Case) -> bool {
    case.params.get(&ORIGIN_MEMORY).is_device_memory()
        && case.params.get(&OP).reduces()
        && case.params.get(&REDUCE) == Reduce::Sum
}

fn warn(plan: &mut Plan, message: &str) {
    plan.warnings.push(Warning::new(WarningCode::KnownFault, message));
}
