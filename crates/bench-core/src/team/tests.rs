use super::*;
use crate::{Error, Work};

/// Runs `body` on each rank, checks that all ranks get the same result, and returns it.
fn on_every_rank<T>(size: usize, body: impl Fn(&dyn Team) -> T + Sync) -> T
where
    T: Send + PartialEq + std::fmt::Debug,
{
    let mut results = ThreadTeam::run(size, |team| body(&team));
    assert!(results.iter().all(|result| *result == results[0]), "{results:?}");
    results.swap_remove(0)
}

#[test]
fn both_teams_pass_the_self_test() {
    assert_eq!(test_collectives(&SingleRank), Ok(()));
    assert_eq!(on_every_rank(11, test_collectives), Ok(()));
}

/// A team whose reductions compare words without their sign, as some MPI libraries do.
struct UnsignedMax(ThreadTeam);

impl Team for UnsignedMax {
    fn rank(&self) -> usize {
        self.0.rank()
    }

    fn size(&self) -> usize {
        self.0.size()
    }

    fn barrier(&self) {
        self.0.barrier();
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        self.0.broadcast(root, bytes);
    }

    fn all_reduce(&self, words: &mut [i64], reduction: Reduction) {
        let sign = if reduction == Reduction::Max { i64::MIN } else { 0 };
        words[0] ^= sign;
        self.0.all_reduce(words, reduction);
        words[0] ^= sign;
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        self.0.gather(bytes)
    }

    fn all_gather_within(&self, group: &[usize], bytes: &[u8]) -> Vec<Vec<u8>> {
        self.0.all_gather_within(group, bytes)
    }

    fn exchange(&self, peers: &[usize], bytes: &[u8]) -> Vec<u8> {
        self.0.exchange(peers, bytes)
    }

    fn abort(&self, status: u8) -> ! {
        self.0.abort(status)
    }
}

#[test]
fn the_self_test_finds_a_wrong_reduction() {
    for outcome in ThreadTeam::run(2, |team| test_collectives(&UnsignedMax(team))) {
        assert!(outcome.unwrap_err().message.contains("reduction delivered wrong data"));
    }
}

#[test]
fn every_rank_gets_the_lowest_ranks_error() {
    let error = on_every_rank(3, |team| {
        let outcome = if team.rank() == 0 { Ok(()) } else { Err(Error::system("no room")) };
        team.agree(outcome).unwrap_err().to_string()
    });
    assert_eq!(error, "rank 1: no room");
}

#[test]
fn extremes_hold_for_the_whole_range_of_each_type() {
    let integers = [7, u64::MAX, 0, 1 << 63];
    let extremes = on_every_rank(4, |team| {
        let own = integers[team.rank()];
        [team.min(own), team.max(own), team.sum(own)]
    });
    assert_eq!(extremes, [0, u64::MAX, (1 << 63) + 6]);

    let numbers = [-1.5, f64::INFINITY, -2.5, 1e-300];
    let extremes = on_every_rank(4, |team| {
        let own = numbers[team.rank()];
        [team.min(own), team.max(own)]
    });
    assert_eq!(extremes, [-2.5, f64::INFINITY]);
}

#[test]
fn conditions_and_work_are_combined() {
    assert!(on_every_rank(3, |team| team.any(team.rank() == 2)));
    assert!(!on_every_rank(3, |team| team.any(false)));
    let total = on_every_rank(3, |team| team.total_work(Work::new(team.rank() as u64, 8)));
    assert_eq!(total, Work { operations: 3, bytes: 24 });
}

#[test]
fn the_lowest_rank_wins_a_tie_for_the_largest_key() {
    let keys = [1.0, 3.0, 3.0, 2.0];
    let winner = on_every_rank(4, |team| team.with_largest(keys[team.rank()], team.rank() * 10));
    assert_eq!(winner, (1, 10));
}

#[test]
fn the_first_rank_that_differs_from_rank_0_is_named() {
    let difference =
        |values: [u8; 4]| on_every_rank(4, |team| team.first_difference(values[team.rank()]));
    assert_eq!(difference([5; 4]), None);
    assert_eq!(difference([5, 5, 6, 7]), Some(Difference { on_rank_0: 5, rank: 2, on_rank: 6 }));
}

#[test]
fn values_of_every_length_arrive_whole() {
    for length in (230..270).chain([0, 5000]) {
        let text = |rank: usize| rank.to_string().repeat(length + rank);
        let broadcast = |team: &dyn Team| team.broadcast_value_from(2, Some(text(team.rank())));
        assert_eq!(on_every_rank(3, broadcast), text(2));
        let gather = |team: &dyn Team| team.all_gather_from(&[2, 0], &text(team.rank()));
        assert_eq!(on_every_rank(3, gather), [text(2), text(0)]);
    }
    let words = on_every_rank(3, |team| team.all_gather_word(u64::MAX - team.rank() as u64));
    assert_eq!(words, [u64::MAX, u64::MAX - 1, u64::MAX - 2]);
}
