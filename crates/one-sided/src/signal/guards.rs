//! The guard bytes on either side of the slots that a rank receives into. Nothing rewrites them,
//! so one look after sampling covers the checks and every batch.

use super::{Counter, Layout};
use crate::{GUARD_BYTES, Memory};
use bench_core::Result;
use std::ops::Range;

const GUARD: u8 = 0xc7;

/// The first guard is the rest of the last counter's cache line.
fn places(layout: Layout) -> [Range<usize>; 2] {
    let counters_end = Counter::Acknowledgements.offset() + size_of::<u64>();
    let slots_end = Counter::BYTES + layout.bytes();
    [counters_end..Counter::BYTES, slots_end..slots_end + GUARD_BYTES]
}

impl Layout {
    /// The bytes that the peer can reach: the counters, the slots and the guards.
    pub fn exposed_bytes(self) -> usize {
        Counter::BYTES + self.bytes() + GUARD_BYTES
    }

    /// What they must hold before the first message.
    pub fn initial_contents(self) -> Vec<u8> {
        let mut contents = vec![0; self.exposed_bytes()];
        for place in places(self) {
            contents[place].fill(GUARD);
        }
        contents
    }
}

pub fn first_fault(
    exposed: &mut impl Memory,
    layout: Layout,
    peer: usize,
) -> Result<Option<String>> {
    for (place, side) in places(layout).into_iter().zip(["before the first", "after the last"]) {
        let mut guard = vec![0; place.len()];
        exposed.read(place.start, &mut guard)?;
        if let Some(found) = guard.into_iter().find(|&byte| byte != GUARD) {
            return Ok(Some(format!(
                "in the memory that rank {peer} reached, the first bad byte is a guard byte {side} \
                 message: expected {GUARD:#04x}, found {found:#04x}"
            )));
        }
    }
    Ok(None)
}
