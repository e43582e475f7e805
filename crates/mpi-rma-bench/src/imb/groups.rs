//! This module divides the ranks into IMB's groups, and says which ranks of a group send to which.
//!
//! IMB is the Intel MPI Benchmarks. Each *group* runs its own copy of a benchmark, and with
//! `-multi` several run at once. A *pattern* maps a rank to its targets. A *position* is an index
//! into the list of ranks in the order of `-map`.

use super::catalogue::GroupPattern;
use super::option_values::RankMap;
use super::options::{BENCHMARK, GROUPS, MAP, RANKS, job_ranks};
use bench_core::Params;
use one_sided::{Pattern, Recent, Targets, pattern};
use std::sync::Arc;

/// Returns all ranks in the order that `-map` gives. Groups are consecutive runs of this list.
fn rank_order(params: &Params) -> Vec<usize> {
    let ranks = job_ranks(params);
    let map = params.get(&MAP);
    if !map.covers(ranks) {
        return (0..ranks).collect();
    }
    let ranks_per_host = map.ranks_per_host as usize;
    let hosts = map.hosts as usize;
    (0..ranks).map(|position| position % hosts * ranks_per_host + position / hosts).collect()
}

/// Returns the ranks of each group.
pub fn members(params: &Params) -> Vec<Vec<usize>> {
    let group_size = params.get(&RANKS) as usize;
    let groups = params.get(&GROUPS) as usize;
    rank_order(params).chunks(group_size).take(groups).map(<[usize]>::to_vec).collect()
}

/// Returns the targets of the `member`th rank of a group, as positions in that group.
fn targets_in_group(group_pattern: GroupPattern, member: usize, group_size: usize) -> Targets {
    match group_pattern {
        GroupPattern::FirstToSecond | GroupPattern::FirstToAll => {
            pattern::one_to_many(member, group_size)
        }
        GroupPattern::SecondToFirst => pattern::many_to_one(member, group_size),
        GroupPattern::AllToFirst => Targets::one(0),
        GroupPattern::Neighbours if group_size > 2 => {
            let previous = (member + group_size - 1) % group_size;
            let next = (member + 1) % group_size;
            Targets::from_iter([previous, next])
        }
        GroupPattern::BothWays | GroupPattern::AllToAll | GroupPattern::Neighbours => {
            pattern::all_to_all(member, group_size)
        }
    }
}

/// Returns the pattern of the whole job. The cases of one table get the same `Arc`, so that the routes
/// of a large job are worked out once for all its sizes.
pub fn pattern(params: &Params) -> Pattern {
    #[derive(PartialEq)]
    struct Key {
        group_pattern: GroupPattern,
        group_size: u64,
        groups: u64,
        map: RankMap,
        job_ranks: usize,
    }
    thread_local!(static RECENT: Recent<Key, Pattern> = Recent::default());
    let key = Key {
        group_pattern: params.get(&BENCHMARK).pattern,
        group_size: params.get(&RANKS),
        groups: params.get(&GROUPS),
        map: params.get(&MAP),
        job_ranks: job_ranks(params),
    };
    RECENT.with(|recent| recent.get_or(key, || make_pattern(params)))
}

fn make_pattern(params: &Params) -> Pattern {
    let group_pattern = params.get(&BENCHMARK).pattern;
    let group_size = params.get(&RANKS) as usize;
    let active_ranks = group_size * params.get(&GROUPS) as usize;
    // This maps a position in the rank order to the positions of its targets.
    let targets_of = move |position: usize| {
        if position >= active_ranks {
            return Targets::default();
        }
        let member = position % group_size;
        targets_in_group(group_pattern, member, group_size).shifted(position - member)
    };

    let order = rank_order(params);
    if order.is_sorted() {
        return Arc::new(move |rank, _| targets_of(rank));
    }
    let mut positions = vec![0; order.len()];
    for (position, &rank) in order.iter().enumerate() {
        positions[rank] = position;
    }
    Arc::new(move |rank, _| {
        targets_of(positions[rank]).ranks().map(|position| order[position]).collect()
    })
}
