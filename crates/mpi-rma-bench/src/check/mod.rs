//! `check`: small legal programs over the standard's space, each run against a model.

mod contention;
mod datatypes;
mod dimensions;
mod epoch;
mod in_c;
mod in_c_gpu;
mod interpreter;
mod machine;
mod scripts;
mod shape;
mod transfer;

use crate::axes::LEVEL;
use crate::check::interpreter::Call;
use crate::gpu::ASSUME_GPU_AWARE;
use crate::runtime::MpiRuntime as Mpi;
use bench_core::Benchmark;
use checker::Checks;
use checker::dimensions::{COUNT, PROMISE, Promise};
use dimensions::{DISPLACEMENT, Displacement, KIND, Kind, OP, TEST, Test};
use mpi_runtime::{Op, ThreadLevel};

const CHECKS: Checks<Mpi, Call> = Checks {
    benchmark: "mpi-rma/check",
    dimensions: dimensions::ALL,
    rules: dimensions::rules,
    affordable: |params| {
        // A library may clear all the gigabytes that it allocates, in small pages.
        let created = KIND.with(&PROMISE.with(&params, Promise::None), Kind::Create);
        match COUNT.of(&params).is_huge() {
            true => matches!(OP.of(&params), Op::Put | Op::Get).then_some(created),
            false => {
                Some(if DISPLACEMENT.of(&params) == Displacement::Far { created } else { params })
            }
        }
    },
    script: |params| match TEST.of(params) {
        Test::Single => Ok(scripts::single(params)),
        Test::Ordering => Ok(scripts::ordering(params)),
        Test::Contention | Test::Mixed => contention::atomics(params),
        Test::Exclusion => contention::exclusion(params),
        Test::Random => Ok(scripts::random(params)),
    },
    run: machine::run,
    dialect: in_c::dialect,
};

pub const CHECK: Benchmark<Mpi> = Benchmark {
    name: "check",
    about: "Search the library for wrong data, crashes and hangs; `farside check` supervises it",
    axes: &[
        &LEVEL
            .help("MPI's thread level for the whole launch: single or multiple [default: multiple]")
            .default(ThreadLevel::Multiple),
        &ASSUME_GPU_AWARE,
    ],
    ..Benchmark::searching(crate::runtime::backend, checker::stand_in, &CHECKS)
};
