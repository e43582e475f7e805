//! From parameters to a case and its workload, for any benchmark here.

use crate::axes::{self, DATATYPE, DIRECTION, OP, REDUCE, SYNC, TARGET, WINDOW_KIND};
use crate::axes::{Direction, Target};
use crate::{memory, title::title, transport::Windows, window_layout::WindowLayout};
use bench_core::{Backend, Request, axes::SIZE, measure::Rate};
use bench_core::{Benchmark, Case, Collective, Measure, Params, Plan, Result, Team, Workers};
use libraries::Quirk;
use mpi_runtime::{Datatype, Mpi, Op, Reduce, WindowKind};
use one_sided::axes::{LOCATION, Location, with_ranks};
use one_sided::{
    Burst, Bursts, Operation, Pattern, Traffic, Update, osu::SizeTable, pattern_axes, shapes,
};
use results::{Warning, WarningCode};

pub const BACKEND: &str = "mpi";

/// What the benchmarks that take a `--pattern` have in common.
pub const fn between_ranks(case: fn(Params) -> Result<Case>) -> Benchmark<Mpi> {
    Benchmark {
        axes: axes::SHARED,
        help_order: axes::HELP_ORDER,
        ranks: pattern_axes::RANKS,
        review,
        classic: Some(|_| SizeTable::boxed(title)),
        ..Benchmark::new(backend, case, |case, mpi, workers| {
            Ok(Box::new(prepare(&case.params, pattern(&case.params), mpi, workers)?))
        })
    }
}

/// Windows that cannot be had under `MPI_THREAD_MULTIPLE` must be foreseen: MPI starts only once.
pub fn backend(request: &Request) -> Result<Backend> {
    let choice = std::env::var("OMPI_MCA_osc").unwrap_or_default();
    let is_allowed = |name| {
        choice.trim_start_matches('^').split(',').any(|it| it == name) != choice.starts_with('^')
    };
    let has_only_pt2pt = is_allowed("pt2pt")
        && !["rdma", "sm", "ucx"].into_iter().any(is_allowed)
        && mpi_runtime::library().is_some_and(|it| it.profile().has(Quirk::Pt2ptRefusesThreads));
    let reason = "Open MPI's osc/pt2pt refuses MPI_THREAD_MULTIPLE; choose another --mca osc";
    Ok(Backend { no_threads: has_only_pt2pt.then_some(reason), ..request.only_backend(BACKEND)? })
}

pub fn pattern(params: &Params) -> Pattern {
    match params.get(&DIRECTION) {
        Direction::OneWay => pattern_axes::one_way(params),
        _ => pattern_axes::both_ways(params),
    }
}

pub fn traffic(params: &Params, pattern: Pattern, rank: usize) -> Traffic {
    let op = params.get(&OP);
    let update = match params.get(&REDUCE) {
        _ if op == Op::Cas => Update::CompareSwap,
        Reduce::Replace => Update::Replace,
        Reduce::NoOp => Update::None,
        Reduce::Sum if params.get(&DATATYPE) == Datatype::Float => Update::AddFloats,
        Reduce::Sum => Update::Add,
    };
    let element = match params.get(&SIZE) {
        _ if !op.moves_one_element() => params.get(&DATATYPE).bytes(),
        size @ (1 | 4) => size as usize,
        _ => 8,
    };
    let operation = Operation { update, fetches: op.buffers()[1], element };
    // Windows are whole pages, as in the original, so that threads share no cache line.
    let mut traffic =
        Traffic::new(params, rank, pattern, operation, |it| it.max(1).next_multiple_of(4096));
    traffic.spacings = shapes::spacings(params, op.plain() == Op::Get);
    traffic.is_on_host = memory::kinds(params, rank)[0].vendor().is_none();
    let sharers = WindowLayout::sharers(params);
    traffic.counter = match op.plain() {
        Op::Put | Op::Get => None,
        Op::Cas => Some((operation, sharers)),
        // A library may move GPU memory and yet be unable to add it.
        _ if !memory::is_origin_on_host(params) && params.get(&REDUCE) != Reduce::Sum => None,
        _ => Some((Operation { update: Update::Add, element: 8, ..operation }, sharers)),
    };
    traffic
}

/// A case in the pattern that its parameters name.
pub fn patterned(name: &'static str, measure: Rate, params: Params) -> Result<Case> {
    case(name, with_ranks(measure, &params), pattern(&params), params)
}

pub fn case(
    name: &'static str,
    measure: impl Measure + 'static,
    pattern: Pattern,
    params: Params,
) -> Result<Case> {
    let traffic = traffic(&params, pattern, 0);
    let mut case = shapes::case(name, params, measure);
    case.skip = obstacle(&case.params, &traffic).or(case.skip);
    case.host_copy =
        Some(traffic.size).filter(|&size| size > 0 && memory::is_all_on_host(&case.params));
    if case.skip.is_none() {
        add_traffic(&mut case, &traffic)?;
    }
    Ok(case)
}

