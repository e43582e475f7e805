//! Computes what the table must hold after the passes so far, independently of the kernels.
//!
//! Every update inverts all the bits of a word, so a word's value depends only on whether it was
//! hit an odd number of times. One bit for each word records that. A second bit records whether it
//! was hit more than once, because only such a word can have lost an update to a race. The two bits
//! take 3% of the table's size.

use crate::index_sequence::Pass;
use crate::ranges::chunks;
use crate::report::describe_wrong_word;
use bench_core::{Error, Result};

/// The initial value of every word, as in the Kokkos program.
pub const INITIAL_WORD: u64 = 10_101_010_101;

/// The value that every update XORs into its word, as in the Kokkos program.
pub const XOR_OPERAND: u64 = u64::MAX;

/// The two flags of a word.
const ODD_HITS: u8 = 1;
const REPEATED_HITS: u8 = ODD_HITS << 1;

const WORDS_PER_BYTE: usize = 4;

/// Words are first compared in blocks of this many, because nearly every block is untouched.
const BLOCK_WORDS: usize = 64;

pub struct ExpectedTable {
    flags: Vec<u8>,
}

/// The position of a word's flags within their byte.
fn flag_shift(index: usize) -> usize {
    index % WORDS_PER_BYTE * 2
}

impl ExpectedTable {
    /// The memory that the flags of a table take.
    pub fn bytes(words: u64) -> u64 {
        words.div_ceil(WORDS_PER_BYTE as u64)
    }

    /// Describes a table that no update has touched.
    pub fn new(words: u64) -> Self {
        Self { flags: vec![0; Self::bytes(words) as usize] }
    }

    /// Generates a pass again and records its hits. It calls `tick` every few milliseconds.
    pub fn replay(&mut self, pass: Pass, tick: impl Fn()) {
        for chunk in chunks(0..pass.count) {
            for index in pass.indices(chunk) {
                let flags = &mut self.flags[index / WORDS_PER_BYTE];
                let odd_flag = ODD_HITS << flag_shift(index);
                // If the word has been hit before, this sets `REPEATED_HITS`.
                *flags |= (*flags & odd_flag) << 1;
                *flags ^= odd_flag;
            }
            tick();
        }
    }

    /// Compares the table's words from index `start` on, and returns how many have lost an update.
    /// A lost update is an error unless updates `may_race`. Any other difference is always an error.
    pub fn compare(&self, start: u64, words: &[u64], may_race: bool) -> Result<u64> {
        let mut lost = 0;
        let block_starts = (start as usize..).step_by(BLOCK_WORDS);
        for (block_start, block) in block_starts.zip(words.chunks(BLOCK_WORDS)) {
            if self.is_untouched(block_start, block) {
                continue;
            }
            for (index, &found) in (block_start..).zip(block) {
                let flags = self.flags[index / WORDS_PER_BYTE] >> flag_shift(index);
                let expected =
                    if flags & ODD_HITS == 0 { INITIAL_WORD } else { INITIAL_WORD ^ XOR_OPERAND };
                if found == expected {
                    continue;
                }
                let is_off_by_one_update = found == expected ^ XOR_OPERAND;
                if is_off_by_one_update && may_race && flags & REPEATED_HITS != 0 {
                    lost += 1;
                    continue;
                }
                let cause = if is_off_by_one_update {
                    "an update was lost or misplaced"
                } else {
                    "no update gives that value"
                };
                let word = describe_wrong_word(index as u64, found, expected);
                return Err(Error::wrong_data(format!("{word}: {cause}")));
            }
        }
        Ok(lost)
    }

    /// Whether no update hit a block, and it still holds the initial value. The loops have no early
    /// exit, so that the compiler vectorises them.
    fn is_untouched(&self, start: usize, block: &[u64]) -> bool {
        let last = start + block.len() - 1;
        let flags = &self.flags[start / WORDS_PER_BYTE..=last / WORDS_PER_BYTE];
        flags.iter().fold(0, |any, flags| any | flags) == 0
            && block.iter().fold(0, |any, word| any | (word ^ INITIAL_WORD)) == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index_sequence::IndexPattern;

    const WORDS: u64 = 1001;

    /// Returns a correct table after `count` updates, what is expected of it, and each word's hits.
    fn updated_table(count: u64) -> (Vec<u64>, ExpectedTable, Vec<u32>) {
        let pass = Pass { number: 3, pattern: IndexPattern::Random, count, words: WORDS };
        let mut table = vec![INITIAL_WORD; WORDS as usize];
        let mut hits = vec![0; WORDS as usize];
        for index in pass.indices(0..count) {
            table[index] ^= XOR_OPERAND;
            hits[index] += 1;
        }
        let mut expected = ExpectedTable::new(WORDS);
        expected.replay(pass, || ());
        (table, expected, hits)
    }

    #[test]
    fn a_correct_table_passes_in_parts_of_any_size() {
        for count in [1, 50, 5000] {
            let (table, expected, _) = updated_table(count);
            for start in [0, 1, 63, 1000] {
                assert_eq!(expected.compare(start, &table[start as usize..], false), Ok(0));
            }
        }
    }

    #[test]
    fn a_lost_update_is_accepted_only_where_a_race_could_have_lost_it() {
        let (mut table, expected, hits) = updated_table(2000);
        for (index, hits) in hits.into_iter().enumerate() {
            table[index] ^= XOR_OPERAND;
            let message = expected.compare(0, &table, false).unwrap_err().message;
            assert!(message.contains(&format!("word {index} ")) && message.contains("lost"));
            assert_eq!(expected.compare(0, &table, true).ok(), (hits > 1).then_some(1));
            table[index] ^= XOR_OPERAND;
        }
    }

    #[test]
    fn a_flipped_bit_is_never_accepted_and_its_byte_is_named() {
        for count in [1, 5000] {
            let (mut table, expected, _) = updated_table(count);
            for index in 0..table.len() {
                table[index] ^= 1 << 17;
                let error = expected.compare(0, &table, true).unwrap_err();
                assert_eq!(error.status(), 3);
                assert!(error.message.contains(&format!("byte {} ", index * 8 + 2)), "{error}");
                table[index] ^= 1 << 17;
            }
        }
    }
}
