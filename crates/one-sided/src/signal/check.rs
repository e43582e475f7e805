//! Shows that data never trails its signal: the target copies it out the moment it is told, with no
//! call of the library between.

use super::end::End;
use super::{Counter, Layout, Signals, guards};
use crate::areas::{Stretch, write_words};
use crate::contents::Contents;
use crate::layout::SHORT_ROUND_BYTES;
use crate::{Buffer, Memory, Operation, Update};
use bench_core::{Checked, Rank, Result, Work};
use std::ops::Range;
use std::time::Duration;

/// A race may show in few rounds of many, so there are as many as move about this much.
const BYTES: usize = 16 << 20;
const LEAST_ROUNDS: usize = 4;
const MOST_ROUNDS: usize = 100;

/// The copy goes backwards in pieces, since a message's end is likely to land last.
const PIECE: usize = 4096;

/// How long data may take that has trailed its signal.
const LANDING: Duration = Duration::from_millis(100);

const PUT: Operation = Operation { update: Update::Replace, fetches: false, element: 1 };

pub fn before_sampling<S: Signals>(
    end: &mut End<S>,
    layout: Layout,
    rank: &Rank,
) -> Result<Checked> {
    run(end, layout, rank, 0..first_rounds(layout))
}

/// Has few rounds, and with large messages only part of the window.
pub fn after_sampling<S: Signals>(
    end: &mut End<S>,
    layout: Layout,
    rank: &Rank,
) -> Result<Checked> {
    let slots = (SHORT_ROUND_BYTES / layout.size).clamp(1, layout.slots);
    let first = first_rounds(layout);
    let mut checked = run(end, Layout { slots, ..layout }, rank, first..first + LEAST_ROUNDS)?;
    checked.note(guards::first_fault(&mut end.signals.slots(), layout, peer(rank))?);
    Ok(checked)
}

fn first_rounds(layout: Layout) -> usize {
    (BYTES / layout.bytes()).clamp(LEAST_ROUNDS, MOST_ROUNDS)
}

/// The other rank of this one's pair.
pub fn peer(rank: &Rank) -> usize {
    (rank.team.rank() + rank.team.size() / 2) % rank.team.size()
}

/// A byte of the slots that is not what was sent.
struct WrongByte {
    at: usize,
    expected: u8,
    found: u8,
}

fn run<S: Signals>(
    end: &mut End<S>,
    layout: Layout,
    rank: &Rank,
    rounds: Range<usize>,
) -> Result<Checked> {
    let own = rank.team.rank();
    let first = own.min(peer(rank));
    let second = own.max(peer(rank));
    let directions = 1 + usize::from(layout.is_ping_pong);
    let mut checked = Checked::default();
    // Its pages are touched now, so that the copy is quick.
    let mut copy = vec![1; layout.bytes()];
    for round in rounds {
        // A count of several tells only of the last to land, so every other round has one message.
        let messages = if round % 2 == 0 { layout.slots } else { 1 };
        let bytes = messages * layout.size;
        for (origin, target) in [(first, second), (second, first)].into_iter().take(directions) {
            let contents =
                Contents { operation: PUT, origin, target, thread: 0, round: round as u64 };
            let words = contents.words(Buffer::Origin);
            let word = |index| words(index)[0];
            if own == origin {
                Stretch::without_gaps(bytes).write(
                    &mut end.signals.slots(),
                    0,
                    word,
                    rank.ticker(),
                )?;
                end.signals.send(messages, layout.size)?;
                end.expect(Counter::Acknowledgements, 1)?;
                checked.work += Work::new(messages as u64, layout.size as u64);
                continue;
            }
            end.expect(Counter::Messages, messages)?;
            let wrong = first_wrong_byte(&mut end.signals.slots(), &mut copy[..bytes], word)?;
            if checked.fault.is_none()
                && let Some(WrongByte { at, expected, found }) = wrong
            {
                std::thread::sleep(LANDING);
                let cause =
                    match first_wrong_byte(&mut end.signals.slots(), &mut copy[..bytes], word)? {
                        None => "data trailed its signal",
                        Some(_) => "a signal came without its data",
                    };
                checked.fault = Some(format!(
                    "{cause}: in the memory that rank {origin} reached, the first bad byte is byte \
                     {} of message {} (round {round}): expected {expected:#04x}, found {found:#04x}",
                    at % layout.size,
                    at / layout.size,
                ));
            }
            end.signals.acknowledge()?;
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
    for (index, piece) in copy.chunks_mut(PIECE).enumerate().rev() {
        slots.read(Counter::BYTES + index * PIECE, piece)?;
    }
    let mut expected = [0; PIECE];
    for (index, found) in copy.chunks(PIECE).enumerate() {
        let expected = &mut expected[..found.len()];
        write_words(expected, index * PIECE, &word);
        if found != expected {
            let same = found.iter().zip(&*expected).take_while(|(a, b)| a == b).count();
            let at = index * PIECE + same;
            return Ok(Some(WrongByte { at, expected: expected[same], found: found[same] }));
        }
    }
    Ok(None)
}