/// Tells a case of some traffic's time and memory.
pub fn add_traffic(case: &mut Case, traffic: &Traffic) -> Result<()> {
    traffic.describe(case)?;
    if case.skip.is_none() {
        declare_memory(case, traffic);
    }
    Ok(())
}

fn declare_memory(case: &mut Case, traffic: &Traffic) {
    let (layout, peers) = (WindowLayout::new(&case.params, traffic), traffic.routes.peers.clone());
    memory::declare_windows(case, move |rank| {
        (layout.windows * layout.bytes(peers.of(rank))) as u64
    });
    if !traffic.is_on_host {
        return;
    }

    let buffers = case.params.get(&OP).buffers().into_iter().filter(|&used| used).count();
    // With blocks there is room for packing, and a request or a field of a type for each.
    let for_blocks =
        traffic.spacings.map_or(0, |_| buffers * traffic.area_bytes() + 64 * traffic.blocks());
    let each_target = traffic.threads * (buffers * traffic.area_bytes() + for_blocks);
    let peers = traffic.routes.peers.clone();
    case.allocates_by_rank(false, move |rank| (each_target * peers.of(rank).targets) as u64);
}

/// Why MPI cannot do this.
fn obstacle(params: &Params, traffic: &Traffic) -> Option<String> {
    let &Traffic { size, operation, threads, .. } = traffic;
    let (op, sync, location) = (params.get(&OP), params.get(&SYNC), params.get(&LOCATION));
    let shares_window = location == Location::Shared || location == Location::Same && threads > 1;
    let is_busy = params.get(&TARGET) == Target::Busy;
    let span = traffic.spacings.iter().flatten().map(|spacing| spacing.place(size)).max();
    let reason = if span.is_some_and(|span| span / operation.element > i32::MAX as usize) {
        "MPI's types count in ints, and these blocks span more elements than that"
    } else if op.has_request() && sync.is_active() {
        "MPI allows operations with requests only in a passive epoch; use another --sync"
    } else if op.moves_one_element() && size != operation.element {
        "fop and cas move one element; use --sizes 1, 4 or 8"
    } else if op == Op::Cas && params.get(&DATATYPE) == Datatype::Float {
        "MPI has no compare-and-swap of floats"
    } else if !size.is_multiple_of(operation.element) {
        "the size is not a whole number of elements of this --datatype"
    } else if (op.plain(), operation.update) == (Op::Acc, Update::None) {
        "MPI allows no_op only in gacc and fop"
    } else if is_busy && (sync.is_active() || params.get(&DIRECTION) == Direction::BothWays) {
        "a busy target makes no MPI calls, so it needs one direction and a passive --sync"
    } else if is_busy && traffic.routes.has_two_way_ranks {
        "a busy target makes no MPI calls, but in this --pattern targets send too; use pairs, \
         many-to-one or one-to-many"
    } else if shares_window && !sync.holds_lock() {
        "threads share a window only under the main thread's lock_all; use --sync flush or flush_local"
    } else {
        memory::obstacle(params)?
    };
    Some(reason.to_owned())
}

/// Says in advance what the library is known to get wrong. The cases run all the same.
pub fn review(plan: &mut Plan) -> Result<()> {
    const CURE: &str = "osc_rdma_priority";
    one_sided::axes::relate_threads(plan);
    pattern_axes::warn_of_odd_counts(plan);
    let is_affected = |Case { params, .. }: &Case| {
        (params.get(&OP), params.get(&SIZE), params.get(&WINDOW_KIND))
            == (Op::Cas, 8, WindowKind::Allocate)
    };
    if plan.cases.iter().any(is_affected)
        && mpi_runtime::library().is_some_and(|library| library.profile().has(Quirk::CasCrashes))
        && std::env::var_os(format!("OMPI_MCA_{CURE}")).is_none()
    {
        let message = format!(
            "Open MPI 4 can crash in cas on an allocated window within one host; use --window-kind \
             create, or launch with --mca {CURE} 50"
        );
        plan.warnings.push(Warning::new(WarningCode::KnownFault, message));
    }
    memory::review(plan)
}

pub fn prepare<'a>(
    params: &Params,
    pattern: Pattern,
    mpi: &'a Mpi,
    workers: &mut Workers,
) -> Collective<Bursts<Windows<'a>>> {
    let traffic = traffic(params, pattern, mpi.rank());
    let windows = Windows::open(mpi, params, &traffic, workers)?;
    // Threads that share a window all hit its first bytes.
    let burst = Burst { thread_stride: 0, ..traffic.timed_burst() };
    Bursts::new(windows, traffic, burst, workers)
}
