//! From parameters to a case and its workload, and the combinations that cannot run.

use crate::axes::{AGGREGATE, BIDIRECTIONAL, SKIP_CREDIT_CHECK, STRONG_SIGNAL};
use crate::axes::{BLOCKS, DEPTH, IN_PROCESS, LANES, LOCAL_MEMORY, LOOP, OP, REMOTE_MEMORY};
use crate::axes::{SHARING, is_in_process, messages, size};
use crate::{backend::BackendName, launch, runtime::Gin, sweep, transport::Launches};
use bench_core::{Backend, Case, Collective, Error, Format, Params, Plan, Request, Result};
use bench_core::{Workers, Workload, axes::SIZE, limits, measure, parse::word_of};
use gpu_kernels::gin::{LinkConfig, Loop, MemoryType, Op, Sharing, host::Segments};
use itertools::Itertools;
use one_sided::{Bursts, axes::with_ranks, pattern_axes};
use results::{Warning, WarningCode};

/// For `auto` this is a guess, which the ranks settle together once they have started.
pub fn expected_backend(request: &Request) -> Result<Backend> {
    let in_process = is_in_process(request);
    let name = BackendName::asked_for(request)?.unwrap_or_else(|| BackendName::likely(in_process));
    Ok(name.describe(in_process))
}

pub fn case(mut params: Params) -> Result<Case> {
    let (blocks, size, routes) =
        (params.get(&BLOCKS), size(&params), pattern_axes::routes(&params));
    let messages = u64::from(blocks) * messages(&params) as u64;
    // A latency case with several threads is skipped, and needs a name of its own to be so.
    if is_latency(&params) && messages == 1 {
        params = params.with(&BLOCKS, None).with(&LANES, None);
    }
    let (name, measure) = match params.get(&LOOP) {
        Loop::Ping => ("gin/ping", measure::LATENCY),
        Loop::PingPong => ("gin/ping-pong", measure::ROUND_TRIP),
        Loop::AllToAll => {
            // A CPU thread is timed for each block, and a GPU for all of its own.
            let together = if BackendName::Host.runs(&params) { 1 } else { blocks as usize };
            ("gin/all-to-all", measure::STEP_LATENCY.with_in_flight(together * routes.most.targets))
        }
        _ if params.get(&OP) == Op::Signal => ("gin/bw", measure::MESSAGE_RATE),
        _ => ("gin/bw", measure::BANDWIDTH),
    };
    let measure =
        if params.get(&LOOP) == Loop::AllToAll { measure } else { with_ranks(measure, &params) };
    let mut case = Case::new(name, params.clone(), measure);
    let messages = messages * routes.most_areas() as u64;
    let count = case.iterations.max(case.warmup).unwrap_or(1);
    limits::product(
        "the bytes of a batch",
        &[2 * routes.senders as u64, count, messages, size.max(1)],
    )?;

    case.skip = pattern_axes::obstacle(&params).or_else(|| obstacle(&params));
    case.host_copy = BackendName::Host.runs(&params).then_some(size as usize);
    // A ping-pong has two senders, but one clock.
    case.timed_ranks = routes.senders << usize::from(params.get(&BIDIRECTIONAL));
    // A rank that only receives must sit out the first batch, even at 100 MB/s.
    case.slowest_iteration += messages as f64 * (1e-6 + size as f64 / 1e8);
    declare_link(&mut case, &launch::link_config(&params));
    Ok(case)
}

/// Tells a case of its link's CPU threads and host memory.
pub fn declare_link(case: &mut Case, config: &LinkConfig) {
    let on_cpu = BackendName::Host.runs(&case.params);
    case.threads = if on_cpu { config.contexts as usize } else { 1 };
    let bytes = match on_cpu {
        true => Segments::size(config.contexts, config.bytes),
        false => config.bytes * u64::from(uses_host_memory(&case.params)),
    };
    let of_all = bytes.saturating_mul(case.params.request.job.ranks as u64);
    match case.params.get(&IN_PROCESS) {
        // One address space holds every rank's buffers.
        true => case.allocates(of_all, false, |rank| rank == 0),
        false => case.allocates(bytes, on_cpu, |_| true),
    }
}

fn is_latency(params: &Params) -> bool {
    matches!(params.get(&LOOP), Loop::Ping | Loop::PingPong)
}

fn uses_host_memory(params: &Params) -> bool {
    [params.get(&LOCAL_MEMORY), params.get(&REMOTE_MEMORY)].contains(&MemoryType::Host)
}

