//! Which ranks share a host, and where on it each runs.

use super::hwloc::Site;
use super::offer::Offer;
use super::placement::{self, Distance, Wish};
use crate::{Result, SharedError, Team, parse::word_of, recovery::neighbours::Neighbours};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Place {
    host: String,
    pid: u32,
    /// The lowest rank on the same host.
    first_on_host: usize,
    cpus: Vec<usize>,
    /// Of its first CPU.
    site: Option<Site>,
}

/// Where every rank of the job runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Topology {
    rank: usize,
    places: Vec<Place>,
    threads_per_rank: usize,
    #[serde(skip)]
    offer: Offer,
}

impl Topology {
    /// Finds out, collectively. `cpus` is `--cpus`, and `gpu` the PCI address of this rank's GPU.
    pub fn survey(
        team: &dyn Team,
        cpus: Option<&[usize]>,
        gpu: Option<&str>,
        wish: Wish,
    ) -> Result<Self, SharedError> {
        Self::of(team, team.agree(Offer::here(cpus, gpu))?, wish)
    }

    /// The same ranks, with the two of each pair at some distance. Collective.
    pub(crate) fn placed(
        &self,
        team: &dyn Team,
        distance: Distance,
        threads: usize,
    ) -> Result<Self, SharedError> {
        let wish = Wish { threads, is_paired: true, placement: Some(distance) };
        Self::of(team, self.offer.clone(), wish)
    }

    fn of(team: &dyn Team, offer: Offer, wish: Wish) -> Result<Self, SharedError> {
        let offers = team.collect(&offer);
        let divided = (team.rank() == 0).then(|| placement::divide(&offers, wish)).transpose();
        let topology = team.announce(team.agree(divided)?.map(|cpus| Self::new(&offers, cpus)));
        Ok(Self { rank: team.rank(), offer, ..topology })
    }

    fn new(offers: &[Offer], cpus: Vec<Vec<usize>>) -> Self {
        let mut hosts = BTreeMap::new();
        let place = |(rank, (offer, cpus)): (usize, (&Offer, Vec<usize>))| Place {
            host: offer.host.clone(),
            pid: offer.pid,
            first_on_host: *hosts
                .entry((offer.machine.clone(), offer.host.clone()))
                .or_insert(rank),
            site: offer.cores.iter().find(|it| it.cpus.contains(&cpus[0])).and_then(|it| it.site),
            cpus,
        };
        let places: Vec<_> = offers.iter().zip(cpus).enumerate().map(place).collect();
        let mut taken = HashSet::new();
        let mut all_have_room = |thread: usize| {
            places.iter().zip(offers).all(|(place, offer)| {
                place.cpus.get(thread).is_some_and(|&cpu| taken.insert((&offer.machine, cpu)))
            })
        };
        let threads_per_rank = (0..).take_while(|&thread| all_have_room(thread)).count();
        Self { rank: 0, places, threads_per_rank, offer: Offer::default() }
    }

    /// This rank's CPUs, in the order that its threads take them.
    pub fn cpus(&self) -> &[usize] {
        self.cpus_of(self.rank)
    }

    pub(crate) fn cpus_of(&self, rank: usize) -> &[usize] {
        &self.places[rank].cpus
    }

    pub(super) fn site(&self) -> Option<Site> {
        self.places[self.rank].site
    }

    /// The rank that rank 0 is paired with.
    pub(crate) fn partner(&self) -> usize {
        self.places.len() / 2
    }

    /// How far that is: `cross-host`, a word of `--placement`, or without hwloc `same-host`.
    pub(crate) fn distance(&self) -> String {
        match self.places[0].site.zip(self.places[self.partner()].site) {
            _ if !self.same_host(0, self.partner()) => "cross-host".to_owned(),
            Some((ours, theirs)) => word_of(&Distance::between(ours, theirs)),
            None => "same-host".to_owned(),
        }
    }

    /// How many threads each rank can run before two share a CPU; 0 if ranks already do.
    pub fn threads_per_rank(&self) -> usize {
        self.threads_per_rank
    }

    pub fn host(&self) -> &str {
        self.host_of(self.rank)
    }

    pub fn host_of(&self, rank: usize) -> &str {
        &self.places[rank].host
    }

    /// Whether two ranks share a host, and so its memory and its clock.
    pub fn same_host(&self, a: usize, b: usize) -> bool {
        self.places[a].first_on_host == self.places[b].first_on_host
    }

    /// The ranks on this host, this one included.
    pub fn local_ranks(&self) -> impl Iterator<Item = usize> {
        (0..self.places.len()).filter(|&rank| self.same_host(rank, self.rank))
    }

    /// How many lower ranks are on this host.
    pub fn local_index(&self) -> usize {
        self.local_ranks().take_while(|&rank| rank < self.rank).count()
    }

    pub(crate) fn neighbours(&self) -> Neighbours {
        let others = self.local_ranks().filter(|&rank| rank != self.rank);
        Neighbours(others.map(|rank| (rank, self.places[rank].pid)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_have_room_until_two_on_one_machine_share_a_cpu() {
        let room = |machines: &[&str], cpus: &[&[usize]]| {
            let offers =
                machines.iter().map(|&it| Offer { machine: it.into(), ..Offer::default() });
            let cpus = cpus.iter().map(|it| it.to_vec()).collect();
            Topology::new(&Vec::from_iter(offers), cpus).threads_per_rank
        };
        assert_eq!(room(&["a", "a"], &[&[0, 1], &[2, 3]]), 2);
        assert_eq!(room(&["a", "a", "b"], &[&[0], &[1], &[0, 1]]), 1);
        assert_eq!(room(&["a", "a", "a"], &[&[0], &[1], &[0]]), 0);
    }
}
