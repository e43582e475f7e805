//! This module declares the drop-ins for OSU's point-to-point OpenSHMEM programs: latency, message
//! rate, bandwidth, overlap and atomics.
//!
//! A *drop-in* runs when this program is started under the name of the OSU program. It is made of
//! *axes*, which are the parameters of its cases. Most have no option here, because OSU fixes their
//! values. A *window* is the operations of one iteration.

use crate::atomics::{self, ATOMIC_LOOP, ATOMIC_OP, ATOMIC_WINDOW, ATOMICS};
use crate::axes::{CONTEXT, MEMORY, OP, Op};
use crate::osu_table::{OSU_PROGRAMS, OsuProgram, size_table};
use crate::overlap::{GET_OVERLAP, MEMORY_ARGUMENT, PUT_OVERLAP, TRANSFERS_PER_BATCH};
use crate::runtime::ShmemRuntime;
use crate::timed_loop::TimedLoop;
use crate::transfers::{RATE_WINDOW, with_window_for_size};
use bench_core::axes::{ITERATIONS, SIZE, THREADS, WARMUP};
use bench_core::{AnyAxis, Axis, Benchmark, Case, Error, Params, Ranks, Result, parse};
use one_sided::LoopSpec;
use one_sided::axes::{PAIRS, STREAMING_WINDOW, WINDOW_SIZE, doubling};
use one_sided::benchmarks::{Command, base_benchmark};
use one_sided::osu::LARGE_SIZE;
use shmem_runtime::{Segment, TransferOp};

pub fn drop_ins() -> Vec<Benchmark<ShmemRuntime>> {
    let mut drop_ins = vec![
        overlap("osu_oshm_put_overlap", PUT_OVERLAP),
        overlap("osu_oshm_get_overlap", GET_OVERLAP),
        OSU_ATOMICS,
    ];
    drop_ins.extend(OSU_PROGRAMS.map(transfer));
    drop_ins
}

const SIZES: Axis<u64> = SIZE.help("Message sizes in bytes, in place of OSU's fixed list");

/// Records whether the timed loop ends with a quiet, since some of OSU's loops do not.
const COMPLETION: Axis<bool> =
    Axis::fixed("completion", |quiet| if quiet { "quiet" } else { "none" }.into()).default(true);

/// The axes of the message rate programs, in which a sample is a single window. The other programs
/// replace some of them.
const RATE_AXES: &[&dyn AnyAxis] = &[
    &OP.without_option().default_by(|params| Op::Transfer(program(params).op)),
    &MEMORY
        .help("The kind of symmetric memory: heap or global")
        .one("MEMORY", parse::word)
        .clap(|arg| arg.long(None))
        .adjust(require_memory_argument),
    &RATE_WINDOW.without_option(),
    &CONTEXT,
    &THREADS.without_option(),
    &SIZES.unless_given(|_| doubling(4 << 20)),
    &PAIRS,
    &ITERATIONS.without_option().default(1),
    &WARMUP.without_option().default(1),
];

const SIZES_UP_TO_1M: Axis<u64> = SIZES.unless_given(|_| doubling(1 << 20));
const TIMED_MESSAGES: Axis<u64> = ITERATIONS.without_option().default_by(timed_messages);
const WARMUP_MESSAGES: Axis<u64> = WARMUP.without_option().default_by(warmup_messages);

const LATENCY_AXES: &[&dyn AnyAxis] = &[
    &WINDOW_SIZE.without_option().unrecorded(),
    &SIZES_UP_TO_1M,
    &TIMED_MESSAGES,
    &WARMUP_MESSAGES,
];

/// These programs send one message at a time. `bw` sends 64, so the case's name shows the window.
const BANDWIDTH_AXES: &[&dyn AnyAxis] = &[
    &STREAMING_WINDOW.without_option().unless_given(|_| vec![1]),
    &COMPLETION.unless_given(|params| vec![program(params).op != TransferOp::Put]),
    &SIZES_UP_TO_1M,
    &TIMED_MESSAGES,
    &WARMUP_MESSAGES,
];

/// The counts of the programs that send one message at a time.
fn timed_messages(params: &Params) -> u64 {
    if params.get(&SIZE) > LARGE_SIZE { 100 } else { 10_000 }
}

/// OSU warms up small sizes with 1000 messages, but it comes to each size straight from the loop of
/// the previous one. Here the data check runs in between. On shared memory, the loop is then up to
/// 40% slower for its first 20,000 messages, just as OSU's is after a pause.
const SMALL_WARMUP_MESSAGES: u64 = 30_000;

