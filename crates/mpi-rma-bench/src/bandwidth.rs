//! This module declares `bw` and `bibw`. Like OSU's programs, they send a window of messages from
//! consecutive addresses between two synchronisations.
//!
//! Here a "window" is a number of messages, and not an `MPI_Win`. The `classic` output is a table
//! in OSU's format.

use crate::axes::{SYNC, default_sync, is_one_sided};
use crate::osu_title;
use crate::runtime::MpiRuntime;
use crate::send::{self, SendLoop};
use crate::sync_mode::SyncMode;
use crate::timed_loop::MpiLoop;
use bench_core::measure::BANDWIDTH;
use bench_core::{Benchmark, Case, Collective, Params, Result, Workers, Workload};
use one_sided::benchmarks::{self, Command, TransportSetup};
use one_sided::benchmarks::{base_benchmark, describe_rate_case, prepare_workload};
use one_sided::osu::SizeTable;

pub const BW: Benchmark<MpiRuntime> = Benchmark {
    case: |params| send::describe(Command::Bandwidth, params),
    prepare: |case, mpi, workers| send::prepare(Command::Bandwidth, case, mpi, workers),
    classic: Some(|_| SizeTable::boxed(osu_title::bandwidth)),
    ..benchmarks::bandwidth::<MpiLoop>()
};

pub const BIBW: Benchmark<MpiRuntime> = Benchmark {
    name: "bibw",
    about: "Measure bandwidth in both directions at once",
    own_axes: &[&SYNC.default_by(|params| default_sync(SyncMode::Pscw, params))],
    classic: Some(|_| SizeTable::boxed(osu_title::bidirectional_bandwidth)),
    ..base_benchmark::<MpiLoop>(describe_bibw, prepare_bibw)
};

fn describe_bibw(params: Params) -> Result<Case> {
    if is_one_sided(&params) {
        return describe_bidirectional(&MpiLoop::bidirectional_bandwidth(&params), params);
    }
    describe_bidirectional(&SendLoop::both_ways(&params), params)
}

fn prepare_bibw<'a>(
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let params = &case.params;
    if is_one_sided(params) {
        let timed_loop = MpiLoop::bidirectional_bandwidth(params);
        return Ok(Box::new(prepare_workload(&timed_loop, params, mpi, workers)?));
    }
    Ok(Box::new(prepare_workload(&SendLoop::both_ways(params), params, mpi, workers)?))
}

/// Describes a case with the name and metrics of `bibw`.
pub fn describe_bidirectional(timed_loop: &impl TransportSetup, params: Params) -> Result<Case> {
    let mut case = describe_rate_case("mpi-rma/bibw", BANDWIDTH, timed_loop, params)?;
    case.note = Some("Results are the sum of both directions.");
    Ok(case)
}
