//! This module describes one-sided operations independently of any library: their effect, the
//! buffers that they use, and when they are complete.

use crate::Spacing;
use bench_core::Result;

/// What an operation does to the target's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Leaves the target unchanged.
    None,
    /// Stores the origin buffer.
    Replace,
    /// Adds the origin buffer, as integers.
    Add,
    /// Adds the origin buffer, as 4-byte floats.
    AddFloats,
    /// Adds 1.
    Increment,
    /// Stores the origin buffer where the target equals the compare buffer.
    CompareSwap,
}

/// The effect of one library call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub update: Update,
    /// Whether the call copies the target's previous contents into the result buffer.
    pub fetches: bool,
    /// The size of one element in bytes: 1, 4 or 8.
    pub element: usize,
}

/// One of the buffers that an operation may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffer {
    /// The data that the origin sends.
    Origin,
    /// The data that the origin fetches.
    Result,
    /// The values that a compare-and-swap expects.
    Compare,
    /// The memory that other ranks access.
    Target,
}

impl Buffer {
    pub(crate) const ALL: [Self; 4] = [Self::Origin, Self::Compare, Self::Result, Self::Target];

    /// Names a target or result buffer in an error. `peer` is the rank at the other end.
    pub(crate) fn describe(self, peer: impl std::fmt::Display) -> String {
        match self {
            Self::Target => format!("the memory that rank {peer} reached"),
            _ => format!("what was fetched from rank {peer}"),
        }
    }
}

/// Memory that the CPU may be unable to access directly, such as a GPU's. Both copies are complete
/// when they return.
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
    /// The bytes in one message.
    pub size: usize,
    /// The number of messages to each target.
    pub messages: usize,
    /// The bytes from one message to the next at the origin. With 0, all use the same bytes.
    pub local_stride: usize,
    /// The bytes from one message to the next at the target. With 0, all use the same bytes.
    pub remote_stride: usize,
    /// The bytes from one thread's messages to the next thread's, if they share a target buffer.
    pub thread_stride: usize,
    /// The bytes from one thread's messages to the next thread's, if they share a local buffer.
    pub local_thread_stride: usize,
    /// Whether there are several targets, and each one's messages complete before the next begin.
    pub in_turn: bool,
    /// Where the payload lies in each `Buffer`. Sizes and message strides count only the payload.
    pub spacings: [Spacing; 4],
    /// Whether the benchmark handles gaps itself, with contiguous calls, and not the library.
    pub manual_pack: bool,
    /// Whether the benchmark may then pack messages, which needs local buffers in host memory.
    pub packs: bool,
    /// One entry for each target.
    pub streams: Vec<Stream>,
}

/// The messages of a burst that go to one target.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// The target's rank.
    pub target: usize,
    /// The offset of the first message in the origin's buffers.
    pub local: usize,
    /// The offset of the first message in the target's buffer.
    pub remote: usize,
}

/// What a transport's synchronisation guarantees.
#[derive(Clone, Copy, Debug)]
pub struct CompletionGuarantee {
    /// The call that gives local completion: the source is reusable and the result is readable.
    pub call: &'static str,
    /// The call that gives remote completion, or `None` if the data may still be in flight.
    pub target: Option<TargetUpdated>,
    /// Whether the harness's own messages use the same library, and so might complete operations.
    pub shares_library_with_harness: bool,
}

/// The call after which the target's memory is up to date, and which rank makes that call.
#[derive(Clone, Copy, Debug)]
pub enum TargetUpdated {
    AtOrigin(&'static str),
    AtTarget(&'static str),
}

impl TargetUpdated {
    pub fn call(self) -> &'static str {
        match self {
            Self::AtOrigin(call) | Self::AtTarget(call) => call,
        }
    }
}
