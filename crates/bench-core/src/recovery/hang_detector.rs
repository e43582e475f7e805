//! How long nothing has advanced, as far as one rank can see, and whether that means a hang.

use crate::recovery::heartbeat::{Activity, Allowance};
use std::{collections::BTreeMap, time::Duration};

/// How long other ranks hold back, since a launcher may kill rank 0 as soon as one of them exits.
pub const RANK_0_FIRST: Duration = Duration::from_secs(1);

/// How often a rank that does not advance looks at its neighbours.
const LOOKS: Duration = Duration::from_millis(500);

#[derive(Default)]
pub struct Silence {
    timeout: Duration,
    /// Since this rank or a neighbour last advanced.
    pub length: Duration,
    /// How often this rank has been seen to advance.
    pub advances: u64,
    ticks: u64,
    loops: u64,
    neighbours: BTreeMap<usize, String>,
    since_look: Duration,
}

impl Silence {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, ..Self::default() }
    }

    /// Takes in what has happened in the last `time`. `look` gives the neighbours' signs.
    pub fn note(
        &mut self,
        time: Duration,
        (ticks, loops): (u64, u64),
        awaits_reader: bool,
        activity: &Activity,
        look: impl FnOnce() -> BTreeMap<usize, String>,
    ) {
        if awaits_reader || (ticks, loops) != (self.ticks, self.loops) {
            (self.ticks, self.loops, self.advances) = (ticks, loops, self.advances + 1);
            (self.length, self.since_look) = (Duration::ZERO, Duration::ZERO);
            return;
        }
        self.length += time;
        self.since_look += time;
        if self.since_look >= LOOKS || self.is_too_long(activity) {
            let signs = look();
            if signs.iter().any(|(rank, sign)| self.neighbours.get(rank) != Some(sign)) {
                self.length = Duration::ZERO;
            }
            (self.neighbours, self.since_look) = (signs, Duration::ZERO);
        }
    }

    pub fn is_too_long(&self, &Activity { rank, ranks, allowance, .. }: &Activity) -> bool {
        let Allowance { iteration, batch, timeouts, timeout } = allowance;
        let (sees_all, is_in_loop) = (self.neighbours.len() + 1 >= ranks, self.loops != 0);
        let sees_rank_0 = rank == 0 || self.neighbours.contains_key(&0);
        let limit = [
            timeout.unwrap_or(self.timeout),
            if sees_all || is_in_loop { iteration } else { batch },
            if sees_rank_0 { Duration::ZERO } else { self.timeout.saturating_mul(timeouts) },
            if rank == 0 { Duration::ZERO } else { RANK_0_FIRST },
        ];
        self.length >= limit.into_iter().fold(Duration::ZERO, Duration::saturating_add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second at which one of two ranks gives up, with a time-out of 10 s. It never advances,
    /// and the other does until the second `other`, or is out of sight.
    fn gives_up(rank: usize, loops: u64, other: Option<u64>, allowance: Allowance) -> u64 {
        let activity = Activity { rank, ranks: 2, allowance, ..Activity::default() };
        let mut silence = Silence::new(Duration::from_secs(10));
        let is_last = |&second: &u64| {
            let look =
                || other.iter().map(|&end| (1 - rank, end.min(second).to_string())).collect();
            silence.note(Duration::from_secs(1), (1, loops), false, &activity, look);
            silence.is_too_long(&activity)
        };
        (0..).find(is_last).unwrap()
    }

    #[test]
    fn on_one_host_only_the_last_advance_of_any_rank_counts() {
        for is_guess in [false, true] {
            let allowance = Allowance::for_work(2.0, 100, is_guess);
            assert_eq!(gives_up(0, 0, Some(5000), allowance), 5012);
            assert_eq!(gives_up(1, 0, Some(5000), allowance), 5013);
            assert_eq!(gives_up(1, 7, Some(5000), allowance), 5013);
        }
    }

    #[test]
    fn a_rank_out_of_sight_has_a_whole_batch_and_rank_0_has_longer_still() {
        let [timed, guessed] = [false, true].map(|guess| Allowance::for_work(2.0, 100, guess));
        assert_eq!(gives_up(0, 7, None, guessed), 12);
        assert_eq!(gives_up(0, 0, None, guessed), 210);
        assert_eq!(gives_up(0, 0, None, Allowance::PRINTING), 10);
        assert_eq!(gives_up(1, 0, None, timed), 211);
        assert_eq!(gives_up(1, 0, None, guessed), 311);
        assert_eq!(gives_up(1, 0, None, Allowance::PRINTING), 10_011);
        assert_eq!(gives_up(1, 0, None, Allowance::default()), 11);
    }
}
