//! Where messages lie in a rank's buffers.
//!
//! Every buffer has a part for each thread, and every part an area for each peer. The timed loop
//! and the check divide the same buffers differently. The timed loop uses the original's addresses.
//! The check gives each message a slot of its own and surrounds the slots with guard bytes, which
//! no operation may change. Its areas are larger, so they decide how much is allocated.

use crate::traffic::SLOT_BYTES;
use crate::{Buffer, Burst, Routes, Spacing, Stream, Traffic};

/// Takes the place of `SLOT_BYTES` in a short round, which need not have the whole window in flight.
pub(crate) const SHORT_ROUND_BYTES: usize = 4 << 20;

/// The length of a guard. It is a cache line, so that messages keep their alignment within one.
pub const GUARD_BYTES: usize = 64;

/// The length of a guard for messages of whole pages, which then stay aligned to pages.
pub const PAGE_GUARD_BYTES: usize = 4096;

/// An area with more slots than this has guards only at its ends, to limit the memory they take.
const MOST_GUARDED_SLOTS: usize = 4096;

impl Traffic {
    /// The messages in a full round of the check.
    pub fn slots(&self) -> usize {
        self.messages_in(SLOT_BYTES).clamp(1, self.window_size)
    }

    /// The messages in a short round. There are two if a full round has as many.
    pub(crate) fn short_slots(&self) -> usize {
        let slots = self.messages_in(SHORT_ROUND_BYTES).max(2).min(self.slots());
        slots - slots % self.slot_multiple.min(slots)
    }

    /// How many messages each area can have if all of a buffer's areas share `bytes`.
    fn messages_in(&self, bytes: usize) -> usize {
        let room = bytes / self.threads / self.routes.most_areas();
        room / self.spread(self.size).max(1)
    }

    /// The guard bytes before an area's first slot, and after its last.
    pub fn guard_bytes(&self) -> usize {
        match self.size {
            0 => 0,
            size if size.is_multiple_of(PAGE_GUARD_BYTES) => PAGE_GUARD_BYTES,
            _ => GUARD_BYTES,
        }
    }

    /// The guard bytes between two slots. Messages with blocks have gaps of their own instead.
    pub(crate) fn slot_gap(&self) -> usize {
        if self.is_for_kernel || self.spacings.is_some() || self.slots() > MOST_GUARDED_SLOTS {
            return 0;
        }
        self.guard_bytes()
    }

    pub fn spacing(&self, buffer: Buffer) -> Spacing {
        self.spacings.map_or(Spacing::ADJACENT, |spacings| spacings[buffer as usize])
    }

    /// The room that some payload takes in the buffer with the widest gaps.
    pub(crate) fn spread(&self, bytes: usize) -> usize {
        Buffer::ALL
            .map(|buffer| self.spacing(buffer).place(bytes))
            .into_iter()
            .fold(bytes, usize::max)
    }

    /// The bytes of a thread's part of a local buffer. With blocks, the second half is for packing.
    pub fn local_bytes(&self) -> usize {
        self.own_bytes(Buffer::Origin) << usize::from(self.spacings.is_some())
    }

    /// The length of an area in the timed loop.
    pub(crate) fn timed_area_bytes(&self) -> usize {
        // Packed messages lie one after another, even if they all come from one place.
        let slots = if self.spacings.is_some() { self.window_size } else { self.slots() };
        let payload = (self.stride * self.window_size).max(slots * self.size);
        (self.padded)(self.spread(payload) + self.slack)
    }

    /// The length of an area in the check.
    pub fn area_bytes(&self) -> usize {
        let slots = self.slots() * (self.size + self.slot_gap()) + self.slack;
        (self.padded)(slots.max(self.timed_area_bytes()) + 2 * self.guard_bytes())
    }

    /// From one thread's part of a target buffer to the next. It is the same on every rank.
    pub fn part_bytes(&self) -> usize {
        if !self.is_for_kernel {
            return self.routes.most.origins * self.area_bytes();
        }
        let bytes = self.routes.most_areas() * self.area_bytes();
        if self.threads == 1 { bytes } else { bytes.next_multiple_of(self.size.max(1)) }
    }

    /// The bytes that this rank uses of each part of a buffer.
    pub fn own_bytes(&self, buffer: Buffer) -> usize {
        let Routes { origins, targets, .. } = &self.routes;
        self.area_bytes() * if buffer == Buffer::Target { origins.len() } else { targets.len() }
    }

    /// Where the check's messages from a target's `area`th origin begin in each of its parts.
    pub(crate) fn target_offset(&self, area: usize) -> usize {
        area * self.area_bytes() + self.guard_bytes() + self.offset
    }

    /// The same for the timed loop's messages.
    pub(crate) fn timed_target_offset(&self, area: usize) -> usize {
        if self.is_one_location {
            self.offset
        } else {
            area * self.timed_area_bytes() + self.offset
        }
    }

    /// The timed loop's burst.
    pub fn timed_burst(&self) -> Burst {
        let area_bytes = self.timed_area_bytes();
        let stream = |(index, &(target, area)): (usize, _)| Stream {
            target,
            local: index * area_bytes,
            remote: self.timed_target_offset(area),
        };
        let stride = if self.is_one_location { 0 } else { self.stride };
        let areas = if self.is_one_location { 0 } else { self.routes.most.origins };
        Burst {
            messages: self.window_size,
            local_stride: stride,
            remote_stride: stride,
            thread_stride: areas * area_bytes,
            local_thread_stride: self.routes.targets.len() * area_bytes,
            streams: self.routes.targets.iter().enumerate().map(stream).collect(),
            ..self.burst()
        }
    }

    /// The burst of a full round of the check.
    pub fn burst(&self) -> Burst {
        let stream = |(index, &(target, area)): (usize, _)| Stream {
            target,
            local: index * self.area_bytes() + self.guard_bytes(),
            remote: self.target_offset(area),
        };
        let stride = self.size + self.slot_gap();
        Burst {
            operation: self.operation,
            size: self.size,
            messages: self.slots(),
            local_stride: stride,
            remote_stride: stride,
            thread_stride: self.part_bytes(),
            local_thread_stride: self.own_bytes(Buffer::Origin),
            in_turn: self.in_turn && self.routes.targets.len() > 1,
            spacings: self.spacings.unwrap_or([Spacing::ADJACENT; 4]),
            by_hand: self.by_hand,
            packs: self.is_on_host,
            streams: self.routes.targets.iter().enumerate().map(stream).collect(),
        }
    }
}
