//! What a library supplies to one rank of the pair.

use crate::Memory;
use bench_core::Result;

/// Each rank has both, and only its peer adds to them.
#[derive(Clone, Copy, Debug)]
pub enum Counter {
    Messages,
    Acknowledgements,
}

impl Counter {
    /// The room for both, with a cache line each.
    pub const BYTES: usize = 128;

    pub fn offset(self) -> usize {
        64 * self as usize
    }
}

/// One end of a pair. Its counters begin at 0.
pub trait Signals {
    /// Writes reach the slots that it sends from. Reads reach the bytes that the peer can reach,
    /// which begin as `Layout::initial_contents`, and where the slots follow the counters.
    fn slots(&mut self) -> impl Memory;

    /// Sends messages that lie `stride` bytes apart at both ends. Each adds 1 to the peer's count of
    /// messages once it is there. The slots are free again on return.
    fn send(&mut self, messages: usize, stride: usize) -> Result<()>;

    fn acknowledge(&mut self) -> Result<()>;

    /// Waits until a counter has reached `count`.
    fn wait(&mut self, counter: Counter, count: u64) -> Result<()>;

    /// Collective.
    fn close(self) -> Result<()>;
}

/// An end, with what its counters must have come to.
pub(super) struct End<S> {
    pub signals: S,
    pub counts: [u64; 2],
}

impl<S: Signals> End<S> {
    #[inline]
    pub fn expect(&mut self, counter: Counter, more: usize) -> Result<()> {
        self.counts[counter as usize] += more as u64;
        self.signals.wait(counter, self.counts[counter as usize])
    }
}
