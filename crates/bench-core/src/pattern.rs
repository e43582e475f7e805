//! Known data for checks: every byte depends on rank, thread, round and offset.

use std::ops::Range;

/// The most memory that one rank's slots take, unless single messages are larger.
pub const SLOT_BYTES: u64 = 64 << 20;

/// Whose data a buffer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The rank that made the data.
    pub rank: usize,
    /// The thread that made it.
    pub thread: usize,
    /// The round of the check.
    pub round: u64,
}

impl Stamp {
    /// The eight bytes from offset `8 * index`. Each differs from its value a round earlier.
    #[inline]
    pub fn word(self, index: u64) -> u64 {
        const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
        let owner = (self.rank as u64) << 32 ^ (self.thread as u64) << 16 ^ self.round >> 8;
        let mixed = (index ^ (owner + 1).wrapping_mul(0xd6e8_feb8_6659_fd93))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (mixed ^ mixed >> 29) ^ (EACH_BYTE * (self.round & 0xff))
    }

    /// The pattern with the bits of `mask` flipped in every byte.
    pub fn flipped(self, mask: u8) -> Flipped {
        Flipped { stamp: self, mask }
    }

    /// Writes the pattern.
    pub fn fill(self, buffer: &mut [u8]) {
        self.flipped(0).fill(buffer);
    }

    /// Writes the pattern's complement, so that even a one-byte message cannot seem to arrive.
    pub fn poison(self, buffer: &mut [u8]) {
        self.flipped(0).poison(buffer);
    }

    /// Describes the first byte that is not the pattern's, in a buffer of messages of `size` bytes.
    pub fn first_fault(self, buffer: &[u8], size: u64) -> Option<String> {
        self.flipped(0).first_fault(buffer, size)
    }
}

/// A pattern that differs from a [`Stamp`]'s in known bits: what a read-modify-write starts from.
#[derive(Clone, Copy, Debug)]
pub struct Flipped {
    stamp: Stamp,
    mask: u8,
}

impl Flipped {
    #[inline]
    fn bytes(self, word: usize) -> [u8; 8] {
        (self.stamp.word(word as u64) ^ u64::from_le_bytes([self.mask; 8])).to_le_bytes()
    }

    /// As [`Stamp::fill`].
    pub fn fill(self, buffer: &mut [u8]) {
        let (words, rest) = buffer.as_chunks_mut();
        for (index, word) in words.iter_mut().enumerate() {
            *word = self.bytes(index);
        }
        rest.copy_from_slice(&self.bytes(words.len())[..rest.len()]);
    }

    /// As [`Stamp::poison`].
    pub fn poison(self, buffer: &mut [u8]) {
        Self { mask: !self.mask, ..self }.fill(buffer);
    }

    /// As [`Stamp::first_fault`].
    pub fn first_fault(self, buffer: &[u8], size: u64) -> Option<String> {
        let words = buffer.as_chunks().0.iter().enumerate();
        let good = words.take_while(|&(index, word)| *word == self.bytes(index)).count();
        let expected = |offset: usize| self.bytes(offset / 8)[offset % 8];
        let offset = (good * 8..buffer.len()).find(|&offset| buffer[offset] != expected(offset))?;
        let (seen, expected) = (buffer[offset], expected(offset));
        Some(format!(
            "first bad byte is byte {} of message {} (thread {}, round {}): expected \
             {expected:#04x}, found {seen:#04x}{}",
            offset as u64 % size,
            offset as u64 / size,
            self.stamp.thread,
            self.stamp.round,
            if seen == !expected { ", as if it never arrived" } else { "" }
        ))
    }
}

/// How one thread's window of messages is checked: a slot for each, in as many rounds as it takes.
#[derive(Clone, Copy, Debug)]
pub struct Slots {
    /// Messages in one round.
    pub count: u64,
    /// The size of each.
    pub size: u64,
    messages: u64,
}

impl Slots {
    /// The slots of one of `threads` threads that each send `messages` messages of `size` bytes.
    pub fn new(size: u64, messages: u64, threads: usize) -> Self {
        let fit = SLOT_BYTES / threads as u64 / size.max(1);
        Self { count: fit.min(messages).max(1), size, messages }
    }

    /// The bytes that the slots take.
    pub fn bytes(self) -> u64 {
        self.count * self.size
    }

    /// Enough rounds for every message, and at least two, so that stale data shows.
    pub fn rounds(self) -> Range<u64> {
        0..self.messages.div_ceil(self.count).max(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STAMP: Stamp = Stamp { rank: 1, thread: 2, round: 3 };

    fn filled(stamp: Stamp) -> Vec<u8> {
        let mut buffer = vec![0; 63];
        stamp.fill(&mut buffer);
        buffer
    }

    #[test]
    fn any_flipped_byte_is_named() {
        assert_eq!(STAMP.first_fault(&filled(STAMP), 9), None);
        for offset in 0..63 {
            let mut buffer = filled(STAMP);
            buffer[offset] ^= 4;
            let fault = STAMP.first_fault(&buffer, 9).unwrap();
            assert!(fault.contains(&format!("byte {} of message {} ", offset % 9, offset / 9)));
        }
    }

    #[test]
    fn stale_and_poisoned_data_differ_in_every_byte() {
        let mut poisoned = vec![0; 63];
        STAMP.poison(&mut poisoned);
        for wrong in [poisoned, filled(Stamp { round: 2, ..STAMP })] {
            assert!(wrong.iter().zip(filled(STAMP)).all(|(&wrong, right)| wrong != right));
        }
    }

    #[test]
    fn another_senders_data_is_wrong() {
        for other in [Stamp { rank: 0, ..STAMP }, Stamp { thread: 1, ..STAMP }] {
            assert!(STAMP.first_fault(&filled(other)[..8], 8).is_some());
        }
    }

    #[test]
    fn slots_fit_64_mib_and_cover_the_window() {
        let plan = |size, threads| {
            let slots = Slots::new(size, 64, threads);
            (slots.count, slots.rounds().end)
        };
        assert_eq!([plan(8, 1), plan(4 << 20, 2), plan(1 << 30, 1)], [(64, 2), (8, 8), (1, 64)]);
    }
}
