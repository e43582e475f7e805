//! This module finds out which ranks share a host. Each rank learns 4 bytes about every other rank,
//! and the name of every host.

use crate::Team;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// The ranks of a job, divided into groups that have the same value of something.
#[derive(Debug)]
pub struct RankGroups {
    /// The groups are numbered in the order of their lowest ranks.
    group_by_rank: Vec<u32>,
    lowest_ranks: Vec<usize>,
}

impl RankGroups {
    /// Groups the ranks by the hash of `key`. This is a collective call.
    pub fn by(team: &dyn Team, key: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let mut group_by_hash = HashMap::new();
        let mut groups = Self { group_by_rank: Vec::new(), lowest_ranks: Vec::new() };
        for (rank, hash) in team.all_gather_word(hasher.finish()).into_iter().enumerate() {
            let group = *group_by_hash.entry(hash).or_insert_with(|| {
                groups.lowest_ranks.push(rank);
                groups.lowest_ranks.len() as u32 - 1
            });
            groups.group_by_rank.push(group);
        }
        groups
    }

    pub fn group_of(&self, rank: usize) -> usize {
        self.group_by_rank[rank] as usize
    }

    /// The lowest rank of each group.
    pub fn lowest_ranks(&self) -> &[usize] {
        &self.lowest_ranks
    }

    /// The ranks that are in the same group as `rank`, including that rank.
    pub fn ranks_with(&self, rank: usize) -> Vec<usize> {
        let ranks = 0..self.group_by_rank.len();
        ranks.filter(|&other| self.group_of(other) == self.group_of(rank)).collect()
    }
}

/// The hosts of a job, as one rank sees them.
#[derive(Debug)]
pub struct Hosts {
    pub ranks: RankGroups,
    /// The name of each group of `ranks`.
    pub names: Vec<String>,
    /// The ranks on this rank's host.
    pub local_ranks: Vec<usize>,
    /// The ranks that run under the same kernel as this rank, and therefore share its CPUs. They
    /// include those of other containers, which count as other hosts.
    pub ranks_sharing_cpus: Vec<usize>,
}

impl Hosts {
    /// `boot_id` identifies this rank's kernel. This is a collective call.
    pub fn discover(team: &dyn Team, boot_id: &str, name: &str) -> Self {
        let ranks_sharing_cpus = RankGroups::by(team, boot_id).ranks_with(team.rank());
        let ranks = RankGroups::by(team, (boot_id, name));
        let names = team.all_gather_from(ranks.lowest_ranks(), &name.to_owned());
        let local_ranks = ranks.ranks_with(team.rank());
        Self { ranks, names, local_ranks, ranks_sharing_cpus }
    }
}
