//! Operations by their effect, the memory that they reach, and when they are done.

use crate::Spacing;
use bench_core::Result;

/// What an operation does to the target's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    None,
    /// Stores the origin buffer.
    Replace,
    /// Adds the origin buffer.
    Add,
    /// The same for floats of 4 bytes.
    AddFloats,
    /// Adds 1.
    Increment,
    /// Stores the origin buffer where the target equals the compare buffer.
    CompareSwap,
}

/// A call, by its effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub update: Update,
    /// Whether it brings what the target held into the result buffer.
    pub fetches: bool,
    /// The bytes in one of its numbers: 1, 4 or 8.
    pub element: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    Origin,
    Result,
    Compare,
    /// What other ranks reach.
    Target,
}

impl Buffer {
    pub(crate) const ALL: [Self; 4] = [Self::Origin, Self::Compare, Self::Result, Self::Target];

    /// Names a target or result buffer in an error. `peer` is the rank at the other end.
    pub(crate) fn describe(self, peer: usize) -> String {
        match self {
            Self::Target => format!("the memory that rank {peer} reached"),
            _ => format!("what was fetched from rank {peer}"),
        }
    }
}

/// Bytes that may lie where the CPU cannot load and store. Both copies are complete on return.
pub trait Memory {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()>;
    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()>;
}

impl Memory for &mut [u8] {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        bytes.copy_from_slice(&self[offset..][..bytes.len()]);
        Ok(())
    }
}

/// The messages that each thread sends to each target between two synchronisations.
#[derive(Clone, Debug)]
pub struct Burst {
    pub operation: Operation,
    /// Bytes in a message.
    pub size: usize,
    pub messages: usize,
    /// Bytes from one message to the next, here and at the target; 0 uses the same bytes again.
    pub local_stride: usize,
    pub remote_stride: usize,
    /// Bytes from one thread's messages to the next's, where threads share a buffer: at the
    /// target, and here.
    pub thread_stride: usize,
    pub local_thread_stride: usize,
    /// Whether there are several streams, and each is completed before the next begins.
    pub in_turn: bool,
    /// Where the payload lies in each `Buffer`. Sizes and message strides count payload alone.
    pub spacings: [Spacing; 4],
    /// Whether the program steps over the gaps itself, and tells the library of none.
    pub by_hand: bool,
    /// Whether it may pack for that, which needs local buffers that the CPU can reach.
    pub packs: bool,
    pub streams: Vec<Stream>,
}

/// A burst's messages to one target, and where the first lies at each end.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    pub target: usize,
    pub local: usize,
    pub remote: usize,
}

/// What a transport's synchronisation promises.
#[derive(Clone, Copy, Debug)]
pub struct Promise {
    /// The call after which the source is reusable and the result readable.
    pub call: &'static str,
    /// `None` if the data may then still be on its way.
    pub target: Option<TargetUpdated>,
    /// Whether the team's messages go through the same library, and so might complete operations.
    pub carries_team: bool,
}

/// The call after which the target's memory is updated, and which rank makes it.
#[derive(Clone, Copy, Debug)]
pub enum TargetUpdated {
    AtOrigin(&'static str),
    AtTarget(&'static str),
}

impl TargetUpdated {
    pub fn call(self) -> &'static str {
        let (Self::AtOrigin(call) | Self::AtTarget(call)) = self;
        call
    }
}
