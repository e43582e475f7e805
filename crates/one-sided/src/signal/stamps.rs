//! Confirms that a timed batch moved its data. The origin writes the batch's number at both ends of
//! some messages beforehand, and the target must find it there afterwards.
//!
//! A *batch* is the timed iterations of one sample, and the *stamp* is one byte that is derived
//! from its number. A *slot* is the memory of one message.

use super::{Counter, SignalLayout};
use crate::{Buffer, Memory};
use bench_core::Result;

/// The most messages that carry a batch's stamp. The next batch stamps others.
const MAX_STAMPED_MESSAGES: usize = 16;

pub struct Stamps {
    pub layout: SignalLayout,
    pub batch: usize,
}

impl Stamps {
    /// The number of messages that have a slot. A window that does not fit uses only the first slot.
    fn messages(&self) -> usize {
        let SignalLayout { window, slots, .. } = self.layout;
        if slots == window { slots } else { 1 }
    }

    /// A message is stamped once in this many batches.
    fn period(&self) -> usize {
        self.messages().div_ceil(MAX_STAMPED_MESSAGES)
    }

    /// The offset in the slots of each stamped byte.
    fn offsets(&self) -> impl Iterator<Item = usize> {
        let size = self.layout.size;
        let chosen = (self.batch % self.period()..self.messages()).step_by(self.period());
        chosen.flat_map(move |message| [message * size, (message + 1) * size - 1])
    }

    /// The stamp differs from the same messages' previous stamp, and from the initial contents.
    fn value(&self) -> u8 {
        (2 + (self.batch / self.period()) % 251) as u8
    }

    pub fn write(&self, source: &mut impl Memory) -> Result<()> {
        for offset in self.offsets() {
            source.write(offset, &[self.value()])?;
        }
        Ok(())
    }

    pub fn first_error(&self, exposed: &mut impl Memory, peer: usize) -> Result<Option<String>> {
        let expected = self.value();
        for offset in self.offsets() {
            let mut found = [0];
            exposed.read(Counter::BYTES + offset, &mut found)?;
            if found != [expected] {
                return Ok(Some(format!(
                    "after timed batch {}, in {}, the first bad byte is byte {} of message {}: \
                     expected {expected:#04x}, found {:#04x}",
                    self.batch,
                    Buffer::Target.describe(peer),
                    offset % self.layout.size,
                    offset / self.layout.size,
                    found[0],
                )));
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_never_gets_the_same_stamp_twice_in_a_row() {
        for window in [1, 64, 251 * MAX_STAMPED_MESSAGES] {
            let layout = SignalLayout { size: 8, window, slots: window, is_ping_pong: false };
            for batch in 0..600 {
                let first = Stamps { layout, batch };
                let next = Stamps { layout, batch: batch + first.period() };
                assert!(first.offsets().eq(next.offsets()));
                assert_ne!(first.value(), next.value(), "window {window}, batch {batch}");
            }
        }
    }
}
