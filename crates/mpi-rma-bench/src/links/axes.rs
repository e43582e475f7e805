//! This module declares the options of `links`, and works out which rounds they select.
//!
//! A *round* is a set of disjoint pairs of ranks that are measured at the same time. All rounds
//! together cover every pair. A *compact* run stores one record for each round, instead of one for
//! each pair. An *axis* is a parameter with a list of values, and a *setting* has only one.

use super::hosts::Hosts;
use super::sample;
use super::schedule::{self, Pair, Pairing};
use bench_core::axes::{SIZE, Shown};
use bench_core::parse::Parsed;
use bench_core::{Axis, Error, Params, Request, Result, Setting, limits, parse};
use results::Value;

pub const IS_LATENCY: Axis<bool> =
    Axis::fixed("measure", |is_latency| if is_latency { "latency" } else { "bw" }.into())
        .main()
        .unless_given(|_| vec![true, false]);

/// The number of a round. With `--serial` it numbers the pairs instead, round after round.
pub const ROUND: Axis<usize> = Axis::fixed("round", Value::from)
    .main()
    .column("round", Shown::Never, false)
    .adjust(selected_rounds);

pub const LOWER_RANK: Axis<usize> = Axis::fixed("a", Value::from).main();
pub const HIGHER_RANK: Axis<usize> = Axis::fixed("b", Value::from).main();

/// The pairs that a retest measures at the same time as that of `a` and `b`.
pub const FURTHER_PAIRS: Axis<&[Pair]> = Axis::internal("further_pairs");

/// It is recorded so that `--resume` never takes a round of a sample for one of the tournament.
pub const PAIRED_BY: Axis<&str> = Axis::fixed("paired_by", Value::from)
    .default("host")
    .unnamed()
    .column("paired by", Shown::Never, false)
    .only_if(|params| is_paired_by_host(&params.request));

pub const SERIAL: Axis<bool> = Axis::switch(
    "serial",
    "Measure one pair at a time, so that pairs do not compete for the network",
);

pub const ROUNDS: Setting<u64> = Setting::setting("rounds", "N", parse_rounds).help(
    "Measure N rounds, or all; in each round, every rank has one partner [default: all up to 1024 \
     ranks, and 6 to 32 above that]",
);

pub const COMPACT: Setting<bool> = Axis::switch(
    "compact",
    "Store one case per round instead of one per pair; this is automatic above 316 ranks",
)
.unrecorded()
.clap(|arg| arg.conflicts_with("serial"));

pub const FAIL_ON_SLOW: Setting<bool> = Axis::switch(
    "fail_on_slow",
    "Exit with status 5 if a host, rank or link is slow, or if the verdict cannot be trusted",
)
.unrecorded();

/// Up to this many ranks, all rounds take about ten minutes at most, and they are the default.
const MAX_RANKS_FOR_ALL_ROUNDS: usize = 1024;

/// A larger job measures about this many links for each metric, which take 10 MB of the result file.
const DEFAULT_SAMPLE_LINKS: usize = 1 << 18;

/// It measures at least this many rounds, so that a host is judged by several partners.
const MIN_DEFAULT_ROUNDS: usize = 6;

fn parse_rounds(text: &str) -> Parsed<u64> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(u64::MAX);
    }
    parse::positive(text).map_err(|cause| format!("{cause}; give a number of rounds, or all"))
}

/// A plan is made even for a job of one rank, which is refused later.
pub fn rank_count(request: &Request) -> usize {
    request.job.ranks.max(2)
}

/// Each pair is measured once for latency, and once for each message size.
fn measurements_per_pair(request: &Request) -> u128 {
    let sizes = request.given(&SIZE).map_or(1, <[_]>::len);
    1 + sizes as u128
}

/// Whether one record for each pair would exceed the limit on cases.
fn has_too_many_pairs(request: &Request) -> bool {
    let ranks = rank_count(request) as u128;
    let pairs = ranks * (ranks - 1) / 2;
    limits::cases(pairs * measurements_per_pair(request)).is_err()
}

pub fn is_compact(request: &Request) -> bool {
    if request.given(&SERIAL).is_some() {
        return false;
    }
    request.given(&COMPACT).is_some() || has_too_many_pairs(request)
}

