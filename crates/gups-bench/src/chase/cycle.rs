//! Defines the linked list that `chase` follows. Each cache line of the table holds one link, and
//! the links form a single cycle in random order.

use crate::index_sequence::{IndexPattern, Pass};
use crate::ranges::chunks;

#[derive(Clone, Copy)]
pub struct Cycle {
    pub links: u64,
    pub words_per_line: u64,
}

impl Cycle {
    pub fn new(table_words: u64, cache_line_bytes: u64) -> Self {
        let words_per_line = cache_line_bytes / 8;
        Self { links: table_words / words_per_line, words_per_line }
    }

    /// The index of the word that is reached after `steps` steps from the start of the cycle.
    fn word_after(self, steps: u64) -> u64 {
        let pattern = IndexPattern::Permutation;
        let order = Pass { number: 0, pattern, count: self.links, words: self.links };
        let position = steps % self.links;
        let line = order.indices(position..position + 1).next().expect("the range has one index");
        line as u64 * self.words_per_line
    }

    /// Calls `visit` with the index of each word that holds a link, and the index that it holds.
    pub fn for_each_link(self, mut visit: impl FnMut(u64, u64), tick: impl Fn()) {
        let mut from = self.word_after(0);
        for chunk in chunks(1..self.links + 1) {
            tick();
            for step in chunk {
                let to = self.word_after(step);
                visit(from, to);
                from = to;
            }
        }
    }

    /// The position of each chain after `steps` steps. The chains are spread evenly round the
    /// cycle, so that none loads a line that another has just brought into the cache.
    pub fn positions(self, chains: u64, steps: u64) -> impl Iterator<Item = u64> {
        (0..chains).map(move |chain| self.word_after(chain * (self.links / chains) + steps))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_links_pass_through_every_line_before_they_return() {
        for links in [1, 2, 61, 1000] {
            let cycle = Cycle::new(8 * links, 64);
            let mut table = vec![0; 8 * links as usize];
            cycle.for_each_link(|from, to| table[from as usize] = to, || ());
            let walk = std::iter::successors(Some(table[0]), |&at| Some(table[at as usize]));
            assert_eq!(walk.take_while(|&at| at != 0).count() as u64, links - 1);
        }
    }
}
