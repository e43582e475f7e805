//! Writes generated test data into a region of a buffer, one chunk at a time.
//!
//! A *region* is a range of a buffer. In a strided buffer it alternates between *blocks*, which
//! hold the message data (the *payload*), and *gaps*, which hold a fixed byte.

use crate::{Memory, Spacing};
use bench_core::Result;

/// Memory is written and read in chunks of this many bytes, to bound the size of the copies.
pub const CHUNK_BYTES: usize = 1 << 18;

/// Blocks of at least this length are generated in place. Shorter blocks are generated together
/// and then unpacked.
const LONG_BLOCK_BYTES: usize = 256;

/// The shape of a region of a buffer. A function from an index to an 8-byte word supplies the
/// payload.
#[derive(Clone, Copy)]
pub struct Region {
    /// The length, with the gaps.
    pub bytes: usize,
    pub spacing: Spacing,
    /// The value of every byte in the gaps.
    pub gap_byte: u8,
}

impl Region {
    pub fn contiguous(bytes: usize) -> Self {
        Self { bytes, spacing: Spacing::CONTIGUOUS, gap_byte: 0 }
    }

    /// Writes the region at `start`, with the payload that `word` gives. It calls `tick` after
    /// each chunk.
    pub fn write(
        self,
        memory: &mut dyn Memory,
        start: usize,
        word: impl Fn(u64) -> u64,
        tick: impl Fn(),
    ) -> Result<()> {
        let mut chunk = Vec::new();
        for offset in (0..self.bytes).step_by(CHUNK_BYTES) {
            self.generate_chunk(&mut chunk, offset, &word);
            memory.write(start + offset, &chunk)?;
            tick();
        }
        Ok(())
    }

    /// Replaces `chunk` with the chunk that begins `offset` bytes into the region.
    pub fn generate_chunk(self, chunk: &mut Vec<u8>, offset: usize, word: &impl Fn(u64) -> u64) {
        let spacing = self.spacing;
        let length = CHUNK_BYTES.min(self.bytes - offset);
        let payload_start = spacing.payload_before(offset);
        let payload_end = spacing.payload_before(offset + length);
        if !spacing.has_gaps() || spacing.block < LONG_BLOCK_BYTES {
            chunk.resize(payload_end - payload_start, 0);
            write_words(chunk, payload_start, word);
            if spacing.has_gaps() {
                let payload = std::mem::replace(chunk, vec![self.gap_byte; length]);
                spacing.unpack_chunk(chunk, offset, &payload);
            }
            return;
        }
        chunk.resize(length, 0);
        let mut payload_byte = payload_start;
        let mut written = 0;
        while payload_byte < payload_end {
            let start = spacing.offset_of(payload_byte) - offset;
            let left_in_block = spacing.block - payload_byte % spacing.block;
            let bytes = left_in_block.min(payload_end - payload_byte);
            chunk[written..start].fill(self.gap_byte);
            write_words(&mut chunk[start..start + bytes], payload_byte, word);
            payload_byte += bytes;
            written = start + bytes;
        }
        chunk[written..].fill(self.gap_byte);
    }
}

/// Fills `bytes` with the payload that `word` gives, starting from byte `first` of that payload.
pub fn write_words(bytes: &mut [u8], first: usize, word: &impl Fn(u64) -> u64) {
    let head_length = (first.next_multiple_of(8) - first).min(bytes.len());
    let (head, rest) = bytes.split_at_mut(head_length);
    let head_word = word(first as u64 / 8).to_le_bytes();
    head.copy_from_slice(&head_word[first % 8..][..head_length]);

    let (whole_words, tail) = rest.as_chunks_mut();
    let mut index = first.div_ceil(8) as u64;
    for whole_word in whole_words {
        *whole_word = word(index).to_le_bytes();
        index += 1;
    }
    tail.copy_from_slice(&word(index).to_le_bytes()[..tail.len()]);
}

/// The index of the first byte in which two slices of equal length differ.
pub fn first_difference(found: &[u8], expected: &[u8]) -> Option<usize> {
    // Comparing whole slices is much faster, and they are nearly always equal.
    if found == expected {
        return None;
    }
    found.iter().zip(expected).position(|(found, expected)| found != expected)
}

/// Reads a little-endian integer of up to 8 bytes.
pub fn integer_from_le_bytes(bytes: &[u8]) -> u64 {
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(word)
}
