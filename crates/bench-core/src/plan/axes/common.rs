//! This module declares the axes that the harness itself reads. A benchmark that lists one of them
//! usually adds its own help text.
//!
//! An *axis* is a parameter whose option takes a list of values, and a *setting* is an option that
//! takes one value. A *batch* is the iterations that are timed together for one sample.

use super::{Axis, Setting, Shown};
use crate::host::Distance;
use crate::parse;
use results::Value;

/// The size of a message in bytes.
pub const SIZE: Axis<u64> =
    Axis::numbers("size", "").flag("sizes").main().column("size", Shown::WhereItVaries, true);

/// The number of threads in each rank.
pub const THREADS: Axis<usize> =
    Axis::new("threads", "", parse::threads, Value::from).main().default(1);

/// The back end, for a benchmark whose case names include it.
pub const BACKEND: Axis<&str> = Axis::fixed("backend", Value::from)
    .main()
    .default_by(|params| params.request.job.backend.name)
    .column("backend", Shown::Never, false);

/// How far apart the two ranks of each pair run. Without it they run on nearby cores.
pub const PLACEMENT: Axis<Distance> = Axis::words(
    "placement",
    "How far apart the two ranks of a pair run on one host: same-cache, same-numa, cross-numa or \
     cross-socket",
);

/// The number of iterations in a batch. Without it the harness chooses.
pub const ITERATIONS: Setting<u64> = Setting::setting("iterations", "N", parse::positive);

/// The number of warm-up iterations. Without it the harness chooses.
pub const WARMUP: Setting<u64> = Setting::setting("warmup", "N", parse::whole);

/// Whether tail latencies are measured.
pub const TAILS: Setting<bool> = Axis::switch(
    "tails",
    "Also time single operations in a separate pass, and report p50, p90, p99, p99.9 and the maximum",
)
.unrecorded();
