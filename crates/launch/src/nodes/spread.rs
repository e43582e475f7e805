//! This module gives a rank to every node that is alive.

use crate::{LaunchContext, LaunchOptions};
use bench_core::{Error, Result};
use itertools::Itertools;
use results::hosts::{HostSet, fold_hosts};

/// `options` without the `dead_hosts`, and with one rank for each node unless they give a number.
///
/// A given number of ranks shrinks with the number of nodes, so that no node gets more ranks than
/// the user meant it to have.
pub fn on_every_node(
    options: &LaunchOptions,
    context: &LaunchContext,
    dead_hosts: &[String],
) -> Result<LaunchOptions> {
    let dead = HostSet::from_iter(dead_hosts);
    let offered = context.offered_hosts(options);
    let alive = offered.iter().filter(|host| !dead.contains(host)).collect_vec();
    let has_lost_nodes = alive.len() < offered.len();
    if has_lost_nodes && alive.len() < offered.len().min(2) {
        let hosts = fold_hosts(offered);
        return Err(Error::system(format!("too few of {hosts} can start a rank; use other hosts")));
    }

    let node_count = match &context.allocation {
        Some(job) if offered.is_empty() && options.launcher.is_none() => job.nodes,
        _ => alive.len(),
    };
    let mut spread = options.clone();
    match options.ranks.map(|ranks| ranks as usize) {
        None if node_count > 1 => spread.ranks = Some(node_count as u32),
        Some(ranks) if has_lost_nodes && ranks > node_count => {
            let ranks_per_node = (ranks / offered.len()).max(1);
            spread.ranks = Some((ranks_per_node * node_count) as u32);
        }
        _ => {}
    }
    if has_lost_nodes || !options.hosts.is_empty() {
        spread.hosts = alive.into_iter().take(spread.rank_count()).cloned().collect();
    }
    Ok(spread)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Allocation, Scheduler};
    use results::hosts::parse_hosts;

    #[test]
    fn dead_nodes_take_their_ranks_with_them_unless_the_job_has_spare_nodes() {
        let job = Allocation::on_hosts(Scheduler::Pbs, parse_hosts("n[1-8]").unwrap());
        let context = LaunchContext { allocation: Some(job), ..LaunchContext::default() };
        for (given, dead, ranks, hosts) in [
            (None, &[][..], 8, "n[1-8]"),
            (None, &["n2"], 7, "n[1,3-8]"),
            (Some(32), &["n2"], 28, "n[1,3-8]"),
            (Some(4), &["n2"], 4, "n[1,3-5]"),
        ] {
            let options = LaunchOptions { ranks: given, ..LaunchOptions::default() };
            let dead = dead.iter().map(ToString::to_string).collect_vec();
            let spread = on_every_node(&options, &context, &dead).unwrap();
            assert_eq!(spread.rank_count(), ranks);
            assert_eq!(fold_hosts(context.used_hosts(&spread)), hosts);
        }
    }
}
