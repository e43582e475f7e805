//! Defines what a library must provide to one rank of a pair.
//!
//! A signal is an increment of a counter in the peer's memory. A *slot* is the memory of one
//! message.

use crate::Memory;
use bench_core::Result;

const CACHE_LINE_BYTES: usize = 64;

/// The two counters of a rank. Only the rank's peer adds to them.
#[derive(Clone, Copy, Debug)]
pub enum Counter {
    Messages,
    Acknowledgements,
}

impl Counter {
    /// The bytes that both counters take. Each has a cache line of its own.
    pub const BYTES: usize = 2 * CACHE_LINE_BYTES;

    pub fn offset(self) -> usize {
        CACHE_LINE_BYTES * self as usize
    }
}

/// One rank's connection to its peer. Its counters begin at 0.
pub trait SignalTransport {
    /// Gives access to this rank's buffers. A write goes to the slots that the rank sends from. A
    /// read comes from the memory that the peer writes to, which holds the counters and then the
    /// slots, and which begins as `SignalLayout::initial_contents`.
    fn slots(&mut self) -> impl Memory;

    /// Sends messages that lie `stride` bytes apart on both ranks. Each message adds 1 to the
    /// peer's `Counter::Messages` when it has arrived. The source is reusable on return.
    fn send(&mut self, messages: usize, stride: usize) -> Result<()>;

    /// Adds 1 to the peer's `Counter::Acknowledgements`.
    fn acknowledge(&mut self) -> Result<()>;

    /// Waits until one of this rank's counters has reached `count`.
    fn wait(&mut self, counter: Counter, count: u64) -> Result<()>;

    /// Collective. Frees the transport's resources.
    fn close(self) -> Result<()>;
}

/// A transport, with the count that this rank last waited for on each counter.
pub(super) struct Endpoint<T> {
    pub transport: T,
    awaited_counts: [u64; 2],
}

impl<T: SignalTransport> Endpoint<T> {
    pub fn new(transport: T) -> Self {
        Self { transport, awaited_counts: [0; 2] }
    }

    /// Waits until a counter has risen by `more` since the last wait.
    #[inline]
    pub fn wait_for(&mut self, counter: Counter, more: usize) -> Result<()> {
        self.awaited_counts[counter as usize] += more as u64;
        self.transport.wait(counter, self.awaited_counts[counter as usize])
    }
}
