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
    /// The offset in the slots of each stamped byte.
    fn offsets(&self) -> impl Iterator<Item = usize> {
        let SignalLayout { size, window, slots, .. } = self.layout;
        // A window that does not fit uses only the first slot.
        let messages = if slots == window { slots } else { 1 };
        let step = messages.div_ceil(MAX_STAMPED_MESSAGES);
        let chosen = (self.batch % step..messages).step_by(step);
        chosen.flat_map(move |message| [message * size, (message + 1) * size - 1])
    }

    /// The stamp differs from the same messages' previous stamp, and from the initial contents.
    fn value(&self) -> u8 {
        (2 + self.batch % 251) as u8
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