fn warmup_messages(params: &Params) -> u64 {
    if params.get(&SIZE) > LARGE_SIZE { 0 } else { SMALL_WARMUP_MESSAGES }
}

/// OSU's programs have no default memory.
fn require_memory_argument(params: &Params, memory: Vec<Segment>) -> Result<Vec<Segment>> {
    if params.request.given(&MEMORY).is_none() {
        let name = params.request.drop_in.unwrap_or_default();
        return Err(Error::usage(format!("{name} needs one argument: heap or global")));
    }
    Ok(memory)
}

fn program(params: &Params) -> OsuProgram {
    let is_running = |program: &OsuProgram| params.request.drop_in == Some(program.name);
    OSU_PROGRAMS.into_iter().find(is_running).expect("only these drop-ins call this")
}

fn transfer(program: OsuProgram) -> Benchmark<ShmemRuntime> {
    let (own_axes, ranks) = match program.command {
        Command::Latency => (LATENCY_AXES, Ranks::Exactly(2)),
        Command::Bandwidth => (BANDWIDTH_AXES, Ranks::Exactly(2)),
        Command::Rate => (&[][..], Ranks::Pairs),
    };
    Benchmark {
        name: program.name,
        about: program.title,
        axes: RATE_AXES,
        own_axes,
        slowest: &["size"],
        ranks,
        classic: Some(size_table),
        ..base_benchmark::<TimedLoop>(describe_transfer, |case, runtime, workers| {
            transfer_loop(&case.params).prepare(case, runtime, workers)
        })
    }
}

fn describe_transfer(mut params: Params) -> Result<Case> {
    let command = program(&params).command;
    if command == Command::Rate {
        params = with_window_for_size(&params);
    }
    command.describe(&transfer_loop(&params), params)
}

/// All these programs write their buffers before each size. The message rate programs write 200 MiB,
/// which leaves none of the buffer in a cache.
fn transfer_loop(params: &Params) -> TimedLoop {
    let program = program(params);
    let spec = match program.command {
        Command::Rate => LoopSpec { refill_bytes: Some(200 << 20), ..Command::Rate.loop_spec() },
        Command::Latency | Command::Bandwidth => {
            LoopSpec { refill_bytes: Some(0), ..LoopSpec::IN_PLACE }
        }
    };
    let ends_with_quiet = params.get(&COMPLETION);
    TimedLoop { ends_with_quiet, ..TimedLoop::new(Op::Transfer(program.op), spec) }
}

const OSU_ATOMICS: Benchmark<ShmemRuntime> = Benchmark {
    name: "osu_oshm_atomics",
    about: atomics::OSU_TITLE,
    axes: RATE_AXES,
    own_axes: &[
        &ATOMIC_OP.without_option(),
        &ATOMIC_WINDOW.without_option(),
        &SIZES.unless_given(|_| vec![4, 8]),
        &COMPLETION.unnamed().default(false),
    ],
    slowest: &["size"],
    ranks: Ranks::Pairs,
    case: |params| atomics::describe(&atomics_loop(&params), params),
    prepare: |case, runtime, workers| atomics_loop(&case.params).prepare(case, runtime, workers),
    ..ATOMICS
};

fn atomics_loop(params: &Params) -> TimedLoop {
    let spec = LoopSpec { refill_bytes: Some(0), ..ATOMIC_LOOP };
    TimedLoop { ends_with_quiet: params.get(&COMPLETION), ..TimedLoop::new(params.get(&OP), spec) }
}

/// Unlike OSU's programs, these drop-ins warm up large sizes too.
const OVERLAP_AXES: &[&dyn AnyAxis] = &[
    &MEMORY_ARGUMENT
        .help("Kinds of symmetric memory: heap, global (static data), or heap,global")
        .adjust(require_memory_argument),
    &TRANSFERS_PER_BATCH
        .help("Transfers in each batch [default: 10000; 100 above 8 KiB]")
        .unless_given(|params| vec![timed_messages(params)]),
    &WARMUP.without_option().unless_given(|params| vec![timed_messages(params) / 10]),
];

fn overlap(name: &'static str, command: Benchmark<ShmemRuntime>) -> Benchmark<ShmemRuntime> {
    Benchmark { name, own_axes: OVERLAP_AXES, ranks: Ranks::Exactly(2), ..command }
}
