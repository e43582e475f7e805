//! Has a target read its memory at the moment when the library guarantees that it is updated.
//!
//! Often that guarantee comes from a call at the origin, such as a flush. The origin then tells the
//! target over UDP (`SideChannel`), and stays out of the library until the target has answered or a
//! timeout has passed. A further library call could deliver late data, and so hide the bug.

use super::areas::{Round, WrongByte, areas};
use super::sample::{Coverage, PeerSample};
use crate::side_channel::{Notice, SideChannel};
use crate::{Buffer, Memory, TargetUpdated};
use bench_core::Result;
use bench_core::clock::real_seconds;
use std::time::Duration;

/// How long an origin waits, without calling the library, for its targets to read their memory.
/// It cannot wait for ever, because a library may need the origin's calls to make progress.
const ORIGIN_TIMEOUT: Duration = Duration::from_millis(250);

/// The wait is extended by the time that a target needs to read its memory at this rate.
const SLOWEST_READ_BYTES_PER_SECOND: f64 = 1e8;

/// The shorter wait of an origin that is also a target. Its own targets may still be inside a
/// burst that needs this rank to call the library.
const TWO_WAY_TIMEOUT: Duration = Duration::from_millis(25);

/// An origin repeats an unanswered notice after this time, and then after twice as long each time.
const FIRST_REPEAT: Duration = Duration::from_millis(1);

/// One rank's part in checking remote completion.
///
/// It makes no call to the library, except through the `Memory` that it is given. That memory must
/// hold the parts of all the threads, in order, from the offset `start`.
pub struct TargetCheck<'a> {
    round: Round<'a>,
    /// The guarantee that this rank has yet to check as a target.
    pending: Option<TargetUpdated>,
    channel: Option<SideChannel>,
    /// The peers of the sample that the side channel has connected.
    connected: PeerSample,
    /// What this rank has tested so far. It is `None` if there is no guarantee to test.
    coverage: Option<Coverage>,
    outcome: Result<Option<WrongByte>>,
}

impl<'a> TargetCheck<'a> {
    /// Notifies this rank's targets that the library has completed the operations.
    pub(crate) fn new(
        round: Round<'a>,
        guarantee: Option<TargetUpdated>,
        channel: Option<SideChannel>,
        sample: PeerSample,
    ) -> Self {
        let untested = Coverage { tested: 0, missed: sample.origins.len() };
        let mut connected = PeerSample::default();
        if let Some(channel) = &channel {
            connected = sample;
            connected.origins.retain(|&origin| channel.is_connected(origin));
            connected.targets.retain(|&target| channel.is_connected(target));
            channel.notify(Notice::Updated, &connected.targets);
        }
        let origins_to_test = match guarantee {
            Some(TargetUpdated::AtTarget(_)) => &round.traffic.routes.origins,
            _ => &connected.origins,
        };
        let pending = if origins_to_test.is_empty() { None } else { guarantee };
        let coverage = guarantee.and(Some(untested));
        Self { round, pending, channel, connected, coverage, outcome: Ok(None) }
    }

    /// Reads and compares this rank's memory, if the guarantee now applies. It does not wait.
    pub fn poll(&mut self, memory: &mut dyn Memory, start: usize) {
        let notifying_origins = &self.connected.origins;
        // Receiving also answers repeated notices, so it goes on after the memory has been read.
        let channel = self.channel.as_ref();
        let is_notified =
            channel.is_some_and(|channel| channel.has_received(Notice::Updated, notifying_origins));
        let origins = match self.pending {
            Some(TargetUpdated::AtTarget(_)) => &self.round.traffic.routes.origins,
            Some(TargetUpdated::AtOrigin(_)) if is_notified => notifying_origins,
            _ => return,
        };
        self.pending = None;
        self.outcome = self.first_wrong_byte(origins, memory, start);
        if let Some(coverage) = &mut self.coverage {
            coverage.tested = origins.len();
            coverage.missed = coverage.missed.saturating_sub(origins.len());
        }
        if let Some(channel) = &self.channel {
            channel.notify(Notice::Seen, notifying_origins);
        }
    }

    /// Polls until this rank's targets have read their memory, or until a timeout. It repeats the
    /// notice to those that have not answered.
    pub fn wait_for_targets(&mut self, memory: &mut dyn Memory, start: usize) {
        let mut time_left = self.timeout();
        let mut interval = FIRST_REPEAT;
        loop {
            let awaited = self.poll_for(interval.min(time_left), memory, start);
            time_left = time_left.saturating_sub(interval);
            let Some(channel) = &self.channel else { return };
            if awaited.is_empty() || time_left.is_zero() {
                return;
            }
            channel.notify(Notice::Updated, &awaited);
            interval *= 2;
        }
    }

    /// Polls for at most `duration`, and returns the targets that have not answered by then.
    fn poll_for(
        &mut self,
        duration: Duration,
        memory: &mut dyn Memory,
        start: usize,
    ) -> Vec<usize> {
        let deadline = real_seconds() + duration.as_secs_f64();
        loop {
            self.poll(memory, start);
            let Some(channel) = &self.channel else { return Vec::new() };
            let awaited = channel.awaited(Notice::Seen, &self.connected.targets);
            if awaited.is_empty() || real_seconds() >= deadline {
                return awaited;
            }
            (self.round.tick)();
            std::thread::yield_now();
        }
    }

    pub(crate) fn coverage(&self) -> Option<Coverage> {
        self.coverage
    }

    pub(crate) fn into_outcome(self) -> Result<Option<WrongByte>> {
        self.outcome
    }

    fn timeout(&self) -> Duration {
        if let Some(TargetUpdated::AtOrigin(_)) = self.pending {
            return TWO_WAY_TIMEOUT;
        }
        // A target may read the areas of all its origins.
        let traffic = self.round.traffic;
        let payload_bytes = self.round.payload_bytes() * traffic.routes.most.origins;
        let bytes = traffic.threads * payload_bytes.min(traffic.part_bytes());
        ORIGIN_TIMEOUT + Duration::from_secs_f64(bytes as f64 / SLOWEST_READ_BYTES_PER_SECOND)
    }

    /// Compares the areas of `origins`, which are sorted.
    fn first_wrong_byte(
        &self,
        origins: &[usize],
        memory: &mut dyn Memory,
        start: usize,
    ) -> Result<Option<WrongByte>> {
        let traffic = self.round.traffic;
        let mut target_areas = areas(traffic, &[Buffer::Target]);
        target_areas.retain(|area| origins.binary_search(&area.peer).is_ok());
        for area in target_areas {
            let part_start = start + area.thread * traffic.part_bytes();
            if let Some(wrong) = self.round.first_wrong_byte(area, memory, part_start)? {
                return Ok(Some(wrong));
            }
        }
        Ok(None)
    }
}
