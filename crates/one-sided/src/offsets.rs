//! Computes the sizes of a rank's buffers, and the offsets of the messages in them.
//!
//! Every buffer has a *part* for each thread, and every part has an *area* for each peer. The timed
//! loop and the data check divide the same buffers differently. The timed loop uses the same
//! addresses as the benchmark that it replaces. The check gives each message a *slot* of its own,
//! and surrounds the slots with *guard* bytes, which no operation may change. The check's areas are
//! larger, so they decide how much memory is allocated.
//!
//! A *burst* is the messages between two synchronisations, and a *round* of the check is one burst
//! with known contents. A *full* round has as many slots as fit in `SLOT_BYTES`, up to the window
//! size. A *short* round may have fewer, to save time.

use crate::traffic::SLOT_BYTES;
use crate::{Buffer, Burst, Routes, Spacing, Stream, Traffic};

/// The most memory for the slots of a short round, which need not have a whole window in flight.
pub(crate) const SHORT_ROUND_BYTES: usize = 4 << 20;

/// The length of a guard. It is a cache line, so that messages keep their alignment within one.
pub const GUARD_BYTES: usize = 64;

/// The length of a guard for messages of whole pages, which then stay aligned to pages.
pub const PAGE_GUARD_BYTES: usize = 4096;

/// An area with more slots than this has guards only at its ends, to limit the memory they take.
const MAX_GUARDED_SLOTS: usize = 4096;

impl Traffic {
    /// How many messages an area holds in a full round of the check.
    pub fn slots(&self) -> usize {
        self.messages_in(SLOT_BYTES).clamp(1, self.window_size)
    }

    /// How many it holds in a short round: at least two, unless a full round has only one.
    pub(crate) fn short_slots(&self) -> usize {
        let slots = self.messages_in(SHORT_ROUND_BYTES).max(2).min(self.slots());
        slots - slots % self.slot_multiple.min(slots)
    }

    /// How many messages each area can have if all of a buffer's areas share `bytes`.
    fn messages_in(&self, bytes: usize) -> usize {
        let bytes_per_area = bytes / self.threads / self.routes.max_peers_per_rank();
        bytes_per_area / self.spread(self.size).max(1)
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
        if self.is_for_kernel || self.spacings.is_some() || self.slots() > MAX_GUARDED_SLOTS {
            return 0;
        }
        self.guard_bytes()
    }

    pub fn spacing(&self, buffer: Buffer) -> Spacing {
        self.spacings.map_or(Spacing::CONTIGUOUS, |spacings| spacings[buffer as usize])
    }

    /// The bytes that a payload spans, with its gaps, in the buffer that has the widest gaps.
    pub(crate) fn spread(&self, payload_bytes: usize) -> usize {
        let extents = Buffer::ALL.map(|buffer| self.spacing(buffer).offset_of(payload_bytes));
        extents.into_iter().fold(payload_bytes, usize::max)
    }

    /// The bytes of a thread's part of a local buffer. With blocks, the second half is for packing.
    pub fn local_bytes(&self) -> usize {
        let halves = if self.spacings.is_some() { 2 } else { 1 };
        halves * self.own_bytes(Buffer::Origin)
    }

    /// The length of an area in the timed loop.
    pub(crate) fn timed_area_bytes(&self) -> usize {
        // Packed messages lie one after another, even if they all come from the same address.
        let slots = if self.spacings.is_some() { self.window_size } else { self.slots() };
        let payload = (self.stride * self.window_size).max(slots * self.size);
        (self.padded)(self.spread(payload) + self.slack)
    }

    /// The length of an area in the check.
    pub fn area_bytes(&self) -> usize {
        let slot_bytes = self.slots() * (self.size + self.slot_gap()) + self.slack;
        (self.padded)(slot_bytes.max(self.timed_area_bytes()) + 2 * self.guard_bytes())
    }

    /// Bytes from one thread's part of a target buffer to the next. Every rank gets the same value.
    pub fn part_bytes(&self) -> usize {
        if !self.is_for_kernel {
            return self.routes.most.origins * self.area_bytes();
        }
        let bytes = self.routes.max_peers_per_rank() * self.area_bytes();
        if self.threads == 1 { bytes } else { bytes.next_multiple_of(self.size.max(1)) }
    }

    /// The bytes that this rank uses of each part of a buffer.
    pub fn own_bytes(&self, buffer: Buffer) -> usize {
        let Routes { origins, targets, .. } = &self.routes;
        let areas = if buffer == Buffer::Target { origins.len() } else { targets.len() };
        areas * self.area_bytes()
    }

    /// The offset of the check's first message in an area, from the start of a target's part.
    pub(crate) fn target_offset(&self, area: usize) -> usize {
        area * self.area_bytes() + self.guard_bytes() + self.offset
    }

    /// The offset of the timed loop's first message in an area, from the start of a target's part.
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
            ..self.check_burst()
        }
    }

    /// The burst of a full round of the check.
    pub fn check_burst(&self) -> Burst {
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
            spacings: self.spacings.unwrap_or([Spacing::CONTIGUOUS; 4]),
            manual_pack: self.manual_pack,
            packs: self.is_on_host,
            streams: self.routes.targets.iter().enumerate().map(stream).collect(),
        }
    }
}
