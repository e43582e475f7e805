//! How much memory a job may still take, so that it can refuse before it allocates.

use super::{field, read};
use crate::{Error, Result};
use rustix::process::{Resource, getrlimit};
use std::path::{Path, PathBuf};

/// Refuses buffers that do not fit. Each of `local_ranks` ranks on this host allocates `bytes`,
/// of which `shared` lie in shared memory that all of them map.
pub(crate) fn admit(bytes: u64, shared: u64, local_ranks: usize) -> Result<()> {
    let ranks = local_ranks as u128;
    let (bytes, shared) = (u128::from(bytes), if ranks > 1 { u128::from(shared) } else { 0 });
    let limits = [
        (bytes + shared * (ranks - 1), address_space(), "address space", "raise ulimit -v"),
        (bytes * ranks, cgroup(), "memory", "raise the cgroup's memory limit (Slurm: --mem)"),
        (bytes * ranks, physical(), "memory", "use a host with more free memory"),
        (shared * ranks, shared_memory(), "shared memory", "enlarge /dev/shm (Docker: --shm-size)"),
    ];
    for (needed, available, what, remedy) in limits {
        if let Some(available) = available.filter(|&available| needed > u128::from(available)) {
            return Err(Error::usage(format!(
                "needs {needed} bytes of {what}, and {available} are available; ask for less, or \
                 {remedy}"
            )));
        }
    }
    Ok(())
}

fn kibibytes(file: &str, key: &str) -> Option<u64> {
    let text = read(file)?;
    field(&text, key)?.trim_end_matches(" kB").parse::<u64>().ok().map(|count| count * 1024)
}

fn physical() -> Option<u64> {
    kibibytes("/proc/meminfo", "MemAvailable")
}

/// The bytes that this process could still map, if `ulimit -v` sets a limit.
pub fn address_space() -> Option<u64> {
    let used = kibibytes("/proc/self/status", "VmSize").unwrap_or(0);
    getrlimit(Resource::As).current.map(|limit| limit.saturating_sub(used))
}

fn shared_memory() -> Option<u64> {
    let stat = rustix::fs::statvfs("/dev/shm").ok().filter(|stat| stat.f_blocks > 0)?;
    Some(stat.f_bavail.saturating_mul(stat.f_frsize))
}

fn cgroup() -> Option<u64> {
    cgroup_room(&read("/proc/self/cgroup")?, Path::new("/sys/fs/cgroup"))
}

/// The least room in any of this process's memory cgroups, of version 1 or 2, or their ancestors.
fn cgroup_room(membership: &str, root: &Path) -> Option<u64> {
    let room_in_line = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
        let (mount, [limit, usage, cache]): (PathBuf, _) = if controllers.is_empty() {
            (root.into(), ["memory.max", "memory.current", "inactive_file"])
        } else if controllers.split(',').any(|controller| controller == "memory") {
            let files = ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"];
            (root.join("memory"), files)
        } else {
            return None;
        };
        let room = |group: &Path| {
            let number = |file| read(mount.join(group).join(file))?.parse::<u64>().ok();
            // The kernel drops cached files before it refuses memory.
            let stat = read(mount.join(group).join("memory.stat")).unwrap_or_default();
            let cache = field(&stat, cache).and_then(|bytes| bytes.parse().ok()).unwrap_or(0);
            Some(number(limit)?.saturating_sub(number(usage)?.saturating_sub(cache)))
        };
        Path::new(path.trim_start_matches('/')).ancestors().filter_map(room).min()
    };
    membership.lines().filter_map(room_in_line).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_ancestor_of_either_cgroup_version_counts() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/memory.max", "1000"),
            ("job/memory.current", "400"),
            ("job/memory.stat", "anon 300\ninactive_file 100"),
            ("job/step/memory.max", "max"),
            ("job/step/memory.current", "10"),
            ("memory/old/memory.limit_in_bytes", "500"),
            ("memory/old/memory.usage_in_bytes", "100"),
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(cgroup_room("0::/job/step", root.path()), Some(700));
        assert_eq!(cgroup_room("5:cpu:/job\n4:memory:/old\n0::/", root.path()), Some(400));
        assert_eq!(cgroup_room("0::/other", root.path()), None);
    }
}