/// Why this cannot run. The original's rules come first, in its order.
pub fn obstacle(params: &Params) -> Option<String> {
    let (loop_type, op, lanes) = (params.get(&LOOP), params.get(&OP), params.get(&LANES));
    let (latency, aggregate) = (is_latency(params), params.get(&AGGREGATE));
    let (word, depth) = (word_of(&op), params.get(&DEPTH));
    // Requests that are unchecked, or not yet rung for, must all fit in the queue at once.
    let at_once = if params.get(&SKIP_CREDIT_CHECK) || aggregate { lanes } else { 1 };
    let entries = at_once as u64 * op.queue_entries(size(params));
    Some(if !latency && params.get(&SHARING) == Sharing::Thread {
        "--gin_rsm thread gives a context one owner, but in bw a block's threads share it; \
         use cta or gpu"
            .into()
    } else if !loop_type.offers(op) {
        format!(
            "ping-pong cannot use {word}, which never tells the peer that it is its turn; use \
             put, put_signal or signal"
        )
    } else if params.get(&STRONG_SIGNAL) && !op.sends_signal() {
        format!("--gin_strong_signal needs put_signal or signal; {word} sends no signal")
    } else if latency && aggregate {
        "--gin_ag applies only to bw".into()
    } else if latency && params.get(&BIDIRECTIONAL) {
        "--gin_bd applies only to bw".into()
    } else if uses_host_memory(params) && (loop_type == Loop::PingPong || op == Op::Signal) {
        "host memory is not offered in signal tests or ping-pong; use device".into()
    } else if latency && (params.get(&BLOCKS), lanes) != (1, 1) {
        "-c and -t must be 1 in ping and ping-pong, which run one thread; bw takes more".into()
    } else if aggregate && !lanes.is_multiple_of(32) {
        format!("--gin_ag needs whole warps: -t must be a multiple of 32, not {lanes}")
    } else if uses_host_memory(params) && matches!(op, Op::PutSignal | Op::PutCounter) {
        format!("host memory is not offered with {word}; use put or get, or device memory")
    } else if entries > depth.into() {
        format!(
            "{entries} queue entries are needed at once, and the depth is {depth}; raise \
             --gin_tx_depth to {entries}"
        )
    } else if !pattern_axes::is_pairs(params)
        && (loop_type == Loop::PingPong || params.get(&BIDIRECTIONAL))
    {
        "ping-pong and --gin_bd are for --pattern pairs".into()
    } else if BackendName::Peer.runs(params)
        && !params.get(&IN_PROCESS)
        && params.get(&REMOTE_MEMORY) == MemoryType::Host
    {
        "the peer back end reaches the other rank's host memory only with --in-process".into()
    } else {
        return None;
    })
}

/// Speaks up about options that were given and change nothing.
pub fn review(plan: &mut Plan) -> Result<()> {
    pattern_axes::warn_of_odd_counts(plan);
    let request = &*plan.request;
    let has_rows = request.drop_in.is_some() || request.format() == Format::Classic;
    if request.given(&OP) == Some(&[Op::Signal]) && !has_rows {
        if request.given(&SIZE).is_some() {
            return Err(Error::usage("--sizes does not apply to --op signal, which moves no data"));
        } else if sweep::has_original_flags(request) {
            let message = "-b, -e, -f and -i have no effect on a signal, which moves no data";
            plan.warnings.push(Warning::new(WarningCode::NoEffect, message));
        }
    }
    let params = &plan.cases[0].params;
    let (no_nic, no_gpu) = (!BackendName::Nccl.runs(params), BackendName::Host.runs(params));
    let options = [
        ("--gin_rsm", no_nic && request.given(&SHARING).is_some()),
        ("--gin_tx_depth", no_nic && request.given(&DEPTH).is_some()),
        ("--gin_skip_credit_check", no_nic && params.get(&SKIP_CREDIT_CHECK)),
        ("--gin_strong_signal", no_nic && params.get(&STRONG_SIGNAL)),
        ("--gin_ag", no_nic && params.get(&AGGREGATE)),
        ("--local_mem_type", no_gpu && request.given(&LOCAL_MEMORY).is_some()),
        ("--remote_mem_type", no_gpu && request.given(&REMOTE_MEMORY).is_some()),
    ];
    let given = options.iter().filter(|(_, idle)| *idle).map(|(name, _)| name).join(", ");
    let message = format!(
        "{given}: no effect on how the {} back end moves data; use --backend nccl to measure it",
        request.job.backend.name
    );
    plan.warnings.extend((!given.is_empty()).then(|| Warning::new(WarningCode::NoEffect, message)));
    Ok(())
}

pub fn prepare<'a>(
    case: &'a Case,
    gin: &'a Gin,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let link = gin.link(&launch::link_config(&case.params), workers.rank)?;
    let traffic = launch::traffic(&case.params, workers.rank.team.rank());
    let (launches, burst) =
        (Launches::new(link, &case.params, &traffic, workers)?, traffic.burst());
    let mut bursts = Bursts::new(launches, traffic, burst, workers)?;
    bursts.footprint = launch::footprint(&case.params, &bursts.traffic, workers.rank.team.rank());
    Ok(Box::new(bursts))
}
