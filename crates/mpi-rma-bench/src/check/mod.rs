//! This module implements `check` for MPI. It declares the test cases for the crate `checker`, builds
//! a script for each, and runs the scripts on the library or prints them as C.
//!
//! A *script* is the test program of one case, stored as data. Its C form is a *reproducer*, a
//! standalone program that shows a bug to the library's maintainers.

mod c_source;
mod c_tests;
mod calls;
mod datatypes;
mod dimensions;
mod interpreter;
mod rules;
mod run;
mod scripts;
mod shape;
mod sync_variant;
mod test_kinds;

use crate::axes::LEVEL;
use crate::gpu::ASSUME_GPU_AWARE;
use crate::runtime::{self, MpiRuntime};
use bench_core::{Benchmark, Params};
use calls::Call;
use checker::Checks;
use checker::dimensions::{COUNT, GUARANTEE, Guarantee};
use checker::reproducer::Toolchain;
use dimensions::{DISPLACEMENT, Displacement, OP, WINDOW_FLAVOR, WindowFlavor};
use mpi_runtime::{Op, ThreadLevel, WindowKind};

pub use c_tests::TESTS as C_TESTS;

const CHECKS: Checks<MpiRuntime, Call> = Checks {
    benchmark: "mpi-rma/check",
    dimensions: dimensions::ALL,
    rules: rules::declare,
    cheaper_case,
    script: scripts::build,
    run: run::run_script,
    dialect: c_source::dialect,
    toolchain: Toolchain { compiler: "mpicc", launcher: "mpiexec" },
    c_tests: || &C_TESTS,
    excluding_setting,
};

pub const CHECK: Benchmark<MpiRuntime> = Benchmark {
    name: "check",
    about: "Test the library for wrong data, crashes and hangs; `farside check` also survives crashes",
    axes: &[
        &LEVEL
            .help("MPI thread level for the whole launch: single, funneled or multiple [default: multiple]")
            .default_by(default_thread_level),
        &ASSUME_GPU_AWARE,
    ],
    ..Benchmark::searching(runtime::backend, checker::placeholder_case, &CHECKS)
};

/// Makes a very slow case fast enough for the default selection. A case with a window of gigabytes
/// uses `MPI_Win_create`, because with `MPI_Win_allocate` a library may zero all that memory one
/// small page at a time. Its data is checked only at the end. A huge count with any operation but a
/// put or a get is left to `--full`.
fn cheaper_case(params: Params) -> Option<Params> {
    let is_huge = COUNT.of(&params).is_huge();
    if is_huge && !matches!(OP.of(&params), Op::Put | Op::Get) {
        return None;
    }
    if is_huge || DISPLACEMENT.of(&params) == Displacement::Far {
        let created = WINDOW_FLAVOR.with(&params, WindowFlavor::Create);
        return Some(GUARANTEE.with(&created, Guarantee::None));
    }
    Some(params)
}

/// A library that is known to refuse windows under `MPI_THREAD_MULTIPLE` is checked without threads.
/// The test `startup` still reports the refusal.
fn default_thread_level(params: &Params) -> ThreadLevel {
    if params.request.job.backend.no_threads.is_some() {
        ThreadLevel::Single
    } else {
        ThreadLevel::Multiple
    }
}

/// Open MPI's `sm` is its only component for shared windows, and takes no memory from the program. A
/// user who rules out the component for a kind of window has not found a bug.
fn excluding_setting(params: &Params) -> Option<&'static str> {
    let kind = WINDOW_FLAVOR.of(params).window_kind();
    if kind == WindowKind::Shared && !runtime::allows_osc_component("sm") {
        return Some("OMPI_MCA_osc leaves out sm, the component for shared windows");
    }
    let others = ["rdma", "ucx", "pt2pt", "portals4"];
    if kind.uses_callers_memory() && !others.into_iter().any(runtime::allows_osc_component) {
        return Some("OMPI_MCA_osc allows only sm, which has no created or dynamic windows");
    }
    None
}
