//! Signs of life between the watchdogs of one host, which may not ask the runtime.
//!
//! Each watchdog counts its rank's advances in its own thread's name, and `/proc` shows that to the
//! others. It takes no file, socket or shared memory, so nothing is left behind.

use procfs::process::Process;
use std::{collections::BTreeMap, ffi::CString, fs};

/// The other ranks on this host, each with its process id.
#[derive(Clone, Default)]
pub struct Neighbours(pub Vec<(usize, u32)>);

fn prefix(rank: usize) -> String {
    format!("watch{rank}:")
}

/// Renames the calling thread. A name has room for 15 bytes.
pub fn show_advances(rank: usize, advances: u64) {
    let name = CString::new(format!("{}{}", prefix(rank), advances % 1000));
    let _ = rustix::thread::set_name(&name.unwrap_or_default());
}

impl Neighbours {
    pub fn includes(&self, rank: usize) -> bool {
        self.0.iter().any(|neighbour| neighbour.0 == rank)
    }

    /// What each rank shows. One in another container may be out of sight.
    pub fn signs(&self) -> BTreeMap<usize, String> {
        let sign = |&(rank, pid): &(usize, u32)| {
            let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
            let mut names = threads.flat_map(|it| fs::read_to_string(it.path().join("comm")));
            Some((rank, names.find(|name| name.starts_with(&prefix(rank)))?))
        };
        self.0.iter().filter_map(sign).collect()
    }

    pub fn stopped(&self) -> impl Iterator<Item = &(usize, u32)> {
        let stat = |pid: u32| Process::new(pid as i32)?.stat();
        self.0.iter().filter(move |it| stat(it.1).is_ok_and(|stat| matches!(stat.state, 'T' | 't')))
    }
}
