//! This module reduces one value from each rank of a [`Team`] to one result, which every rank gets.
//! The cost of each of these operations grows with the logarithm of the number of ranks.

use super::{Reduction, Team};
use crate::Work;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A value that converts to a signed word and back, such that a larger value has a larger word.
pub trait OrderedWord: Copy {
    fn to_word(self) -> i64;
    fn from_word(word: i64) -> Self;
}

impl OrderedWord for u64 {
    fn to_word(self) -> i64 {
        self.cast_signed() ^ i64::MIN
    }

    fn from_word(word: i64) -> Self {
        (word ^ i64::MIN).cast_unsigned()
    }
}

impl OrderedWord for usize {
    fn to_word(self) -> i64 {
        (self as u64).to_word()
    }

    fn from_word(word: i64) -> Self {
        u64::from_word(word) as usize
    }
}

/// The bits of a positive number already sort as the number does. Those of a negative number sort in
/// reverse, so all but the sign are inverted.
impl OrderedWord for f64 {
    fn to_word(self) -> i64 {
        let bits = self.to_bits().cast_signed();
        if bits < 0 { bits ^ i64::MAX } else { bits }
    }

    fn from_word(word: i64) -> Self {
        let bits = if word < 0 { word ^ i64::MAX } else { word };
        Self::from_bits(bits.cast_unsigned())
    }
}

impl dyn Team + '_ {
    /// Whether `condition` holds on any rank.
    pub fn any(&self, condition: bool) -> bool {
        self.reduce_word(condition.into(), Reduction::Max) != 0
    }

    pub fn max<T: OrderedWord>(&self, value: T) -> T {
        T::from_word(self.reduce_word(value.to_word(), Reduction::Max))
    }

    pub fn min<T: OrderedWord>(&self, value: T) -> T {
        // Inverting the bits reverses the order of signed words.
        T::from_word(!self.reduce_word(!value.to_word(), Reduction::Max))
    }

    /// The sum over all ranks. It wraps around.
    pub fn sum(&self, value: u64) -> u64 {
        self.reduce_word(value.cast_signed(), Reduction::Sum).cast_unsigned()
    }

    /// The work of all ranks together.
    pub fn total_work(&self, work: Work) -> Work {
        let mut counts = [work.operations, work.bytes];
        self.all_reduce(bytemuck::cast_slice_mut(&mut counts), Reduction::Sum);
        Work { operations: counts[0], bytes: counts[1] }
    }

    /// The lowest rank that passes `Some`, with its value.
    pub fn first<T: Serialize + DeserializeOwned>(&self, value: Option<T>) -> Option<(usize, T)> {
        let candidate = if value.is_some() { self.rank() } else { self.size() };
        let rank = self.min(candidate);
        if rank == self.size() {
            return None;
        }
        Some((rank, self.broadcast_value_from(rank, value)))
    }

    /// The lowest of the ranks that pass the largest `key`, with its value.
    pub fn with_largest<T: Serialize + DeserializeOwned>(
        &self,
        key: impl OrderedWord,
        value: T,
    ) -> (usize, T) {
        let is_largest = self.max(key).to_word() == key.to_word();
        let candidate = if is_largest { Some(value) } else { None };
        self.first(candidate).expect("some rank has the largest key")
    }

    /// Returns `None` if all ranks pass the same value. Otherwise it compares rank 0's value with that
    /// of the lowest rank that passes another one.
    pub fn first_difference<T>(&self, value: T) -> Option<Difference<T>>
    where
        T: Clone + PartialEq + Serialize + DeserializeOwned,
    {
        let on_rank_0 = self.broadcast_value(Some(value.clone()));
        let differing = if value == on_rank_0 { None } else { Some(value) };
        let (rank, on_rank) = self.first(differing)?;
        Some(Difference { on_rank_0, rank, on_rank })
    }

    pub(super) fn reduce_word(&self, word: i64, reduction: Reduction) -> i64 {
        let mut words = [word];
        self.all_reduce(&mut words, reduction);
        words[0]
    }
}

/// Two ranks' values, which should have been equal.
#[derive(Debug, PartialEq)]
pub struct Difference<T> {
    pub on_rank_0: T,
    pub rank: usize,
    pub on_rank: T,
}
