//! This module describes how a timed loop addresses and completes its messages.
//!
//! A *window* is the messages between two synchronisations, and a *batch* is the timed iterations
//! of one sample.

/// Where the messages of one window lie in their buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// Every message uses the same bytes.
    InPlace,
    /// Each message starts where the previous one ends.
    Walking,
    /// Messages start this many bytes apart.
    Every(usize),
}

/// The properties of a timed loop that no option sets. The benchmark or drop-in chooses them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopSpec {
    pub addressing: Addressing,
    /// Whether an origin completes its messages to one target before it sends to the next.
    pub completes_each_target: bool,
    /// If this is set, the buffers are written again before each batch, as OSU's programs do. If
    /// the buffers are smaller than this many bytes, scratch memory is written to make up the
    /// difference, so that the same amount of data is evicted from the caches.
    pub refill_bytes: Option<usize>,
}

impl LoopSpec {
    /// Every message uses the same bytes, and one synchronisation serves all targets.
    pub const IN_PLACE: Self =
        Self { addressing: Addressing::InPlace, completes_each_target: false, refill_bytes: None };
}

impl Addressing {
    /// The bytes from the start of one message of `size` bytes to the start of the next.
    pub(crate) fn stride(self, size: usize) -> usize {
        match self {
            Self::InPlace => 0,
            Self::Walking => size,
            Self::Every(bytes) => bytes,
        }
    }
}
