//! This module declares the commands, except for `dispatch`.

use crate::axes::{self, LOOP};
use crate::classic::NcclTestsTables;
use crate::runtime::{GinRuntime, expected_backend};
use crate::{case, review};
use bench_core::{Benchmark, Ranks};
use gpu_kernels::gin::Loop;
use one_sided::pattern_axes;

pub const PING: Benchmark<GinRuntime> = Benchmark {
    name: "ping",
    about: "Latency of one operation, until it is locally complete",
    axes: axes::POINT_TO_POINT,
    own_axes: &[&LOOP.default(Loop::Ping)],
    slowest: axes::SLOWEST,
    help_order: axes::HELP_ORDER,
    ranks: pattern_axes::RANKS,
    review: review::review,
    classic: Some(NcclTestsTables::boxed),
    ..Benchmark::new(expected_backend, case::describe, case::prepare)
};

pub const PING_PONG: Benchmark<GinRuntime> = Benchmark {
    name: "ping-pong",
    about: "Round-trip latency of a message and its reply",
    own_axes: &[&LOOP.default(Loop::PingPong)],
    ..PING
};

pub const BANDWIDTH: Benchmark<GinRuntime> = Benchmark {
    name: "bw",
    about: "Bandwidth and message rate, from one or many GPU threads",
    own_axes: &[&LOOP.default(Loop::Bandwidth)],
    ..PING
};

pub const ALL_TO_ALL: Benchmark<GinRuntime> = Benchmark {
    name: "all-to-all",
    about: "Time for every rank to send to every other rank, and to receive from all of them",
    axes: axes::ALL_TO_ALL,
    own_axes: &[],
    slowest: &[],
    help_order: &[],
    ranks: Ranks::AtLeast(2),
    classic: None,
    ..PING
};

/// This runs when no command is given. It measures a put in each of the three point-to-point loops,
/// at a few sizes.
pub const OVERVIEW: Benchmark<GinRuntime> = Benchmark {
    name: "gin-bench",
    about: "Latency and bandwidth of GPU-initiated networking (GIN) between two ranks",
    axes: axes::OVERVIEW,
    ranks: Ranks::Exactly(2),
    own_axes: &[&LOOP.unless_given(|_| vec![Loop::Ping, Loop::PingPong, Loop::Bandwidth])],
    ..PING
};
