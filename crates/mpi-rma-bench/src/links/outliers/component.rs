//! This module names the parts of the machine that can make a link slow.
//!
//! A *link* is the connection between two ranks, and its *cost* is its latency or the inverse of
//! its bandwidth. The *baseline* is the median cost that a component is compared with.

use super::baseline::{Baseline, SLOW_ENDPOINT_RATIO, SLOW_LINK_RATIO};
use crate::links::hosts::Hosts;
use crate::links::schedule::Pair;
use itertools::Itertools;
use std::collections::HashSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Component {
    /// A host, identified by its lowest rank.
    Host(usize),
    Rank(usize),
    Link(Pair),
}

impl Component {
    /// Returns every component that the traffic between two ranks passes through, each once.
    fn all_used_by(ends: Pair, hosts: &Hosts) -> impl Iterator<Item = Self> + use<> {
        let own_hosts = ends.map(|rank| Self::Host(hosts.host_of(rank)));
        own_hosts.into_iter().dedup().chain(ends.map(Self::Rank)).chain([Self::Link(ends)])
    }

    /// Returns the ratio of costs above which the component counts as slow.
    pub fn slow_ratio(self) -> f64 {
        match self {
            Self::Host(_) | Self::Rank(_) => SLOW_ENDPOINT_RATIO,
            Self::Link(_) => SLOW_LINK_RATIO,
        }
    }
}

/// A component that is much slower than the baseline.
#[derive(Clone, Copy, Debug)]
pub struct Outlier {
    pub component: Component,
    pub cost: f64,
    pub baseline_cost: f64,
    /// For a link, the number of other slow links between the same two hosts.
    pub more_links: usize,
}

impl Outlier {
    pub(super) fn new(component: Component, cost: f64, baseline: &Baseline) -> Self {
        Self { component, cost, baseline_cost: baseline.median_cost, more_links: 0 }
    }
}

/// The components that are suspected of being slow.
pub struct SuspectedComponents(HashSet<Component>);

impl SuspectedComponents {
    pub fn of(outliers: &[Outlier]) -> Self {
        Self(outliers.iter().map(|outlier| outlier.component).collect())
    }

    /// Returns the suspected components that the traffic between two ranks passes through.
    pub fn used_by(&self, ends: Pair, hosts: &Hosts) -> impl Iterator<Item = Component> {
        Component::all_used_by(ends, hosts).filter(|component| self.0.contains(component))
    }

    /// Whether the traffic between two ranks passes through a suspected component.
    pub fn affect(&self, ends: Pair, hosts: &Hosts) -> bool {
        !self.0.is_empty() && self.used_by(ends, hosts).next().is_some()
    }

    /// Whether a suspected component explains why a smaller one is slow.
    pub fn explain(&self, component: Component, hosts: &Hosts) -> bool {
        match component {
            Component::Host(_) => false,
            Component::Rank(rank) => self.0.contains(&Component::Host(hosts.host_of(rank))),
            Component::Link(ends) => self.used_by(ends, hosts).any(|used| used != component),
        }
    }
}
