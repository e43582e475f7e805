//! The options of `links`, and the rounds that follow from them.

use super::schedule::{self, Meeting};
use bench_core::axes::{SIZE, Shown};
use bench_core::{Axis, Error, Params, Request, Result, Setting, limits, parse};
use results::Value;

pub const IS_LATENCY: Axis<bool> =
    Axis::fixed("measure", |is_latency| if is_latency { "latency" } else { "bw" }.into())
        .main()
        .unless_given(|_| vec![true, false]);
/// Under `--serial` it counts pairs, round by round.
pub const ROUND: Axis<usize> =
    Axis::fixed("round", Value::from).main().column("round", Shown::Never, false).adjust(rounds);
pub const A: Axis<usize> = Axis::fixed("a", Value::from).main();
pub const B: Axis<usize> = Axis::fixed("b", Value::from).main();
pub const SERIAL: Axis<bool> =
    Axis::switch("serial", "Measure one pair at a time, so that pairs cannot contend");
pub const ROUNDS: Setting<u64> = Setting::setting("rounds", "N", parse::positive)
    .help("Measure only N rounds, in each of which every rank has one partner [default: all]");
pub const COMPACT: Setting<bool> =
    Axis::switch("compact", "Record a case for each round, not each pair, as above 316 ranks")
        .unrecorded()
        .clap(|arg| arg.conflicts_with("serial"));
pub const FAIL_ON_SLOW: Setting<bool> = Axis::switch(
    "fail_on_slow",
    "End with status 5 if a host, rank or link is slow, or cannot be judged",
)
.unrecorded();

pub fn ranks(request: &Request) -> usize {
    request.job.ranks.max(2)
}

fn measures(request: &Request) -> u128 {
    1 + request.given(&SIZE).map_or(1, <[_]>::len) as u128
}

/// Whether a record for every pair would pass the limit on cases.
pub fn is_large(request: &Request) -> bool {
    let ranks = ranks(request) as u128;
    limits::cases(ranks * (ranks - 1) / 2 * measures(request)).is_err()
}

pub fn is_compact(request: &Request) -> bool {
    request.given(&SERIAL).is_none() && (request.given(&COMPACT).is_some() || is_large(request))
}

fn rounds(params: &Params, _: Vec<usize>) -> Result<Vec<usize>> {
    let (request, ranks) = (&*params.request, ranks(&params.request));
    let all = schedule::rounds(ranks);
    let count = request.given(&ROUNDS).map_or(all, |given| given[0].min(all as u64) as usize);
    let turns = if params.get(&SERIAL) { ranks / 2 } else { 1 };
    let cases = count as u128 * turns as u128 * measures(request);
    if limits::cases(cases).is_err() {
        return Err(Error::usage(format!(
            "these options make {cases} cases, and the limit is {}; sample with --rounds, or leave \
             out --serial or some sizes",
            limits::CASES
        )));
    }
    let rounds: Vec<_> = match count < all || is_compact(request) {
        true => schedule::scattered(ranks).take(count).collect(),
        false => (0..all).collect(),
    };
    Ok(rounds.into_iter().flat_map(|round| round * turns..(round + 1) * turns).collect())
}

pub fn meeting(params: &Params) -> Meeting {
    let ranks = ranks(&params.request);
    match params.find(&ROUND) {
        None => Meeting::Alone([params.get(&A), params.get(&B)]),
        Some(turn) if params.get(&SERIAL) => {
            Meeting::Alone(schedule::pair(ranks, turn / (ranks / 2), turn % (ranks / 2)))
        }
        Some(round) => Meeting::Round(round),
    }
}
