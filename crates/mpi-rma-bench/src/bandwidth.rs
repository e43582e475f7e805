//! This module declares `bw` and `bibw`. Like OSU's programs, they send a window of messages from
//! consecutive addresses between two synchronisations.
//!
//! Here a "window" is a number of messages, and not an `MPI_Win`. The `classic` output is a table
//! in OSU's format.

use crate::axes::{SYNC, default_sync};
use crate::osu_title;
use crate::runtime::MpiRuntime;
use crate::sync_mode::SyncMode;
use crate::timed_loop::MpiLoop;
use bench_core::measure::BANDWIDTH;
use bench_core::{Benchmark, Case, Params, Result};
use one_sided::benchmarks::{self, base_benchmark, describe_rate_case, prepare_workload};
use one_sided::osu::SizeTable;

pub const BW: Benchmark<MpiRuntime> = Benchmark {
    classic: Some(|_| SizeTable::boxed(osu_title::bandwidth)),
    ..benchmarks::bandwidth::<MpiLoop>()
};

pub const BIBW: Benchmark<MpiRuntime> = Benchmark {
    name: "bibw",
    about: "Measure bandwidth in both directions at once",
    own_axes: &[&SYNC.default_by(|params| default_sync(SyncMode::Pscw, params))],
    classic: Some(|_| SizeTable::boxed(osu_title::bidirectional_bandwidth)),
    ..base_benchmark::<MpiLoop>(
        |params| describe_bidirectional(&MpiLoop::bidirectional_bandwidth(&params), params),
        |case, mpi, workers| {
            let timed_loop = MpiLoop::bidirectional_bandwidth(&case.params);
            Ok(Box::new(prepare_workload(&timed_loop, &case.params, mpi, workers)?))
        },
    )
};

/// Describes a case with the name and metrics of `bibw`.
pub fn describe_bidirectional(timed_loop: &MpiLoop, params: Params) -> Result<Case> {
    let mut case = describe_rate_case("mpi-rma/bibw", BANDWIDTH, timed_loop, params)?;
    case.note = Some("Results are the sum of both directions.");
    Ok(case)
}
