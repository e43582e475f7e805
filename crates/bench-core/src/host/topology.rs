//! This module records which ranks share a host, and which CPUs the ranks of this host run on.
//!
//! The ranks that share a host's CPUs exchange their *inventories*, which list the cores that each
//! may use. Every one of them then divides the cores in the same way. No rank learns the CPUs of
//! another host.

use super::hardware::CpuLocation;
use super::hosts::Hosts;
use super::inventory::Inventory;
use super::placement::{self, Distance, PlacementRequest};
use crate::parse::word_of;
use crate::recovery::neighbours::Neighbours;
use crate::{Result, SharedError, Team};
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

/// Where one rank runs.
#[derive(Clone, Debug)]
struct RankPlacement {
    pid: u32,
    cpus: Vec<usize>,
    /// The location of the rank's first CPU. It is `None` if sysfs does not describe the CPUs.
    location: Option<CpuLocation>,
}

/// Where the ranks of the job run, as one rank sees it.
#[derive(Clone, Debug)]
pub struct Topology {
    rank: usize,
    job_size: usize,
    hosts: Arc<Hosts>,
    /// The placement of each rank that shares this rank's CPUs.
    placements: BTreeMap<usize, RankPlacement>,
    threads_per_rank: usize,
    /// This rank's inventory, which is kept so that a case can ask for another placement.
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
        let inventory =
            team.agree(Inventory::of_this_process(team.rank(), user_cpus, gpu_address))?;
        Self::from_inventory(team, inventory, request)
    }

    /// Does the same as [`Self::discover`] for a rank that has `inventory`.
    pub(crate) fn from_inventory(
        team: &dyn Team,
        inventory: Inventory,
        request: PlacementRequest,
    ) -> Result<Self, SharedError> {
        let hosts = Hosts::discover(team, &inventory.boot_id, &inventory.host);
        Self::place(team, Arc::new(hosts), inventory, request)
    }

    /// Places the ranks again, with the two of each pair at `distance`. This is a collective call.
    pub(crate) fn with_pairs_at(
        &self,
        team: &dyn Team,
        distance: Distance,
        threads: usize,
    ) -> Result<Self, SharedError> {
        let request = PlacementRequest { threads, is_paired: true, distance: Some(distance) };
        Self::place(team, self.hosts.clone(), self.inventory.clone(), request)
    }

    fn place(
        team: &dyn Team,
        hosts: Arc<Hosts>,
        inventory: Inventory,
        request: PlacementRequest,
    ) -> Result<Self, SharedError> {
        let job_size = team.size();
        let inventories = team.all_gather_values_within(&hosts.ranks_sharing_cpus, &inventory);
        let cpu_lists = team.agree(placement::assign_cpus(&inventories, job_size, request))?;
        let threads_per_rank = team.min(threads_without_sharing(&cpu_lists));

        let mut placements = BTreeMap::new();
        for (inventory, cpus) in inventories.iter().zip(cpu_lists) {
            let first_core = inventory.cores.iter().find(|core| core.cpus.contains(&cpus[0]));
            let location = first_core.and_then(|core| core.location);
            placements.insert(inventory.rank, RankPlacement { pid: inventory.pid, cpus, location });
        }
        Ok(Self { rank: team.rank(), job_size, hosts, placements, threads_per_rank, inventory })
    }

    /// This rank's CPUs, in the order in which its threads take them.
    pub fn cpus(&self) -> &[usize] {
        self.cpus_of(self.rank)
    }

    /// `rank` must be on this host.
    pub(crate) fn cpus_of(&self, rank: usize) -> &[usize] {
        &self.placements[&rank].cpus
    }

    pub(super) fn location(&self) -> Option<CpuLocation> {
        self.placements[&self.rank].location
    }

    /// The rank that rank 0 is paired with.
    pub(crate) fn partner(&self) -> usize {
        self.job_size / 2
    }

    /// How far rank 0 is from its partner: `cross-host`, or one of the values of `--placement`. If the
    /// topology is unknown, two ranks on one host are `same-host`.
    /// Only rank 0 may ask.
    pub(crate) fn distance(&self) -> String {
        let partner = self.partner();
        if !self.same_host(0, partner) {
            return "cross-host".to_owned();
        }
        match (self.placements[&0].location, self.placements[&partner].location) {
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
        &self.hosts.names[self.host_index(rank)]
    }

    /// The number of a rank's host. The hosts are numbered from 0 in the order of their lowest ranks.
    pub fn host_index(&self, rank: usize) -> usize {
        self.hosts.ranks.group_of(rank)
    }

    /// Whether two ranks share a host, and therefore its memory and its clock.
    pub fn same_host(&self, first: usize, second: usize) -> bool {
        self.host_index(first) == self.host_index(second)
    }

    /// Whether all ranks of the job run on one host.
    pub fn is_single_host(&self) -> bool {
        self.hosts.names.len() == 1
    }

    /// The ranks on this host, including this rank.
    pub fn local_ranks(&self) -> impl Iterator<Item = usize> {
        self.hosts.local_ranks.iter().copied()
    }

    /// The ranks that share this rank's CPUs and GPUs. They include those in other containers on the
    /// same machine.
    pub fn ranks_on_machine(&self) -> &[usize] {
        &self.hosts.ranks_sharing_cpus
    }

    /// This rank's index among the ranks on its host.
    pub fn local_index(&self) -> usize {
        self.local_ranks().take_while(|&rank| rank < self.rank).count()
    }

    /// The other ranks on this host, for the watchdog.
    pub(crate) fn neighbours(&self) -> Neighbours {
        let others = self.local_ranks().filter(|&rank| rank != self.rank);
        Neighbours(others.map(|rank| (rank, self.placements[&rank].pid)).collect())
    }
}

