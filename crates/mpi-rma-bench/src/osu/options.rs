//! This module declares OSU's options, with OSU's defaults for each program.
//!
//! An *axis* is a parameter with a list of values, and every combination of them runs. A *setting*
//! has one value for the whole run. A *drop-in* is this binary started under the name of one of
//! OSU's programs. "Window" has both of OSU's meanings: an `MPI_Win` for `-w`, and the messages
//! between two synchronisations for `-W`.

use super::parse::{self as osu_parse, BufferLocation, CountsBySize};
use crate::axes::{CALL, Call, DATATYPE, OP, REDUCE, SYNC, TARGET, WINDOW_KIND};
use crate::gpu::{ASSUME_GPU_AWARE, MemoryKind, ORIGIN_MEMORY, TARGET_MEMORY};
use crate::osu_title::{OsuProgram, OsuTest, PROGRAMS};
use crate::runtime::THREAD_LEVEL;
use crate::sync_mode::SyncMode;
use bench_core::axes::{ITERATIONS, SIZE, THREADS, WARMUP};
use bench_core::{AnyAxis, Axis, Params, Request, Result, Setting, parse};
use mpi_runtime::{Datatype, Op, Reduce, WindowKind};
use one_sided::axes::{LOCATION, PAIRS, WINDOW_SIZE, doubling};
use one_sided::osu::{LARGE_SIZE, size_range};

const LARGEST_DEFAULT_SIZE: u64 = 4 << 20;

pub const VALIDATION: Setting<bool> = Setting::switch(
    "validation",
    "Show the Validation column. Data is checked with or without this option",
)
.unrecorded()
.clap(|arg| arg.short('c').conflicts_with("no_verify"));

pub const PERCENTILES: Setting<&[u64]> =
    Setting::setting("tail_lat", "LIST", osu_parse::percentiles)
        .help(
            "Add columns with percentiles of the iterations, as -z or -z50,95 [default: 50,90,99]",
        )
        .clap(|arg| {
            arg.short('z').num_args(0..=1).require_equals(true).default_missing_value("50,90,99")
        })
        .default(&[]);

pub const MESSAGES_PER_WINDOW: Setting<u64> = WINDOW_SIZE
    .help("Messages between two synchronisations, in the bandwidth tests [default: 64]")
    .one("N", parse::positive)
    .clap(|arg| arg.short('W'))
    .only_if(|params| program(&params.request).test != OsuTest::Latency)
    .default(64);

const ELEMENT_TYPE: Axis<Datatype> = DATATYPE
    .help("Datatype of acc, fop and cas: mpi_char, mpi_int, mpi_float or all [default: mpi_char]")
    .flag("type")
    .list(osu_parse::datatypes)
    .clap(|arg| arg.short('T').value_name("TYPE"))
    .only_if(|params| !matches!(params.get(&OP), Op::Put | Op::Get));

const SYNC_OPTION: Axis<SyncMode> = SYNC
    .help(
        "Synchronisation: pscw, fence, lock, flush, flush_local or lock_all [default: pscw for \
         osu_put_bibw, lock for osu_get_acc_latency, otherwise flush]",
    )
    .flag("sync-option")
    .one("SYNC", parse::word)
    .clap(|arg| arg.short('s'))
    .default_by(|params| default_sync(program(&params.request)));

const WINDOW_OPTION: Axis<WindowKind> = WINDOW_KIND
    .help(
        "How the window is created: create, allocate or dynamic [default: create for \
         osu_get_acc_latency and on a GPU, otherwise allocate]",
    )
    .flag("win-options")
    .one("KIND", parse::word)
    .clap(|arg| arg.short('w'))
    .unless_given(|params| vec![default_window_kind(params)])
    .adjust(create_window_on_gpu);

