//! Says what each area of a rank's buffers must hold in one round of the check, and finds the
//! first byte that is wrong.
//!
//! A buffer has a *part* for each thread, a part has an *area* for each peer, and an area has a
//! *slot* for each message. No operation may change the *guard* bytes around the slots, or the
//! *gaps* between the blocks of a strided message. A *round* sends one untimed message for each
//! slot, and then compares the memory.

use super::contents::{Contents, Word};
use super::region::{CHUNK_BYTES, Region, first_difference};
use crate::{Buffer, Memory, Spacing, Traffic};
use bench_core::Result;

/// In a ping-pong that echoes its data, the two ranks' slots begin different in these bits. That
/// shows when a rank sent back its slot before the message had arrived in it.
const ECHO_BITS: u64 = 0x0f0f_0f0f_0f0f_0f0f;

/// The value of the gaps and guards in the origin buffer. Each further `Buffer` has the next value.
const FIRST_GAP_BYTE: u8 = 0xc4;

/// The slots for one thread's messages to or from one peer, in one of this rank's buffers.
#[derive(Clone, Copy)]
pub struct Area {
    pub buffer: Buffer,
    pub thread: usize,
    /// Bytes from the start of the thread's part to the first slot.
    pub offset: usize,
    pub peer: usize,
}

/// Lists this rank's areas in `buffers`, ordered by buffer, then by peer, then by thread.
pub fn areas(traffic: &Traffic, buffers: &[Buffer]) -> Vec<Area> {
    let streams = traffic.check_burst().streams;
    let mut areas = Vec::new();
    for &buffer in buffers {
        let mut add_peer = |peer, offset| {
            areas.extend((0..traffic.threads).map(|thread| Area { buffer, thread, offset, peer }));
        };
        if buffer == Buffer::Target {
            let target_offset = traffic.target_offsets();
            for (&origin, &area) in traffic.routes.origins.iter().zip(&traffic.routes.origin_areas)
            {
                add_peer(origin, target_offset(area));
            }
        } else {
            for stream in &streams {
                add_peer(stream.target, stream.local);
            }
        }
    }
    areas
}

/// One round of the check: a burst in which every message has a slot of its own.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub traffic: &'a Traffic,
    pub rank: usize,
    pub number: u64,
    /// How many messages each thread sends to each target.
    pub slots: usize,
    /// The thread that uses the first part of each buffer.
    pub first_thread: usize,
    /// Tells the watchdog that a long comparison is making progress.
    pub tick: &'a (dyn Fn() + Sync),
}

/// A byte that does not have its expected value.
pub struct WrongByte {
    /// Says where the byte is, and gives the expected and the actual value.
    pub description: String,
    /// Whether the byte still has the value that it had before the operation.
    pub is_unchanged: bool,
    /// Whether the peer echoed what its slot held before the message arrived.
    pub is_early_echo: bool,
}

impl WrongByte {
    /// A byte in a guard or a gap, which no operation may change.
    fn outside_payload(description: String) -> Self {
        Self { description, is_unchanged: false, is_early_echo: false }
    }
}

impl<'a> Round<'a> {
    /// A round with only as many slots as `Traffic::short_slots` allows.
    pub fn short(
        traffic: &'a Traffic,
        rank: usize,
        number: u64,
        tick: &'a (dyn Fn() + Sync),
    ) -> Self {
        Self { traffic, rank, number, slots: traffic.short_slots(), first_thread: 0, tick }
    }

    /// The bytes of payload in each area.
    pub fn payload_bytes(&self) -> usize {
        self.slots * self.traffic.size
    }

    /// The shape of an area's slots in a buffer, with the gaps or guards between them.
    pub fn region(&self, buffer: Buffer) -> Region {
        let size = self.traffic.size;
        let spacing = match self.traffic.slot_gap() {
            0 => self.traffic.spacing(buffer),
            gap => Spacing { block: size, stride: size + gap },
        };
        Region {
            bytes: spacing.offset_of(self.payload_bytes()),
            spacing,
            gap_byte: FIRST_GAP_BYTE + buffer as u8,
        }
    }

    /// The offsets in a thread's part of the guards before and after an area's slots.
    fn guard_offsets(&self, area: Area) -> [usize; 2] {
        [area.offset - self.traffic.guard_bytes(), area.offset + self.region(area.buffer).bytes]
    }

    /// Writes the guards of an area. The thread's part begins at `part_start` in `memory`.
    pub fn write_guards(
        &self,
        area: Area,
        memory: &mut dyn Memory,
        part_start: usize,
    ) -> Result<()> {
        let guard = vec![self.region(area.buffer).gap_byte; self.traffic.guard_bytes()];
        if guard.is_empty() {
            return Ok(());
        }
        for offset in self.guard_offsets(area) {
            memory.write(part_start + offset, &guard)?;
        }
        Ok(())
    }

    /// Gives each word of an area before the operation, with the bits of `inverted` inverted.
    pub fn words_before(&self, area: Area, inverted: u64) -> impl Fn(u64) -> u64 + use<> {
        let words = self.words(area);
        #[inline(always)]
        move |index| words(index).before ^ inverted
    }

    fn words_after(&self, area: Area) -> impl Fn(u64) -> u64 + use<> {
        let words = self.words(area);
        #[inline(always)]
        move |index| words(index).after
    }

