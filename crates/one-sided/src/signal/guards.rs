//! Writes and checks the guard bytes on either side of the slots that a rank receives into.
//! Nothing rewrites them, so reading them once after sampling covers the checks and every batch.
//!
//! A *guard* has a known value, so a change shows that a put wrote out of bounds. A *slot* is the
//! memory of one message.

use super::{Counter, SignalLayout};
use crate::{Buffer, GUARD_BYTES, Memory};
use bench_core::Result;
use std::ops::Range;

const GUARD: u8 = 0xc7;

/// The first guard is the rest of the last counter's cache line.
fn guard_ranges(layout: SignalLayout) -> [Range<usize>; 2] {
    let counters_end = Counter::Acknowledgements.offset() + size_of::<u64>();
    let slots_end = Counter::BYTES + layout.bytes();
    [counters_end..Counter::BYTES, slots_end..slots_end + GUARD_BYTES]
}

impl SignalLayout {
    /// The bytes that are exposed to the peer: the counters, the slots and the guards.
    pub fn exposed_bytes(self) -> usize {
        Counter::BYTES + self.bytes() + GUARD_BYTES
    }

    /// What the exposed bytes must hold before the first message.
    pub fn initial_contents(self) -> Vec<u8> {
        let mut contents = vec![0; self.exposed_bytes()];
        for range in guard_ranges(self) {
            contents[range].fill(GUARD);
        }
        contents
    }
}

pub fn first_error(
    exposed: &mut impl Memory,
    layout: SignalLayout,
    peer: usize,
) -> Result<Option<String>> {
    for (range, side) in
        guard_ranges(layout).into_iter().zip(["before the first", "after the last"])
    {
        let mut guard = vec![0; range.len()];
        exposed.read(range.start, &mut guard)?;
        if let Some(found) = guard.into_iter().find(|&byte| byte != GUARD) {
            return Ok(Some(format!(
                "in {}, the first bad byte is a guard byte {side} message: \
                 expected {GUARD:#04x}, found {found:#04x}",
                Buffer::Target.describe(peer),
            )));
        }
    }
    Ok(None)
}
