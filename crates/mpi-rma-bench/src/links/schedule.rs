//! This module divides all pairs of ranks into rounds of disjoint pairs. It uses the circle method for
//! round-robin tournaments.
//!
//! An odd number of ranks stand in a circle. In round `r`, ranks at equal distances on either side of
//! rank `r` are paired. If the job has an even number of ranks, its last rank is outside the circle
//! and is paired with rank `r`. Otherwise rank `r` has no partner in that round.

use serde::{Deserialize, Serialize};

/// Two ranks, the lower one first.
pub type Pair = [usize; 2];

/// The pairs that are measured at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Pairing {
    Round(usize),
    /// One pair is measured while all other ranks wait.
    SinglePair(Pair),
}

impl Pairing {
    pub fn pairs(self, ranks: usize) -> Vec<Pair> {
        match self {
            Self::Round(round) => (0..pairs_per_round(ranks))
                .map(|index| pair_in_round(ranks, round, index))
                .collect(),
            Self::SinglePair(pair) => vec![pair],
        }
    }
}

pub fn ordered_pair(first: usize, second: usize) -> Pair {
    [first.min(second), first.max(second)]
}

/// Returns the number of ranks in the circle. It is also the number of the rank outside the circle.
fn circle_size(ranks: usize) -> usize {
    ranks.next_multiple_of(2) - 1
}

pub fn round_count(ranks: usize) -> usize {
    circle_size(ranks)
}

pub fn pairs_per_round(ranks: usize) -> usize {
    ranks / 2
}

pub fn pair_in_round(ranks: usize, round: usize, index: usize) -> Pair {
    let circle = circle_size(ranks);
    let distance = index + 1;
    if distance <= circle / 2 {
        ordered_pair((round + distance) % circle, (round + circle - distance) % circle)
    } else {
        [round, circle]
    }
}

/// Returns the round in which a pair is measured.
pub fn round_of_pair(ranks: usize, [lower, higher]: Pair) -> usize {
    let circle = circle_size(ranks);
    if higher == circle { lower } else { halve_modulo(lower + higher, circle) }
}

/// Returns all rounds, ordered so that every prefix is a representative sample.
///
/// In consecutive rounds a rank has neighbouring partners, which share a host or a switch. In this
/// order, the partner advances by the golden ratio of the circle, which spreads any number of partners
/// evenly over the job.
pub fn scattered_rounds(ranks: usize) -> impl Iterator<Item = usize> {
    let circle = circle_size(ranks);
    let step = golden_step(circle);
    (0..circle).map(move |index| halve_modulo(index * step, circle))
}

/// Returns a step whose first few multiples are spread evenly round a circle of `size` places.
pub fn golden_step(size: usize) -> usize {
    const GOLDEN_RATIO_CONJUGATE: f64 = 0.618_034;
    let mut step = (size as f64 * GOLDEN_RATIO_CONJUGATE) as usize;
    // A step that is coprime to the circle's size visits every place once.
    while greatest_common_divisor(step, size) != 1 {
        step += 1;
    }
    step
}

/// Divides by 2 in the arithmetic of an odd modulus.
fn halve_modulo(value: usize, modulus: usize) -> usize {
    let inverse_of_two = modulus.div_ceil(2);
    (value % modulus) * inverse_of_two % modulus
}

fn greatest_common_divisor(first: usize, second: usize) -> usize {
    if second == 0 { first } else { greatest_common_divisor(second, first % second) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    /// Returns a round's pairs. Asserts that no rank is in two of them, that at most one rank is in
    /// none, and that `round_of_pair` agrees with them.
    fn checked_pairs(ranks: usize, round: usize) -> Vec<Pair> {
        let pairs = Pairing::Round(round).pairs(ranks);
        assert_eq!(pairs.len(), ranks / 2);
        assert!(pairs.iter().flatten().all_unique());
        assert!(pairs.iter().all(|&pair| round_of_pair(ranks, pair) == round));
        pairs
    }

    #[test]
    fn every_pair_occurs_once_and_the_pairs_of_a_round_are_disjoint() {
        for ranks in (2..=17).chain([255, 256]) {
            let pairs = scattered_rounds(ranks).flat_map(|round| checked_pairs(ranks, round));
            assert!(pairs.sorted().eq((0..ranks).array_combinations()), "{ranks} ranks");
        }
    }

    #[test]
    fn the_schedule_is_also_correct_for_ten_thousand_ranks() {
        for ranks in [9_999, 10_000] {
            assert!(scattered_rounds(ranks).sorted().eq(0..9_999));
            for round in scattered_rounds(ranks).step_by(1000) {
                checked_pairs(ranks, round);
            }
        }
    }

    #[test]
    fn a_few_scattered_rounds_pair_a_rank_with_every_part_of_the_job() {
        let pairs =
            scattered_rounds(10_000).take(13).flat_map(|round| checked_pairs(10_000, round));
        let partners = pairs.filter(|pair| pair.contains(&77)).flatten().filter(|&rank| rank != 77);
        let eighths_of_job = partners.map(|rank| rank / 1250);
        assert_eq!(eighths_of_job.unique().count(), 8);
    }
}