    fn words(&self, area: Area) -> impl Fn(u64) -> Word + use<> {
        let is_target = area.buffer == Buffer::Target;
        let mut contents = Contents {
            operation: self.traffic.operation,
            origin: if is_target { area.peer } else { self.rank },
            target: if is_target { self.rank } else { area.peer },
            thread: self.first_thread + area.thread,
            round: self.number,
        };
        let is_from_higher_rank = contents.origin > contents.target;
        // The lower rank of an echoing pair sends the data that it received from the higher one.
        let is_echo = self.traffic.echoes && contents.origin < contents.target;
        if is_echo {
            std::mem::swap(&mut contents.origin, &mut contents.target);
        }
        let words = contents.words(area.buffer);
        let marker = if is_target { self.traffic.marker } else { None };
        let size = self.traffic.size as u64;
        #[inline(always)]
        move |index| {
            let mut word = words(index);
            if let Some(marker) = marker {
                insert_markers(&mut word, index, size, |message| {
                    marker(is_from_higher_rank, message)
                });
            } else if is_echo && is_target {
                word.before ^= ECHO_BITS;
            }
            word
        }
    }

    /// Compares an area and its guards with what they must hold after the operation. The thread's
    /// part begins at `part_start` in `memory`.
    pub fn first_wrong_byte(
        &self,
        area: Area,
        memory: &mut dyn Memory,
        part_start: usize,
    ) -> Result<Option<WrongByte>> {
        let word = self.words_after(area);
        let region = self.region(area.buffer);
        let mut expected = Vec::new();
        let mut found = Vec::new();
        for offset in (0..region.bytes).step_by(CHUNK_BYTES) {
            region.generate_chunk(&mut expected, offset, &word);
            found.resize(expected.len(), 0);
            memory.read(part_start + area.offset + offset, &mut found)?;
            (self.tick)();
            if let Some(index) = first_difference(&found, &expected) {
                return Ok(Some(self.wrong_byte(area, offset + index, found[index])));
            }
        }
        self.first_wrong_guard_byte(area, memory, part_start)
    }

    fn first_wrong_guard_byte(
        &self,
        area: Area,
        memory: &mut dyn Memory,
        part_start: usize,
    ) -> Result<Option<WrongByte>> {
        let expected = self.region(area.buffer).gap_byte;
        let mut guard = vec![0; self.traffic.guard_bytes()];
        if guard.is_empty() {
            return Ok(None);
        }
        for offset in self.guard_offsets(area) {
            memory.read(part_start + offset, &mut guard)?;
            let Some(index) = guard.iter().position(|&byte| byte != expected) else { continue };
            let position = if offset < area.offset {
                format!("a guard byte, {} before the start of message 0", guard.len() - index)
            } else {
                format!("guard byte {index} after message {}", self.slots - 1)
            };
            let description = self.describe(area, &position, expected, guard[index]);
            return Ok(Some(WrongByte::outside_payload(description)));
        }
        Ok(None)
    }

    /// Classifies the wrong value `found`, which lies `offset` bytes after an area's first slot.
    fn wrong_byte(&self, area: Area, offset: usize, found: u8) -> WrongByte {
        let Region { spacing, gap_byte, .. } = self.region(area.buffer);
        let size = self.traffic.size;
        let payload_byte = spacing.payload_before(offset);
        if let Some(index_in_gap) = (offset % spacing.stride).checked_sub(spacing.block) {
            let previous_byte = payload_byte - 1;
            let message = previous_byte / size;
            let position = if self.traffic.slot_gap() == 0 {
                format!("in the gap after byte {} of message {message}", previous_byte % size)
            } else {
                format!("guard byte {index_in_gap} after message {message}")
            };
            return WrongByte::outside_payload(self.describe(area, &position, gap_byte, found));
        }
        let word = self.words(area)(payload_byte as u64 / 8);
        let initial = word.before.to_le_bytes()[payload_byte % 8];
        let expected = word.after.to_le_bytes()[payload_byte % 8];
        let position = format!("byte {} of message {}", payload_byte % size, payload_byte / size);
        let peer_echoes = self.traffic.echoes && area.peer < self.rank;
        WrongByte {
            description: self.describe(area, &position, expected, found),
            is_unchanged: found == initial,
            is_early_echo: peer_echoes && found == initial ^ ECHO_BITS as u8,
        }
    }

    fn describe(&self, area: Area, position: &str, expected: u8, found: u8) -> String {
        format!(
            "in {}, the first bad byte is {position} (thread {}, round {}): \
             expected {expected:#04x}, found {found:#04x}",
            area.buffer.describe(area.peer),
            self.first_thread + area.thread,
            self.number,
        )
    }
}

/// Puts a marker into each 4-byte half of the target's word `index` that ends a message of `size`
/// bytes. `marker` gives the marker of a message from its number.
#[inline]
fn insert_markers(word: &mut Word, index: u64, size: u64, marker: impl Fn(u64) -> u32) {
    for half in 0..2 {
        let end = 8 * index + 4 * (half + 1);
        // Comparing the factors of two first saves nearly all of the divisions.
        if end.trailing_zeros() >= size.trailing_zeros() && end.is_multiple_of(size) {
            let marker = marker(end / size - 1);
            let shift = 32 * half;
            let other_half = !(u64::from(u32::MAX) << shift);
            word.before = (word.before & other_half) | (u64::from(!marker) << shift);
            word.after = (word.after & other_half) | (u64::from(marker) << shift);
        }
    }
}
