//! This module finds the socket, NUMA node, last-level cache and core of each CPU.

use super::files::{cpu_list, entries, number};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::path::Path;

/// Where a CPU is in its host.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct CpuLocation {
    pub socket: usize,
    /// The number of the NUMA node.
    pub numa: usize,
    /// A number that the CPUs of one last-level cache share.
    pub cache: usize,
}

/// A number that the hardware threads of one core share.
pub type CoreId = usize;

/// Locates every online CPU. It returns `None` if sysfs does not describe them all.
pub fn locate_all(sysfs: &Path) -> Option<HashMap<usize, (CpuLocation, CoreId)>> {
    let cpu_folders = sysfs.join("devices/system/cpu");
    let online = cpu_list(&cpu_folders.join("online"))?;
    let nodes = numa_node_by_cpu(sysfs);

    // Every rank of a host does this, so a list that many CPUs share is read for only one of them.
    let mut caches = HashMap::new();
    let mut cores = HashMap::new();
    let mut first_cpu_by_socket = HashMap::new();
    let mut located = HashMap::new();
    for cpu in online {
        let folder = cpu_folders.join(format!("cpu{cpu}"));
        // The id is -1 if the firmware does not describe sockets.
        let socket = number(&folder.join("topology/physical_package_id"))?.max(0) as usize;
        let first_in_socket = *first_cpu_by_socket.entry(socket).or_insert(cpu);
        let siblings_file = folder.join("topology/thread_siblings_list");
        let core = group_id(&mut cores, cpu, || cpu_list(&siblings_file));
        let cache = group_id(&mut caches, cpu, || last_level_cache_sharers(&folder));
        let location = CpuLocation {
            socket,
            numa: nodes.get(&cpu).copied().unwrap_or(0),
            cache: cache.unwrap_or(first_in_socket),
        };
        located.insert(cpu, (location, core.unwrap_or(cpu)));
    }
    Some(located)
}

/// The lowest CPU of the group that `cpu` belongs to. `known` remembers it for all members.
fn group_id(
    known: &mut HashMap<usize, usize>,
    cpu: usize,
    read_members: impl FnOnce() -> Option<Vec<usize>>,
) -> Option<usize> {
    if let Some(&id) = known.get(&cpu) {
        return Some(id);
    }
    let members = read_members()?;
    let id = *members.iter().min()?;
    known.extend(members.into_iter().map(|member| (member, id)));
    Some(id)
}

/// A kernel without NUMA support lists no nodes. A node that has only memory, such as HBM, lists no
/// CPUs.
fn numa_node_by_cpu(sysfs: &Path) -> HashMap<usize, usize> {
    let mut nodes = HashMap::new();
    for (name, folder) in entries(&sysfs.join("devices/system/node")) {
        let Some(Ok(node)) = name.strip_prefix("node").map(str::parse) else { continue };
        for cpu in cpu_list(&folder.join("cpulist")).unwrap_or_default() {
            nodes.insert(cpu, node);
        }
    }
    nodes
}

/// The CPUs that share a CPU's L3 cache, or its L2 cache if it has no L3.
fn last_level_cache_sharers(cpu_folder: &Path) -> Option<Vec<usize>> {
    let mut caches = Vec::new();
    for (_name, folder) in entries(&cpu_folder.join("cache")) {
        if let Some(level @ (2 | 3)) = number(&folder.join("level")) {
            caches.push((level, folder));
        }
    }
    let (_level, folder) = caches.into_iter().max()?;
    cpu_list(&folder.join("shared_cpu_list"))
}
