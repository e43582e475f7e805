//! This module finds out whether a case log reports the death of a launch, without parsing the log.
//! The log of a long run can be very large.

use serde::Deserialize;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The start of the line that reports a death. JSON has no line break within a value, so this cannot
/// occur anywhere else.
const DEATH: &[u8] = b"\n{\"LaunchEnds\":{\"Died\"";

/// The start of the log, which the time of its opening follows.
const OPENING: &[u8] = b"{\"opened\":";

/// Follows a log that grows, and reads each part of it once.
pub struct LogFollower {
    path: PathBuf,
    /// When the log that has been searched was opened. A new launch replaces the log.
    opened: Option<SystemTime>,
    searched_bytes: u64,
    has_death: bool,
}

impl LogFollower {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), opened: None, searched_bytes: 0, has_death: false }
    }

    /// If the log reports a death, this returns when that log was opened.
    pub fn launch_that_died(&mut self) -> Option<SystemTime> {
        let file = File::open(&self.path).ok()?;
        let opened = read_opening_time(&file)?;
        if self.opened != Some(opened) {
            *self = Self { opened: Some(opened), ..Self::new(&self.path) };
        }
        if !self.has_death {
            let length = file.metadata().ok()?.len();
            // The last search may have ended in the middle of the line.
            let start = self.searched_bytes.saturating_sub(DEATH.len() as u64);
            self.has_death = has_death_after(&file, start, &mut vec![0; 1 << 16]);
            self.searched_bytes = length;
        }
        if self.has_death { Some(opened) } else { None }
    }
}

/// When a log was opened, which distinguishes one launch's log from another's.
pub fn opening_time(log: &Path) -> Option<SystemTime> {
    read_opening_time(&File::open(log).ok()?)
}

fn read_opening_time(file: &File) -> Option<SystemTime> {
    let mut start = [0; 128];
    let length = file.read_at(&mut start, 0).ok()?;
    let rest = start[..length].strip_prefix(OPENING)?;
    SystemTime::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()
}

/// Whether one of the last lines of a log reports a death. A signal handler may call this.
pub(super) fn has_recent_death(file: &File) -> bool {
    const SEARCHED_BYTES: u64 = 16 << 10;
    let length = rustix::fs::fstat(file).map_or(0, |status| status.st_size as u64);
    // A signal handler has little stack.
    has_death_after(file, length.saturating_sub(SEARCHED_BYTES), &mut [0; 512])
}

fn has_death_after(file: &File, mut offset: u64, buffer: &mut [u8]) -> bool {
    loop {
        let length = file.read_at(buffer, offset).unwrap_or(0);
        if length < DEATH.len() {
            return false;
        }
        if buffer[..length].windows(DEATH.len()).any(|bytes| bytes == DEATH) {
            return true;
        }
        // Consecutive reads overlap, in case the line begins at the end of one.
        offset += (length - DEATH.len() + 1) as u64;
    }
}
