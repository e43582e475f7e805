//! This module reads the sizes of the CPU caches from sysfs.

use crate::parse;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

const SYSFS_CPUS: &str = "/sys/devices/system/cpu";

/// A data cache or a unified cache.
struct Cache {
    /// The list of the CPUs that share the cache. It identifies the cache within its level.
    shared_by: String,
    bytes: u64,
}

/// The size in bytes of each level of a CPU's data cache, starting with L1.
pub fn cache_sizes(cpu: usize) -> Vec<u64> {
    data_caches(Path::new(SYSFS_CPUS), cpu).iter().map(|cache| cache.bytes).collect()
}

/// The total size in bytes of the last-level caches of these CPUs, or 0 if it is unknown.
pub fn last_level_cache(cpus: &[usize]) -> u64 {
    last_level_bytes(Path::new(SYSFS_CPUS), cpus)
}

fn last_level_bytes(root: &Path, cpus: &[usize]) -> u64 {
    let mut distinct_caches = BTreeMap::new();
    for &cpu in cpus {
        if let Some(largest) = data_caches(root, cpu).into_iter().max_by_key(|cache| cache.bytes) {
            distinct_caches.insert(largest.shared_by, largest.bytes);
        }
    }
    distinct_caches.values().sum()
}

fn data_caches(root: &Path, cpu: usize) -> Vec<Cache> {
    let mut caches = Vec::new();
    for index in 0.. {
        let folder = root.join(format!("cpu{cpu}/cache/index{index}"));
        let read = |file: &str| fs::read_to_string(folder.join(file)).ok();
        if read("type").as_deref() == Some("Instruction\n") {
            continue;
        }
        let Some(shared_by) = read("shared_cpu_list") else { break };
        let Some(bytes) = read("size").and_then(|size| parse::whole(&size).ok()) else { break };
        caches.push(Cache { shared_by, bytes });
    }
    caches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_cache_counts_once_and_an_instruction_cache_does_not_count() {
        let root = tempfile::tempdir().unwrap();
        for (cpu, sharers) in [(0, "0-1"), (1, "0-1"), (2, "2-3")] {
            let own = &*cpu.to_string();
            let caches =
                [("Data", "48K", own), ("Instruction", "32K", own), ("Unified", "32768K", sharers)];
            for (index, (kind, size, sharers)) in caches.into_iter().enumerate() {
                let folder = root.path().join(format!("cpu{cpu}/cache/index{index}"));
                fs::create_dir_all(&folder).unwrap();
                for (file, text) in [("type", kind), ("size", size), ("shared_cpu_list", sharers)] {
                    fs::write(folder.join(file), format!("{text}\n")).unwrap();
                }
            }
        }
        let mebibytes = |cpus: &[usize]| last_level_bytes(root.path(), cpus) >> 20;
        assert_eq!(mebibytes(&[0, 1]), 32);
        assert_eq!(mebibytes(&[0, 1, 2]), 64);
        assert_eq!(mebibytes(&[9]), 0);
        let kibibytes = data_caches(root.path(), 0).into_iter().map(|cache| cache.bytes >> 10);
        assert_eq!(Vec::from_iter(kibibytes), [48, 32768]);
    }
}
