//! This module turns the timings of one round into samples and records for its pairs.
//!
//! A *round* is a set of disjoint pairs of ranks that are measured at the same time. The harness
//! runs it as one case, whose *parts* are the records that it fills. A *batch* is one timing of all
//! pairs, and the *headline* is the main metric.

use super::axes::with_pairing;
use super::compact::CompactRound;
use super::hosts::Hosts;
use super::schedule::{self, Pairing};
use bench_core::measure::{Batch, OWN_CLOCKS, Rate, sum_of_timings};
use bench_core::{Measure, Params, Timing, Topology};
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
        if let Some(compact) = &self.compact {
            compact.store_links(&self.rate, &self.pairing.pairs(self.rank_count), record);
        }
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

    fn combine(&self, timings: &[Vec<Timing>], topology: &Topology) -> Batch {
        let mut pair_samples = Vec::new();
        for [lower, higher] in self.pairing.pairs(self.rank_count) {
            pair_samples.push(sum_of_timings(timings[lower].iter().chain(&timings[higher])));
        }
        let samples = match &self.compact {
            Some(compact) => {
                let hosts = || Hosts::new((0..self.rank_count).map(|rank| topology.host_of(rank)));
                vec![vec![compact.add_batch(pair_samples, hosts)]]
            }
            None => pair_samples.into_iter().map(|sample| vec![sample]).collect(),
        };
        Batch { samples, method: OWN_CLOCKS, barriers: 0.0 }
    }
}
