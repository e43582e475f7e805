//! Confirms that a timed batch moved its data. A batch is the iterations of one sample, and each
//! iteration sends one burst of messages.
//!
//! A sentinel is a few bytes that the timed loop is about to write. Before the batch they get a
//! value that the batch must change, and afterwards they are read. Each costs the batch a cache
//! miss, so a long window has them in only some messages, and the next batch has them in others.
//!
//! A `Span` is the memory that a burst writes for one thread and peer. The *guard* is the bytes
//! just after it, which must not change. The *fill* is the byte that the buffers hold everywhere
//! else.

use crate::check::region::integer_from_le_bytes;
use crate::footprint::{Destination, Footprint, Span};
use crate::pattern::split_mix;
use crate::{Buffer, Traffic, Transport, Update};
use bench_core::{Result, clock::real_seconds};
use std::ops::Range;
use std::time::Duration;

/// A message up to this size is a sentinel as a whole. A longer one has three of `WORD` bytes.
const SMALL_MESSAGE_BYTES: usize = 64;
const WORD: usize = 8;

/// Of small messages, those in a range of this many bytes are the sentinels of a batch.
const SMALL_MESSAGE_RANGE_BYTES: usize = 4096;

/// Of longer messages, at most this many in each span have sentinels.
const MAX_MARKED_MESSAGES: usize = 16;

/// What the guard after a span holds. No timed message has this byte.
const GUARD: u8 = 0xc9;

/// The bits in which a sentinel in a result buffer differs from the fill.
const NOT_FETCHED: u64 = 0x5555_5555_5555_5555;

/// The sentinels of one batch on one rank.
pub struct Sentinels<'a> {
    pub traffic: &'a Traffic,
    pub footprint: &'a Footprint,
    /// The number of the batch, which decides where they lie.
    pub batch: u64,
}

/// The value that an element must have after a batch.
#[derive(Clone, Copy)]
enum Expected {
    Exactly(u64),
    /// The value, or the alternative, which is as correct.
    Either {
        value: u64,
        alternative: u64,
    },
    /// The sum of `terms` equal floats.
    FloatSum {
        term: f32,
        terms: u64,
    },
    Anything,
}

