//! Known data for the check: what each buffer holds before and after an operation.

use crate::{Buffer, Operation, Update};

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// The data of one thread's messages from one rank to another, in one round.
///
/// The target's slots must end as a pattern that depends on all of those and on the offset, and
/// differs in every byte from that of the round before. They begin as something that the
/// operation turns into it. Words are little-endian.
#[derive(Clone, Copy, Debug)]
pub struct Contents {
    pub operation: Operation,
    pub origin: usize,
    pub target: usize,
    pub thread: usize,
    pub round: u64,
}

impl Contents {
    /// A word with the lowest bit of each element set.
    fn low_bits(self) -> u64 {
        u64::MAX / (u64::MAX >> (64 - 8 * self.operation.element))
    }

    /// Word `index` of a buffer, before the operation and after it.
    pub fn words(self, buffer: Buffer) -> impl Fn(u64) -> [u64; 2] {
        let (update, low_bits) = (self.operation.update, self.low_bits());
        let high_bits = low_bits << (8 * self.operation.element - 1);
        let ranks = (self.origin as u64) << 44 ^ (self.target as u64) << 24;
        let owner = ranks ^ (self.thread as u64) << 12 ^ self.round >> 8;
        let seed = (owner + 1).wrapping_mul(0xd6e8_feb8_6659_fd93);
        // The bits in which the target begins wrong, and those that it must end with.
        let (wrong, set) = match update {
            Update::None | Update::AddFloats => (0, 0),
            // A sum leaves the sign bits, so it never overflows.
            Update::Add => (0x55 * EACH_BYTE, 0),
            Update::Increment => (low_bits, low_bits),
            Update::Replace | Update::CompareSwap => (u64::MAX, 0),
        };
        // Every word of every check passes through here, and a call would cost more than the work.
        #[inline(always)]
        move |index| {
            let mixed = (index ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let after = (mixed ^ mixed >> 29 ^ (EACH_BYTE * (self.round & 0xff))) | set;
            let [before, added, after] = match update {
                Update::AddFloats => float_sums(after),
                // The difference of each element: its high bit stops any borrow, and is then mended.
                _ => [
                    after ^ wrong,
                    ((after | high_bits) - ((after ^ wrong) & !high_bits)) ^ high_bits,
                    after,
                ],
            };
            match (buffer, update) {
                (Buffer::Target, _) => [before, after],
                (Buffer::Result, _) => [!before, before],
                (Buffer::Compare, _) => [before; 2],
                (Buffer::Origin, Update::Add | Update::AddFloats) => [added; 2],
                (Buffer::Origin, Update::None) => [!after; 2],
                (Buffer::Origin, _) => [after; 2],
            }
        }
    }
}

/// Two terms and their sum, in each half of a word. They are whole numbers, so the sum is exact.
fn float_sums(bits: u64) -> [u64; 3] {
    let [low, high] = [bits as u32, (bits >> 32) as u32].map(|half| {
        let (first, second) = (half >> 10, (half & 0x3f_ffff) + 1);
        [first, second, first + second].map(|whole| u64::from((whole as f32).to_bits()))
    });
    [0, 1, 2].map(|term| high[term] << 32 | low[term])
}
