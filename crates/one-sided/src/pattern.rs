//! Defines communication patterns: which ranks send to which, as a pure function of a rank's
//! number and the size of the job.

use std::ops::Range;
use std::sync::Arc;

/// A function from a rank and the number of ranks to that rank's targets.
pub type Pattern = Arc<dyn Fn(usize, usize) -> Targets + Send + Sync>;

/// The ranks that one rank sends to, in order.
///
/// They are stored as ranges of consecutive ranks. Visiting the targets of every rank therefore
/// takes linear time, even if each rank sends to all the others.
#[derive(Clone, Debug, Default)]
pub struct Targets(Vec<Range<usize>>);

impl Targets {
    pub fn none() -> Self {
        Self::default()
    }

    pub fn one(rank: usize) -> Self {
        Self::from_iter([rank])
    }

    pub fn from_ranges(ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        Self(ranges.into_iter().filter(|range| !range.is_empty()).collect())
    }

    pub(crate) fn ranges(&self) -> &[Range<usize>] {
        &self.0
    }

    pub(crate) fn contains(&self, rank: usize) -> bool {
        self.0.iter().any(|range| range.contains(&rank))
    }

    pub(crate) fn count(&self) -> usize {
        self.0.iter().map(Range::len).sum()
    }

    /// Adds `offset` to every rank.
    pub fn shifted(self, offset: usize) -> Self {
        Self::from_ranges(self.0.into_iter().map(|range| range.start + offset..range.end + offset))
    }

    pub fn ranks(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().flatten()
    }
}

impl FromIterator<usize> for Targets {
    fn from_iter<I: IntoIterator<Item = usize>>(ranks: I) -> Self {
        Self::from_ranges(ranks.into_iter().map(|rank| rank..rank + 1))
    }
}

/// The first half of the ranks sends to the second half.
pub fn pairs(rank: usize, size: usize) -> Targets {
    let half = size / 2;
    if rank < half { Targets::one(rank + half) } else { Targets::none() }
}

/// The two ranks of each pair send to each other.
pub fn pairs_both_ways(rank: usize, size: usize) -> Targets {
    Targets::one((rank + size / 2) % size)
}

/// Every other rank sends to rank 0.
pub fn many_to_one(rank: usize, _size: usize) -> Targets {
    if rank == 0 { Targets::none() } else { Targets::one(0) }
}

/// Rank 0 sends to every other rank.
pub fn one_to_many(rank: usize, size: usize) -> Targets {
    if rank == 0 { Targets::from_ranges(std::iter::once(1..size)) } else { Targets::none() }
}

/// Every rank sends to all the others. Each begins with the rank after itself, so that they do not
/// all send to the same target at once.
pub fn all_to_all(rank: usize, size: usize) -> Targets {
    Targets::from_ranges([rank + 1..size, 0..rank])
}

/// Every rank sends to the next one, and the last rank sends to rank 0.
pub fn ring(rank: usize, size: usize) -> Targets {
    Targets::one((rank + 1) % size)
}

/// A ring through `size` ranks in a random order, made with Sattolo's algorithm.
pub fn random(seed: u64, size: usize) -> Pattern {
    let mut successors = Vec::from_iter(0..size);
    let mut state = seed;
    for rank in (1..size).rev() {
        let lower_rank = (split_mix(&mut state) % rank as u64) as usize;
        successors.swap(rank, lower_rank);
    }
    Arc::new(move |rank, _| Targets::one(successors[rank]))
}

/// The SplitMix64 generator. A seed is part of a case's name, so the sequence must never change,
/// as it might if a dependency supplied it.
pub fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}

/// Makes a pattern of `size` ranks bidirectional. Each rank sends to its targets, and then to any
/// of its origins that are not among them. This takes time and memory for every pair that
/// communicates.
pub fn both_ways(pattern: Pattern, size: usize) -> Pattern {
    let mut added_targets = vec![Vec::new(); size];
    for origin in 0..size {
        for target in pattern(origin, size).ranks() {
            if !pattern(target, size).contains(origin) {
                added_targets[target].push(origin);
            }
        }
    }
    Arc::new(move |rank, _| {
        let added = added_targets[rank].iter().copied();
        pattern(rank, size).ranks().chain(added).collect()
    })
}

/// Applies a pattern to the first `active` ranks. The other ranks are idle.
pub fn among(pattern: Pattern, active: usize) -> Pattern {
    Arc::new(move |rank, _| if rank < active { pattern(rank, active) } else { Targets::none() })
}

/// Applies a pattern to the ranks of two ranges, numbered as if the second range directly followed
/// the first. The other ranks are idle.
pub fn within(pattern: Pattern, [first, second]: [Range<usize>; 2]) -> Pattern {
    let size = first.len() + second.len();
    Arc::new(move |rank, _| {
        let member = if first.contains(&rank) {
            rank - first.start
        } else if second.contains(&rank) {
            first.len() + rank - second.start
        } else {
            return Targets::none();
        };
        // A range of members may begin in the first range of ranks and end in the second.
        let rank_in_first = |member: usize| first.start + member.min(first.len());
        let rank_in_second = |member: usize| second.start + member.saturating_sub(first.len());
        let mut ranges = Vec::new();
        for members in pattern(member, size).ranges() {
            ranges.push(rank_in_first(members.start)..rank_in_first(members.end));
            ranges.push(rank_in_second(members.start)..rank_in_second(members.end));
        }
        Targets::from_ranges(ranges)
    })
}
