//! This module makes the default placement. Ranks that may use the same cores get equal shares of
//! them, and each rank stays within one NUMA node if its threads fit there.
//!
//! An *inventory* lists the cores that one rank may use. In this file, "node" always means a NUMA
//! node, and never a host. A rank is named by the index of its inventory.

use crate::host::inventory::{Core, Inventory};
use itertools::Itertools;

/// The CPUs that one rank gets.
struct Share {
    rank: usize,
    cpus: Vec<usize>,
}

/// A rank is paired with the one that is `partner_offset` above it in the job.
pub fn assign_cpus(
    inventories: &[Inventory],
    threads: usize,
    partner_offset: usize,
) -> Vec<Vec<usize>> {
    let ranks_by_cores = (0..inventories.len()).into_group_map_by(|&rank| &inventories[rank].cores);
    let mut cpus_by_rank = vec![Vec::new(); inventories.len()];
    for (cores, ranks) in ranks_by_cores {
        let shares = split_by_numa_node(inventories, &ranks, threads, partner_offset)
            .unwrap_or_else(|| split_evenly(cores, &ranks));
        for share in shares {
            cpus_by_rank[share.rank] = share.cpus;
        }
    }
    cpus_by_rank
}

/// Confines each of `ranks`, which may all use the same cores, to one NUMA node. It returns `None`
/// if the user listed the CPUs, if there is only one node, or if a node would have too few cores.
fn split_by_numa_node(
    inventories: &[Inventory],
    ranks: &[usize],
    threads: usize,
    partner_offset: usize,
) -> Option<Vec<Share>> {
    let inventory = &inventories[ranks[0]];
    let nodes = inventory.cores.chunk_by(|a, b| numa_node(a) == numa_node(b)).collect_vec();
    if inventory.is_user_list || nodes.len() < 2 {
        return None;
    }
    // Sort the ranks so that each one is next to its partner.
    let in_job = |rank: usize| inventories[rank].rank;
    let mut ranks = ranks.to_vec();
    ranks.sort_by_key(|&rank| (in_job(rank) % partner_offset, rank));

    let has_both_partners =
        ranks.len() > 1 && in_job(ranks[0]) + partner_offset == in_job(ranks[1]);
    if has_both_partners && let Some(shares) = fill_nodes(inventories, &nodes, &ranks, 2, threads) {
        return Some(shares);
    }
    fill_nodes(inventories, &nodes, &ranks, 1, threads)
}

/// Spreads groups of `group_size` consecutive ranks over the nodes. It returns `None` if a node would
/// have fewer cores than threads.
fn fill_nodes(
    inventories: &[Inventory],
    nodes: &[&[Core]],
    ranks: &[usize],
    group_size: usize,
    threads: usize,
) -> Option<Vec<Share>> {
    let group_count = ranks.len().div_ceil(group_size);
    let mut ranks_by_node = vec![Vec::new(); nodes.len()];
    for (index, &rank) in ranks.iter().enumerate() {
        let inventory = &inventories[rank];
        // By default, the groups are divided evenly over the nodes, in order.
        let mut node = index / group_size * nodes.len() / group_count;
        // Only a lone group moves to the network card, because several groups would crowd its node.
        if inventory.has_gpu || group_count == 1 {
            node = preferred_node(inventory, nodes).unwrap_or(node);
        }
        ranks_by_node[node].push(rank);
    }

    let mut shares = Vec::new();
    for (cores, ranks) in nodes.iter().zip(&ranks_by_node) {
        if cores.len() < ranks.len() * threads.max(1) {
            return None;
        }
        shares.extend(split_evenly(cores, ranks));
    }
    Some(shares)
}

/// The index of the first of `nodes` that is near the rank's GPU or network card.
fn preferred_node(inventory: &Inventory, nodes: &[&[Core]]) -> Option<usize> {
    nodes.iter().position(|cores| {
        numa_node(&cores[0]).is_some_and(|node| inventory.preferred_nodes.contains(&node))
    })
}

fn numa_node(core: &Core) -> Option<usize> {
    core.location.map(|location| location.numa)
}

/// Gives each rank an equal block of consecutive cores. If there are more ranks than cores, each rank
/// gets one CPU, round robin.
fn split_evenly(cores: &[Core], ranks: &[usize]) -> Vec<Share> {
    let all_cpus = cpus_in_pinning_order(cores);
    let mut shares = Vec::new();
    for (index, &rank) in ranks.iter().enumerate() {
        let cpus = if ranks.len() > cores.len() {
            vec![all_cpus[index % all_cpus.len()]]
        } else {
            let start = index * cores.len() / ranks.len();
            let end = (index + 1) * cores.len() / ranks.len();
            cpus_in_pinning_order(&cores[start..end])
        };
        shares.push(Share { rank, cpus });
    }
    shares
}

/// Lists the first hardware thread of every core, then the second of every core, and so on.
fn cpus_in_pinning_order(cores: &[Core]) -> Vec<usize> {
    let threads_per_core = cores.iter().map(|core| core.cpus.len()).max().unwrap_or(0);
    let mut cpus = Vec::new();
    for index in 0..threads_per_core {
        cpus.extend(cores.iter().filter_map(|core| core.cpus.get(index)));
    }
    cpus
}
