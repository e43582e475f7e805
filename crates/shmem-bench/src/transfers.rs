//! This module gives the shared `latency`, `bw` and `rate` their SHMEM defaults and classic output.
//!
//! The *classic* output is the table in OSU's format. The *window* is the operations between two
//! calls of `shmem_quiet`.

use crate::osu_table::size_table;
use crate::runtime::ShmemRuntime;
use crate::timed_loop::TimedLoop;
use bench_core::axes::SIZE;
use bench_core::{Axis, Benchmark, Params};
use one_sided::axes::WINDOW_SIZE;
use one_sided::benchmarks;
use one_sided::osu::LARGE_SIZE;

pub const LATENCY: Benchmark<ShmemRuntime> =
    Benchmark { classic: Some(size_table), ..benchmarks::latency::<TimedLoop>() };

pub const BANDWIDTH: Benchmark<ShmemRuntime> = benchmarks::bandwidth::<TimedLoop>();

const SHARED_RATE: Benchmark<ShmemRuntime> = benchmarks::rate::<TimedLoop>();

pub const RATE: Benchmark<ShmemRuntime> = Benchmark {
    own_axes: &[&RATE_WINDOW],
    case: |params| (SHARED_RATE.case)(with_window_for_size(&params)),
    classic: Some(size_table),
    ..SHARED_RATE
};

/// The default window is that of OSU's message rate programs, which depends on the message size.
pub const RATE_WINDOW: Axis<u64> = WINDOW_SIZE
    .help("Operations before each quiet [default: 500; 50 for messages of 8 KiB or more]")
    .default_by(|params| if params.find(&SIZE) >= Some(LARGE_SIZE) { 50 } else { 500 });

/// The window axis varies more slowly than the size, so the size was not yet known when the window
/// got its value. This applies the default for the size, and decides whether the name shows the window.
pub fn with_window_for_size(params: &Params) -> Params {
    let window = if params.request.given(&RATE_WINDOW).is_some() {
        params.get(&RATE_WINDOW)
    } else {
        params.with(&RATE_WINDOW, None).get(&RATE_WINDOW)
    };
    params.with(&RATE_WINDOW, Some(window))
}
