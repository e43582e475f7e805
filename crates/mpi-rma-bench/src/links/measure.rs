//! This module turns the timings of one round into samples and records for its pairs.
//!
//! A *round* is a set of disjoint pairs of ranks that are measured at the same time. The harness
//! runs it as one case, whose *parts* are the records that it fills. A *batch* is one timing of all
//! pairs, and the *headline* is the main metric.

use super::axes::{self, IS_LATENCY, with_pairing};
use super::compact::CompactRound;
use super::hosts::Hosts;
use super::link::Link;
use super::schedule::{self, Pair, Pairing};
use bench_core::measure::{Rate, SampleTime, Sampled, sum_of_samples};
use bench_core::{Measure, Params, Team, Topology};
use itertools::Itertools;
use results::{Better, CaseRecord, Metric, MetricName, Sample};

/// The two ranks of a pair take turns as the origin. The pair's sample is the sum of their timings.
pub struct PairMeasure {
    pub rate: Rate,
    /// The parameters of the case, which say what its pairs are.
    pub params: Params,
    /// If this is present, the whole round has one record. Otherwise each pair has its own.
    pub compact: Option<CompactRound>,
}

impl Measure for PairMeasure {
    fn headline(&self) -> MetricName {
        self.rate.headline()
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        self.rate.main_metric(samples)
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        self.rate.add_metrics(record);
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        Vec::new()
    }

    fn extra_bytes(&self) -> u64 {
        match &self.compact {
            Some(compact) => compact.max_stored_bytes(schedule::pairs_per_round(self.rank_count())),
            None => 0,
        }
    }

    fn parts(&self, round: &Params) -> Option<Vec<Params>> {
        if self.compact.is_some() {
            return Some(vec![round.clone()]);
        }
        let pairs = self.named_pairs().into_iter();
        Some(pairs.map(|pair| with_pairing(round, Pairing::SinglePair(pair))).collect())
    }

    fn sample_time(&self) -> SampleTime {
        SampleTime::SumOfRanks
    }

    fn store_samples(
        &self,
        team: &dyn Team,
        topology: &Topology,
        sampled: Sampled,
        records: &mut [CaseRecord],
    ) {
        let mut own_samples = sampled.own_parts;
        own_samples.retain(|sample| sample.operations > 0);
        match &self.compact {
            Some(compact) => self.store_round(compact, team, topology, own_samples, records),
            None => self.store_pairs(team, own_samples, records),
        }
    }
}

impl PairMeasure {
    fn rank_count(&self) -> usize {
        axes::rank_count(&self.params.request)
    }

    /// Returns the pairs of a case in which each has its own record.
    fn named_pairs(&self) -> Vec<Pair> {
        axes::pairing(&self.params).pairs(self.rank_count())
    }

    /// Gives each pair's record the samples of that pair. This is a collective call.
    fn store_pairs(&self, team: &dyn Team, own_samples: Vec<Sample>, records: &mut [CaseRecord]) {
        let by_rank = team.gather_values(&own_samples);
        for (record, [lower, higher]) in records.iter_mut().zip(self.named_pairs()) {
            record.samples = samples_of_pair(&by_rank[lower], &by_rank[higher]);
        }
    }

    /// Gives the round's record its links, and the samples of its median pair. This is a collective
    /// call. The other pairs' samples stay on their ranks, which send only a summary of 8 bytes.
    fn store_round(
        &self,
        compact: &CompactRound,
        team: &dyn Team,
        topology: &Topology,
        own_samples: Vec<Sample>,
        records: &mut [CaseRecord],
    ) {
        let mut own_costs = PackedCosts::default();
        if !own_samples.is_empty() {
            let own_turns = Link::new([team.rank(); 2], &self.rate.main_metric(&own_samples));
            own_costs = PackedCosts::of(&own_turns);
        }
        let words = team.all_gather_word(own_costs.0);
        let mut median_pair = None;
        if let [record] = records {
            let hosts = Hosts::of_job(topology, team.size());
            let link =
                |ends: Pair| PackedCosts::link(ends, ends.map(|end| PackedCosts(words[end])));
            let links = axes::pairs(&self.params, &hosts).into_iter().map(link).collect_vec();
            median_pair = Some(median_link(&links).ends);
            let better = if self.params.get(&IS_LATENCY) { Better::Lower } else { Better::Higher };
            compact.store_links(links, &hosts, better, record);
        }
        let median_pair: Pair = team.broadcast_value(median_pair);
        let ends = team.all_gather_from(&median_pair, &own_samples);
        if let [record] = records {
            record.samples = samples_of_pair(&ends[0], &ends[1]);
        }
    }
}

/// The cost of one rank's turns as the origin, and its lower bound, in one word. Single precision is
/// enough, since the result file keeps four digits.
#[derive(Clone, Copy, Default)]
struct PackedCosts(u64);

impl PackedCosts {
    fn of(own_turns: &Link) -> Self {
        let bits = |cost: f64| u64::from((cost as f32).to_bits());
        Self(bits(own_turns.cost) << 32 | bits(own_turns.cost_lower_bound))
    }

    /// A link's cost is the mean of those of its two ends.
    fn link(ends: Pair, costs: [Self; 2]) -> Link {
        let mean_at = |shift: u32| {
            let [lower, higher] = costs.map(|costs| f32::from_bits((costs.0 >> shift) as u32));
            f64::from(lower).midpoint(higher.into())
        };
        Link { ends, cost: mean_at(32), cost_lower_bound: mean_at(0) }
    }
}

fn samples_of_pair(lower: &[Sample], higher: &[Sample]) -> Vec<Sample> {
    lower.iter().zip(higher).map(|(lower, higher)| sum_of_samples([lower, higher])).collect()
}

/// There must be at least one link. Of several with the median cost, it returns the lowest ranks.
pub fn median_link(links: &[Link]) -> Link {
    let by_cost = |left: &Link, right: &Link| left.cost.total_cmp(&right.cost);
    let median_cost = links.to_vec().select_nth_unstable_by(links.len() / 2, by_cost).1.cost;
    let at_median = links.iter().filter(|link| link.cost.total_cmp(&median_cost).is_eq());
    *at_median.min_by_key(|link| link.ends).expect("the median is one of the links")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_has_the_mean_cost_and_the_mean_lower_bound_of_its_ends() {
        let end = |cost, cost_lower_bound| {
            PackedCosts::of(&Link { ends: [0, 0], cost, cost_lower_bound })
        };
        let link = PackedCosts::link([3, 5], [end(1e-10, 0.5e-10), end(3e-10, 2.5e-10)]);
        assert!((link.cost / 2e-10 - 1.0).abs() < 1e-6, "{link:?}");
        assert!((link.cost_lower_bound / 1.5e-10 - 1.0).abs() < 1e-6, "{link:?}");
    }
}
