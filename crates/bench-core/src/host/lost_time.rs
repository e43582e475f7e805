//! This module reads the kernel's counters of the time during which threads could not run.

use procfs::ProcessCGroup;
use procfs::process::Process;
use rustix::thread::Pid;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

/// The column of `schedstat` that counts the nanoseconds spent waiting on a run queue, from 0.
const RUN_QUEUE_COLUMN: usize = 1;

/// The column of a CPU's line in `/proc/stat` that counts steal time, from 0.
const STEAL_COLUMN: usize = 7;

/// A thread of this process, and the CPU that it is pinned to.
pub struct PinnedThread {
    pub id: Pid,
    pub cpu: usize,
}

/// The seconds that one thread lost. A counter is `None` if the kernel does not provide it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LostTime {
    pub cpu: usize,
    /// The thread was runnable, but waited on the run queue.
    pub waited: Option<f64>,
    /// A hypervisor ran something else on the thread's CPU. This counter rises in steps of
    /// [`steal_time_resolution`].
    pub stolen: Option<f64>,
    /// The thread's cgroup was over its CPU quota. This is a sum over all of the cgroup's CPUs.
    pub throttled: Option<f64>,
}

impl LostTime {
    /// Reads the current totals of each thread.
    pub fn read(threads: &[PinnedThread]) -> Vec<Self> {
        static OWN_CGROUPS: LazyLock<Vec<ProcessCGroup>> = LazyLock::new(|| {
            let groups = Process::myself().and_then(|process| process.cgroups());
            groups.map_or(Vec::new(), |groups| groups.0)
        });
        let throttled = throttled_seconds(&OWN_CGROUPS, Path::new("/sys/fs/cgroup"));
        let proc_stat = fs::read_to_string("/proc/stat").unwrap_or_default();
        let read_thread = |&PinnedThread { id, cpu }: &PinnedThread| {
            let schedstat = format!("/proc/self/task/{}/schedstat", id.as_raw_pid());
            let waited_nanoseconds = number_in_file(Path::new(&schedstat), "", RUN_QUEUE_COLUMN);
            let stolen_ticks = number_in_text(&proc_stat, &format!("cpu{cpu} "), STEAL_COLUMN);
            Self {
                cpu,
                waited: waited_nanoseconds.map(|nanoseconds| nanoseconds / 1e9),
                stolen: stolen_ticks.map(|ticks| ticks * steal_time_resolution()),
                throttled,
            }
        };
        threads.iter().map(read_thread).collect()
    }

    /// The time lost between an `earlier` reading and this one.
    pub fn since(self, earlier: Self) -> Self {
        let increase = |now: Option<f64>, before: Option<f64>| Some((now? - before?).max(0.0));
        Self {
            cpu: self.cpu,
            waited: increase(self.waited, earlier.waited),
            stolen: increase(self.stolen, earlier.stolen),
            throttled: increase(self.throttled, earlier.throttled),
        }
    }
}

/// The seconds in one tick of `/proc/stat`.
pub fn steal_time_resolution() -> f64 {
    1.0 / procfs::ticks_per_second() as f64
}

/// Where one version of the cgroup file system counts throttling.
struct ThrottleCounter {
    mount: &'static str,
    /// The start of the counter's line in `cpu.stat`.
    prefix: &'static str,
    units_per_second: f64,
}

const CGROUP_V1: ThrottleCounter =
    ThrottleCounter { mount: "cpu", prefix: "throttled_time ", units_per_second: 1e9 };
const CGROUP_V2: ThrottleCounter =
    ThrottleCounter { mount: "", prefix: "throttled_usec ", units_per_second: 1e6 };

/// The total seconds for which these cgroups and their ancestors have been throttled.
fn throttled_seconds(groups: &[ProcessCGroup], root: &Path) -> Option<f64> {
    let mut total = None;
    for group in groups {
        let counter = if group.hierarchy == 0 {
            CGROUP_V2
        } else if group.controllers.iter().any(|controller| controller == "cpu") {
            CGROUP_V1
        } else {
            continue;
        };
        for ancestor in Path::new(group.pathname.trim_start_matches('/')).ancestors() {
            let file = root.join(counter.mount).join(ancestor).join("cpu.stat");
            if let Some(units) = number_in_file(&file, counter.prefix, 0) {
                *total.get_or_insert(0.0) += units / counter.units_per_second;
            }
        }
    }
    total
}

fn number_in_file(file: &Path, prefix: &str, column: usize) -> Option<f64> {
    number_in_text(&fs::read_to_string(file).ok()?, prefix, column)
}

/// Finds the first line that starts with `prefix`, and parses the given column of the rest of it.
fn number_in_text(text: &str, prefix: &str, column: usize) -> Option<f64> {
    let rest = text.lines().find_map(|line| line.strip_prefix(prefix))?;
    rest.split_whitespace().nth(column)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn throttling_counts_in_every_ancestor_of_either_cgroup_version() {
        let root = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("job/cpu.stat", "usage_usec 9\nnr_throttled 4\nthrottled_usec 2000000"),
            ("job/step/cpu.stat", "usage_usec 9\nthrottled_usec 500000"),
            ("plain/cpu.stat", "usage_usec 9"),
            ("cpu/old/cpu.stat", "nr_throttled 4\nthrottled_time 3000000000"),
        ] {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let seconds = |membership: &str| {
            let groups: procfs::ProcessCGroups =
                procfs::FromRead::from_read(membership.as_bytes()).unwrap();
            throttled_seconds(&groups.0, root.path())
        };
        assert_eq!(seconds("0::/job/step"), Some(2.5));
        assert_eq!(seconds("4:cpu,cpuacct:/old\n3:cpuset:/job\n0::/"), Some(3.0));
        assert_eq!(seconds("0::/plain"), None);
    }
}
