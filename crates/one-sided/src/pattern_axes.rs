//! This module declares the options that choose a communication pattern and its ranks, and builds a
//! case's pattern from them.
//!
//! Each is an *axis*: a parameter that takes a list of values, with one case for each. The *active*
//! ranks are those that communicate. They are the lowest ranks of the job, and the others stay
//! idle.

use crate::rank_counts::too_few_ranks;
use crate::recent::Recent;
use crate::{Pattern, Routes, pattern};
use bench_core::{Axis, Distance, Params, Plan, Ranks, Request, Result, parse};
use itertools::Itertools;
use results::{Value, Warning, WarningCode};
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum PatternName {
    Pairs,
    ManyToOne,
    OneToMany,
    AllToAll,
    Ring,
    Random,
}

pub const PATTERN: Axis<PatternName> = Axis::words(
    "pattern",
    "Communication patterns: pairs, many-to-one, one-to-many, all-to-all, ring, random [default: pairs]",
)
.only_if(is_chosen)
.default(PatternName::Pairs);

pub const SEED: Axis<u64> = Axis::numbers("seed", "Seeds of the random pattern [default: 1]")
    .list(parse::wholes)
    .only_for("--pattern random", |params| params.get(&PATTERN) == PatternName::Random)
    .default(1);

/// A case's name omits a parameter that is at its default. For pairs the default is the whole job.
/// For other patterns it is 0, which no case has, so their names always include the count.
pub const ACTIVE_RANKS: Axis<u64> = Axis::numbers(
    "active_ranks",
    "How many ranks communicate, such as 2,3,8 or 2:64; the others stay idle [default: all]",
)
.only_if(is_chosen)
.default_by(|params| if is_pairs(params) { job_size(&params.request) } else { 0 })
.unless_given(|params| vec![job_size(&params.request)])
.adjust(round_down_to_pairs);

pub const PEER_BUFFERS: Axis<u64> = Axis::numbers(
    "peer_buffers",
    "The most buffers that a rank has for its peers; further peers share them [default: one for \
     each peer, unless many peers would need over 64 MiB]",
)
.only_for("--pattern many-to-one,one-to-many,all-to-all", has_many_peers);

pub const PAIRS: Axis<usize> = Axis::fixed("pairs", Value::from)
    .only_if(is_pairs)
    .default(1)
    .unless_given(|params| vec![(params.get(&ACTIVE_RANKS) as usize / 2).max(1)]);

pub const PLACEMENT: Axis<Distance> =
    bench_core::axes::PLACEMENT.only_for("pairs over the whole job", pairs_fill_the_job);

/// The numbers of ranks that a benchmark with these options accepts.
pub const RANKS: Ranks = Ranks::PairsUnless(&["pattern", "active_ranks"]);

/// Whether the command line has `--pattern` or `--active-ranks`. If not, cases have neither parameter.
pub fn is_chosen(params: &Params) -> bool {
    params.request.given(&PATTERN).is_some() || params.request.given(&ACTIVE_RANKS).is_some()
}

pub fn is_pairs(params: &Params) -> bool {
    params.get(&PATTERN) == PatternName::Pairs
}

/// Whether some rank of the case's pattern has all the others as its peers.
pub fn has_many_peers(params: &Params) -> bool {
    use PatternName::{AllToAll, ManyToOne, OneToMany};
    matches!(params.get(&PATTERN), ManyToOne | OneToMany | AllToAll)
}

fn pairs_fill_the_job(params: &Params) -> bool {
    is_pairs(params)
        && params.request.given(&ACTIVE_RANKS).is_none()
        && job_size(&params.request).is_multiple_of(2)
}

/// The job's ranks, but at least 2. A job of one rank is planned too, and is refused later.
fn job_size(request: &Request) -> u64 {
    request.job.ranks.max(2) as u64
}

/// Whether `count` ranks fit in the job, and forming pairs of them leaves one over.
fn leaves_one_unpaired(count: u64, request: &Request) -> bool {
    count % 2 == 1 && (2..=job_size(request)).contains(&count)
}

