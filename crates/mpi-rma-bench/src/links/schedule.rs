//! Rounds of disjoint pairs, in which every two ranks meet once.

/// A round-robin tournament: `ranks - 1` rounds, or `ranks` if that is odd and one sits out of each.
/// With `serial`, each pair has a round to itself.
pub fn rounds(ranks: usize, serial: bool) -> Vec<Vec<[usize; 2]>> {
    // All places but the last stand in a ring. In round `r`, places at equal distances on either
    // side of `r` meet, and `r` itself meets the last.
    let ring = ranks.next_multiple_of(2) - 1;
    let round = |r: usize| {
        let across = (1..=ring / 2).map(move |step| [(r + step) % ring, (r + ring - step) % ring]);
        let pairs = across.chain([[r, ring]]).map(|[a, b]| [a.min(b), a.max(b)]);
        pairs.filter(|&[_, b]| b < ranks).collect::<Vec<_>>()
    };
    let rounds = (0..ring).map(round).filter(|pairs| !pairs.is_empty());
    if serial { rounds.flatten().map(|pair| vec![pair]).collect() } else { rounds.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    #[test]
    fn every_two_ranks_meet_once_and_nobody_is_in_two_pairs_of_a_round() {
        for ranks in (2..=17).chain([255, 256]) {
            let rounds = rounds(ranks, false);
            assert_eq!(rounds.len(), ranks.next_multiple_of(2) - 1);
            assert!(rounds.iter().all(|pairs| pairs.iter().flatten().all_unique()));
            let met = rounds.into_iter().flatten().sorted();
            assert!(met.eq((0..ranks).array_combinations()), "{ranks} ranks");
        }
    }

    #[test]
    fn serial_rounds_have_one_pair() {
        assert_eq!(rounds(5, true).iter().map(Vec::len).collect_vec(), [1; 10]);
    }
}
