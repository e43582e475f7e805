//! What the benchmarks between pairs of ranks have in common.

use crate::Team;

/// One rank's place in a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair {
    /// The other rank.
    pub peer: usize,
    /// Whether this is the lower rank, which is the origin where only one sends.
    pub is_first: bool,
}

impl Pair {
    /// Pairs the first half of an even number of ranks with the second half.
    pub fn of_halves(team: &dyn Team) -> Self {
        let half = team.size() / 2;
        Self { peer: (team.rank() + half) % team.size(), is_first: team.rank() < half }
    }
}

/// Thread counts with the one-thread baseline first. It is added if `always`.
pub fn baseline_first(mut threads: Vec<usize>, always: bool) -> Vec<usize> {
    if always || threads.contains(&1) {
        threads.retain(|&count| count != 1);
        threads.insert(0, 1);
    }
    threads
}
