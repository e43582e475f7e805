//! From parameters to a case and its workload, for any benchmark here.

use crate::axes::{self, OP, Op, QUIET};
use crate::backend::{
    self, Atomic, GLOBAL_BYTES, MEMORY, ROCSHMEM, STRIDED_BLOCKS, Segment, Shmem, Strided,
};
use crate::title::title;
use crate::transport::{PRIVATE_SOURCE, Regions, timed_operand};
use bench_core::{Benchmark, Case, Collective, Measure, Params, Plan, Result, Team, Workers};
use bench_core::{axes::SIZE, measure::Rate};
use libraries::Quirk;
use one_sided::axes::with_ranks;
use one_sided::shapes::{self, BLOCK, STRIDE};
use one_sided::{
    Bursts, Operation, Traffic, Update, osu::SizeTable, pattern_axes, traffic::OFFSET,
};
use results::{Warning, WarningCode};

const CACHE_LINE: usize = 64;

/// What the benchmarks here have in common.
pub const fn between_ranks(case: fn(Params) -> Result<Case>) -> Benchmark<Shmem> {
    Benchmark {
        axes: axes::SHARED,
        help_order: &["op", "memory", "sizes", "threads", "iterations"],
        ranks: pattern_axes::RANKS,
        review,
        classic: Some(|_| SizeTable::boxed(title)),
        ..Benchmark::new(
            |request| backend::choose(request, false),
            case,
            |case, shmem, workers| Ok(Box::new(prepare(case, shmem, workers)?)),
        )
    }
}

fn traffic(params: &Params, rank: usize) -> Traffic {
    let (update, fetches) = match params.get(&OP) {
        Op::Transfer(transfer) if transfer.is_put() => (Update::Replace, false),
        Op::Strided(Strided::Iput) => (Update::Replace, false),
        Op::Transfer(_) | Op::Strided(_) | Op::Atomic(Atomic::Fetch) => (Update::None, true),
        Op::Atomic(op @ (Atomic::FetchAdd | Atomic::Add)) => (Update::Add, op.fetches()),
        Op::Atomic(op @ (Atomic::FetchInc | Atomic::Inc)) => (Update::Increment, op.fetches()),
        Op::Atomic(op @ (Atomic::Swap | Atomic::Set)) => (Update::Replace, op.fetches()),
        Op::Atomic(Atomic::CompareSwap) => (Update::CompareSwap, true),
    };
    let is_atomic = matches!(params.get(&OP), Op::Atomic(_));
    let element = if is_atomic { params.get(&SIZE) as usize } else { 1 };
    let operation = Operation { update, fetches, element };
    // A cache line lies between one thread's part and the next.
    let padded = |bytes: usize| bytes.next_multiple_of(CACHE_LINE) + CACHE_LINE;
    let mut traffic = Traffic::new(params, rank, pattern_axes::one_way(params), operation, padded);
    traffic.spacings = shapes::spacings(params, fetches);
    let swaps = fetches && update != Update::None;
    let counts =
        matches!(update, Update::Add | Update::Increment) || swaps && traffic.is_one_location;
    traffic.counter = counts.then_some((operation, traffic.threads));
    // Swapping 0 for 0 in cleared memory makes every compare-and-swap succeed, as OSU's do.
    traffic.fill = u8::from(!is_atomic);
    if is_atomic {
        traffic.timed_operand = Some(timed_operand(update));
    }
    traffic
}

/// A case of a benchmark that takes a `--pattern`.
pub fn patterned(name: &'static str, measure: Rate, params: Params) -> Result<Case> {
    case(name, with_ranks(measure, &params), params)
}

pub fn case(name: &'static str, measure: impl Measure + 'static, params: Params) -> Result<Case> {
    let (traffic, mut case) = (traffic(&params, 0), shapes::case(name, params, measure));
    traffic.describe(&mut case)?;
    let bytes = traffic.threads * traffic.part_bytes();
    case.host_copy = (case.params.request.job.backend.name != ROCSHMEM).then_some(traffic.size);
    case.library_bytes = bytes as u64;
    if !case.params.get(&QUIET) && !traffic.operation.fetches {
        case.note = Some("As in OSU no quiet is timed, so the operations need not have arrived.");
    }
    case.skip = obstacle(&case.params, bytes).or(case.skip);
    // Every PE has the same symmetric region, but touches only the areas of its own peers.
    let local_buffers = if matches!(case.params.get(&OP), Op::Transfer(_)) { 1 } else { 3 };
    let (each_peer, peers) = (traffic.threads * traffic.area_bytes(), traffic.routes.peers);
    case.allocates_by_rank(false, move |rank| {
        let own = peers.of(rank);
        (each_peer * (own.origins + local_buffers * own.targets)) as u64
    });
    Ok(case)
}

