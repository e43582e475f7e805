//! TEMPORARY ALIAS: this whole module forwards to `MpiLoop` for `links` and `congestion`.
#![allow(deprecated)]

use crate::runtime::MpiRuntime;
use crate::timed_loop::{Direction, MpiLoop};
use crate::transport::MpiTransport;
use bench_core::{Axis, Case, Collective, Measure, Params, Result, Workers};
use one_sided::benchmarks::{build_traffic, describe_case, prepare_workload};
use one_sided::{BurstWorkload, Pattern, Traffic};

#[deprecated(note = "use MpiLoop { direction, .. }")]
pub const DIRECTION: Axis<Direction> = Axis::internal("direction").default(Direction::OneWay);

fn timed_loop(params: &Params, pattern: Pattern) -> MpiLoop {
    MpiLoop { direction: params.get(&DIRECTION), ..MpiLoop::streaming(pattern) }
}

#[deprecated(note = "use one_sided::benchmarks::build_traffic")]
pub fn traffic(params: &Params, pattern: Pattern, rank: usize) -> Traffic {
    build_traffic(&timed_loop(params, pattern), params, rank)
}

#[deprecated(note = "use one_sided::benchmarks::describe_case")]
pub fn case(
    name: &'static str,
    measure: impl Measure + 'static,
    pattern: Pattern,
    params: Params,
) -> Result<Case> {
    describe_case(name, measure, &timed_loop(&params, pattern), params)
}

#[deprecated(note = "use Traffic::describe, and setup::declare_memory unless that skips the case")]
pub fn add_traffic(case: &mut Case, traffic: &Traffic) -> Result<()> {
    traffic.describe(case)?;
    if case.skip.is_none() {
        crate::setup::declare_memory(case, traffic);
    }
    Ok(())
}

#[deprecated(note = "use one_sided::benchmarks::prepare_workload")]
pub fn prepare<'a>(
    params: &Params,
    pattern: Pattern,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<BurstWorkload<MpiTransport<'a>>> {
    prepare_workload(&timed_loop(params, pattern), params, mpi, workers)
}