/// Returns the number of rounds that a run measures for each metric and message size.
fn measured_rounds(request: &Request) -> usize {
    let ranks = rank_count(request);
    let all_rounds = schedule::round_count(ranks);
    if let Some(given) = request.given(&ROUNDS) {
        return given[0].min(all_rounds as u64) as usize;
    }
    // Even a few rounds of a large job would take hours with `--serial`, so the user must choose.
    if ranks <= MAX_RANKS_FOR_ALL_ROUNDS || request.given(&SERIAL).is_some() {
        return all_rounds;
    }
    let rounds = DEFAULT_SAMPLE_LINKS / schedule::pairs_per_round(ranks);
    rounds.clamp(MIN_DEFAULT_ROUNDS, sample::MAX_ROUNDS)
}

/// Whether `sample` chooses the pairs of each round. Outside the compact form the pairs are in the
/// names of the cases, which are planned before the hosts are known. One round would leave out a whole
/// host if their number is odd.
fn is_paired_by_host(request: &Request) -> bool {
    let rounds = measured_rounds(request);
    is_compact(request)
        && rounds < schedule::round_count(rank_count(request))
        && (2..=sample::MAX_ROUNDS).contains(&rounds)
}

fn selected_rounds(params: &Params, _: Vec<usize>) -> Result<Vec<usize>> {
    let request = &*params.request;
    let ranks = rank_count(request);
    let all_rounds = schedule::round_count(ranks);
    let round_count = measured_rounds(request);
    let cases_per_round = if params.get(&SERIAL) { schedule::pairs_per_round(ranks) } else { 1 };
    let cases = round_count as u128 * cases_per_round as u128 * measurements_per_pair(request);
    if limits::cases(cases).is_err() {
        let limit = limits::CASES;
        return Err(Error::usage(format!(
            "these options make {cases} cases, and the limit is {limit}; sample with --rounds N, \
             start one rank on each host, or leave out --serial or some sizes"
        )));
    }
    // If only the first rounds are measured or stored in full, they must be a representative sample.
    let rounds: Vec<usize> = if round_count < all_rounds || is_compact(request) {
        schedule::scattered_rounds(ranks).take(round_count).collect()
    } else {
        (0..all_rounds).collect()
    };
    let cases_of = |round: usize| round * cases_per_round..(round + 1) * cases_per_round;
    Ok(rounds.into_iter().flat_map(cases_of).collect())
}

/// Returns the pairs that a case measures in a job on `hosts`.
pub fn pairs(params: &Params, hosts: &Hosts) -> Vec<Pair> {
    let ranks = hosts.rank_count();
    let pairing = pairing(params);
    if let Pairing::Round(round) = pairing
        && is_paired_by_host(&params.request)
        && !hosts.is_single_host()
    {
        let position = schedule::scattered_rounds(ranks).position(|other| other == round);
        return sample::pairs(hosts, position.expect("the round is one of the job's"));
    }
    [&pairing.pairs(ranks), params.find(&FURTHER_PAIRS).unwrap_or_default()].concat()
}

/// Returns the round or the pair that a case is named after.
pub fn pairing(params: &Params) -> Pairing {
    let Some(number) = params.find(&ROUND) else {
        return Pairing::SinglePair([params.get(&LOWER_RANK), params.get(&HIGHER_RANK)]);
    };
    if !params.get(&SERIAL) {
        return Pairing::Round(number);
    }
    let ranks = rank_count(&params.request);
    let pairs = schedule::pairs_per_round(ranks);
    Pairing::SinglePair(schedule::pair_in_round(ranks, number / pairs, number % pairs))
}

/// Returns a copy of a case's parameters that names other pairs.
pub fn with_pairing(params: &Params, pairing: Pairing) -> Params {
    match pairing {
        Pairing::Round(round) => params.with(&ROUND, Some(round)),
        Pairing::SinglePair([lower, higher]) => params
            .with(&ROUND, None)
            .with(&LOWER_RANK, Some(lower))
            .with(&HIGHER_RANK, Some(higher)),
    }
}
