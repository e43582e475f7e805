//! Checks that a signal never arrives before its data. The target copies the data as soon as it
//! sees the signal, with no library call in between.
//!
//! In each *round*, the origin writes new data into its *slots* (the memory of one message each)
//! and sends it. The target waits for the signals, compares its own slots, and acknowledges.

use super::endpoint::Endpoint;
use super::{Counter, SignalLayout, SignalTransport, guards};
use crate::check::contents::Contents;
use crate::check::region::{Region, first_difference, write_words};
use crate::offsets::SHORT_ROUND_BYTES;
use crate::{Buffer, Memory, Operation, Update};
use bench_core::{Checked, Rank, Result, Work};
use std::ops::Range;
use std::time::Duration;

/// A race may show in only a few rounds, so the first check has enough rounds to move this much.
const BYTES_TO_CHECK: usize = 16 << 20;
const MIN_ROUNDS: usize = 4;
const MAX_ROUNDS: usize = 100;

/// The target copies chunks of this size from last to first, because the end of a message is
/// likely to arrive last.
const CHUNK_BYTES: usize = 4096;

/// How long the target waits before it reads wrong data again, to tell late data from lost data.
const LATE_DATA_TIMEOUT: Duration = Duration::from_millis(100);

const PUT: Operation = Operation { update: Update::Replace, fetches: false, element: 1 };

pub fn before_sampling<T: SignalTransport>(
    endpoint: &mut Endpoint<T>,
    layout: SignalLayout,
    rank: &Rank,
) -> Result<Checked> {
    run_rounds(endpoint, layout, rank, 0..rounds_before_sampling(layout))
}

/// Runs a few more rounds and checks the guards. With large messages it uses part of the window.
pub fn after_sampling<T: SignalTransport>(
    endpoint: &mut Endpoint<T>,
    layout: SignalLayout,
    rank: &Rank,
) -> Result<Checked> {
    let slots = (SHORT_ROUND_BYTES / layout.size).clamp(1, layout.slots);
    let first_round = rounds_before_sampling(layout);
    let rounds = first_round..first_round + MIN_ROUNDS;
    let mut checked = run_rounds(endpoint, SignalLayout { slots, ..layout }, rank, rounds)?;
    checked.keep_first_fault(guards::first_error(
        &mut endpoint.transport.slots(),
        layout,
        peer(rank),
    )?);
    Ok(checked)
}

fn rounds_before_sampling(layout: SignalLayout) -> usize {
    (BYTES_TO_CHECK / layout.bytes()).clamp(MIN_ROUNDS, MAX_ROUNDS)
}

/// The other rank of this rank's pair.
pub fn peer(rank: &Rank) -> usize {
    (rank.team.rank() + rank.team.size() / 2) % rank.team.size()
}

/// A byte of the slots that differs from what was sent.
struct WrongByte {
    offset: usize,
    expected: u8,
    found: u8,
}

fn run_rounds<T: SignalTransport>(
    endpoint: &mut Endpoint<T>,
    layout: SignalLayout,
    rank: &Rank,
    rounds: Range<usize>,
) -> Result<Checked> {
    let own_rank = rank.team.rank();
    let lower_rank = own_rank.min(peer(rank));
    let higher_rank = own_rank.max(peer(rank));
    let mut directions = vec![(lower_rank, higher_rank)];
    if layout.is_ping_pong {
        directions.push((higher_rank, lower_rank));
    }
    let mut checked = Checked::default();
    // A value other than 0 touches the pages now, so that page faults do not delay the copy.
    let mut copy = vec![1; layout.bytes()];
    for round in rounds {
        // Waiting for several messages tests only the last to arrive, so alternate rounds send one.
        let messages = if round % 2 == 0 { layout.slots } else { 1 };
        let bytes = messages * layout.size;
        for &(origin, target) in &directions {
            let contents =
                Contents { operation: PUT, origin, target, thread: 0, round: round as u64 };
            let words = contents.words(Buffer::Origin);
            let word = |index| words(index).before;
            if own_rank == origin {
                let region = Region::contiguous(bytes);
                region.write(&mut endpoint.transport.slots(), 0, word, rank.progress_reporter())?;
                endpoint.transport.send(messages, layout.size)?;
                endpoint.wait_for(Counter::Acknowledgements, 1)?;
                checked.work += Work::new(messages as u64, layout.size as u64);
                continue;
            }
            endpoint.wait_for(Counter::Messages, messages)?;
            let copy = &mut copy[..bytes];
            let wrong = first_wrong_byte(&mut endpoint.transport.slots(), copy, word)?;
            if checked.fault.is_none()
                && let Some(WrongByte { offset, expected, found }) = wrong
            {
                std::thread::sleep(LATE_DATA_TIMEOUT);
                let cause = match first_wrong_byte(&mut endpoint.transport.slots(), copy, word)? {
                    None => "data trailed its signal",
                    Some(_) => "a signal came without its data",
                };
                checked.fault = Some(format!(
                    "{cause}: in {}, the first bad byte is byte {} of message {} (round {round}): \
                     expected {expected:#04x}, found {found:#04x}",
                    Buffer::Target.describe(origin),
                    offset % layout.size,
                    offset / layout.size,
                ));
            }
            endpoint.transport.acknowledge()?;
            rank.tick();
        }
    }
    Ok(checked)
}

/// Copies the first slots into `copy`, and only then compares them with the words that were sent.
fn first_wrong_byte(
    slots: &mut impl Memory,
    copy: &mut [u8],
    word: impl Fn(u64) -> u64,
) -> Result<Option<WrongByte>> {
    for (index, chunk) in copy.chunks_mut(CHUNK_BYTES).enumerate().rev() {
        slots.read(Counter::BYTES + index * CHUNK_BYTES, chunk)?;
    }
    let mut expected = [0; CHUNK_BYTES];
    for (index, found) in copy.chunks(CHUNK_BYTES).enumerate() {
        let chunk_offset = index * CHUNK_BYTES;
        let expected = &mut expected[..found.len()];
        write_words(expected, chunk_offset, &word);
        if let Some(byte) = first_difference(found, expected) {
            let offset = chunk_offset + byte;
            return Ok(Some(WrongByte { offset, expected: expected[byte], found: found[byte] }));
        }
    }
    Ok(None)
}