const SIZE_RANGE: Axis<u64> = SIZE
    .help("Range of message sizes, which double unless a factor is given [default: 1:4M]")
    .flag("message-size")
    .list(|text| size_range(text, LARGEST_DEFAULT_SIZE))
    .clap(|arg| arg.short('m').value_name("[MIN:]MAX[:FACTOR]"))
    .unless_given(|_| doubling(LARGEST_DEFAULT_SIZE))
    .adjust(sizes_for_datatype);

const TIMED_COUNTS: Setting<CountsBySize> =
    Setting::setting("timed", "N", |text| CountsBySize::parse(text, parse::positive))
        .help(
            "Timed iterations for each size. SIZE:N:M means N up to SIZE and M above it, and \
             SIZE:N,... gives a count for each range of sizes",
        )
        .flag("iterations")
        .clap(|arg| arg.short('i'));

const WARMUP_COUNTS: Setting<CountsBySize> =
    Setting::setting("untimed", "N", |text| CountsBySize::parse(text, parse::whole))
        .help("Warm-up iterations for each size, in the same forms as -i")
        .flag("warmup")
        .clap(|arg| arg.short('x'));

const ACCELERATOR: Setting<MemoryKind> =
    Setting::setting("accelerator", "KIND", osu_parse::accelerator)
        .help("The memory that the buffer location D means: cuda, managed or rocm [default: cuda]")
        .clap(|arg| arg.short('d'))
        .default(MemoryKind::Cuda);

const RANK_0_LOCATION: Setting<BufferLocation> =
    Setting::setting("source", "SRC", osu_parse::buffer_location)
        .help("Location of rank 0's buffers: H (host), D (device) or M (managed) [default: H]")
        .clap(|arg| arg.long(None).requires("destination"));

const RANK_1_LOCATION: Setting<BufferLocation> =
    Setting::setting("destination", "DST", osu_parse::buffer_location)
        .help("Location of rank 1's buffers: H (host), D (device) or M (managed) [default: H]")
        .clap(|arg| arg.long(None));

const SHORT_VERSION: Setting<()> = ignored_value("v")
    .switch_to(())
    .clap(|arg| arg.short('v').long(None).hide(true).action(clap::ArgAction::Version));

// These options of OSU's are accepted only so that the refusal can say what to do instead.
pub const GRAPH: Setting<()> = ignored_value("graph").clap(|arg| arg.short('G').hide(true));
pub const PAPI: Setting<()> = ignored_value("papi").clap(|arg| arg.short('P').hide(true));
pub const SESSION: Setting<()> =
    ignored_value("session").switch_to(()).clap(|arg| arg.short('I').hide(true));
pub const VALIDATION_LOG: Setting<()> =
    ignored_value("log_of_validation").clap(|arg| arg.hide(true));

const fn ignored_value(key: &'static str) -> Setting<()> {
    Setting::setting(key, "VALUE", |_| Ok(()))
}

/// The axes without an option give a drop-in's cases the same names and stored parameters as the
/// cases of `latency`, `bw` and `bibw`.
pub const AXES: &[&dyn AnyAxis] = &[
    &CALL.without_option().default_by(|params| Call::OneSided(program(&params.request).op)),
    &REDUCE.without_option().unless_given(|_| vec![Reduce::Sum]),
    &ELEMENT_TYPE,
    &SYNC_OPTION,
    &ACCELERATOR,
    &RANK_0_LOCATION,
    &RANK_1_LOCATION,
    &ORIGIN_MEMORY
        .without_option()
        .only_if(uses_gpu)
        .unless_given(|params| vec![memory_at(&RANK_0_LOCATION, params)]),
    &TARGET_MEMORY
        .without_option()
        .only_if(uses_gpu)
        .unless_given(|params| vec![memory_at(&RANK_1_LOCATION, params)]),
    &ASSUME_GPU_AWARE,
    &WINDOW_OPTION,
    &TARGET.without_option(),
    &LOCATION.without_option(),
    &THREAD_LEVEL.without_option(),
    &PAIRS,
    &MESSAGES_PER_WINDOW,
    &THREADS.without_option(),
    &SIZE_RANGE,
    &SIZE.help("List of message sizes, as an alternative to -m"),
    &TIMED_COUNTS,
    &WARMUP_COUNTS,
    &ITERATIONS.without_option().default_by(|params| {
        given_count(&TIMED_COUNTS, params).unwrap_or(default_counts(params).timed)
    }),
    &WARMUP.without_option().default_by(|params| {
        given_count(&WARMUP_COUNTS, params).unwrap_or(default_counts(params).warmup)
    }),
    &VALIDATION,
    &PERCENTILES,
    &SHORT_VERSION,
    &GRAPH,
    &PAPI,
    &SESSION,
    &VALIDATION_LOG,
];

