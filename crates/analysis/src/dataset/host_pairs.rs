//! Splits the result of pairs that ran on many hosts at once into one result for each pair of hosts.
//!
//! In a case of *pairs*, each rank of the job's first half sends to one of the second half. Its own
//! rate is the total of all pairs, which would hide a slow one. The file also has the values of each
//! thread. All threads do the same work from a common start, so the slowest thread between two hosts
//! gives the result that those hosts would have in a job of their own.
//!
//! The file of a large job lists only the slowest ranks. The fastest of those then gives a *bound*
//! for the other pairs, which were at least as fast.

use super::across_launches::pool_without_own_intervals;
use super::case_id;
use super::reach::is_paired_over_whole_job;
use indexmap::IndexMap;
use itertools::Itertools;
use results::{Better, CaseRecord, Metric, MetricName, Unit, WorkerMetrics};
use std::cmp::Ordering;

/// The parameter that holds the number of pairs of ranks. A name leaves it out if it is 1.
const PAIRS: &str = "pairs";

/// The numbers of two hosts: that of a rank in the first half, and that of its partner.
type HostNumbers = [usize; 2];

/// The values of one case in one launch. Each list of values is in the order of `metrics`.
#[derive(Clone, Debug)]
pub struct LaunchPairs {
    metrics: Vec<MetricName>,
    listed: IndexMap<HostNumbers, ListedPair>,
    /// The values that every other pair of hosts reached at least, if there are any others.
    bound: Option<Vec<f64>>,
    host_pair_count: usize,
}

#[derive(Clone, Debug)]
struct ListedPair {
    ranks: [usize; 2],
    values: Vec<f64>,
}

/// The values of a pair of hosts, pooled over the launches.
#[derive(Clone, Debug)]
pub struct PairEstimate {
    /// One rank on each of the hosts. `None` stands for all pairs that no launch lists.
    pub ranks: Option<[usize; 2]>,
    pub metrics: Vec<(MetricName, Metric)>,
    /// Whether a bound stands in for some launch, so that the true values may be better.
    pub is_bound: bool,
}

/// How the pairs of a job on more than two hosts lie on those hosts.
pub struct PairLayout {
    /// For each rank, the number of its host.
    placement: Vec<usize>,
    host_pair_count: usize,
    /// The pairs of ranks that a host takes part in. If hosts differ, it is their mean, rounded down.
    rank_pairs_per_host: usize,
}

impl PairLayout {
    /// Returns `None` for a job on one or two hosts, whose results need no splitting.
    pub fn new(placement: &[usize]) -> Option<Self> {
        let host_count = placement.iter().max()? + 1;
        if host_count <= 2 {
            return None;
        }
        let (origins, targets) = placement.split_at(placement.len() / 2);
        let pairs = origins.iter().zip(targets);
        let ends: usize = pairs.clone().map(|(one, other)| if one == other { 1 } else { 2 }).sum();
        Some(Self {
            placement: placement.to_vec(),
            host_pair_count: pairs.unique().count(),
            rank_pairs_per_host: (ends / host_count).max(1),
        })
    }

    /// The name that a case would have in a job of only two of the hosts. Returns `None` unless it
    /// is a case of pairs over the whole job.
    pub fn name_on_two_hosts(&self, name: &str) -> Option<String> {
        if !is_paired_over_whole_job(name, self.placement.len()) {
            return None;
        }
        if self.rank_pairs_per_host == 1 {
            return Some(case_id::without(name, PAIRS));
        }
        let part = |pairs: usize| format!("/{PAIRS}:{pairs}");
        Some(name.replacen(&part(self.placement.len() / 2), &part(self.rank_pairs_per_host), 1))
    }

