//! This module decides which ranks are probes, and which generate the load.
//!
//! The probes are the first ranks of each half of the job. If ranks are placed on hosts in blocks, the
//! probes then have hosts of their own, and each pair of probes spans the machine.
//!
//! The *load* is the background traffic under which the probes are measured. A *pattern* says which
//! ranks send to which.

use bench_core::Params;
use one_sided::{Pattern, pattern, pattern_axes};
use std::ops::Range;
use std::sync::Arc;

/// A job needs one pair of probes, and two ranks for the load.
pub const MIN_RANKS: usize = 4;

pub struct Roles {
    pub rank_count: usize,
    pub probe_pairs: usize,
}

impl Roles {
    /// Uses fewer pairs than requested if that is necessary to leave two ranks for the load.
    pub fn new(rank_count: usize, requested_pairs: u64) -> Self {
        let max_pairs = rank_count / 2 - 1;
        Self { rank_count, probe_pairs: (requested_pairs as usize).min(max_pairs) }
    }

    fn probe_ranks(&self) -> [Range<usize>; 2] {
        let half = self.rank_count / 2;
        [0..self.probe_pairs, half..half + self.probe_pairs]
    }

    fn load_ranks(&self) -> [Range<usize>; 2] {
        let [first_probes, second_probes] = self.probe_ranks();
        [first_probes.end..second_probes.start, second_probes.end..self.rank_count]
    }

    pub fn load_rank_count(&self) -> usize {
        self.rank_count - 2 * self.probe_pairs
    }

    pub fn is_probe(&self, rank: usize) -> bool {
        self.probe_ranks().iter().any(|ranks| ranks.contains(&rank))
    }

    pub fn probe_pattern(&self) -> Pattern {
        pattern::within(Arc::new(pattern::pairs), self.probe_ranks())
    }

    /// Applies the case's `--pattern` to the ranks that are not probes.
    pub fn load_pattern(&self, params: &Params) -> Pattern {
        pattern::within(pattern_axes::named(params, self.load_rank_count()), self.load_ranks())
    }
}
