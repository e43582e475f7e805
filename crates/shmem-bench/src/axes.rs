//! This module declares the axes that several of the benchmarks here share.
//!
//! An *axis* is a parameter whose option takes a list of values, and a benchmark runs every
//! combination of them. A *PE* (processing element) is OpenSHMEM's word for a rank. A *context* is
//! an OpenSHMEM handle whose operations are ordered and completed independently of other contexts.

use bench_core::axes::{ITERATIONS, SIZE, TAILS, THREADS};
use bench_core::parse::{self, List, Parsed, word_of};
use bench_core::{AnyAxis, Axis, Params};
use one_sided::axes::{LOCATION, Location, TOUCH, WINDOW_SIZE};
use one_sided::axes::{default_sizes, is_threaded, one_thread_first};
use one_sided::pattern_axes::{ACTIVE_RANKS, PAIRS, PATTERN, PEER_BUFFERS, PLACEMENT, SEED};
use one_sided::shapes::{self, Shape};
use shmem_runtime::{AtomicOp, Segment, StridedOp, TransferOp};

/// The library call that a case times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Transfer(TransferOp),
    Strided(StridedOp),
    Atomic(AtomicOp),
}

impl Op {
    /// The operation's name on the command line and in case names.
    pub fn word(self) -> String {
        match self {
            Self::Transfer(transfer) => word_of(&transfer),
            Self::Strided(strided) => word_of(&strided),
            Self::Atomic(atomic) => word_of(&atomic),
        }
    }
}

pub const OP: Axis<Op> = Axis::new(
    "op",
    "Operations: put, put_nbi, get, get_nbi, or the strided iput, iget [default: put]",
    parse_transfers,
    |op| op.word().into(),
)
.main()
.default(Op::Transfer(TransferOp::Put));

fn parse_transfers(text: &str) -> Parsed<List<Op>> {
    parse::list(text, |word| {
        if let Ok(strided) = parse::word(word) {
            return Ok(vec![Op::Strided(strided)]);
        }
        let transfer = parse::word(word).map_err(|message| message + ", iput, iget")?;
        Ok(vec![Op::Transfer(transfer)])
    })
}

/// Whether the threads use the default context, or each creates its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Contexts {
    Default,
    Own,
}

pub const CONTEXT: Axis<Contexts> =
    Axis::words("context", "").without_option().default(Contexts::Default);

pub const MEMORY: Axis<Segment> =
    Axis::words("memory", "Kinds of symmetric memory: heap, global (static data) [default: heap]")
        .main()
        .default(Segment::Heap);

/// A search does not know its cases at start-up, so it uses this to reserve the static data.
pub const MAY_USE_GLOBAL_MEMORY: Axis<bool> = Axis::internal("any_memory").default(false);

/// Adapts a buffer's datatype axis to `iput` and `iget`, which are strided at both ends by default.
const fn for_strided(axis: Axis<Shape>, help: &'static str) -> Axis<Shape> {
    let is_strided = |params: &Params| matches!(params.get(&OP), Op::Strided(_));
    axis.help(help).list(parse_shapes).only_for("--op iput,iget", is_strided).default(Shape::Vector)
}

fn parse_shapes(text: &str) -> Parsed<List<Shape>> {
    parse::list(text, |word| match parse::word(word) {
        Ok(shape @ (Shape::Contiguous | Shape::Vector)) => Ok(vec![shape]),
        _ => Err(format!("'{word}' is not one of contiguous, vector")),
    })
}

pub const LARGEST_DEFAULT_SIZE: u64 = 1 << 20;

pub const MESSAGE_SIZE: Axis<u64> = SIZE
    .help("Message sizes in bytes, such as 8,4k or 1:1M [default: 1:1M]")
    .adjust(shapes::in_whole_blocks);

pub const LOCATIONS: Axis<Location> = LOCATION
    .help(
        "Target addresses: private (each thread has its own) or same (all origins use one) [default: private]",
    )
    .list(parse_locations)
    .only_if(|params| params.request.given(&LOCATION).is_some());

fn parse_locations(text: &str) -> Parsed<List<Location>> {
    parse::list(text, |word| match parse::word(word) {
        Ok(location @ (Location::Private | Location::Same)) => Ok(vec![location]),
        _ => Err(format!("'{word}' is not one of private, same")),
    })
}

fn default_contexts(params: &Params) -> Vec<Contexts> {
    if is_threaded(params) { vec![Contexts::Own] } else { vec![Contexts::Default] }
}

/// The axes of `latency`, `bw`, `rate` and `atomics`. Each of them replaces the window size.
pub const SHARED: &[&dyn AnyAxis] = &[
    &OP,
    &for_strided(
        shapes::ORIGIN_TYPE,
        "Layout of the local buffer of iput and iget: contiguous, vector [default: vector]",
    ),
    &for_strided(
        shapes::TARGET_TYPE,
        "Layout of the remote buffer of iput and iget: contiguous, vector [default: vector]",
    ),
    &shapes::BLOCK.help("Bytes in each element of iput and iget: 1, 2, 4, 8, 16 [default: 8]"),
    &shapes::STRIDE,
    &MEMORY,
    &LOCATIONS,
    &TOUCH,
    &PATTERN,
    &SEED,
    &ACTIVE_RANKS,
    &PEER_BUFFERS,
    &PLACEMENT,
    &WINDOW_SIZE,
    &CONTEXT.unless_given(default_contexts),
    &THREADS
        .help(
            "Threads in each PE; if any count is above 1, every thread gets a context [default: 1]",
        )
        .adjust(one_thread_first),
    &MESSAGE_SIZE.unless_given(|params| default_sizes(LARGEST_DEFAULT_SIZE, params)),
    &PAIRS,
    &ITERATIONS
        .help("Iterations in each sample [default: chosen so that timer overhead is negligible]"),
    &TAILS,
];
