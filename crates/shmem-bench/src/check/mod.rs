//! `check`: small legal programs over the standard's routines, each run against a model.

mod dimensions;
mod in_c;
mod scripts;

use crate::axes::{CONTEXT, Contexts, MAY_USE_GLOBAL_MEMORY as ANY_MEMORY};
use crate::backend;
use crate::interpreter::{Call, Interpreter};
use crate::runtime::ShmemRuntime as Shmem;
use bench_core::{Benchmark, Collective, JobError, Observations, Params, Workers};
use checker::{Checks, Script, dimensions::COUNT};
use dimensions::{OP, TEST, Test};
use shmem_runtime::typed::Routine;

const CHECKS: Checks<Shmem, Call> = Checks {
    benchmark: "shmem/check",
    dimensions: dimensions::ALL,
    rules: dimensions::rules,
    affordable: |params| {
        (!COUNT.of(&params).is_huge() || matches!(OP.of(&params), Routine::Put | Routine::Get))
            .then_some(params)
    },
    script: |params| match TEST.of(params) {
        Test::Single => Ok(scripts::single(params)),
        Test::Ordering => Ok(scripts::ordering(params)),
        Test::Wait => Ok(scripts::wait(params)),
        Test::Contention | Test::Mixed => scripts::contention(params),
        Test::Random => Ok(scripts::random(params)),
    },
    run,
    dialect: in_c::dialect,
};

pub const CHECK: Benchmark<Shmem> = Benchmark {
    name: "check",
    about: "Search the library for wrong data, crashes and hangs; `farside check` supervises it",
    // This asks start-up for threads and global memory.
    axes: &[&CONTEXT.default(Contexts::Own).unrecorded(), &ANY_MEMORY.default(true)],
    ..Benchmark::searching(
        |request| request.only_backend(backend::OPENSHMEM),
        checker::stand_in,
        &CHECKS,
    )
};

fn run(
    shmem: &Shmem,
    params: &Params,
    script: &Script<Call>,
    workers: &mut Workers,
) -> Collective<Observations> {
    let mut interpreter = Interpreter::open(shmem, scripts::setup(params), script)?;
    let observed = checker::script::run(script, &mut interpreter, workers);
    if !matches!(observed, Err(JobError::Local(_))) {
        interpreter.free();
    }
    observed
}