pub const HELP_ORDER: &[&str] = &[
    "win-options",
    "sync-option",
    "message-size",
    "sizes",
    "iterations",
    "warmup",
    "window-size",
    "validation",
];

/// Returns the program whose name the binary was started under.
pub fn program(request: &Request) -> OsuProgram {
    let program = PROGRAMS.into_iter().find(|program| request.drop_in == Some(program.name));
    program.expect("only OSU's drop-in names use these options")
}

fn default_sync(program: OsuProgram) -> SyncMode {
    if program.test == OsuTest::BidirectionalBandwidth {
        SyncMode::Pscw
    } else if program.op == Op::Gacc {
        SyncMode::Lock
    } else {
        SyncMode::Flush
    }
}

fn default_window_kind(params: &Params) -> WindowKind {
    if params.get(&OP) == Op::Gacc { WindowKind::Create } else { WindowKind::Allocate }
}

/// With GPU memory, OSU creates the window even if it is told to allocate it.
fn create_window_on_gpu(params: &Params, kinds: Vec<WindowKind>) -> Result<Vec<WindowKind>> {
    if uses_gpu(params) && kinds == [WindowKind::Allocate] {
        return Ok(vec![WindowKind::Create]);
    }
    Ok(kinds)
}

struct IterationCounts {
    timed: u64,
    warmup: u64,
}

fn default_counts(params: &Params) -> IterationCounts {
    let is_large = params.get(&SIZE) > LARGE_SIZE;
    match program(&params.request).test {
        OsuTest::Latency if is_large => IterationCounts { timed: 1000, warmup: 10 },
        OsuTest::Latency => IterationCounts { timed: 10_000, warmup: 100 },
        _ if is_large => IterationCounts { timed: 20, warmup: 2 },
        _ => IterationCounts { timed: 100, warmup: 10 },
    }
}

fn given_count(option: &Setting<CountsBySize>, params: &Params) -> Option<u64> {
    params.find(option)?.for_size(params.get(&SIZE))
}

fn memory_at(location: &Setting<BufferLocation>, params: &Params) -> MemoryKind {
    match params.find(location) {
        None | Some(BufferLocation::Host) => MemoryKind::Host,
        Some(BufferLocation::Device) => params.get(&ACCELERATOR),
        Some(BufferLocation::Managed) => MemoryKind::Managed,
    }
}

fn uses_gpu(params: &Params) -> bool {
    memory_at(&RANK_0_LOCATION, params) != MemoryKind::Host
        || memory_at(&RANK_1_LOCATION, params) != MemoryKind::Host
}

/// Drops the sizes that are smaller than one element of `-T`, unless no size would be left. The size
/// of fop and cas is always one element.
fn sizes_for_datatype(params: &Params, mut sizes: Vec<u64>) -> Result<Vec<u64>> {
    let element_bytes = params.get(&DATATYPE).bytes() as u64;
    if params.get(&OP).moves_one_element() {
        return Ok(vec![element_bytes]);
    }
    if sizes.iter().any(|&size| size >= element_bytes) {
        sizes.retain(|&size| size >= element_bytes || size == 0);
    }
    Ok(sizes)
}
