//! Filling a rank's slots with known words, and finding the first byte that is wrong.

use crate::contents::Contents;
use crate::{Buffer, Memory, Spacing, Traffic};
use bench_core::Result;
use itertools::iproduct;

/// Memory is filled and read in pieces of this many bytes.
const PIECE: usize = 1 << 18;

/// Blocks of this length are generated in place. Shorter ones are generated together, and copied.
const LONG_BLOCK: usize = 256;

/// The bits in which an echo's slot begins unlike the slot that it comes from.
const UNLIKE_THE_ECHO: u64 = 0x0f0f_0f0f_0f0f_0f0f;

/// What the gaps and guards of the origin buffer hold. Each further `Buffer` has the next value.
const GAP: u8 = 0xc4;

/// One thread's messages to or from one peer, in one of this rank's buffers.
#[derive(Clone, Copy)]
pub struct Area {
    pub buffer: Buffer,
    pub thread: usize,
    /// From the start of the thread's part to the first message.
    pub offset: usize,
    pub peer: usize,
}

pub fn areas(traffic: &Traffic, buffers: &[Buffer]) -> Vec<Area> {
    let origins = traffic.routes.origins.iter().enumerate();
    let inward =
        Vec::from_iter(origins.map(|(area, &origin)| (origin, traffic.target_offset(area))));
    let outward = Vec::from_iter(traffic.burst().streams.iter().map(|it| (it.target, it.local)));
    let of_buffer = |&buffer: &Buffer| {
        let peers = if buffer == Buffer::Target { &inward } else { &outward };
        let area = move |(&(peer, offset), thread)| Area { buffer, thread, offset, peer };
        iproduct!(peers, 0..traffic.threads).map(area)
    };
    buffers.iter().flat_map(of_buffer).collect()
}

/// One round of messages that each have a slot of their own.
#[derive(Clone, Copy)]
pub struct Round<'a> {
    pub traffic: &'a Traffic,
    pub rank: usize,
    pub number: u64,
    /// The messages that each thread sends to each target.
    pub slots: usize,
    /// The thread that has the buffers' first part.
    pub first_thread: usize,
    /// Shows the watchdog that long work advances.
    pub tick: &'a (dyn Fn() + Sync),
}

/// A byte that is not what it must be.
pub struct WrongByte {
    /// Where it is, and both values.
    pub description: String,
    pub is_untouched: bool,
    /// Whether the peer sent back what its slot held before the message came.
    pub is_early_echo: bool,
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

    pub fn bytes(&self) -> usize {
        self.slots * self.traffic.size
    }

    /// The slots of an area in a buffer.
    pub fn stretch(&self, buffer: Buffer) -> Stretch {
        let size = self.traffic.size;
        let spacing = match self.traffic.slot_gap() {
            0 => self.traffic.spacing(buffer),
            gap => Spacing { block: size, stride: size + gap },
        };
        Stretch { bytes: spacing.place(self.bytes()), spacing, gap: GAP + buffer as u8 }
    }

    /// Where an area's guards begin in its thread's part: before the slots, and after them.
    fn guards(&self, area: Area) -> [usize; 2] {
        [area.offset - self.traffic.guard_bytes(), area.offset + self.stretch(area.buffer).bytes]
    }

    /// Writes the guards of an area whose thread's part begins at `start`.
    pub fn write_guards(&self, area: Area, memory: &mut dyn Memory, start: usize) -> Result<()> {
        let guard = vec![self.stretch(area.buffer).gap; self.traffic.guard_bytes()];
        if guard.is_empty() {
            return Ok(());
        }
        self.guards(area).into_iter().try_for_each(|at| memory.write(start + at, &guard))
    }

