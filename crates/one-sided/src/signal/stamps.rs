//! Confirms that a timed batch moved its data. The origin writes the batch's number at both ends of
//! some messages beforehand, and the target must find it there afterwards.

use super::{Counter, Layout};
use crate::Memory;
use bench_core::Result;

/// The most messages that carry a batch's stamp. The next batch stamps others.
const MOST_MESSAGES: usize = 16;

pub struct Stamps {
    pub layout: Layout,
    pub batch: usize,
}

impl Stamps {
    /// Where each stamp begins in the slots.
    fn places(&self) -> impl Iterator<Item = usize> {
        let Layout { size, window, slots, .. } = self.layout;
        // A window that does not fit uses only the first slot.
        let messages = if slots == window { slots } else { 1 };
        let step = messages.div_ceil(MOST_MESSAGES);
        let chosen = (self.batch % step..messages).step_by(step);
        chosen.flat_map(move |message| [message * size, (message + 1) * size - 1])
    }

    /// It differs from the stamp that the same messages had last, and from the initial contents.
    fn value(&self) -> u8 {
        (2 + self.batch % 251) as u8
    }

    pub fn write(&self, source: &mut impl Memory) -> Result<()> {
        self.places().try_for_each(|at| source.write(at, &[self.value()]))
    }

    pub fn first_fault(&self, exposed: &mut impl Memory, peer: usize) -> Result<Option<String>> {
        let expected = self.value();
        for at in self.places() {
            let mut found = [0];
            exposed.read(Counter::BYTES + at, &mut found)?;
            if found != [expected] {
                return Ok(Some(format!(
                    "after timed batch {}, in the memory that rank {peer} reached, the first bad \
                     byte is byte {} of message {}: expected {expected:#04x}, found {:#04x}",
                    self.batch,
                    at % self.layout.size,
                    at / self.layout.size,
                    found[0],
                )));
            }
        }
        Ok(None)
    }
}
