//! This module maps ranks to hosts. A host is identified by its lowest rank.

use super::link::Link;
use super::schedule::{Pair, ordered_pair};
use itertools::Itertools;
use results::Results;
use std::collections::HashMap;

/// Links within a host and links between hosts differ so much that they are never compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locality {
    WithinHost,
    BetweenHosts,
}

impl Locality {
    pub const ALL: [Self; 2] = [Self::WithinHost, Self::BetweenHosts];
}

#[derive(Default)]
pub struct Hosts {
    host_of_rank: Vec<usize>,
}

impl Hosts {
    /// `names` has the host name of each rank.
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut lowest_rank_by_name = HashMap::new();
        let mut host_of_rank = Vec::new();
        for (rank, name) in names.enumerate() {
            host_of_rank.push(*lowest_rank_by_name.entry(name).or_insert(rank));
        }
        Self { host_of_rank }
    }

    pub fn of_run(results: &Results) -> Self {
        Self::new(results.environment.ranks.iter().map(|rank| rank.host.as_str()))
    }

    pub fn host_of(&self, rank: usize) -> usize {
        self.host_of_rank[rank]
    }

    /// Returns a link's route, which is the pair of hosts at its ends.
    pub fn route(&self, link: &Link) -> Pair {
        let [lower, higher] = link.ends;
        ordered_pair(self.host_of(lower), self.host_of(higher))
    }

    pub fn locality(&self, link: &Link) -> Locality {
        let [first, second] = self.route(link);
        if first == second { Locality::WithinHost } else { Locality::BetweenHosts }
    }

    /// Returns the links that have the given locality.
    pub fn select(&self, links: &[Link], locality: Locality) -> Vec<Link> {
        links.iter().copied().filter(|link| self.locality(link) == locality).collect()
    }

    pub fn is_single_host(&self) -> bool {
        self.host_of_rank.iter().all_equal()
    }

    pub fn ranks_on(&self, host: usize) -> Vec<usize> {
        self.host_of_rank.iter().positions(|&candidate| candidate == host).collect()
    }
}
