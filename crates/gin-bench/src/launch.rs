//! What follows from a case's parameters: its timed launch, its check's slots, and its link.

use crate::axes::{self, BIDIRECTIONAL, BLOCKS, BUFFER, DEPTH, LANES, LOOP, OP, size};
use crate::backend::BackendName;
use bench_core::{Axis, Params, axes::SIZE};
use gpu_kernels::gin::{self, Launch, LinkConfig, Loop, LoopArgs, Op, Route};
use one_sided::{Buffer, Destination, Footprint, GUARD_BYTES, PAGE_GUARD_BYTES};
use one_sided::{Operation, Traffic, Update, pattern_axes};
use std::time::Duration;

/// The most bytes, and the most iterations, between two signs of progress.
const PROGRESS_BYTES: u64 = 16 << 20;
const PROGRESS_ITERATIONS: u64 = 256;

/// In the check a block of few threads iterates until it has sent this many messages or bytes.
const ENOUGH_MESSAGES: usize = 64;
const ENOUGH_BYTES: usize = 4 << 20;

fn is_two_way(params: &Params) -> bool {
    params.get(&LOOP) == Loop::PingPong || params.get(&BIDIRECTIONAL)
}

/// One iteration of the timed launch, with the original's addresses.
pub fn timed_args(params: &Params, rank: usize) -> LoopArgs {
    let (loop_type, op, size) = (params.get(&LOOP), params.get(&OP), size(params));
    let (lanes, depth) = (axes::messages(params) as u64, u64::from(params.get(&DEPTH)));
    let targets = pattern_axes::routes(params).most.targets as u64;
    // Iterations between flushes when credits go unchecked: the original's count, which for
    // bandwidth fills half the queue.
    let entries = lanes * op.queue_entries(size);
    let flush_every =
        if loop_type == Loop::Bandwidth { depth / 2 / entries } else { depth / entries.max(2) };
    let between_reports =
        (PROGRESS_BYTES / (targets * lanes * size.max(64))).clamp(1, PROGRESS_ITERATIONS);
    // A wait gives up before the watchdog would, because only the wait knows what it saw.
    // As with the watchdog, rank 0 goes first: it has the results to save.
    // The message itself may move at only 100 MB/s.
    let timeout =
        params.request.options.timeout() * 3 / 4 + Duration::from_micros(targets * size / 100);
    let deference = Duration::from_secs(u64::from(is_two_way(params) && rank > 0));
    let flag = |switch: &Axis<bool>, bit: u32| if params.get(switch) { bit } else { 0 };
    LoopArgs {
        iterations: 1,
        size,
        local_base: 0,
        remote_base: 0,
        block_step: 0,
        iteration_step: 0,
        flush_every: flush_every.max(1),
        progress_mask: (1 << between_reports.ilog2()) - 1,
        timeout: (timeout + deference.min(timeout / 8)).as_nanos() as u64,
        signals: 0,
        odd_signals: 0,
        counts: 0,
        experts: gin::Experts::default(),
        route: Route::default(),
        routes: 0,
        loop_type,
        op,
        sharing: params.get(&axes::SHARING),
        flags: flag(&axes::STRONG_SIGNAL, gin::STRONG_SIGNAL)
            | flag(&axes::SKIP_CREDIT_CHECK, gin::SKIP_CREDIT_CHECK)
            | flag(&axes::AGGREGATE, gin::AGGREGATE),
        rank: rank as u32,
        blocks: params.get(&BLOCKS),
        lanes: params.get(&LANES) as u32,
        slots: axes::slots(params),
        first_context: 0,
        depth: depth as u32,
    }
}

/// The kernel that waits for the signals and counts that a launch owes a rank with so many origins
/// and targets.
pub fn settling(args: &LoopArgs, origins: usize, targets: usize) -> Launch<'static> {
    let each =
        |iterations: u64, peers: usize| iterations * u64::from(args.messages()) * peers as u64;
    let origins = if args.op.sends_signal() { origins } else { 0 };
    let odd = if args.loop_type.is_exchange() { args.iterations / 2 } else { 0 };
    let args = LoopArgs {
        loop_type: Loop::Settle,
        op: Op::Signal,
        lanes: 1,
        signals: each(args.iterations - odd, origins),
        odd_signals: each(odd, origins),
        counts: each(args.iterations, if args.op == Op::PutCounter { targets } else { 0 }),
        ..*args
    };
    Launch { args, routes: &[] }
}

