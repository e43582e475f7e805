//! Lists the bytes of a rank's memory that the timed loop writes, so that they can be checked
//! after each batch.
//!
//! A *batch* is the timed iterations of one sample, and a *burst* is the messages of one iteration.
//! A buffer has a *part* for each thread. A *guard* is the bytes just after a destination, which
//! the timed loop must leave unchanged.

use crate::offsets::GUARD_BYTES;
use crate::{Buffer, Burst, Traffic, Transport, Update};
use itertools::iproduct;

/// The bytes on this rank that one thread's timed messages from or to one peer write.
#[derive(Clone, Copy, Debug)]
pub struct Destination {
    /// `Buffer::Target`, or `Buffer::Result` for what this rank fetches.
    pub buffer: Buffer,
    /// The thread whose part of the buffer `offset` is relative to.
    pub part: usize,
    pub offset: usize,
    pub peer: usize,
    /// The bytes of each message.
    pub size: usize,
    /// The messages in a burst.
    pub messages: usize,
    /// Bytes of payload from one message to the next; 0 uses the same bytes again.
    pub stride: usize,
}

/// A destination whose messages do not overlap, together with all others at the same address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub destination: Destination,
    /// How many operations reach each of its messages in one burst.
    pub operations: u64,
    /// Whether other peers than the destination's use the same bytes.
    pub has_other_peers: bool,
    /// The bytes after its last message that the timed loop does not use.
    pub guard_bytes: usize,
}

impl Span {
    /// Names the span in an error.
    pub fn describe(&self) -> String {
        let Destination { buffer, peer, .. } = self.destination;
        if self.has_other_peers {
            return buffer.describe(format_args!("{peer} and others"));
        }
        buffer.describe(peer)
    }

    /// The offset in the thread's part of one byte of a message.
    pub fn offset_of(&self, traffic: &Traffic, message: usize, byte: usize) -> usize {
        let Destination { buffer, offset, stride, .. } = self.destination;
        offset + traffic.spacing(buffer).offset_of(message * stride + byte)
    }

    /// The offset just after the last byte of the last message.
    pub fn end(&self, traffic: &Traffic) -> usize {
        self.offset_of(traffic, self.destination.messages - 1, self.destination.size - 1) + 1
    }
}

/// All that a timed batch writes on this rank. It is empty if a batch changes nothing here.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    pub(crate) spans: Vec<Span>,
}

impl Footprint {
    /// The footprint of `Traffic::timed_burst`, whose strides a benchmark may have changed.
    pub(crate) fn of_burst(traffic: &Traffic, burst: &Burst, transport: &dyn Transport) -> Self {
        let mut destinations = Vec::new();
        let origins = traffic.routes.origins.iter().enumerate();
        let target_offset = traffic.timed_target_offsets();
        for (thread, (area, &origin)) in iproduct!(0..traffic.threads, origins) {
            let index_in_memory = thread % transport.threads_per_memory(Buffer::Target);
            destinations.push(Destination {
                buffer: Buffer::Target,
                part: thread - index_in_memory,
                offset: index_in_memory * burst.thread_stride + target_offset(area),
                peer: origin,
                size: burst.size,
                messages: burst.messages,
                stride: burst.remote_stride,
            });
        }
        for (thread, stream) in iproduct!(0..traffic.threads, &burst.streams) {
            let index_in_memory = thread % transport.threads_per_memory(Buffer::Result);
            destinations.push(Destination {
                buffer: Buffer::Result,
                part: thread - index_in_memory,
                offset: index_in_memory * burst.local_thread_stride + stream.local,
                peer: stream.target,
                size: burst.size,
                messages: burst.messages,
                stride: burst.local_stride,
            });
        }
        Self::new(traffic, destinations)
    }

    /// Keeps the destinations that the traffic's operation writes. Two destinations must either
    /// have the same addresses or none in common, and a guard must fit after the last in a buffer.
    pub fn new(traffic: &Traffic, mut destinations: Vec<Destination>) -> Self {
        destinations
            .retain(|destination| destination.size > 0 && is_written(traffic, destination.buffer));
        destinations.sort_by_key(|destination| {
            (destination.buffer as usize, destination.part, destination.offset)
        });
        let mut spans: Vec<Span> = Vec::new();
        for mut destination in destinations {
            let mut operations = 1;
            if destination.stride == 0 {
                operations = destination.messages as u64;
                destination.messages = 1;
                destination.stride = destination.size;
            }
            if let Some(previous) = spans.last_mut()
                && previous.destination.buffer == destination.buffer
                && previous.destination.part == destination.part
            {
                if previous.destination.offset == destination.offset {
                    previous.operations += operations;
                    previous.has_other_peers |= previous.destination.peer != destination.peer;
                    continue;
                }
                let free_bytes = destination.offset - previous.end(traffic);
                previous.guard_bytes = previous.guard_bytes.min(free_bytes);
            }
            // With strided data, the bytes after a result may hold its packed copy, so they cannot
            // be a guard.
            let is_unpacked = destination.buffer == Buffer::Result && traffic.spacings.is_some();
            let guard_bytes = if is_unpacked { 0 } else { GUARD_BYTES };
            spans.push(Span { destination, operations, has_other_peers: false, guard_bytes });
        }
        Self { spans }
    }

    /// Removes the guards, for a timed loop that also uses the bytes after its destinations.
    #[must_use]
    pub fn without_guards(mut self) -> Self {
        for span in &mut self.spans {
            span.guard_bytes = 0;
        }
        self
    }
}

fn is_written(traffic: &Traffic, buffer: Buffer) -> bool {
    match buffer {
        // A timed compare-and-swap stores the value that is already there.
        Buffer::Target => !matches!(traffic.operation.update, Update::None | Update::CompareSwap),
        _ => traffic.operation.fetches && traffic.timed_operand.is_none(),
    }
}
