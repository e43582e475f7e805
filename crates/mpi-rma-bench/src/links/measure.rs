//! This module turns the timings of one round into samples and records for its pairs.
//!
//! A *round* is a set of disjoint pairs of ranks that are measured at the same time. The harness
//! runs it as one case, whose *parts* are the records that it fills. A *batch* is one timing of all
//! pairs, and the *headline* is the main metric.

use super::axes::with_pairing;
use super::compact::CompactRound;
use super::hosts::Hosts;
use super::link::Link;
use super::schedule::{self, Pair, Pairing};
use bench_core::measure::{Rate, SampleTime, Sampled, sum_of_samples};
use bench_core::{Measure, Params, Team, Topology};
use results::{CaseRecord, Metric, MetricName, Sample};

/// The two ranks of a pair take turns as the origin. The pair's sample is the sum of their timings.
pub struct PairMeasure {
    pub rate: Rate,
    pub pairing: Pairing,
    pub rank_count: usize,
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
            Some(compact) => compact.max_stored_bytes(schedule::pairs_per_round(self.rank_count)),
            None => 0,
        }
    }

    fn parts(&self, round: &Params) -> Option<Vec<Params>> {
        if self.compact.is_some() {
            return Some(vec![round.clone()]);
        }
        let pairs = self.pairing.pairs(self.rank_count).into_iter();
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
    /// Gives each pair's record the samples of that pair. This is a collective call.
    fn store_pairs(&self, team: &dyn Team, own_samples: Vec<Sample>, records: &mut [CaseRecord]) {
        let by_rank = team.gather_values(&own_samples);
        for (record, [lower, higher]) in records.iter_mut().zip(self.pairing.pairs(self.rank_count))
        {
            record.samples = samples_of_pair(&by_rank[lower], &by_rank[higher]);
        }
    }

    /// Gives the round's record its links, and the samples of its median pair. This is a collective
    /// call. The other pairs' samples stay on their ranks.
    fn store_round(
        &self,
        compact: &CompactRound,
        team: &dyn Team,
        topology: &Topology,
        own_samples: Vec<Sample>,
        records: &mut [CaseRecord],
    ) {
        let links = self.links_on_rank_0(team, &own_samples);
        let median_pair: Pair = team.broadcast_value(median_link(&links).map(|link| link.ends));
        let ends = team.all_gather_from(&median_pair, &own_samples);
        if let [record] = records {
            record.samples = samples_of_pair(&ends[0], &ends[1]);
            let hosts = Hosts::new((0..self.rank_count).map(|rank| topology.host_of(rank)));
            compact.store_links(
                links,
                &hosts,
                self.rate.main_metric(&record.samples).better,
                record,
            );
        }
    }

    /// Each rank summarises its own turns, and a link's cost is the mean of those of its two ends. This
    /// is a collective call.
    fn links_on_rank_0(&self, team: &dyn Team, own_samples: &[Sample]) -> Vec<Link> {
        let own_costs = if own_samples.is_empty() {
            [0.0; 2]
        } else {
            let own_turns = Link::new([team.rank(); 2], &self.rate.main_metric(own_samples));
            [own_turns.cost, own_turns.cost_lower_bound]
        };
        let [costs, lower_bounds] = own_costs.map(|cost| team.all_gather_word(cost.to_bits()));
        if team.rank() != 0 {
            return Vec::new();
        }
        let link = |ends: Pair| {
            let mean = |words: &[u64]| {
                f64::from_bits(words[ends[0]]).midpoint(f64::from_bits(words[ends[1]]))
            };
            Link { ends, cost: mean(&costs), cost_lower_bound: mean(&lower_bounds) }
        };
        self.pairing.pairs(self.rank_count).into_iter().map(link).collect()
    }
}

fn samples_of_pair(lower: &[Sample], higher: &[Sample]) -> Vec<Sample> {
    lower.iter().zip(higher).map(|(lower, higher)| sum_of_samples([lower, higher])).collect()
}

/// Returns `None` if there are no links.
pub fn median_link(links: &[Link]) -> Option<Link> {
    let mut sorted = links.to_vec();
    sorted.sort_by(|left, right| left.cost.total_cmp(&right.cost));
    sorted.get(links.len() / 2).copied()
}
