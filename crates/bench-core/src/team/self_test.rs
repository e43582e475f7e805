//! This module tests a team's collective operations. Every job runs the test first, so every
//! implementation of [`Team`] is tested whenever it is used.

use super::Team;
use crate::{Error, Result};

/// Checks that broadcast and gather deliver the right data. This is a collective call.
pub fn test_collectives(team: &dyn Team) -> Result<()> {
    // A rank that sees wrong data must still make the remaining calls, or the others would hang.
    let empty_broadcast_works = broadcast_delivers(team, &test_message(0));
    let long_broadcast_works = broadcast_delivers(team, &test_message(2));
    team.barrier();
    let gather_works = gather_delivers(team);

    let broken_call = if !empty_broadcast_works || !long_broadcast_works {
        "broadcast"
    } else if !gather_works {
        "gather"
    } else {
        return Ok(());
    };
    Err(Error::wrong_data(format!("the library's {broken_call} delivered wrong data at start-up")))
}

fn broadcast_delivers(team: &dyn Team, message: &[u8]) -> bool {
    let mut bytes = if team.rank() == 0 { message.to_vec() } else { vec![1] };
    team.broadcast(&mut bytes);
    bytes == message
}

fn gather_delivers(team: &dyn Team) -> bool {
    let gathered = team.gather(&test_message(team.rank()));
    let expected_count = if team.rank() == 0 { team.size() } else { 0 };
    gathered.into_iter().eq((0..expected_count).map(test_message))
}

/// One message in three is empty. The others are longer than the first chunk that any team sends.
fn test_message(seed: usize) -> Vec<u8> {
    let length = seed % 3 * 5000;
    (0..length).map(|index| (index * 7 + seed) as u8).collect()
}
