//! The axes that the harness itself understands. A benchmark lists them with its own help.

use super::{Axis, Setting, Shown};
use crate::{host::Distance, parse};
use results::Value;

/// Bytes in a message.
pub const SIZE: Axis<u64> =
    Axis::numbers("size", "").flag("sizes").main().column("size", Shown::WhereItVaries, true);

/// Threads in each rank.
pub const THREADS: Axis<usize> =
    Axis::new("threads", "", parse::threads, Value::from).main().default(1);

/// For a benchmark whose names include the back end.
pub const BACKEND: Axis<&str> = Axis::fixed("backend", Value::from)
    .main()
    .default_by(|params| params.request.job.backend.name)
    .column("backend", Shown::Never, false);

/// How far apart the two ranks of each pair run. Without it they are as near as is sensible.
pub const PLACEMENT: Axis<Distance> = Axis::words(
    "placement",
    "Where on one host a pair runs: same-cache, same-numa, cross-numa, cross-socket",
);

/// Iterations in a batch. Without it the harness chooses.
pub const ITERATIONS: Setting<u64> = Setting::setting("iterations", "N", parse::positive);

/// Iterations of warm-up. Without it the harness chooses.
pub const WARMUP: Setting<u64> = Setting::setting("warmup", "N", parse::whole);

pub const TAILS: Setting<bool> = Axis::switch(
    "tails",
    "Also time single operations, in a pass of their own, for p50, p90, p99, p99.9 and the maximum",
)
.unrecorded();
