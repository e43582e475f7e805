//! This module declares `latency`, which times one operation and its synchronisation.

use crate::osu_title;
use crate::runtime::MpiRuntime;
use crate::send;
use crate::timed_loop::MpiLoop;
use bench_core::Benchmark;
use one_sided::benchmarks::{self, Command};
use one_sided::osu::SizeTable;

pub const LATENCY: Benchmark<MpiRuntime> = Benchmark {
    case: |params| send::describe(Command::Latency, params),
    prepare: |case, mpi, workers| send::prepare(Command::Latency, case, mpi, workers),
    classic: Some(|_| SizeTable::boxed(osu_title::latency)),
    ..benchmarks::latency::<MpiLoop>()
};