fn round_down_to_pairs(params: &Params, mut counts: Vec<u64>) -> Result<Vec<u64>> {
    for count in &mut counts {
        if is_pairs(params) && leaves_one_unpaired(*count, &params.request) {
            *count -= 1;
        }
    }
    Ok(counts.into_iter().unique().collect())
}

/// Adds a warning if pairs cannot use all the ranks that the user asked for.
pub fn warn_of_unpaired_ranks(plan: &mut Plan) {
    let request = &plan.request;
    let whole_job = [job_size(request)];
    let counts = request.given(&ACTIVE_RANKS).unwrap_or(&whole_job);
    let odd = counts.iter().filter(|&&count| leaves_one_unpaired(count, request)).join(", ");
    let has_pairs = plan.cases.iter().any(|case| is_chosen(&case.params) && is_pairs(&case.params));
    if has_pairs && !odd.is_empty() {
        let message = format!(
            "pairs need an even number of ranks, so with {odd} ranks the last one stays idle"
        );
        plan.warnings.push(Warning::new(WarningCode::Rounded, message));
    }
}

/// Why the job cannot provide the ranks that a case needs.
pub fn skip_reason(params: &Params) -> Option<String> {
    let active = params.find(&ACTIVE_RANKS)?;
    let ranks = job_size(&params.request);
    if active < 2 {
        return Some("a pattern needs at least 2 ranks; raise --active-ranks".to_owned());
    }
    if active > ranks {
        return Some(too_few_ranks(active, ranks));
    }
    None
}

/// The number of ranks that communicate. A case that is skipped for its count gets the nearest
/// possible one, so that it can still be described.
fn active_ranks(params: &Params) -> usize {
    let active = params.get(&ACTIVE_RANKS).clamp(2, job_size(&params.request)) as usize;
    if is_pairs(params) { active - active % 2 } else { active }
}

/// A case's pattern among its active ranks.
pub fn one_way(params: &Params) -> Pattern {
    let active = active_ranks(params);
    reuse_pattern(params, false, || pattern::among(named(params, active), active))
}

/// Gives cases with the same pattern the same `Arc`, so that they can also share their `Routes`.
fn reuse_pattern(params: &Params, is_both_ways: bool, make: impl FnOnce() -> Pattern) -> Pattern {
    #[derive(PartialEq)]
    struct Key {
        name: PatternName,
        seed: u64,
        active_ranks: usize,
        job_size: u64,
        is_both_ways: bool,
    }
    thread_local!(static RECENT: Recent<Key, Pattern> = Recent::default());
    let key = Key {
        name: params.get(&PATTERN),
        seed: params.get(&SEED),
        active_ranks: active_ranks(params),
        job_size: job_size(&params.request),
        is_both_ways,
    };
    RECENT.with(|recent| recent.get_or(key, make))
}

/// The pattern that a case names, for a job of `size` ranks.
pub fn named(params: &Params, size: usize) -> Pattern {
    match params.get(&PATTERN) {
        PatternName::Pairs => Arc::new(pattern::pairs),
        PatternName::ManyToOne => Arc::new(pattern::many_to_one),
        PatternName::OneToMany => Arc::new(pattern::one_to_many),
        PatternName::AllToAll => Arc::new(pattern::all_to_all),
        PatternName::Ring => Arc::new(pattern::ring),
        PatternName::Random => pattern::random(params.get(&SEED), size),
    }
}

/// A case's pattern with every route in both directions. All-to-all has that already.
pub fn both_ways(params: &Params) -> Pattern {
    match params.get(&PATTERN) {
        PatternName::AllToAll => one_way(params),
        _ => reuse_pattern(params, true, || {
            pattern::both_ways(one_way(params), job_size(&params.request) as usize)
        }),
    }
}

/// Rank 0's routes in a case's pattern. Use it for the totals that are the same on every rank.
pub fn routes(params: &Params) -> Arc<Routes> {
    Routes::shared(&one_way(params), 0, job_size(&params.request) as usize)
}
