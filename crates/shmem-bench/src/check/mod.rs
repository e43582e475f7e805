//! This module implements `check` for OpenSHMEM. It declares the test cases for the crate `checker`,
//! builds a script for each, and runs the scripts on the library or prints them as C.
//!
//! A *script* is a test case's arrays and steps. While it runs, the checker compares the memory
//! with what a reference model predicts.

mod c_source;
mod c_tests;
mod datatype;
mod dimensions;
mod interpreter;
mod rules;
mod scripts;
mod test_kinds;

use crate::axes::{CONTEXT, Contexts, MAY_USE_GLOBAL_MEMORY};
use crate::backend;
use crate::runtime::ShmemRuntime;
use bench_core::{Benchmark, Collective, JobError, Observations, Params, Workers};
use checker::reproducer::Toolchain;
use checker::script::execute;
use checker::{Checks, Script, dimensions::COUNT};
use dimensions::OP;
use interpreter::{Call, Interpreter};
use shmem_runtime::typed::Routine;

pub use c_tests::TESTS as C_TESTS;

const CHECKS: Checks<ShmemRuntime, Call> = Checks {
    benchmark: "shmem/check",
    dimensions: dimensions::ALL,
    rules: rules::declare,
    cheaper_case,
    script: scripts::build,
    run: run_script,
    dialect: c_source::dialect,
    toolchain: Toolchain { compiler: "oshcc", launcher: "oshrun" },
    c_tests: || &C_TESTS,
    excluding_setting: |_| None,
};

pub const CHECK: Benchmark<ShmemRuntime> = Benchmark {
    name: "check",
    about: "Test the library for wrong data, crashes and hangs; `farside check` also survives crashes",
    // These axes make the runtime start with support for threads and for global variables.
    axes: &[&CONTEXT.default(Contexts::Own).unrecorded(), &MAY_USE_GLOBAL_MEMORY.default(true)],
    ..Benchmark::searching(
        |request| request.only_backend(backend::OPENSHMEM),
        checker::placeholder_case,
        &CHECKS,
    )
};

/// The default selection moves gigabytes only with the blocking put and get.
fn cheaper_case(params: Params) -> Option<Params> {
    if COUNT.of(&params).is_huge() && !matches!(OP.of(&params), Routine::Put | Routine::Get) {
        return None;
    }
    Some(params)
}

/// This is collective.
fn run_script(
    runtime: &ShmemRuntime,
    params: &Params,
    script: &Script<Call>,
    workers: &mut Workers,
) -> Collective<Observations> {
    let mut interpreter = Interpreter::open(runtime, scripts::script_setup(params), script)?;
    let observations = execute(script, &mut interpreter, workers);
    // After an error on this PE alone, the other PEs would not join the collective call.
    if !matches!(observations, Err(JobError::Local(_))) {
        interpreter.free();
    }
    observations
}