/// The largest number of threads for each rank of one machine with which every thread has a CPU of its
/// own.
fn threads_without_sharing(cpu_lists: &[Vec<usize>]) -> usize {
    let fewest_cpus = cpu_lists.iter().map(Vec::len).min().unwrap_or(0);
    let mut taken = HashSet::new();
    for thread in 0..fewest_cpus {
        for cpus in cpu_lists {
            let was_free = taken.insert(cpus[thread]);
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
    use crate::ThreadTeam;
    use crate::host::Hardware;
    use crate::host::description::rank_table;

    /// Each rank is given as its machine, its host's name, and the number of CPUs that it may use.
    /// Returns rank 0's table as text, and the threads that each rank can run.
    fn place(ranks: &[(&str, &str, usize)]) -> (String, usize) {
        let mut outcomes = ThreadTeam::run(ranks.len(), |team| {
            let (machine, host, cpus) = ranks[team.rank()];
            let unnamed =
                Inventory::new(&Hardware::default(), &Vec::from_iter(0..cpus), false, None, "");
            let inventory = Inventory {
                rank: team.rank(),
                boot_id: machine.into(),
                host: host.into(),
                ..unnamed
            };
            let topology = Topology::from_inventory(&team, inventory, Default::default()).unwrap();
            assert!(topology.placements.keys().all(|&rank| ranks[rank].0 == machine));
            let table = rank_table(&team, &topology, None);
            let rows: Vec<_> = table.iter().map(|it| format!("{}{:?}", it.host, it.cpus)).collect();
            (rows.join(" "), topology.threads_per_rank())
        });
        assert!(outcomes.iter().all(|outcome| outcome.1 == outcomes[0].1));
        outcomes.swap_remove(0)
    }

    #[test]
    fn each_machine_divides_its_own_cpus_and_the_tightest_limits_the_threads() {
        let cyclic = [("1", "a", 4), ("2", "b", 2), ("1", "a", 4), ("2", "b", 2)];
        assert_eq!(place(&cyclic), ("a[0, 1] b[0] a[2, 3] b[1]".into(), 1));
        let crowded = [("1", "a", 2), ("2", "b", 1), ("2", "b", 1)];
        assert_eq!(place(&crowded), ("a[0, 1] b[0] b[0]".into(), 0));
    }

    #[test]
    fn containers_on_one_machine_share_its_cpus() {
        assert_eq!(place(&[("1", "a", 4), ("1", "b", 4)]), ("a[0, 1] b[2, 3]".into(), 2));
    }
}
