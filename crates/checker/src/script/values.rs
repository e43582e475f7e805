//! This module generates the values in a script's arrays, and chooses them so that a bug would change
//! the result.
//!
//! A *script* is a test program stored as data. Its random values are a hash of the position, the
//! array's seed and the script's *salt*, so trying another salt gives new values. A *run* is a
//! sequence of adjacent elements that share one value. It is one element, except in huge arrays.

use super::element::Number;
use super::{Contents, Effect, Location, Reduction, Script};

/// The constants of the hash that generates random values, both here and in reproducers.
pub(crate) const HASH_MULTIPLIERS: [u64; 3] =
    [0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f, 0xd6e8feb86659fd93];

/// The search for good values stops here. A `bool` has so few values that it needs many tries.
const MAX_SALT: u64 = 1 << 14;

impl<C> Script<C> {
    pub(crate) fn salted(&self, seed: u64) -> u64 {
        1000 * self.salt + seed
    }

    /// Returns the value of the `run`th run of equal elements in an array.
    fn value(&self, contents: Contents, rank: usize, run: usize) -> Number {
        match contents {
            Contents::Random(seed) => self.random_value(self.salted(seed), run),
            Contents::Sequence { first, per_rank, period } => {
                let contender = rank / self.contender_stride();
                Number::real((first + per_rank * contender + run % period) as i128)
            }
        }
    }

    /// The `fill` function of a reproducer must compute the same values.
    fn random_value(&self, seed: u64, run: usize) -> Number {
        let [index_multiplier, seed_multiplier, final_multiplier] = HASH_MULTIPLIERS;
        let mut hash = (run as u64 + 1).wrapping_mul(index_multiplier);
        hash ^= seed.wrapping_mul(seed_multiplier);
        hash ^= hash >> 32;
        hash = hash.wrapping_mul(final_multiplier);

        let unused_bits = 64 - self.value_bits;
        let mut first = if self.element.is_signed() {
            i128::from(hash as i64 >> unused_bits)
        } else {
            i128::from(hash >> unused_bits)
        };
        // Floating-point values are odd, so that no product is a negative zero.
        if self.element.is_floating() {
            first |= 1;
        }
        let second = if self.element.has_two_parts() { ((hash >> 8) & 15) | 1 } else { 0 };
        Number { first, second: second.into() }
    }

    /// Returns the bytes of an array with the given contents, with one element for each run.
    pub(super) fn encode(&self, array: usize, contents: Contents, rank: usize) -> Vec<u8> {
        let size = self.element.size();
        let runs = self.arrays[array].length / self.run_length;
        let mut bytes = vec![0; runs * size];
        for (run, element) in bytes.chunks_mut(size).enumerate() {
            self.element.encode(self.value(contents, rank, run), element);
        }
        bytes
    }

    /// Returns the value that rank 0 would have at a location's `index`th element.
    fn value_at(&self, location: Location, index: usize, contents: Contents) -> Number {
        self.value(contents, 0, location.position(index) / self.run_length)
    }

    fn initial_number(&self, location: Location, index: usize) -> Number {
        self.value_at(location, index, self.arrays[location.array].contents)
    }

    /// Returns the initial value of the first element at a location.
    pub fn initial_value(&self, location: Location) -> i128 {
        self.initial_number(location, 0).first
    }

    /// Whether a value lies in the lower half of the range of the script's random values.
    pub fn is_in_lower_half(&self, value: i128) -> bool {
        let midpoint = if self.element.is_signed() { 0 } else { 1 << (self.value_bits - 1) };
        value < midpoint
    }

    /// Changes the script's random values until they satisfy `is_good`.
    pub fn change_values_until(&mut self, is_good: impl Fn(&Self) -> bool) {
        while self.salt < MAX_SALT && !is_good(self) {
            self.salt += 1;
        }
    }

    /// Whether both the first and the last element of an operation would be wrong if the library
    /// dropped the operation, or read its source buffer too late.
    pub fn would_detect_bugs_in(&self, effect: &Effect) -> bool {
        let last = effect.count.saturating_sub(1);
        [0, last].into_iter().all(|index| {
            self.update_is_visible(effect, index) && self.local_buffers_differ(effect, index)
        })
    }

    fn update_is_visible(&self, effect: &Effect, index: usize) -> bool {
        let Some(origin) = effect.origin else {
            return true;
        };
        if effect.reduction == Reduction::NoOp || !self.arrays[origin.array].contents.is_random() {
            return true;
        }
        let old = self.initial_number(effect.target, index);
        let operand = self.initial_number(origin, index);
        let late_operand = self.value_at(origin, index, Contents::after_reuse(origin.array));
        let new = effect.reduction.apply(old, operand);
        if new == old || new == effect.reduction.apply(old, late_operand) {
            return false;
        }
        // A library that confuses signed and unsigned types gets the order of two values wrong only
        // if they lie in different halves of the range.
        if matches!(effect.reduction, Reduction::Min | Reduction::Max) {
            return self.is_in_lower_half(old.first) != self.is_in_lower_half(operand.first);
        }
        true
    }

    /// Whether the result buffer, and a compare value that is meant to be unequal, start with values
    /// that differ from the target's.
    fn local_buffers_differ(&self, effect: &Effect, index: usize) -> bool {
        let old = self.initial_number(effect.target, index);
        let differs = |location: Location| self.initial_number(location, index) != old;
        let is_meant_to_be_equal = |compare: Location| {
            self.arrays[compare.array].contents == self.arrays[effect.target.array].contents
        };
        effect.result.is_none_or(differs)
            && effect
                .compare
                .is_none_or(|compare| is_meant_to_be_equal(compare) || differs(compare))
    }
}
