//! Has a target read its memory at the moment when the library guarantees that it is updated.
//!
//! Often that guarantee comes from a call at the origin, such as a flush. The origin then tells the
//! target over UDP (`SideChannel`), and stays out of the library until the target has answered or a
//! timeout has passed. A further library call could deliver late data, and so hide the bug.

use super::areas::{Round, WrongByte, areas};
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

/// One rank's part in checking remote completion.
///
/// It makes no call to the library, except through the `Memory` that it is given. That memory must
/// hold the parts of all the threads, in order, from the offset `start`.
pub struct TargetCheck<'a> {
    round: Round<'a>,
    /// The guarantee that this rank has yet to check as a target.
    pending: Option<TargetUpdated>,
    channel: Option<SideChannel>,
    outcome: Result<Option<WrongByte>>,
}

impl<'a> TargetCheck<'a> {
    /// Notifies this rank's targets that the library has completed the operations.
    pub(crate) fn new(
        round: Round<'a>,
        guarantee: Option<TargetUpdated>,
        channel: Option<SideChannel>,
    ) -> Self {
        let routes = &round.traffic.routes;
        if let Some(channel) = &channel {
            channel.notify(Notice::Updated, &routes.target_ranks());
        }
        let pending = if routes.origins.is_empty() { None } else { guarantee };
        Self { round, pending, channel, outcome: Ok(None) }
    }

    /// Whether this rank has yet to read its memory.
    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    /// Reads and compares this rank's memory, if the guarantee now applies. It does not wait.
    pub fn poll(&mut self, memory: &mut dyn Memory, start: usize) {
        let origins = &self.round.traffic.routes.origins;
        let is_guaranteed = match (self.pending, &mut self.channel) {
            (Some(TargetUpdated::AtTarget(_)), _) => true,
            (Some(TargetUpdated::AtOrigin(_)), Some(channel)) => {
                channel.has_received(Notice::Updated, origins)
            }
            _ => false,
        };
        if !is_guaranteed {
            return;
        }
        self.pending = None;
        self.outcome = self.first_wrong_byte(memory, start);
        if let Some(channel) = &self.channel {
            channel.notify(Notice::Seen, origins);
        }
    }

    /// Polls until this rank's targets have read their memory, or until a timeout.
    pub fn wait_for_targets(&mut self, memory: &mut dyn Memory, start: usize) {
        let targets = self.round.traffic.routes.target_ranks();
        let deadline = real_seconds() + self.timeout().as_secs_f64();
        loop {
            self.poll(memory, start);
            let Some(channel) = &mut self.channel else { return };
            if channel.has_received(Notice::Seen, &targets) || real_seconds() >= deadline {
                return;
            }
            (self.round.tick)();
            std::thread::yield_now();
        }
    }

    pub(crate) fn into_outcome(self) -> Result<Option<WrongByte>> {
        self.outcome
    }

    fn timeout(&self) -> Duration {
        if let Some(TargetUpdated::AtOrigin(_)) = self.pending {
            return TWO_WAY_TIMEOUT;
        }
        // A target reads the areas of all its origins.
        let traffic = self.round.traffic;
        let bytes = self.round.payload_bytes() * traffic.threads * traffic.routes.most.origins;
        ORIGIN_TIMEOUT + Duration::from_secs_f64(bytes as f64 / SLOWEST_READ_BYTES_PER_SECOND)
    }

    fn first_wrong_byte(&self, memory: &mut dyn Memory, start: usize) -> Result<Option<WrongByte>> {
        let traffic = self.round.traffic;
        for area in areas(traffic, &[Buffer::Target]) {
            let part_start = start + area.thread * traffic.part_bytes();
            if let Some(wrong) = self.round.first_wrong_byte(area, memory, part_start)? {
                return Ok(Some(wrong));
            }
        }
        Ok(None)
    }
}
