//! This module declares `window`, which measures what it costs to create, first use and free a window.

mod measure;
mod workload;

use crate::axes::{LEVEL_WITHOUT_THREADS, WINDOW_KIND};
use crate::runtime::{MpiRuntime, backend};
use bench_core::axes::{ITERATIONS, SIZE};
use bench_core::{Benchmark, Case, Column, Params, Ranks, Result};
use clap::ValueEnum;
use measure::WindowTimes;
use mpi_runtime::WindowKind;
use one_sided::rank_counts::{self, RANK_COUNT};
use results::MetricName;

/// A window holds the word that its rank sends, and another for the word that it receives.
const MIN_WINDOW_BYTES: u64 = 16;

/// The watchdog allows this long for one window, and for each of its bytes.
const SLOWEST_SECONDS: f64 = 1.0;
const SLOWEST_SECONDS_PER_BYTE: f64 = 1e-8;

pub const WINDOW: Benchmark<MpiRuntime> = Benchmark {
    name: "window",
    about: "Measure the time to create, first access and free a window, and the memory that it takes",
    axes: &[
        &WINDOW_KIND
            .help("Kinds of window: allocate, create, dynamic, shared [default: all]")
            .main()
            .unless_given(|_| WindowKind::value_variants().to_vec()),
        &RANK_COUNT,
        &SIZE
            .help("Bytes that each rank exposes, such as 4k,1M or 4k:1G [default: 4k,1M,16M]")
            .unless_given(|_| vec![4 << 10, 1 << 20, 16 << 20]),
        &LEVEL_WITHOUT_THREADS,
        &ITERATIONS.help("Windows in each sample [default: 1]").default(1),
    ],
    ranks: Ranks::AtLeast(1),
    ..Benchmark::new(backend, describe, workload::prepare)
};

fn describe(params: Params) -> Result<Case> {
    let kind = params.get(&WINDOW_KIND);
    let bytes = params.get(&SIZE);
    let mut case = Case::new("mpi-rma/window", params, WindowTimes::of(kind));
    rank_counts::describe(&mut case);
    if bytes < MIN_WINDOW_BYTES {
        case.skip =
            Some(format!("the first access needs a window of at least {MIN_WINDOW_BYTES} bytes"));
    }
    case.columns = &[Column::Metric(MetricName::MemoryOverhead)];
    case.slowest_iteration = SLOWEST_SECONDS + SLOWEST_SECONDS_PER_BYTE * bytes as f64;
    let active = case.timed_ranks;
    let all_bytes = bytes * workload::windows_to_weigh(bytes);
    case.allocates(all_bytes, !kind.uses_callers_memory(), move |rank| rank < active);
    Ok(case)
}
