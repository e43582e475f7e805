//! This module chooses how Flux binds ranks if each must stay within one NUMA node.

use bench_core::Hardware;
use itertools::Itertools;
use std::collections::BTreeMap;

/// The value of `cpu-affinity` that spreads a host's ranks over its NUMA nodes, each within one.
///
/// Flux has no policy for that. Its `per-task` divides the cores evenly, so a host's only rank gets
/// all of them. The CPUs are therefore listed, as they are on this host, which is part of the job.
pub(super) fn numa_affinity(hardware: &Hardware, ranks_per_host: usize) -> String {
    let mut cpus_by_node = BTreeMap::<usize, Vec<usize>>::new();
    for (&cpu, (location, _core)) in hardware.cpus.iter().sorted() {
        cpus_by_node.entry(location.numa).or_default().push(cpu);
    }
    let nodes = cpus_by_node.values().map(|cpus| as_ranges(cpus)).collect_vec();
    if nodes.is_empty() {
        return "per-task".to_owned();
    }
    let mut bindings = (0..ranks_per_host).map(|rank| &nodes[rank * nodes.len() / ranks_per_host]);
    format!("map:{}", bindings.join(";"))
}

/// Writes ascending numbers in a form such as `0-3,8-11`.
fn as_ranges(cpus: &[usize]) -> String {
    let runs = cpus.chunk_by(|&cpu, &next| cpu + 1 == next);
    runs.map(|run| format!("{}-{}", run[0], run[run.len() - 1])).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rank_is_bound_to_one_numa_node_however_many_ranks_a_host_has() {
        let mut hardware = Hardware::default();
        assert_eq!(numa_affinity(&hardware, 1), "per-task");
        for cpu in 0..16 {
            hardware.cpus.entry(cpu).or_default().0.numa = cpu % 8 / 4;
        }
        assert_eq!(numa_affinity(&hardware, 1), "map:0-3,8-11");
        assert_eq!(numa_affinity(&hardware, 2), "map:0-3,8-11;4-7,12-15");
        assert_eq!(numa_affinity(&hardware, 3), "map:0-3,8-11;0-3,8-11;4-7,12-15");
    }
}
