//! Generates the test data of the check: what each buffer holds before and after an operation.
//!
//! A *round* is one untimed pass of the check, and a *slot* is the memory of one message. Each word
//! is a hash of its position, so origin and target compute the same data without communicating.

use crate::{Buffer, Operation, Update};

/// Multiplying a byte by this repeats it in all eight bytes of a word.
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// Identifies the data of one thread's messages from one rank to another, in one round.
///
/// The target's slots must end with values that depend on all of these fields and on the offset,
/// and that differ in every byte from those of the previous round. The slots begin with values
/// that the operation turns into the final ones. Words are little-endian.
#[derive(Clone, Copy, Debug)]
pub struct Contents {
    pub operation: Operation,
    pub origin: usize,
    pub target: usize,
    pub thread: usize,
    pub round: u64,
}

/// One 8-byte word of a buffer, before and after the operation.
#[derive(Clone, Copy)]
pub struct Word {
    pub before: u64,
    pub after: u64,
}

impl Word {
    #[inline(always)]
    fn unchanged(value: u64) -> Self {
        Self { before: value, after: value }
    }
}

/// One word of the target, and the addend that turns `before` into `after` if the operation adds.
struct Sum {
    before: u64,
    addend: u64,
    after: u64,
}

impl Contents {
    /// Returns a function from an index to that word of `buffer`.
    pub fn words(self, buffer: Buffer) -> impl Fn(u64) -> Word {
        let update = self.operation.update;
        let element_bits = 8 * self.operation.element;
        // These have the lowest and the highest bit of each element set.
        let low_bits = u64::MAX / (u64::MAX >> (64 - element_bits));
        let high_bits = low_bits << (element_bits - 1);
        // The bits of the target that the operation changes.
        let changed_bits = match update {
            Update::None | Update::AddFloats => 0,
            // The sign bits stay as they are, so that a sum never overflows.
            Update::Add => 0x55 * EACH_BYTE,
            Update::Increment => low_bits,
            Update::Replace | Update::CompareSwap => u64::MAX,
        };
        // An increment must turn an even number into an odd one, to change only the lowest bit.
        let final_ones = if update == Update::Increment { low_bits } else { 0 };
        let seed = self.seed();
        let round_bits = EACH_BYTE * (self.round & 0xff);
        // This runs for every word of every check, and a call would cost more than the work.
        #[inline(always)]
        move |index| {
            let hash = (index ^ seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let bits = (hash ^ (hash >> 29) ^ round_bits) | final_ones;
            let Sum { before, addend, after } = match update {
                Update::AddFloats => float_sum(bits),
                _ => integer_sum(bits ^ changed_bits, bits, high_bits),
            };
            match (buffer, update) {
                (Buffer::Target, _) => Word { before, after },
                (Buffer::Result, _) => Word { before: !before, after: before },
                (Buffer::Compare, _) => Word::unchanged(before),
                (Buffer::Origin, Update::Add | Update::AddFloats) => Word::unchanged(addend),
                (Buffer::Origin, Update::None) => Word::unchanged(!after),
                (Buffer::Origin, _) => Word::unchanged(after),
            }
        }
    }

    /// Hashes all that identifies the data, apart from the low byte of the round.
    fn seed(self) -> u64 {
        let ranks = ((self.origin as u64) << 44) ^ ((self.target as u64) << 24);
        let identity = ranks ^ ((self.thread as u64) << 12) ^ (self.round >> 8);
        (identity + 1).wrapping_mul(0xd6e8_feb8_6659_fd93)
    }
}

/// Subtracts all the elements of a word at once. Both words must have the same `high_bits`.
#[inline(always)]
fn integer_sum(before: u64, after: u64, high_bits: u64) -> Sum {
    // Setting each element's high bit stops a borrow from reaching the next element.
    let difference = (after | high_bits) - (before & !high_bits);
    Sum { before, addend: difference ^ high_bits, after }
}

/// Makes a sum of two floats in each half of a word. They are integers, so the sum is exact.
fn float_sum(bits: u64) -> Sum {
    let float_bits = |integer: u32| u64::from((integer as f32).to_bits());
    let sum_of_half = |half: u32| {
        let before = half >> 10;
        let addend = (half & 0x3f_ffff) + 1;
        Sum {
            before: float_bits(before),
            addend: float_bits(addend),
            after: float_bits(before + addend),
        }
    };
    let low = sum_of_half(bits as u32);
    let high = sum_of_half((bits >> 32) as u32);
    Sum {
        before: (high.before << 32) | low.before,
        addend: (high.addend << 32) | low.addend,
        after: (high.after << 32) | low.after,
    }
}
