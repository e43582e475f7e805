//! Launchers for the GIN loops of `device/gin/loops.h`, one for each transport.

pub mod foreign;
#[cfg(feature = "gin-cuda")]
pub mod gpu;
pub mod host;
mod plan;

pub use plan::{Awaited, Loop, Op, Plan, Sharing, Stall, flags};

/// One of a rank's two buffers. They are the same buffer when they are in the same kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The source of this rank's puts and the target of its gets.
    Local,
    /// What the other rank's puts and gets reach.
    Exposed,
}

/// Where a buffer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// On the GPU.
    Device,
    /// In the host's memory, pinned.
    Host,
}

/// What a link between two ranks must offer. Both ranks give the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The size of each buffer.
    pub bytes: u64,
    /// Independent channels, each with a signal and a counter.
    pub contexts: u32,
    /// Entries in each context's send queue.
    pub depth: u32,
    /// Whether strong signals will be sent.
    pub strong_signals: bool,
    /// Where `Side::Local` is.
    pub local: Memory,
    /// Where `Side::Exposed` is.
    pub remote: Memory,
}