    fn first_wrong_guard_byte(
        &self,
        area: Area,
        memory: &mut dyn Memory,
        start: usize,
    ) -> Result<Option<WrongByte>> {
        let expected = self.stretch(area.buffer).gap;
        let mut guard = vec![0; self.traffic.guard_bytes()];
        if guard.is_empty() {
            return Ok(None);
        }
        for at in self.guards(area) {
            memory.read(start + at, &mut guard)?;
            let Some(index) = guard.iter().position(|&byte| byte != expected) else { continue };
            let position = if at < area.offset {
                format!("a guard byte, {} before the start of message 0", guard.len() - index)
            } else {
                format!("guard byte {index} after message {}", self.slots - 1)
            };
            return Ok(Some(WrongByte {
                description: self.sentence(area, &position, expected, guard[index]),
                is_untouched: false,
                is_early_echo: false,
            }));
        }
        Ok(None)
    }

    /// Each word of an area before the operation, with the bits of `flipped` inverted.
    pub fn words_before(&self, area: Area, flipped: u64) -> impl Fn(u64) -> u64 + use<> {
        let words = self.words(area);
        #[inline(always)]
        move |index| words(index)[0] ^ flipped
    }

    fn words_after(&self, area: Area) -> impl Fn(u64) -> u64 + use<> {
        let words = self.words(area);
        #[inline(always)]
        move |index| words(index)[1]
    }

    /// Each word of an area, before the operation and after it.
    fn words(&self, Area { buffer, thread, peer, .. }: Area) -> impl Fn(u64) -> [u64; 2] + use<> {
        let &Traffic { operation, size, echoes, marker, .. } = self.traffic;
        let (origin, target) =
            if buffer == Buffer::Target { (peer, self.rank) } else { (self.rank, peer) };
        let marker = marker.filter(|_| buffer == Buffer::Target);
        let marker = marker.map(|marker| move |message| marker(origin > target, message));
        let is_echo = echoes && origin < target;
        let (origin, target) = if is_echo { (target, origin) } else { (origin, target) };
        let (thread, round) = (self.first_thread + thread, self.number);
        let words = Contents { operation, origin, target, thread, round }.words(buffer);
        #[inline(always)]
        move |index| match &marker {
            Some(marker) => marked(words(index), index, size as u64, marker),
            None if is_echo && buffer == Buffer::Target => {
                let [before, after] = words(index);
                [before ^ UNLIKE_THE_ECHO, after]
            }
            None => words(index),
        }
    }

    /// Looks at an area whose thread's part begins at `start`, after the operation.
    pub fn first_wrong_byte(
        &self,
        area: Area,
        memory: &mut dyn Memory,
        start: usize,
    ) -> Result<Option<WrongByte>> {
        let word = self.words_after(area);
        let mut expected = Vec::new();
        let mut found = Vec::new();
        let stretch = self.stretch(area.buffer);
        for at in (0..stretch.bytes).step_by(PIECE) {
            stretch.generate(&mut expected, at, &word);
            found.resize(expected.len(), 0);
            memory.read(start + area.offset + at, &mut found)?;
            (self.tick)();
            if found != expected {
                let same = found.iter().zip(&expected).take_while(|(a, b)| a == b).count();
                return Ok(Some(self.describe(area, at + same, found[same])));
            }
        }
        self.first_wrong_guard_byte(area, memory, start)
    }

    fn sentence(&self, area: Area, position: &str, expected: u8, found: u8) -> String {
        format!(
            "in {}, the first bad byte is {position} (thread {}, round {}): \
             expected {expected:#04x}, found {found:#04x}",
            area.buffer.describe(area.peer),
            self.first_thread + area.thread,
            self.number,
        )
    }

    fn describe(&self, area: Area, at: usize, found: u8) -> WrongByte {
        let Stretch { spacing, gap, .. } = self.stretch(area.buffer);
        let size = self.traffic.size;
        let payload = spacing.payload_before(at);
        if let Some(index) = (at % spacing.stride).checked_sub(spacing.block) {
            let last = payload - 1;
            let position = match self.traffic.slot_gap() {
                0 => format!("in the gap after byte {} of message {}", last % size, last / size),
                _ => format!("guard byte {index} after message {}", last / size),
            };
            let description = self.sentence(area, &position, gap, found);
            return WrongByte { description, is_untouched: false, is_early_echo: false };
        }
        let words = self.words(area)(payload as u64 / 8);
        let [before, expected] = words.map(|word| word.to_le_bytes()[payload % 8]);
        let position = format!("byte {} of message {}", payload % size, payload / size);
        let description = self.sentence(area, &position, expected, found);
        let is_early_echo = self.traffic.echoes && found == before ^ UNLIKE_THE_ECHO as u8;
        let is_early_echo = is_early_echo && area.peer < self.rank;
        WrongByte { description, is_untouched: found == before, is_early_echo }
    }
}

