//! This module holds the measurement of one link as a cost, which is a latency or the inverse of a
//! bandwidth. A higher cost is always worse, so the analysis treats both metrics alike.
//!
//! A *link* is the connection between two ranks, which are its *ends*. A *compact round* is one
//! record for many pairs of ranks that were measured at the same time.

use super::schedule::Pair;
use itertools::Itertools;
use results::{Better, CaseRecord, LinkResult, Metric, stats::median};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub ends: Pair,
    pub cost: f64,
    /// The lower end of the cost's confidence interval.
    pub cost_lower_bound: f64,
}

pub fn value_to_cost(value: f64, better: Better) -> f64 {
    if better == Better::Lower { value } else { value.recip() }
}

pub fn cost_to_value(cost: f64, better: Better) -> f64 {
    // The conversion is its own inverse.
    value_to_cost(cost, better)
}

impl Link {
    pub fn new(ends: Pair, metric: &Metric) -> Self {
        let best_bound = if metric.better == Better::Lower { metric.low } else { metric.high };
        Self::from_values(ends, metric.value, best_bound.unwrap_or(metric.value), metric.better)
    }

    fn from_values(ends: Pair, value: f64, best_bound: f64, better: Better) -> Self {
        Self {
            ends,
            cost: value_to_cost(value, better),
            cost_lower_bound: value_to_cost(best_bound, better),
        }
    }

    /// Returns the links in the record of one pair, or of one compact round.
    pub fn all_in(case: &CaseRecord) -> Vec<Self> {
        let Some(metric) = case.headline_metric() else {
            return Vec::new();
        };
        if case.links.is_empty()
            && let Some(lower) = case.param_u64("a")
            && let Some(higher) = case.param_u64("b")
        {
            return vec![Self::new([lower as usize, higher as usize], metric)];
        }
        let to_link = |stored: &LinkResult| {
            Self::from_values(stored.ranks(), stored.value(), stored.best_case(), metric.better)
        };
        case.links.iter().map(to_link).collect()
    }

    /// Converts the link for the result file. Four significant digits keep the file small.
    pub fn to_stored(self, better: Better) -> LinkResult {
        let rounded_value = |cost| {
            let value = cost_to_value(cost, better);
            format!("{value:.3e}").parse().unwrap_or(value)
        };
        LinkResult::new(self.ends, rounded_value(self.cost), rounded_value(self.cost_lower_bound))
    }

    /// Whether the cost exceeds `baseline` by `ratio`. To rule out noise, the lower bound must also
    /// exceed the baseline by half as much on a log scale.
    pub fn exceeds(&self, baseline: f64, ratio: f64) -> bool {
        self.cost > baseline * ratio && self.cost_lower_bound > baseline * ratio.sqrt()
    }
}

/// Returns `None` if there are no links.
pub fn median_cost<'a>(links: impl IntoIterator<Item = &'a Link>) -> Option<f64> {
    let costs = links.into_iter().map(|link| link.cost).collect_vec();
    if costs.is_empty() { None } else { Some(median(costs)) }
}

/// Lists each link under both of its ends.
pub fn group_by_end(links: &[Link]) -> BTreeMap<usize, Vec<&Link>> {
    let mut groups: BTreeMap<usize, Vec<&Link>> = BTreeMap::new();
    for link in links {
        for &end in link.ends.iter().dedup() {
            groups.entry(end).or_default().push(link);
        }
    }
    groups
}