/// Why the back end cannot do this.
fn obstacle(params: &Params, bytes: usize) -> Option<String> {
    let is_rocshmem = params.request.job.backend.name == ROCSHMEM;
    let global = if is_rocshmem { 0 } else { GLOBAL_BYTES };
    let [block, stride] = [BLOCK, STRIDE].map(|axis| params.get(&axis) as usize);
    match params.get(&OP) {
        Op::Strided(_) if is_rocshmem => Some("this back end has no strided transfers".into()),
        Op::Strided(_) if !shapes::has_blocks(params) => Some("iput and iget need a vector at one end".into()),
        Op::Strided(_) if !STRIDED_BLOCKS.contains(&block) || !stride.is_multiple_of(block) => {
            Some("iput and iget take a --block of 1, 2, 4, 8 or 16 bytes, and a --stride of whole blocks".into())
        }
        Op::Strided(_) if !params.get(&OFFSET).is_multiple_of(block as u64) => {
            Some("the --offset would misalign the elements of iput and iget".into())
        }
        Op::Atomic(_) if is_rocshmem => Some("this back end has no atomics".into()),
        Op::Atomic(_) if !matches!(params.get(&SIZE), 4 | 8) => {
            Some("atomics work on 4 or 8 bytes".into())
        }
        _ if params.get(&MEMORY) == Segment::Global && bytes > global => Some(format!(
            "needs {bytes} bytes of global memory, and this back end has {global}; use the heap, or \
             build with a larger FARSIDE_GLOBAL_MIB"
        )),
        _ => None,
    }
}

/// Says in advance what the library is known to get wrong. The cases run all the same.
pub fn review(plan: &mut Plan) -> Result<()> {
    type Affects = fn(&Case) -> bool;
    const FAULTS: [(Quirk, Affects, &str); 2] = [
        (
            Quirk::NarrowCompareSwapCrashes,
            |case| {
                (case.params.get(&OP), case.params.get(&SIZE))
                    == (Op::Atomic(Atomic::CompareSwap), 4)
            },
            "can crash in a 4-byte compare_swap; use --sizes 8, or",
        ),
        (
            Quirk::EarlyQuietOnGlobalMemory,
            |case| case.params.get(&MEMORY) == Segment::Global && case.threads > 1,
            "can complete threads' puts to global memory too early; use the heap, or",
        ),
    ];
    one_sided::axes::relate_threads(plan);
    pattern_axes::warn_of_odd_counts(plan);
    let profile = backend::library().unwrap_or_default().profile();
    for (quirk, affects, fault) in FAULTS {
        if profile.has(quirk) && plan.cases.iter().any(affects) {
            let message = format!("Open MPI 4 {fault} a later release");
            plan.warnings.push(Warning::new(WarningCode::KnownFault, message));
        }
    }
    Ok(())
}

pub fn prepare<'a>(
    case: &Case,
    shmem: &'a Shmem,
    workers: &mut Workers,
) -> Collective<Bursts<Regions<'a>>> {
    let traffic = traffic(&case.params, shmem.rank());
    let (regions, mut burst) =
        (Regions::open(shmem, &case.params, &traffic, workers.rank)?, traffic.timed_burst());
    // With more peers, the original's spacing would put threads in the areas of other origins.
    let has_one_area = traffic.routes.most_areas() == 1 && !traffic.is_one_location;
    if case.params.get(&PRIVATE_SOURCE) && has_one_area {
        burst.thread_stride = traffic.size + CACHE_LINE;
        burst.local_thread_stride = burst.thread_stride;
    } else if traffic.operation.element > 1 {
        // Timed atomics all have the same operands.
        burst.local_stride = 0;
    }
    Bursts::new(regions, traffic, burst, workers)
}
