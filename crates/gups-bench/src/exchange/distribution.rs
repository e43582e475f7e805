//! Describes which rank holds which words of a distributed table.

use std::ops::Range;

/// How a table's words are divided among the ranks.
pub struct Distribution {
    /// The ID of each rank's first word, as `UpdateSource::word_id` gives it.
    pub first_word_ids: Vec<u64>,
    /// This rank's words, as `UpdateSource::global_index` numbers them.
    pub own_words: Range<usize>,
    pub max_words_per_rank: usize,
    pub total_words: usize,
}
