//! This module adds the ranks' own parts to the samples of a case, once the sampling is over.
//!
//! A record *lists* a rank by storing its part of every sample. A small job lists all its timed ranks.
//! A large job lists only the slowest, and stores the quantiles of the rates of all of them. A
//! *worker* is one thread of one rank.

use crate::Team;
use itertools::Itertools;
use results::{CaseRecord, MAX_RANKS_LISTED_IN_FULL, RankRates, Sample, WorkerSample, stats};

/// The most ranks that a large job lists.
const MAX_SLOWEST_RANKS: usize = 64;

/// A large job lists only as many ranks as fit in this many worker samples, but at least one. That
/// keeps a record below about 500 kB.
const MAX_WORKER_SAMPLES: usize = 5000;

/// The metrics of one worker take as much room as this many of its samples.
const SAMPLES_PER_METRICS: usize = 14;

/// The number of ranks that a record lists, if `timed_ranks` have `threads` threads each.
pub fn listed_ranks(timed_ranks: usize, threads: usize, samples: usize) -> usize {
    if timed_ranks <= MAX_RANKS_LISTED_IN_FULL {
        return timed_ranks;
    }
    let room = MAX_WORKER_SAMPLES / (threads * (samples + SAMPLES_PER_METRICS));
    room.clamp(1, MAX_SLOWEST_RANKS)
}

/// Adds the workers to the samples of `record`, which only rank 0 passes. `own_parts` has this rank's
/// part of every sample, and a batch has `series` samples. This is a collective call.
pub fn list_ranks(
    team: &dyn Team,
    own_parts: Vec<Sample>,
    series: usize,
    lists_every_rank: bool,
    record: Option<&mut CaseRecord>,
) {
    let own_workers = own_parts.into_iter().map(|part| part.workers).collect_vec();
    let own_threads = own_workers.iter().map(Vec::len).max().unwrap_or(0);
    let threads = team.max(own_threads);

    let mut rank_rates = None;
    let workers_by_rank = if threads == 0 {
        Vec::new()
    } else if lists_every_rank || team.size() <= MAX_RANKS_LISTED_IN_FULL {
        team.gather_values(&own_workers)
    } else {
        let rates = rates_of_timed_ranks(team, median_rate(&own_workers, series));
        let count = listed_ranks(rates.len(), threads, own_workers.len());
        if count < rates.len() {
            rank_rates = Some(RankRates::of(rates.iter().map(|timed| timed.rate).collect()));
        }
        team.all_gather_from(&slowest_ranks(&rates, count), &own_workers)
    };

    let Some(record) = record else { return };
    for workers_by_sample in workers_by_rank {
        for (sample, workers) in record.samples.iter_mut().zip(workers_by_sample) {
            sample.workers.extend(workers);
        }
    }
    record.rank_rates = rank_rates;
    if record.rank_rates.is_none() {
        // The workers say all that the spread would.
        for sample in &mut record.samples {
            sample.all_ranks = None;
        }
    }
}

struct TimedRank {
    rank: usize,
    rate: f64,
}

/// A rank's median operations per second in the first series, or 0 if it was not timed there.
fn median_rate(workers_by_sample: &[Vec<WorkerSample>], series: usize) -> f64 {
    const SHORTEST_SECONDS: f64 = 1e-9;
    let rate = |workers: &Vec<WorkerSample>| {
        let operations: u64 = workers.iter().map(|worker| worker.operations).sum();
        let seconds = workers.iter().map(|worker| worker.end).fold(SHORTEST_SECONDS, f64::max);
        operations as f64 / seconds
    };
    stats::median(workers_by_sample.iter().step_by(series).map(rate))
}

fn rates_of_timed_ranks(team: &dyn Team, own_rate: f64) -> Vec<TimedRank> {
    let rates = team.all_gather_word(own_rate.to_bits()).into_iter().map(f64::from_bits);
    let ranks = rates.enumerate().map(|(rank, rate)| TimedRank { rank, rate });
    ranks.filter(|timed| timed.rate > 0.0).collect()
}

/// Returns them in rank order. Of ranks that are equally slow, the lowest are chosen.
fn slowest_ranks(rates: &[TimedRank], count: usize) -> Vec<usize> {
    let by_rate =
        |a: &&TimedRank, b: &&TimedRank| a.rate.total_cmp(&b.rate).then(a.rank.cmp(&b.rank));
    rates.iter().k_smallest_by(count, by_rate).map(|timed| timed.rank).sorted().collect()
}
