//! This module detects a launcher that hangs after one of its ranks has died.
//!
//! It reads the *case log*, a file in which the benchmark records its cases and how it ended.

use bench_core::log_scan::LogFollower;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

/// How long a launcher may keep running after a rank has died.
const LAUNCHER_EXIT_TIMEOUT: Duration = Duration::from_secs(15);

/// Watches the case log of one launch.
pub(super) struct HangDetector<'a> {
    case_log: &'a Path,
    follower: LogFollower,
    /// When the log of the previous launch was opened. A death in that log does not count.
    previous_log: Option<SystemTime>,
    last_check: Instant,
    last_length: Option<u64>,
}

impl<'a> HangDetector<'a> {
    pub fn new(case_log: &'a Path, previous_log: Option<SystemTime>) -> Self {
        let follower = LogFollower::new(case_log);
        Self { case_log, follower, previous_log, last_check: Instant::now(), last_length: None }
    }

    /// Returns true if the log reports a death and has not grown for `LAUNCHER_EXIT_TIMEOUT`.
    pub fn poll(&mut self) -> bool {
        if self.last_check.elapsed() < LAUNCHER_EXIT_TIMEOUT {
            return false;
        }
        self.last_check = Instant::now();
        let length = self.case_log.metadata().ok().map(|metadata| metadata.len());
        if length != self.last_length {
            self.last_length = length;
            return false;
        }
        self.follower.launch_that_died().is_some_and(|opened| Some(opened) != self.previous_log)
    }
}
