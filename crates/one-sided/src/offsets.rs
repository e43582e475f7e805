//! Computes the sizes of a rank's buffers, and the offsets of the messages in them.
//!
//! Every buffer has a *part* for each thread, and every part has an *area* for each peer. The timed
//! loop and the data check divide the same buffers differently. The timed loop uses the same
//! addresses as the benchmark that it replaces. The check gives each message a *slot* of its own,
//! and surrounds the slots with *guard* bytes, which no operation may change. The check's areas are
//! larger, so they decide how much memory is allocated. The module `sharing` limits the number of
//! areas if there are many peers.
//!
//! A *burst* is the messages between two synchronisations, and a *round* of the check is one burst
//! with known contents. A *full* round has as many slots as fit in `SLOT_BYTES`, up to the window
//! size. A *short* round may have fewer, to save time.

use crate::traffic::SLOT_BYTES;
use crate::{Buffer, Burst, Spacing, Stream, Traffic};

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

    /// The length of an area that has room for the check's slots, for at least `timed_bytes`, and
    /// for a guard at each end.
    pub(crate) fn checked_area_bytes(&self, timed_bytes: usize) -> usize {
        let slot_bytes = self.spread(self.slots() * (self.size + self.slot_gap())) + self.slack;
        (self.padded)(slot_bytes.max(timed_bytes) + 2 * self.guard_bytes())
    }

    /// The length of an area in the check.
    pub fn area_bytes(&self) -> usize {
        self.layout().area_bytes
    }

    /// Bytes from one thread's part of a target buffer to the next. Every rank gets the same value.
    pub fn part_bytes(&self) -> usize {
        if !self.is_for_kernel {
            return self.layout().target_bytes(self.routes.most.origins);
        }
        let bytes = self.routes.max_peers_per_rank() * self.area_bytes();
        if self.threads == 1 { bytes } else { bytes.next_multiple_of(self.size.max(1)) }
    }

    /// The bytes that this rank uses of each part of a buffer.
    pub fn own_bytes(&self, buffer: Buffer) -> usize {
        let peers = self.routes.own_peers();
        match buffer {
            Buffer::Target => self.layout().target_bytes(peers.origins),
            _ => self.layout().local_bytes(peers.targets),
        }
    }

    /// Returns a function from the index of an area to the offset of the check's first message in
    /// it, from the start of a target's part.
    pub(crate) fn target_offsets(&self) -> impl Fn(usize) -> usize + use<> {
        let area_bytes = self.area_bytes();
        let offset_in_area = self.guard_bytes() + self.offset;
        move |area| area * area_bytes + offset_in_area
    }

    /// Like [`Self::target_offsets`], for the timed loop. Several origins may get the same offset.
    pub(crate) fn timed_target_offsets(&self) -> impl Fn(usize) -> usize + use<> {
        let layout = self.layout();
        let areas =
            if self.is_one_location { 1 } else { layout.timed_areas(self.routes.most.origins) };
        let offset_in_area = self.offset;
        move |area| area % areas * layout.timed_area_bytes + offset_in_area
    }

    /// The timed loop's burst.
    pub fn timed_burst(&self) -> Burst {
        let layout = self.layout();
        let area_bytes = layout.timed_area_bytes;
        let local_areas = layout.timed_areas(self.routes.targets.len());
        let target_offset = self.timed_target_offsets();
        let stream = |(index, &(target, area)): (usize, _)| Stream {
            target,
            local: index % local_areas * area_bytes,
            remote: target_offset(area),
        };
        let stride = if self.is_one_location { 0 } else { self.stride };
        let origins = if self.is_one_location { 0 } else { self.routes.most.origins };
        Burst {
            messages: self.window_size,
            local_stride: stride,
            remote_stride: stride,
            thread_stride: layout.timed_areas(origins) * area_bytes,
            local_thread_stride: local_areas * area_bytes,
            streams: self.routes.targets.iter().enumerate().map(stream).collect(),
            ..self.check_burst()
        }
    }

    /// Whether this rank has several targets, and completes its messages to each before the next.
    pub fn sends_in_turn(&self) -> bool {
        self.in_turn && self.routes.own_peers().targets > 1
    }

    /// The burst of a full round of the check. If peers share areas, use it only for one turn.
    pub fn check_burst(&self) -> Burst {
        let area_bytes = self.area_bytes();
        let target_offset = self.target_offsets();
        let stream = |(index, &(target, area)): (usize, _)| Stream {
            target,
            local: index * area_bytes + self.guard_bytes(),
            remote: target_offset(area),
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
            in_turn: self.sends_in_turn(),
            spacings: self.spacings.unwrap_or([Spacing::CONTIGUOUS; 4]),
            manual_pack: self.manual_pack,
            packs: self.is_on_host,
            streams: self.routes.targets.iter().enumerate().map(stream).collect(),
        }
    }
}
