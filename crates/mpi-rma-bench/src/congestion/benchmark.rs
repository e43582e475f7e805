//! This module declares the `congestion` benchmark and its options.
//!
//! The *probes* are the pairs of ranks that are measured. The *load* is the traffic that all other
//! ranks generate meanwhile. The *congestion factor* is the probes' time under load divided by
//! their time on an idle network. A "window size" counts the messages between two flushes.

use super::measure::CongestionMeasure;
use super::roles::{MIN_RANKS, Roles};
use super::workload::CongestionWorkload;
use crate::axes::{CALL, Call, EPOCHS, LEVEL, WINDOW_KIND};
use crate::gpu::{ASSUME_GPU_AWARE, ORIGIN_MEMORY, TARGET_MEMORY};
use crate::runtime::{self, MpiRuntime};
use crate::timed_loop::MpiLoop;
use crate::{known_bugs, setup};
use bench_core::axes::{SIZE, Shown};
use bench_core::measure::{BANDWIDTH, LATENCY};
use bench_core::{Axis, Benchmark, Case, Column, Params, Ranks, Result};
use mpi_runtime::Op;
use one_sided::axes::{WINDOW_SIZE, window_for_peers};
use one_sided::benchmarks::{build_traffic, describe_case, prepare_workload};
use one_sided::pattern_axes::{PATTERN, PatternName, SEED, has_many_peers};
use results::MetricName;
use std::sync::Arc;

/// The number of messages that a loading rank sends to each of its targets between flushes, unless
/// it has very many targets.
const LOAD_WINDOW: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum ProbeMetric {
    Latency,
    Bw,
}

const PROBE_METRIC: Axis<ProbeMetric> =
    Axis::words("measure", "What the probe pairs measure: latency, bw [default: both]")
        .main()
        .unless_given(|_| vec![ProbeMetric::Latency, ProbeMetric::Bw]);

const PROBE_PAIRS: Axis<u64> = Axis::numbers(
    "probes",
    "Pairs of ranks that are measured; all other ranks generate the load [default: a fifth of the \
     ranks, and at least one pair]",
)
.main()
.default_by(|params| (rank_count(params) as u64 / 10).max(1));

/// A congestion factor depends strongly on the size of the job, so every case name includes it.
const RANKS: Axis<usize> = Axis::fixed("ranks", results::Value::from).main().default_by(rank_count);

const LOAD_SIZE: Axis<u64> =
    Axis::numbers("load_size", "Message sizes of the load, in bytes [default: 4k]")
        .column("load size", Shown::WhereItVaries, true)
        .default(4 << 10);

const PUT_OR_GET: Axis<Call> = CALL
    .help("Operation of both the probes and the load: put, get [default: put]")
    .list(|text| Call::parse_among(text, &[Op::Put, Op::Get].map(Call::OneSided)));

const LOAD_PATTERN: Axis<PatternName> = PATTERN
    .help(
        "Traffic pattern of the load: all-to-all, many-to-one, one-to-many, pairs, ring, random \
         [default: the first three]",
    )
    .only_if(|_| true)
    .main()
    .unless_given(|_| vec![PatternName::AllToAll, PatternName::ManyToOne, PatternName::OneToMany]);

pub const CONGESTION: Benchmark<MpiRuntime> = Benchmark {
    name: "congestion",
    about: "Measure how much a pair of ranks slows down when the other ranks load the network",
    axes: &[
        &PROBE_METRIC,
        &PUT_OR_GET,
        &LOAD_PATTERN,
        &SEED,
        &RANKS,
        &PROBE_PAIRS,
        &LOAD_SIZE,
        &ORIGIN_MEMORY,
        &TARGET_MEMORY,
        &ASSUME_GPU_AWARE,
        &WINDOW_KIND,
        &LEVEL,
        &WINDOW_SIZE
            .without_option()
            .unnamed()
            .default_by(|params| if measures_latency(params) { 1 } else { 8 }),
        &SIZE
            .help("Message sizes of the probe pairs [default: 8 for latency, 128k for bw]")
            .default_by(|params| if measures_latency(params) { 8 } else { 128 << 10 }),
        &EPOCHS,
    ],
    ranks: Ranks::AtLeast(MIN_RANKS),
    review: known_bugs::warn_of_gpu_crashes,
    ..Benchmark::new(runtime::backend, describe, |case, runtime, workers| {
        let params = &case.params;
        let probes = prepare_workload(&probe_loop(params), params, runtime, workers)?;
        let load = prepare_workload(&load_loop(params), &load_params(params), runtime, workers)?;
        let is_probe = roles(params).is_probe(workers.rank.team.rank());
        Ok(Box::new(CongestionWorkload::new(runtime, probes, load, is_probe)))
    })
};

fn measures_latency(params: &Params) -> bool {
    params.get(&PROBE_METRIC) == ProbeMetric::Latency
}

/// A plan is made even for a job with too few ranks, which is refused later.
fn rank_count(params: &Params) -> usize {
    params.request.job.ranks.max(MIN_RANKS)
}

fn roles(params: &Params) -> Roles {
    Roles::new(rank_count(params), params.get(&PROBE_PAIRS))
}

fn probe_loop(params: &Params) -> MpiLoop {
    MpiLoop::streaming(roles(params).probe_pattern())
}

fn load_loop(params: &Params) -> MpiLoop {
    MpiLoop::streaming(roles(params).load_pattern(params))
}

fn load_params(params: &Params) -> Params {
    let size = params.get(&LOAD_SIZE);
    let peers = if has_many_peers(params) { roles(params).load_rank_count() - 1 } else { 1 };
    let window = window_for_peers(LOAD_WINDOW, size, peers);
    params.with(&SIZE, Some(size)).with(&WINDOW_SIZE, Some(window))
}

fn describe(mut params: Params) -> Result<Case> {
    let Roles { rank_count, probe_pairs } = roles(&params);
    let requested_pairs = params.get(&PROBE_PAIRS);
    Arc::make_mut(&mut params.request).job.ranks = rank_count;
    let probe_rate = if measures_latency(&params) { LATENCY } else { BANDWIDTH };
    let measure = CongestionMeasure { probe_rate };
    let mut case = describe_case("mpi-rma/congestion", measure, &probe_loop(&params), params)?;

    let load = build_traffic(&load_loop(&case.params), &load_params(&case.params), 0);
    load.describe(&mut case)?;
    if case.skip.is_none() {
        setup::declare_memory(&mut case, &load);
    }

    case.has_tails = true;
    case.timed_ranks = 1;
    case.targets_per_origin = 1;
    case.columns = &[Column::Metric(MetricName::Load)];
    if requested_pairs > probe_pairs as u64 {
        case.skip = Some(format!(
            "--probes {requested_pairs} leaves fewer than 2 of the {rank_count} ranks for the load; \
             use fewer probes or more ranks"
        ));
    }
    Ok(case)
}
