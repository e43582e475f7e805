//! This module records which ranks share a host, and which CPUs each rank runs on.
//!
//! Each rank sends rank 0 its *inventory*, which lists the cores that it may use. Rank 0 divides
//! the cores among the ranks, and broadcasts the result.

use super::hardware::CpuLocation;
use super::inventory::Inventory;
use super::placement::{self, Distance, PlacementRequest};
use crate::parse::word_of;
use crate::recovery::neighbours::Neighbours;
use crate::{Result, SharedError, Team};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};

/// Where one rank runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct RankPlacement {
    host: String,
    pid: u32,
    /// The lowest rank on the same host. It identifies the host.
    first_rank_on_host: usize,
    cpus: Vec<usize>,
    /// The location of the rank's first CPU. It is `None` if the topology is unknown.
    location: Option<CpuLocation>,
}

/// Where every rank of the job runs, as one rank sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Topology {
    rank: usize,
    placements: Vec<RankPlacement>,
    threads_per_rank: usize,
    /// This rank's inventory, which is kept so that a case can ask for another placement.
    #[serde(skip)]
    inventory: Inventory,
}

impl Topology {
    /// Finds the hosts of all ranks and divides their CPUs. This is a collective call.
    ///
    /// `user_cpus` is the value of `--cpus`, and `gpu_address` is the PCI address of this rank's GPU.
    pub(crate) fn discover(
        team: &dyn Team,
        user_cpus: Option<&[usize]>,
        gpu_address: Option<&str>,
        request: PlacementRequest,
    ) -> Result<Self, SharedError> {
        let inventory = team.agree(Inventory::of_this_process(user_cpus, gpu_address))?;
        Self::place(team, inventory, request)
    }

    /// Places the ranks again, with the two of each pair at `distance`. This is a collective call.
    pub(crate) fn with_pairs_at(
        &self,
        team: &dyn Team,
        distance: Distance,
        threads: usize,
    ) -> Result<Self, SharedError> {
        let request = PlacementRequest { threads, is_paired: true, distance: Some(distance) };
        Self::place(team, self.inventory.clone(), request)
    }

    /// Rank 0 decides the placement from the inventories of all ranks, and broadcasts it.
    fn place(
        team: &dyn Team,
        inventory: Inventory,
        request: PlacementRequest,
    ) -> Result<Self, SharedError> {
        let inventories = team.gather_values(&inventory);
        let decided = if team.rank() == 0 {
            placement::assign_cpus(&inventories, request)
                .map(|cpus_by_rank| Some(Self::new(&inventories, cpus_by_rank)))
        } else {
            Ok(None)
        };
        let topology = team.broadcast_value(team.agree(decided)?);
        Ok(Self { rank: team.rank(), inventory, ..topology })
    }

    fn new(inventories: &[Inventory], cpus_by_rank: Vec<Vec<usize>>) -> Self {
        let threads_per_rank = threads_without_sharing(inventories, &cpus_by_rank);
        let mut first_ranks = BTreeMap::new();
        let mut placements = Vec::new();
        for (rank, (inventory, cpus)) in inventories.iter().zip(cpus_by_rank).enumerate() {
            let host_key = (&inventory.boot_id, &inventory.host);
            let first_core = inventory.cores.iter().find(|core| core.cpus.contains(&cpus[0]));
            placements.push(RankPlacement {
                host: inventory.host.clone(),
                pid: inventory.pid,
                first_rank_on_host: *first_ranks.entry(host_key).or_insert(rank),
                location: first_core.and_then(|core| core.location),
                cpus,
            });
        }
        Self { rank: 0, placements, threads_per_rank, inventory: Inventory::default() }
    }

    /// This rank's CPUs, in the order in which its threads take them.
    pub fn cpus(&self) -> &[usize] {
        self.cpus_of(self.rank)
    }

    pub(crate) fn cpus_of(&self, rank: usize) -> &[usize] {
        &self.placements[rank].cpus
    }