    /// Returns `None` unless `case` is one of pairs over the whole job, with values for its threads.
    pub fn split(&self, case: &CaseRecord) -> Option<LaunchPairs> {
        if !is_paired_over_whole_job(&case.name, self.placement.len()) {
            return None;
        }
        let half = self.placement.len() / 2;
        let has_headline = |worker: &&WorkerMetrics| worker.metrics.contains_key(&case.headline);
        let workers = case.workers.iter().filter(|worker| worker.rank < 2 * half);
        let workers = workers.filter(has_headline).collect_vec();
        let metrics = workers.first()?.metrics.keys().cloned().collect_vec();
        if !workers.iter().all(|worker| worker.metrics.keys().eq(&metrics)) {
            return None;
        }

        // The ranks that a large job lists may all be in one half, although both halves send.
        let directions = match &case.rank_rates {
            Some(rates) => rates.ranks.div_ceil(half),
            None => workers.iter().map(|worker| worker.rank < half).unique().count(),
        };
        let threads = workers.iter().map(|worker| worker.thread + 1).max()?;
        let senders = (self.rank_pairs_per_host * directions * threads) as f64;
        let values_of = |worker: &WorkerMetrics| {
            let scale = |metric: &Metric| if is_rate(metric) { senders } else { 1.0 };
            worker.metrics.values().map(|metric| metric.value * scale(metric)).collect_vec()
        };

        let sorted = workers.into_iter().sorted_by(|a, b| slowest_first(a, b, &case.headline));
        let slowest_threads = sorted.unique_by(|worker| worker.rank).collect_vec();
        let mut listed = IndexMap::new();
        for worker in &slowest_threads {
            let ranks = [worker.rank % half, worker.rank % half + half];
            let hosts = ranks.map(|rank| self.placement[rank]);
            listed.entry(hosts).or_insert_with(|| ListedPair { ranks, values: values_of(worker) });
        }
        let mut bound = None;
        if listed.len() < self.host_pair_count {
            bound = slowest_threads.last().map(|of_fastest_rank| values_of(of_fastest_rank));
        }
        Some(LaunchPairs { metrics, listed, bound, host_pair_count: self.host_pair_count })
    }
}

/// Whether the metric adds up over pairs, as a bandwidth does and a latency does not.
pub fn is_rate(metric: &Metric) -> bool {
    matches!(metric.unit, Unit::BytesPerSecond | Unit::PerSecond)
}

fn slowest_first(one: &WorkerMetrics, other: &WorkerMetrics, name: &MetricName) -> Ordering {
    let ascending = one.metrics[name].value.total_cmp(&other.metrics[name].value);
    match one.metrics[name].better {
        Better::Higher => ascending,
        Better::Lower => ascending.reverse(),
    }
}

/// Pools the pairs of hosts over the trusted `launches` of a case. `like` is the case's record in
/// one of them.
pub fn pool(launches: &[&LaunchPairs], like: &CaseRecord) -> Vec<PairEstimate> {
    let Some(first) = launches.first() else { return Vec::new() };
    if launches.iter().any(|launch| launch.metrics != first.metrics) {
        return Vec::new();
    }
    let estimate = |hosts: Option<&HostNumbers>, ranks| {
        let mut is_bound = false;
        let mut values_by_launch = Vec::new();
        for launch in launches {
            let listed = hosts.and_then(|hosts| launch.listed.get(hosts));
            is_bound |= listed.is_none();
            values_by_launch.extend(listed.map(|pair| &pair.values).or(launch.bound.as_ref()));
        }
        let metrics = pooled_metrics(&first.metrics, &values_by_launch, like);
        PairEstimate { ranks, metrics, is_bound }
    };
    let listed = launches.iter().flat_map(|launch| &launch.listed).unique_by(|(hosts, _)| *hosts);
    let mut pairs =
        listed.map(|(hosts, pair)| estimate(Some(hosts), Some(pair.ranks))).collect_vec();
    if pairs.len() < first.host_pair_count {
        pairs.push(estimate(None, None));
    }
    pairs
}

fn pooled_metrics(
    names: &[MetricName],
    values_by_launch: &[&Vec<f64>],
    like: &CaseRecord,
) -> Vec<(MetricName, Metric)> {
    let mut metrics = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let Some(like) = like.metrics.get(name) else { continue };
        let values = values_by_launch.iter().map(|values| values[index]).collect_vec();
        metrics.push((name.clone(), pool_without_own_intervals(&values, like)));
    }
    metrics
}
