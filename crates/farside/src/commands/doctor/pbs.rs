//! This module chooses the resources that a PBS job asks for on each node.
//!
//! A job that names none gets one CPU and, with PBS's default cgroup settings, 256 MB of memory. That
//! is so even if it has the node to itself.

use itertools::Itertools;
use launch::machine::{output_of, which};

/// What to ask for if PBS does not describe its nodes.
const SMALL_NODE: NodeSize = NodeSize { cpus: 8, gibibytes: 16 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct NodeSize {
    cpus: u64,
    gibibytes: u64,
}

/// The resources of one chunk in `select`, such as `ncpus=64:mem=230gb`.
pub fn chunk_resources() -> String {
    let listing = which("pbsnodes").and_then(|program| output_of(&program, &["-a"]));
    let size = listing.and_then(|text| most_common_size(&text)).unwrap_or(SMALL_NODE);
    format!("ncpus={}:mem={}gb", size.cpus, size.gibibytes)
}

/// `listing` is the output of `pbsnodes -a`, which has a paragraph for each host.
fn most_common_size(listing: &str) -> Option<NodeSize> {
    let counts = listing.split("\n\n").filter_map(node_size).counts();
    let (size, _count) = counts.into_iter().max_by_key(|&(size, count)| (count, size))?;
    Some(size)
}

fn node_size(paragraph: &str) -> Option<NodeSize> {
    let available = |resource: &str| {
        let prefix = format!("resources_available.{resource} = ");
        paragraph.lines().find_map(|line| line.trim().strip_prefix(&prefix))
    };
    let cpus = available("ncpus")?.parse().ok()?;
    // Nodes of one kind differ a little in their memory, and the job must fit all of them.
    let gibibytes = (parse_bytes(available("mem")?)? / 10 * 9) >> 30;
    if cpus == 0 || gibibytes == 0 {
        return None;
    }
    Some(NodeSize { cpus, gibibytes })
}

/// Parses a size such as `263724000kb`. PBS's units are powers of 1,024.
fn parse_bytes(size: &str) -> Option<u64> {
    let (count, unit) = size.split_at(size.find(|letter: char| !letter.is_ascii_digit())?);
    let power = ["b", "kb", "mb", "gb", "tb"].iter().position(|&name| name == unit)?;
    count.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_job_asks_for_the_most_common_kind_of_node() {
        let node = |cpus: u32, memory: &str| {
            format!(
                "node\n     state = free\n     resources_available.mem = {memory}\n     \
                 resources_available.ncpus = {cpus}\n     resources_assigned.ncpus = 0\n\n"
            )
        };
        let nodes = [node(192, "2tb"), node(64, "263724000kb"), node(64, "257540mb")];
        let listing = nodes.concat() + &node(0, "0b").repeat(3);
        assert_eq!(most_common_size(&listing), Some(NodeSize { cpus: 64, gibibytes: 226 }));
        assert_eq!(most_common_size("pbsnodes: Server has no node list"), None);
    }
}