    pub(super) fn location(&self) -> Option<CpuLocation> {
        self.placements[self.rank].location
    }

    /// The rank that rank 0 is paired with.
    pub(crate) fn partner(&self) -> usize {
        self.placements.len() / 2
    }

    /// How far rank 0 is from its partner: `cross-host`, or one of the values of `--placement`. If the
    /// topology is unknown, two ranks on one host are `same-host`.
    pub(crate) fn distance(&self) -> String {
        let partner = self.partner();
        if !self.same_host(0, partner) {
            return "cross-host".to_owned();
        }
        match (self.placements[0].location, self.placements[partner].location) {
            (Some(first), Some(second)) => word_of(&Distance::between(first, second)),
            _ => "same-host".to_owned(),
        }
    }

    /// How many threads each rank can run before two threads share a CPU. It is 0 if even the main
    /// threads of two ranks share one.
    pub fn threads_per_rank(&self) -> usize {
        self.threads_per_rank
    }

    pub fn host(&self) -> &str {
        self.host_of(self.rank)
    }

    pub fn host_of(&self, rank: usize) -> &str {
        &self.placements[rank].host
    }

    /// Whether two ranks share a host, and therefore its memory and its clock.
    pub fn same_host(&self, first: usize, second: usize) -> bool {
        self.placements[first].first_rank_on_host == self.placements[second].first_rank_on_host
    }

    /// Whether all ranks of the job run on one host.
    pub fn is_single_host(&self) -> bool {
        self.local_ranks().count() == self.placements.len()
    }

    /// The ranks on this host, including this rank.
    pub fn local_ranks(&self) -> impl Iterator<Item = usize> {
        (0..self.placements.len()).filter(|&rank| self.same_host(rank, self.rank))
    }

    /// This rank's index among the ranks on its host.
    pub fn local_index(&self) -> usize {
        self.local_ranks().take_while(|&rank| rank < self.rank).count()
    }

    /// The other ranks on this host, for the watchdog.
    pub(crate) fn neighbours(&self) -> Neighbours {
        let others = self.local_ranks().filter(|&rank| rank != self.rank);
        Neighbours(others.map(|rank| (rank, self.placements[rank].pid)).collect())
    }
}

/// The largest number of threads for each rank with which every thread has a CPU of its own.
fn threads_without_sharing(inventories: &[Inventory], cpus_by_rank: &[Vec<usize>]) -> usize {
    let fewest_cpus = cpus_by_rank.iter().map(Vec::len).min().unwrap_or(0);
    let mut taken = HashSet::new();
    for thread in 0..fewest_cpus {
        for (inventory, cpus) in inventories.iter().zip(cpus_by_rank) {
            let was_free = taken.insert((&inventory.boot_id, cpus[thread]));
            if !was_free {
                return thread;
            }
        }
    }
    fewest_cpus
}

#[cfg(test)]
mod tests {
    use super::*;

    fn threads_per_rank(machines: &[&str], cpus_by_rank: &[&[usize]]) -> usize {
        let inventory = |&name: &&str| Inventory { boot_id: name.into(), ..Inventory::default() };
        let inventories: Vec<_> = machines.iter().map(inventory).collect();
        let cpus_by_rank = cpus_by_rank.iter().map(|cpus| cpus.to_vec()).collect();
        Topology::new(&inventories, cpus_by_rank).threads_per_rank
    }

    #[test]
    fn threads_fit_until_two_on_one_machine_share_a_cpu() {
        assert_eq!(threads_per_rank(&["a", "a"], &[&[0, 1], &[2, 3]]), 2);
        assert_eq!(threads_per_rank(&["a", "a", "b"], &[&[0], &[1], &[0, 1]]), 1);
        assert_eq!(threads_per_rank(&["a", "a", "a"], &[&[0], &[1], &[0]]), 0);
    }
}
