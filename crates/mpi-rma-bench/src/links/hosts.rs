//! This module maps ranks to hosts. A host is identified by its lowest rank.

use super::link::Link;
use super::schedule::{Pair, ordered_pair};
use bench_core::Topology;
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
    /// The hosts in the order of their lowest ranks.
    list: Vec<Host>,
    /// For each rank, the index of its host in `list`.
    index_by_rank: Vec<usize>,
}

struct Host {
    name: String,
    ranks: Vec<usize>,
}

impl Hosts {
    /// `names` has the host name of each rank.
    pub fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        let mut hosts = Self::default();
        let mut index_by_name = HashMap::new();
        for (rank, name) in names.enumerate() {
            let index = *index_by_name.entry(name).or_insert(hosts.list.len());
            if index == hosts.list.len() {
                hosts.list.push(Host { name: name.to_owned(), ranks: Vec::new() });
            }
            hosts.list[index].ranks.push(rank);
            hosts.index_by_rank.push(index);
        }
        hosts
    }

    pub fn of_run(results: &Results) -> Self {
        Self::new(results.environment.ranks.iter().map(|rank| rank.host.as_str()))
    }

    pub fn of_job(topology: &Topology, ranks: usize) -> Self {
        Self::new((0..ranks).map(|rank| topology.host_of(rank)))
    }

    pub fn host_of(&self, rank: usize) -> usize {
        self.list[self.index_by_rank[rank]].ranks[0]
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

    pub fn rank_count(&self) -> usize {
        self.index_by_rank.len()
    }

    pub fn count(&self) -> usize {
        self.list.len()
    }

    pub fn is_single_host(&self) -> bool {
        self.count() == 1
    }

    /// Returns the name of the host of `rank`.
    pub fn name_of(&self, rank: usize) -> &str {
        &self.list[self.index_by_rank[rank]].name
    }

    /// Returns a host's ranks in ascending order.
    pub fn ranks_on(&self, host: usize) -> &[usize] {
        self.ranks_by_index(self.index_by_rank[host])
    }

    /// Returns the ranks of the `index`th host, counting hosts in the order of their lowest ranks.
    pub fn ranks_by_index(&self, index: usize) -> &[usize] {
        &self.list[index].ranks
    }
}
