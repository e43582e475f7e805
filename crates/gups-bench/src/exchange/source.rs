//! Defines what a benchmark supplies to an exchange: its updates, and how many a pass makes.
//!
//! An *exchange* carries each update to the rank that owns its word. A *pass* is the updates of one
//! timed loop. It is divided into *rounds*, each of which a rank issues and then completes.

use super::transport::Bucket;
use crate::progress::Progress;
use bench_core::{Result, Worker};

/// Generates updates. Each update is one 64-bit value, which also identifies the word to update.
pub trait UpdateSource: Copy {
    /// Whether an update XORs its value into its word. Otherwise it adds one.
    const IS_XOR: bool;

    /// An update that changes no word.
    const NO_OP: u64;

    fn next_update(&mut self) -> u64;

    /// The rank that holds the update's word.
    fn owner(&self, update: u64) -> usize;

    /// The ID of the update's word. Each rank holds a range of consecutive IDs, and there may be
    /// gaps between the ranges of different ranks.
    fn word_id(&self, update: u64) -> u64;

    /// The index of the update's word in an array that holds the words of all ranks, with no gaps.
    fn global_index(&self, update: u64) -> u64;

    /// The value of a word after an update.
    #[inline(always)]
    fn apply(word: u64, update: u64) -> u64 {
        if Self::IS_XOR { word ^ update } else { word.wrapping_add(1) }
    }

    /// Sorts up to `count` updates into buckets with vector instructions, if the source can, and
    /// returns how many it sorted. Bucket `i` is for the rank that is `i` ranks after `rank`.
    fn fill_buckets_with_simd(&mut self, _count: usize, _rank: usize, _: &mut [Bucket]) -> usize {
        0
    }
}

/// One rank's share of a pass. All ranks make the same number of rounds, so a rank's last rounds
/// may be short or empty.
#[derive(Clone, Copy)]
pub struct Schedule<'a> {
    pub rounds: u64,
    pub updates_left: u64,
    pub progress: &'a Progress,
}

impl Schedule<'_> {
    /// Returns the number of updates in the next round, and deducts them from those left.
    pub fn take_round(&mut self, round_size: usize) -> usize {
        let count = self.updates_left.min(round_size as u64);
        self.updates_left -= count;
        count as usize
    }

    /// Calls `run_round` once for each round.
    #[inline(always)]
    pub fn repeat(self, worker: &Worker, mut run_round: impl FnMut() -> Result<()>) -> Result<()> {
        worker.repeat(self.rounds, || {
            run_round()?;
            self.progress.step();
            Ok(())
        })
    }
}