/// The check's messages. Its threads are blocks, and its window is whole iterations of a block.
/// Where a slot for every lane would not fit, the check is narrower than the timed launch.
pub fn traffic(params: &Params, rank: usize) -> Traffic {
    let (loop_type, op) = (params.get(&LOOP), params.get(&OP));
    let pattern = if is_two_way(params) { pattern_axes::both_ways } else { pattern_axes::one_way };
    let update = if op == Op::Get { Update::None } else { Update::Replace };
    let operation = Operation { update, fetches: op == Op::Get, element: 4 };
    let sized = params.with(&SIZE, Some(size(params)));
    let mut traffic = Traffic::new(&sized, rank, pattern(params), operation, |bytes| bytes);
    traffic.is_for_kernel = true;
    traffic.share_parts(params.get(&BLOCKS) as usize);

    let (lanes, enough) = (axes::messages(params), ENOUGH_BYTES / traffic.size.max(1));
    traffic.window_size = lanes * (enough.min(ENOUGH_MESSAGES) / lanes).max(2);
    let slots = traffic.slots();
    traffic.window_size = slots - slots % lanes.min(slots);
    traffic.slot_multiple = lanes;

    // A new link holds zeros, so the timed launch finds them in and beyond the check's slots.
    traffic.fill = 0;
    traffic.echoes = (loop_type, op) == (Loop::PingPong, Op::PutSignal);
    if (loop_type, op) == (Loop::PingPong, Op::Put) {
        traffic.marker = Some(|is_serve, message| (2 * message + 2) as u32 - u32::from(is_serve));
    }
    traffic
}

/// Where the check's targets begin. A rank's two buffers may be one, so if it both sends and
/// receives they follow its sources.
pub fn target_base(traffic: &Traffic) -> usize {
    usize::from(traffic.routes.has_two_way_ranks) * traffic.threads * traffic.part_bytes()
}

/// The timed launch's routes, and the bytes that any rank needs for its own. Pairs use the same
/// bytes in both directions, as the original does; in other patterns each route has its own.
pub fn timed_routes(params: &Params, traffic: &Traffic) -> (Vec<Route>, u64) {
    let (routes, each) = (&traffic.routes, u64::from(axes::slots(params)) * size(params));
    let sources = source_areas(params, traffic);
    let route = |(index, &(peer, area)): (usize, _)| Route {
        local: index as u64 * each,
        remote: (sources + area) as u64 * each,
        peer: peer as u64,
    };
    let areas = (sources + routes.most.origins).max(routes.most.targets);
    (routes.targets.iter().enumerate().map(route).collect(), areas as u64 * each)
}

/// What the timed launch writes on this rank, counted from the start of the link's buffer.
pub fn footprint(params: &Params, traffic: &Traffic, rank: usize) -> Footprint {
    // Both ranks of a pair send from the bytes that they receive into, so no value that is put
    // there beforehand is sure to be gone afterwards.
    if params.get(&BIDIRECTIONAL) {
        return Footprint::default();
    }
    let routes = &traffic.routes;
    let messages = axes::slots(params) as usize;
    let area_bytes = messages * traffic.size;
    let destination = |buffer, area: usize, peer| Destination {
        buffer,
        part: 0,
        offset: area * area_bytes,
        peer,
        size: traffic.size,
        messages,
        stride: traffic.size,
    };
    if params.get(&LOOP) == Loop::PingPong {
        // The lower rank answers with the bytes that it received, so only those can be confirmed.
        let Some(&peer) = routes.origins.iter().find(|&&peer| peer > rank) else {
            return Footprint::default();
        };
        let message = destination(Buffer::Target, 0, peer);
        if traffic.marker.is_none() {
            return Footprint::new(traffic, vec![message]);
        }
        // The loop itself waits for the marker at the message's end in every iteration.
        let body = Destination { size: traffic.size - size_of::<u32>(), ..message };
        return Footprint::new(traffic, vec![body]).without_guards();
    }
    let sources = source_areas(params, traffic);
    let mut destinations = Vec::new();
    for (area, &origin) in routes.origins.iter().enumerate() {
        destinations.push(destination(Buffer::Target, sources + area, origin));
    }
    for (area, target) in routes.target_ranks().into_iter().enumerate() {
        destinations.push(destination(Buffer::Result, area, target));
    }
    let footprint = Footprint::new(traffic, destinations);
    // Other ranks read the bytes that follow such a rank's results.
    if sources > 0 && params.get(&OP) == Op::Get { footprint.without_guards() } else { footprint }
}

/// The areas that lie before a rank's targets in the timed launch.
fn source_areas(params: &Params, traffic: &Traffic) -> usize {
    let are_apart = traffic.routes.has_two_way_ranks && !pattern_axes::is_pairs(params);
    if are_apart { traffic.routes.most.targets } else { 0 }
}

/// It has room for the check even if there is none, so that the timed buffer is the same.
pub fn link_config(params: &Params) -> LinkConfig {
    let traffic = traffic(params, 0);
    let checked = target_base(&traffic) + traffic.threads * traffic.part_bytes();
    let timed = timed_routes(params, &traffic).1 + GUARD_BYTES as u64;
    let sweep = params.get(&BUFFER).saturating_add(2 * PAGE_GUARD_BYTES as u64);
    // A GPU's link outlasts the case, so it is made for the whole sweep at once.
    let least = if BackendName::Host.runs(params) { 4 } else { sweep };
    LinkConfig {
        bytes: timed.max(checked as u64).max(least),
        contexts: params.get(&BLOCKS),
        depth: params.get(&DEPTH),
        strong_signals: params.get(&axes::STRONG_SIGNAL),
        local: params.get(&axes::LOCAL_MEMORY),
        exposed: params.get(&axes::REMOTE_MEMORY),
    }
}
