//! This module lets the watchdogs on one host see whether each other's ranks make progress. They
//! cannot ask the communication library, which may be the thing that hangs.
//!
//! Each watchdog puts a progress counter in its own thread's name, which the others read from
//! `/proc`. This needs no file, socket or shared memory, so a killed job leaves nothing behind.

use procfs::process::Process;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::fs;

/// The other ranks on this host. Each entry is a rank and its process id.
#[derive(Clone, Default)]
pub struct Neighbours(pub Vec<(usize, u32)>);

/// The name of each visible neighbour's watchdog thread, by rank. A name changes when its rank
/// makes progress.
pub type ProgressMarkers = BTreeMap<usize, String>;

fn thread_name_prefix(rank: usize) -> String {
    format!("watch{rank}:")
}

/// Shows a rank's progress counter to its neighbours by renaming the calling thread.
pub fn publish_progress(rank: usize, counter: u64) {
    // A thread's name has at most 15 bytes, so only the counter's last three digits are shown.
    let name = format!("{}{}", thread_name_prefix(rank), counter % 1000);
    let _ = rustix::thread::set_name(&CString::new(name).unwrap_or_default());
}

impl Neighbours {
    pub fn includes(&self, rank: usize) -> bool {
        self.0.iter().any(|&(neighbour, _)| neighbour == rank)
    }

    /// Reads each neighbour's marker. A rank in another container may not be visible.
    pub fn progress_markers(&self) -> ProgressMarkers {
        let mut markers = ProgressMarkers::new();
        for &(rank, pid) in &self.0 {
            if let Some(name) = watchdog_thread_name(rank, pid) {
                markers.insert(rank, name);
            }
        }
        markers
    }

    /// Returns the rank and process id of each neighbour that a signal or a debugger has stopped.
    pub fn stopped(&self) -> impl Iterator<Item = &(usize, u32)> {
        self.0.iter().filter(|&&(_, pid)| is_stopped(pid))
    }
}

fn watchdog_thread_name(rank: usize, pid: u32) -> Option<String> {
    let prefix = thread_name_prefix(rank);
    for thread in fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten() {
        if let Ok(name) = fs::read_to_string(thread.path().join("comm"))
            && name.starts_with(&prefix)
        {
            return Some(name);
        }
    }
    None
}

fn is_stopped(pid: u32) -> bool {
    let stat = Process::new(pid as i32).and_then(|process| process.stat());
    stat.is_ok_and(|stat| matches!(stat.state, 'T' | 't'))
}