/// Bytes of a buffer, with the payload that some words make and any gaps in it.
#[derive(Clone, Copy)]
pub struct Stretch {
    bytes: usize,
    spacing: Spacing,
    gap: u8,
}

impl Stretch {
    pub fn without_gaps(bytes: usize) -> Self {
        Self { bytes, spacing: Spacing::ADJACENT, gap: 0 }
    }

    /// Puts it at `start`, with the words that `word` gives.
    pub fn write(
        self,
        memory: &mut dyn Memory,
        start: usize,
        word: impl Fn(u64) -> u64,
        tick: impl Fn(),
    ) -> Result<()> {
        let mut piece = Vec::new();
        for at in (0..self.bytes).step_by(PIECE) {
            self.generate(&mut piece, at, &word);
            memory.write(start + at, &piece)?;
            tick();
        }
        Ok(())
    }

    /// Makes `piece` the piece that starts `at` bytes into it.
    fn generate(self, piece: &mut Vec<u8>, at: usize, word: &impl Fn(u64) -> u64) {
        let length = PIECE.min(self.bytes - at);
        let first = self.spacing.payload_before(at);
        let end = self.spacing.payload_before(at + length);
        if !self.spacing.has_gaps() || self.spacing.block < LONG_BLOCK {
            piece.resize(end - first, 0);
            write_words(piece, first, word);
            if self.spacing.has_gaps() {
                let payload = std::mem::replace(piece, vec![self.gap; length]);
                self.spacing.spread(piece, at, &payload);
            }
            return;
        }
        piece.resize(length, 0);
        let mut byte = first;
        let mut done = 0;
        while byte < end {
            let start = self.spacing.place(byte) - at;
            let run = (self.spacing.block - byte % self.spacing.block).min(end - byte);
            piece[done..start].fill(self.gap);
            write_words(&mut piece[start..start + run], byte, word);
            byte += run;
            done = start + run;
        }
        piece[done..].fill(self.gap);
    }
}

/// Fills `bytes` with the payload that `word` gives, from its byte `first` on.
pub fn write_words(bytes: &mut [u8], first: usize, word: &impl Fn(u64) -> u64) {
    let (head, rest) = bytes.split_at_mut((first.next_multiple_of(8) - first).min(bytes.len()));
    head.copy_from_slice(&word(first as u64 / 8).to_le_bytes()[first % 8..][..head.len()]);
    let (words, tail) = rest.as_chunks_mut();
    let mut index = first.div_ceil(8) as u64;
    for bytes in words {
        *bytes = word(index).to_le_bytes();
        index += 1;
    }
    tail.copy_from_slice(&word(index).to_le_bytes()[..tail.len()]);
}

/// A target's word `index`, before and after, with a marker in each half that ends a message.
#[inline]
fn marked(mut words: [u64; 2], index: u64, size: u64, marker: impl Fn(u64) -> u32) -> [u64; 2] {
    for (end, shift) in [(8 * index + 4, 0), (8 * index + 8, 32)] {
        // Comparing the factors of two first saves nearly all of the divisions.
        if end.trailing_zeros() >= size.trailing_zeros() && end.is_multiple_of(size) {
            let (marker, mask) = (marker(end / size - 1), u64::from(u32::MAX) << shift);
            for (word, half) in words.iter_mut().zip([!marker, marker]) {
                *word = *word & !mask | u64::from(half) << shift;
            }
        }
    }
    words
}
