//! Implements HPC Challenge's check. Each word starts as its own index. Applying all the updates a
//! second time, with code other than the timed kernel, must restore that value.
//!
//! An update XORs a value into a word, so applying it twice cancels it. A *pass* applies all the
//! updates once with the timed kernel, and the *replay* is the check's own application of them. The
//! *digest* is a checksum of the table before the replay.
//!
//! Two timed passes cancel in the same way, which would hide a kernel that did nothing. If the
//! number of passes is even, an untimed pass therefore precedes the replay.

use super::kernel::xor;
use crate::memory::{Hint, prefetch_word};
use crate::report::describe_wrong_word;
use bench_core::Observations;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A replay prefetches the words of this many updates before it applies them.
const PREFETCH_GROUP: usize = 32;

/// Consecutive words of a table.
#[derive(Clone, Copy)]
pub struct TablePart<'a> {
    pub words: &'a [AtomicU64],
    /// The index of the first word in the whole table.
    pub start: u64,
    /// The length of the whole table, which is a power of two.
    pub table_words: u64,
}

/// Records a digest. It is stored as text, because JSON readers round large integers.
pub fn record_digest(observed: &mut Observations, digest: u64) {
    observed.details.insert("table_digest".to_owned(), format!("{digest:#018x}").into());
}

/// The wrong words that have been found so far.
#[derive(Default)]
pub struct WrongWords {
    pub count: u64,
    first_description: Option<String>,
}

impl WrongWords {
    /// Returns an error message if any of the `compared` words was wrong.
    ///
    /// The rules tolerate errors in 1% of the words, for implementations that race. Without races,
    /// a single wrong word shows a fault in the hardware or a bug in the library.
    pub fn describe(&self, compared: usize) -> Option<String> {
        let first = self.first_description.as_ref()?;
        Some(format!("{first}; {} of the {compared} words compared are wrong", self.count))
    }
}

/// The `range` that each method takes is relative to the start of the part.
impl<'a> TablePart<'a> {
    pub fn whole(words: &'a [AtomicU64]) -> Self {
        Self { words, start: 0, table_words: words.len() as u64 }
    }

    /// Pairs each word in `range` with its index in the whole table.
    fn indexed_words(self, range: Range<u64>) -> impl Iterator<Item = (u64, &'a AtomicU64)> {
        (self.start + range.start..).zip(&self.words[range.start as usize..range.end as usize])
    }

    /// Sets each word to its index.
    pub fn fill(self, range: Range<u64>) {
        for (index, word) in self.indexed_words(range) {
            word.store(index, Relaxed);
        }
    }

    /// The contribution of some words to the table's digest, which is the wrapping sum of
    /// `table[i] * (i + 1)`. Every correct implementation has the same digest for a table size.
    pub fn digest(self, range: Range<u64>) -> u64 {
        self.indexed_words(range)
            .map(|(index, word)| word.load(Relaxed).wrapping_mul(index + 1))
            .fold(0, u64::wrapping_add)
    }

    /// Applies those of `updates` whose words are in this part.
    pub fn replay(self, updates: &[u64]) {
        let offset_of =
            |update: u64| (update & (self.table_words - 1)).wrapping_sub(self.start) as usize;
        for group in updates.chunks(PREFETCH_GROUP) {
            for &update in group {
                prefetch_word::<{ Hint::L1 as u8 }>(self.words, offset_of(update));
            }
            for &update in group {
                if let Some(word) = self.words.get(offset_of(update)) {
                    xor(word, update);
                }
            }
        }
    }

    /// Compares each word with its index, and adds those that differ to `wrong`.
    pub fn compare(self, range: Range<u64>, wrong: &mut WrongWords) {
        for (index, word) in self.indexed_words(range) {
            let found = word.load(Relaxed);
            if found != index {
                wrong.count += 1;
                wrong
                    .first_description
                    .get_or_insert_with(|| describe_wrong_word(index, found, index));
            }
        }
    }
}
