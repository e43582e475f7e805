//! This module defines [`Rank`], which holds the services that one rank uses throughout a run.

use crate::clock::{Clock, ClockLimits};
use crate::recovery::heartbeat::Heartbeat;
use crate::{Team, Topology};
use std::sync::Arc;

/// One rank's team, placement, clock and connection to the watchdog.
pub struct Rank<'a> {
    pub team: &'a dyn Team,
    pub topology: &'a Topology,
    /// A benchmark may read this clock for a calibration. Samples must come from `Workers::time`.
    pub clock: &'a dyn Clock,
    pub clock_limits: ClockLimits,
    /// Whether data is checked. It is false under `--no-verify`.
    pub verify: bool,
    pub(crate) heartbeat: &'a Arc<Heartbeat>,
}

impl<'a> Rank<'a> {
    /// Tells the watchdog that long work on the main thread is making progress.
    pub fn tick(&self) {
        self.heartbeat.tick();
    }

    /// Returns a function that does what [`Self::tick`] does, and that any thread may call.
    pub fn progress_reporter(&self) -> impl Fn() + Sync + use<'a> {
        let heartbeat = self.heartbeat;
        || heartbeat.tick()
    }

    pub(crate) fn is_root(&self) -> bool {
        self.team.rank() == 0
    }
}