impl Sentinels<'_> {
    /// Gives the sentinels and the guards their values for the start of the batch.
    pub fn write(&self, transport: &mut dyn Transport) -> Result<()> {
        for span in &self.footprint.spans {
            self.write_span(transport, span, self.initial(span.destination.buffer), GUARD)?;
        }
        Ok(())
    }

    /// Restores the traffic's fill byte in the sentinels and the guards.
    pub fn erase(&self, transport: &mut dyn Transport) -> Result<()> {
        for span in &self.footprint.spans {
            self.write_span(transport, span, self.fill(), self.traffic.fill)?;
        }
        Ok(())
    }

    fn write_span(
        &self,
        transport: &mut dyn Transport,
        span: &Span,
        value: u64,
        guard: u8,
    ) -> Result<()> {
        let Destination { buffer, part, .. } = span.destination;
        let (mut memory, start) = transport.timed_memory(buffer, part).expect("a span has memory");
        let element = &value.to_le_bytes()[..self.traffic.operation.element];
        for range in self.ranges(span) {
            memory.write(start + range.start, &element.repeat(range.len() / element.len()))?;
        }
        if span.guard_bytes > 0 {
            memory.write(start + span.end(self.traffic), &vec![guard; span.guard_bytes])?;
        }
        Ok(())
    }

    /// Describes the first byte that is wrong after each origin has sent `bursts` bursts. Some
    /// synchronisations do not wait for the data, so each sentinel gets up to `timeout` to arrive.
    pub fn first_error(
        &self,
        transport: &mut dyn Transport,
        bursts: u64,
        timeout: Duration,
        tick: impl Fn(),
    ) -> Result<Option<String>> {
        for span in &self.footprint.spans {
            let Destination { buffer, part, .. } = span.destination;
            let (mut memory, start) =
                transport.timed_memory(buffer, part).expect("a span has memory");
            let expected = self.expected(buffer, span.operations * bursts);
            for range in self.ranges(span) {
                let mut bytes = vec![0; range.len()];
                let deadline = real_seconds() + timeout.as_secs_f64();
                loop {
                    let is_last_attempt = real_seconds() >= deadline;
                    memory.read(start + range.start, &mut bytes)?;
                    match self.error_in(span, range.start, &bytes, expected) {
                        None => break,
                        error if is_last_attempt => return Ok(error),
                        Some(_) => std::thread::sleep(Duration::from_micros(100)),
                    }
                }
                tick();
            }
            let mut guard = vec![GUARD; span.guard_bytes];
            if span.guard_bytes > 0 {
                memory.read(start + span.end(self.traffic), &mut guard)?;
            }
            if let Some(index) = guard.iter().position(|&byte| byte != GUARD) {
                return Ok(Some(format!(
                    "in {}, the first bad byte is guard byte {index} after the last message: \
                     expected {GUARD:#04x}, found {:#04x}",
                    span.describe(),
                    guard[index],
                )));
            }
        }
        Ok(None)
    }

    /// Describes the first wrong element of `bytes`, which were read from the offset `start`.
    fn error_in(
        &self,
        span: &Span,
        start: usize,
        bytes: &[u8],
        expected: Expected,
    ) -> Option<String> {
        let width = self.traffic.operation.element;
        bytes.chunks(width).enumerate().find_map(|(index, element)| {
            let found = integer_from_le_bytes(element);
            let value = expected.mismatch(found)?;
            Some(self.describe(span, start + index * width, value, found))
        })
    }

    /// Describes the element at the offset `at`, which holds `found`.
    fn describe(&self, span: &Span, at: usize, expected: u64, found: u64) -> String {
        let Destination { buffer, offset, stride, .. } = span.destination;
        let payload = self.traffic.spacing(buffer).payload_before(at - offset);
        let byte = payload % stride + (expected ^ found).trailing_zeros() as usize / 8;
        let is_untouched = found == self.initial(buffer);
        format!(
            "in {}, the first bad byte is byte {byte} of message {}: expected {expected:#04x}, \
             found {found:#04x}{}",
            span.describe(),
            payload / stride,
            if is_untouched { ", as if it never arrived" } else { "" },
        )
    }

    /// The bytes of a span's sentinels in its thread's part. Each is a whole number of elements.
    fn ranges(&self, span: &Span) -> Vec<Range<usize>> {
        let Destination { buffer, size, .. } = span.destination;
        let within_message = self.within_message(buffer, size);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for message in self.chosen_messages(span.destination) {
            for bytes in &within_message {
                let start = span.offset_of(self.traffic, message, bytes.start);
                let end = start + bytes.len();
                // Sentinels that touch are copied together, since a copy may go through a driver.
                match ranges.last_mut() {
                    Some(last) if last.end >= start => last.end = end,
                    _ => ranges.push(start..end),
                }
            }
        }
        ranges
    }

    /// The messages that have sentinels in this batch.
    fn chosen_messages(&self, destination: Destination) -> impl Iterator<Item = usize> {
        let Destination { size, messages, stride, .. } = destination;
        let batch = self.batch as usize;
        if size <= SMALL_MESSAGE_BYTES {
            let count = (SMALL_MESSAGE_RANGE_BYTES / stride).max(1);
            let first = batch % messages.div_ceil(count) * count;
            return (first..messages.min(first + count)).step_by(1);
        }
        let step = messages.div_ceil(MAX_MARKED_MESSAGES);
        (batch % step..messages).step_by(step)
    }

    /// The sentinels in one message: its first bytes, its last, and some that vary with the batch.
    fn within_message(&self, buffer: Buffer, size: usize) -> Vec<Range<usize>> {
        let element = self.traffic.operation.element;
        let spacing = self.traffic.spacing(buffer);
        let block = if spacing.has_gaps() { spacing.block } else { size };
        let length = if block <= SMALL_MESSAGE_BYTES { block } else { WORD };
        let mut seed = self.batch;
        let any_element = split_mix(&mut seed) as usize % (size / element) * element;
        let block_end = (any_element / block + 1) * block;
        let starts = [0, any_element.min(block_end - length), size - length];
        starts.into_iter().map(|start| start..start + length).collect()
    }

    /// Cuts a value down to one element.
    fn truncated(&self, value: u64) -> u64 {
        value & (u64::MAX >> (64 - 8 * self.traffic.operation.element))
    }

    fn fill(&self) -> u64 {
        self.truncated(u64::from_le_bytes([self.traffic.fill; 8]))
    }

    /// What each timed operation stores or adds.
    fn operand(&self) -> u64 {
        if self.traffic.operation.update == Update::Increment {
            return 1;
        }
        self.traffic.timed_operand.unwrap_or(self.fill())
    }

    /// What each element of a sentinel holds before the batch.
    fn initial(&self, buffer: Buffer) -> u64 {
        match (buffer, self.traffic.operation.update) {
            (Buffer::Result, _) => self.truncated(self.fill() ^ NOT_FETCHED),
            (_, Update::Replace) => self.truncated(!self.operand()),
            _ => 0,
        }
    }

    /// The value that an element must have after this many operations on it.
    fn expected(&self, buffer: Buffer, operations: u64) -> Expected {
        let operand = self.operand();
        match (buffer, self.traffic.operation.update) {
            (Buffer::Result, Update::None | Update::CompareSwap) => Expected::Exactly(self.fill()),
            // The first operation to reach a sentinel in the target fetches that.
            (Buffer::Result, Update::Replace) => {
                Expected::Either { value: operand, alternative: self.initial(Buffer::Target) }
            }
            // Any partial sum may have been the last one fetched.
            (Buffer::Result, _) => Expected::Anything,
            (_, Update::AddFloats) => {
                Expected::FloatSum { term: f32::from_bits(operand as u32), terms: operations }
            }
            (_, Update::Add | Update::Increment) => {
                let sum = self.truncated(operand.wrapping_mul(operations));
                let largest = i8::MAX as u64;
                // Vector instructions may saturate a sum of bytes where other code wraps round.
                if self.traffic.operation.element == 1 && operand * operations > largest {
                    return Expected::Either { value: sum, alternative: largest };
                }
                Expected::Exactly(sum)
            }
            _ => Expected::Exactly(operand),
        }
    }
}

impl Expected {
    /// Returns `None` if `found` is correct, and otherwise a correct value.
    fn mismatch(self, found: u64) -> Option<u64> {
        match self {
            Self::Exactly(value) if found != value => Some(value),
            Self::Either { value, alternative } if found != value && found != alternative => {
                Some(value)
            }
            Self::FloatSum { term, terms } => {
                let terms = terms as f64;
                let counted = f64::from(f32::from_bits(found as u32)) / f64::from(term);
                // Each addition rounds a partial sum of at most `terms` terms.
                let rounding = terms * terms * f64::from(f32::EPSILON) / 2.0;
                if counted > 0.5 && (counted - terms).abs() < 0.5 + rounding {
                    return None;
                }
                Some(u64::from((term * terms as f32).to_bits()))
            }
            _ => None,
        }
    }
}
