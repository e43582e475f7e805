//! The options of `congestion`, and which ranks probe and which make the load.

use super::{measure::Congestion, workload::UnderLoad};
use crate::axes::{EPOCHS, LEVEL, OP, WINDOW_KIND};
use crate::case::{add_traffic, case, prepare, traffic};
use crate::gpu::ASSUME_GPU_AWARE;
use crate::gpu::ORIGIN_MEMORY;
use crate::gpu::TARGET_MEMORY;
use crate::runtime::MpiRuntime as Mpi;
use crate::runtime::backend;
use bench_core::measure::{BANDWIDTH, LATENCY};
use bench_core::{Axis, Benchmark, Case, Column, Params, Ranks, Result, Team, axes::SIZE, parse};
use mpi_runtime::Op;
use one_sided::pattern_axes::{self, PATTERN, PatternName, SEED};
use one_sided::{ADDRESSING, Addressing, Pattern, axes::WINDOW_SIZE, pattern};
use results::MetricName;
use std::sync::Arc;

/// The messages that a loading rank sends to each of its targets between flushes.
const LOAD_WINDOW: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
enum Probe {
    Latency,
    Bw,
}

const MEASURE: Axis<Probe> =
    Axis::words("measure", "What the probes measure: latency, bw [default: both]")
        .main()
        .unless_given(|_| vec![Probe::Latency, Probe::Bw]);

const PROBES: Axis<u64> = Axis::numbers(
    "probes",
    "Pairs of ranks that measure [default: a fifth of the ranks, or one pair]",
)
.main()
.default_by(|params| (ranks(params) as u64 / 10).max(1));

/// A factor means little without it, so every name has it.
const RANKS: Axis<usize> = Axis::fixed("ranks", results::Value::from).main().default_by(ranks);

const LOAD_SIZE: Axis<u64> =
    Axis::numbers("load_size", "Bytes in each message of the load [default: 4k]").default(4 << 10);

pub const CONGESTION: Benchmark<Mpi> = Benchmark {
    name: "congestion",
    about: "How much the traffic of other ranks slows a pair",
    axes: &[
        &MEASURE,
        &OP.help("The operation of the probes and the load: put, get [default: put]").list(|text| {
            parse::list(text, |item| match parse::word(item) {
                Ok(op @ (Op::Put | Op::Get)) => Ok(vec![op]),
                _ => Err(format!("'{item}' is not one of put, get")),
            })
        }),
        &PATTERN
            .help("The load: all-to-all, many-to-one, one-to-many, pairs, ring, random [default: the first three]")
            .only_if(|_| true)
            .main()
            .unless_given(|_| vec![PatternName::AllToAll, PatternName::ManyToOne, PatternName::OneToMany]),
        &SEED,
        &RANKS,
        &PROBES,
        &LOAD_SIZE,
        &ORIGIN_MEMORY,
        &TARGET_MEMORY,
        &ASSUME_GPU_AWARE,
        &WINDOW_KIND,
        &LEVEL,
        &WINDOW_SIZE.without_option().unnamed().default_by(|params| by_probe(params, [1, 8])),
        &SIZE
            .help("The probes' message sizes [default: 8 for latency, 128k for bw]")
            .default_by(|params| by_probe(params, [8, 128 << 10])),
        &ADDRESSING.default(Addressing::Walking),
        &EPOCHS,
    ],
    ranks: Ranks::AtLeast(4),
    review: crate::known_bugs::warn_of_gpu_crashes,
    ..Benchmark::new(backend, describe, |Case { params, .. }, mpi, workers| {
        let probes = prepare(params, probe_pattern(params), mpi, workers)?;
        let load = prepare(&load_params(params), load_pattern(params), mpi, workers)?;
        Ok(Box::new(UnderLoad::new(mpi, probes, load, is_probe(params, mpi.rank()))))
    })
};

fn by_probe<T: Copy>(params: &Params, values: [T; 2]) -> T {
    values[params.get(&MEASURE) as usize]
}

/// A plan is made even for too few, which are refused later.
fn ranks(params: &Params) -> usize {
    params.request.job.ranks.max(4)
}

/// The probes are the first ranks of each half of the job. Where ranks fill hosts in blocks, they
/// so have hosts of their own, and each pair spans the machine. Returns their number and the half.
fn probes(params: &Params) -> (usize, usize) {
    let half = ranks(params) / 2;
    ((params.get(&PROBES) as usize).min(half - 1), half)
}

fn is_probe(params: &Params, rank: usize) -> bool {
    let (pairs, half) = probes(params);
    rank < pairs || (half..half + pairs).contains(&rank)
}

fn probe_pattern(params: &Params) -> Pattern {
    let (pairs, half) = probes(params);
    pattern::within(Arc::new(pattern::pairs), [0..pairs, half..half + pairs])
}

fn load_pattern(params: &Params) -> Pattern {
    let ((pairs, half), ranks) = (probes(params), ranks(params));
    let pattern = pattern_axes::named(params, ranks - 2 * pairs);
    pattern::within(pattern, [pairs..half, half + pairs..ranks])
}

fn load_params(params: &Params) -> Params {
    params.with(&SIZE, Some(params.get(&LOAD_SIZE))).with(&WINDOW_SIZE, Some(LOAD_WINDOW))
}

fn describe(mut params: Params) -> Result<Case> {
    let (ranks, asked) = (ranks(&params), params.get(&PROBES));
    Arc::make_mut(&mut params.request).job.ranks = ranks;
    let rate = if params.get(&MEASURE) == Probe::Latency { LATENCY } else { BANDWIDTH };
    let mut case = case("mpi-rma/congestion", Congestion(rate), probe_pattern(&params), params)?;
    let load = traffic(&load_params(&case.params), load_pattern(&case.params), 0);
    add_traffic(&mut case, &load)?;
    (case.has_tails, case.timed_ranks, case.targets_per_origin) = (true, 1, 1);
    case.columns = &[Column::Metric(MetricName::Load)];
    if asked > probes(&case.params).0 as u64 {
        case.skip =
            Some(format!("--probes {asked} leaves fewer than 2 of the {ranks} ranks for the load"));
    }
    Ok(case)
}
