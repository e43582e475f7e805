//! This module tests a team's collective operations. Every job runs the test first, so every
//! implementation of [`Team`] is tested whenever it is used.

use super::{Reduction, Team};
use crate::{Error, Result};

/// Only this many ranks send data in the tests of the gathers, so that these stay small in any job.
const MAX_SENDERS: usize = 8;

/// A larger job does not test the gather, which would connect rank 0 to every other rank.
const MAX_RANKS_FOR_GATHER: usize = 256;

/// Checks that the collective operations deliver the right data. This is a collective call.
pub fn test_collectives(team: &dyn Team) -> Result<()> {
    // A rank that sees wrong data must still make the remaining calls, or the others would hang.
    let outcomes = [
        ("broadcast", broadcast_delivers(team)),
        ("reduction", reductions_deliver(team)),
        ("gather", gather_delivers(team)),
        ("all-gather", all_gather_delivers(team)),
    ];
    team.barrier();
    match outcomes.iter().find(|(_, works)| !works) {
        Some((call, _)) => {
            Err(Error::wrong_data(format!("the library's {call} delivered wrong data at start-up")))
        }
        None => Ok(()),
    }
}

fn broadcast_delivers(team: &dyn Team) -> bool {
    let message = test_message(2);
    let mut bytes = if team.rank() == 0 { message.clone() } else { vec![1; message.len()] };
    team.broadcast(0, &mut bytes);
    bytes == message
}

/// The words are chosen so that an unsigned comparison, or one of only 32 bits, gives another result.
fn reductions_deliver(team: &dyn Team) -> bool {
    const LARGE: i64 = 1 << 40;
    let is_root = team.rank() == 0;
    let largest = team.reduce_word(if is_root { LARGE } else { -LARGE + 1 }, Reduction::Max);
    let sum = team.reduce_word(LARGE + 1, Reduction::Sum);
    let bits = team.reduce_word(if is_root { i64::MIN + 1 } else { 1 }, Reduction::BitOr);
    largest == LARGE && sum == (LARGE + 1) * team.size() as i64 && bits == i64::MIN + 1
}

fn gather_delivers(team: &dyn Team) -> bool {
    if team.size() > MAX_RANKS_FOR_GATHER {
        return true;
    }
    let gathered = team.gather(&test_message(team.rank()));
    let expected_count = if team.rank() == 0 { team.size() } else { 0 };
    gathered.into_iter().eq((0..expected_count).map(test_message))
}

fn all_gather_delivers(team: &dyn Team) -> bool {
    let first = team.rank() / MAX_SENDERS * MAX_SENDERS;
    let group: Vec<usize> = (first..team.size()).take(MAX_SENDERS).collect();
    let gathered = team.all_gather_within(&group, &test_message(team.rank()));
    gathered.into_iter().eq(group.into_iter().map(test_message))
}

/// The messages of neighbouring ranks have different lengths, and one in three is empty.
fn test_message(rank: usize) -> Vec<u8> {
    let length = if rank < MAX_SENDERS { rank % 3 * 5000 } else { 0 };
    (0..length).map(|index| (index * 7 + rank) as u8).collect()
}
