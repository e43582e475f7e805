//! This module declares the drop-ins for the eight GIN programs of nccl-tests.
//!
//! A drop-in is one of the commands with some axes replaced. Those axes turn its arguments into
//! ordinary parameters, so the code that runs a case needs no knowledge of drop-ins.

use crate::axes::{self, LOOP, OP};
use crate::classic::SIGNAL_ROW;
use crate::runtime::GinRuntime;
use crate::{commands, review};
use bench_core::{AnyAxis, Axis, Benchmark, Error, Params, Plan, Ranks, Result};
use gpu_kernels::gin::{Loop, Op};
use one_sided::pattern_axes;

const WARMUP: Axis<u64> =
    axes::WARMUP.help("Warm-up iterations for each size [default: 50]").unless_given(|_| vec![50]);

const ITERATIONS: Axis<u64> = axes::ITERATIONS
    .help("Timed iterations for each size [default: 500]")
    .unless_given(|_| vec![500]);

const PING: Axis<Loop> = LOOP.default(Loop::Ping);
const PING_PONG: Axis<Loop> = LOOP.default(Loop::PingPong);
const BANDWIDTH: Axis<Loop> = LOOP.default(Loop::Bandwidth);

const ANY_PUT: Axis<Op> = OP.adjust(require_puts);
const ONLY_GET: Axis<Op> = OP.adjust(|params, _| fixed_op(params, Op::Get));
const ONLY_SIGNAL: Axis<Op> = OP.adjust(|params, _| fixed_op(params, Op::Signal));

pub const ALL: [Benchmark<GinRuntime>; 8] = [
    drop_in("ginPutLatency_ping_perf", &[&PING, &ANY_PUT, &WARMUP, &ITERATIONS]),
    drop_in("ginGetLatency_ping_perf", &[&PING, &ONLY_GET, &WARMUP, &ITERATIONS]),
    drop_in(
        "ginSignalLatency_ping_perf",
        &[&PING, &ONLY_SIGNAL, &SIGNAL_ROW, &WARMUP, &ITERATIONS],
    ),
    drop_in("ginPutLatency_pingPong_perf", &[&PING_PONG, &ANY_PUT, &WARMUP, &ITERATIONS]),
    drop_in(
        "ginSignalLatency_pingPong_perf",
        &[&PING_PONG, &ONLY_SIGNAL, &SIGNAL_ROW, &WARMUP, &ITERATIONS],
    ),
    drop_in("ginPutBW_perf", &[&BANDWIDTH, &ANY_PUT, &WARMUP, &ITERATIONS]),
    drop_in("ginGetBW_perf", &[&BANDWIDTH, &ONLY_GET, &WARMUP, &ITERATIONS]),
    drop_in("ginSignalBW_perf", &[&BANDWIDTH, &ONLY_SIGNAL, &SIGNAL_ROW, &WARMUP, &ITERATIONS]),
];

const fn drop_in(
    name: &'static str,
    own_axes: &'static [&'static dyn AnyAxis],
) -> Benchmark<GinRuntime> {
    Benchmark {
        name,
        about: commands::OVERVIEW.about,
        own_axes,
        ranks: Ranks::Exactly(2),
        // A drop-in must not silently measure anything but GIN, so its default is not `auto`.
        default_backend: Some("nccl"),
        review: review_drop_in,
        ..commands::PING
    }
}

/// Unlike the commands, a drop-in accepts sizes for a signal.
fn review_drop_in(plan: &mut Plan) -> Result<()> {
    pattern_axes::warn_of_unpaired_ranks(plan);
    review::warn_of_ignored_options(plan);
    Ok(())
}

fn require_puts(params: &Params, ops: Vec<Op>) -> Result<Vec<Op>> {
    if !ops.iter().all(|op| op.is_put()) {
        return Err(wrong_op(params, "measures only puts"));
    }
    Ok(ops)
}

fn fixed_op(params: &Params, op: Op) -> Result<Vec<Op>> {
    if params.request.given(&OP).is_some() {
        return Err(wrong_op(params, "measures one operation and takes no --gin_op"));
    }
    Ok(vec![op])
}

fn wrong_op(params: &Params, restriction: &str) -> Error {
    let name = params.request.drop_in.unwrap_or_default();
    Error::usage(format!("{name} {restriction}; use gin-bench with --op for the others"))
}
