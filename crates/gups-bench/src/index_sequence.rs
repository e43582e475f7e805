//! Generates random table indices with a counter-based generator: each index is a pure function of
//! its position. Any thread can therefore generate any part of a pass, and the check can generate
//! the pass again without having stored it.
//!
//! A *pass* is one sequence of accesses to a table, such as the updates of one sample.

use std::ops::Range;

/// How a pass's indices are spread over the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum IndexPattern {
    /// Independent and uniform, so some indices repeat
    Random,
    /// No index repeats until every word has been used
    Permutation,
}

/// Identifies the sequence of indices of one pass over a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    /// Passes with different numbers have independent indices.
    pub number: u64,
    pub pattern: IndexPattern,
    /// How many indices the pass has.
    pub count: u64,
    /// The table's length.
    pub words: u64,
}

/// The increment of the SplitMix64 generator: 2^64 divided by the golden ratio.
const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's output function.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

impl Pass {
    /// The generator's initial state. The GPU's ceiling kernel computes the same indices from it.
    pub fn seed(self) -> u64 {
        mix(self.number.wrapping_add(1).wrapping_mul(GOLDEN_GAMMA))
    }

    /// The indices at some positions of the pass.
    pub fn indices(self, positions: Range<u64>) -> impl ExactSizeIterator<Item = usize> {
        let seed = self.seed();
        let random = move |at: u64| mix(seed.wrapping_add(at.wrapping_mul(GOLDEN_GAMMA)));
        (positions.start as usize..positions.end as usize).map(move |position| {
            let position = position as u64;
            let index = match self.pattern {
                // Multiplying and shifting maps a random word onto the table without a division.
                IndexPattern::Random => {
                    ((u128::from(random(position)) * u128::from(self.words)) >> 64) as u64
                }
                IndexPattern::Permutation if position < self.words => self.shuffle(position, seed),
                IndexPattern::Permutation => {
                    self.shuffle(position % self.words, random(position / self.words))
                }
            };
            index as usize
        })
    }

    /// Whether no index can occur twice.
    pub fn is_distinct(self) -> bool {
        self.count == 1 || (self.pattern == IndexPattern::Permutation && self.count <= self.words)
    }

    /// A keyed permutation of the table's indices, by cycle walking. The four rounds permute the
    /// next power of two, and they are repeated until the result lies inside the table.
    fn shuffle(self, mut index: u64, key: u64) -> u64 {
        let mask = self.words.next_power_of_two() - 1;
        let half = mask.count_ones().div_ceil(2).max(1);
        loop {
            for round in 0..4 {
                index = index.wrapping_add(key.rotate_right(16 * round)).wrapping_mul(GOLDEN_GAMMA)
                    & mask;
                index ^= index >> half;
            }
            if index < self.words {
                return index;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn indices_of(number: u64, pattern: IndexPattern, count: u64, words: u64) -> Vec<usize> {
        Pass { number, pattern, count, words }.indices(0..count).collect()
    }

    #[test]
    fn a_permutation_uses_up_the_table_before_it_repeats() {
        for words in [1, 2, 3, 64, 65, 1000, 4097] {
            for cycle in indices_of(7, IndexPattern::Permutation, 3 * words, words)
                .chunks_mut(words as usize)
            {
                cycle.sort_unstable();
                assert!(cycle.iter().copied().eq(0..words as usize), "{words} words");
            }
        }
    }

    /// Evenly spread pairs of successive indices leave a prefetcher no stride to follow.
    #[test]
    fn indices_and_their_steps_cover_tables_of_any_size_evenly() {
        for pattern in [IndexPattern::Random, IndexPattern::Permutation] {
            for words in [1 << 20, (1 << 31) - 1, 1 << 31, (1 << 32) + 1, 3 << 40] {
                let mut cells = [[0; 8]; 8];
                for pair in indices_of(1, pattern, 64_001, words).windows(2) {
                    let eighth = |index: usize| index * 8 / words as usize;
                    cells[eighth(pair[0])][eighth(pair[1])] += 1;
                }
                let even = cells.as_flattened().iter().all(|hits| (850..1150).contains(hits));
                assert!(even, "{pattern:?} over {words} words: {cells:?}");
            }
        }
    }

    #[test]
    fn passes_are_independent_and_any_part_can_be_generated_again() {
        for pattern in [IndexPattern::Random, IndexPattern::Permutation] {
            let first = indices_of(1, pattern, 1000, 1 << 30);
            let second = indices_of(2, pattern, 1000, 1 << 30);
            assert!(first.iter().all(|index| !second.contains(index)));
            let pass = Pass { number: 2, pattern, count: 1000, words: 1 << 30 };
            assert_eq!(pass.indices(300..500).collect::<Vec<_>>(), second[300..500]);
        }
    }
}
