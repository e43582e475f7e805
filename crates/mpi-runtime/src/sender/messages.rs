//! This module defines the description of a series of one-sided operations, and their buffers.

use crate::{Allocation, Datatype, LocalBuffer, MemorySource, Op, Reduce, TypeLayout};
use bench_core::Result;

/// One thread's origin, result and compare buffers.
pub struct Buffers<'mpi> {
    /// This is indexed by `LocalBuffer`. It is empty once the buffers have been leaked.
    allocations: Vec<Allocation<'mpi>>,
}

impl<'mpi> Buffers<'mpi> {
    /// Allocates `bytes` for each buffer that `op` uses. The other buffers are empty.
    pub fn new(op: Op, source: MemorySource<'mpi>, bytes: usize) -> Result<Self> {
        let mut allocations = Vec::new();
        for buffer in LocalBuffer::ALL {
            allocations.push(Allocation::new(source, if op.uses(buffer) { bytes } else { 0 })?);
        }
        Ok(Self { allocations })
    }

    /// Calls `Allocation::touch_pages` for each buffer. The thread that will use them should do this.
    pub fn touch_pages(&mut self, report_progress: impl Fn()) {
        for allocation in &mut self.allocations {
            allocation.touch_pages(&report_progress);
        }
    }

    /// Returns `None` if the buffers were leaked because a `Sender` could not complete its messages.
    pub fn get_mut(&mut self, buffer: LocalBuffer) -> Option<&mut Allocation<'mpi>> {
        self.allocations.get_mut(buffer as usize)
    }

    pub(super) fn get(&self, buffer: LocalBuffer) -> &Allocation<'mpi> {
        let allocation = self.allocations.get(buffer as usize);
        allocation.expect("buffers are not used again after a send has failed")
    }

    pub(super) fn leak(&mut self) {
        std::mem::forget(std::mem::take(&mut self.allocations));
    }
}

/// The messages that a `Sender` sends to each destination between two synchronisation calls.
pub struct Messages<'a> {
    pub op: Op,
    pub reduce: Reduce,
    /// The element type of all buffers.
    pub datatype: Datatype,
    pub count: usize,
    /// How many MPI calls carry one message. It is 1 unless each block is sent by its own call.
    pub calls_per_message: usize,
    /// This also describes the compare buffer.
    pub origin: BufferAccess,
    pub result: BufferAccess,
    pub target: BufferAccess,
    /// Packing needs local buffers in host memory.
    pub packing: Option<Box<dyn Packing + Sync + 'a>>,
}

/// Says which part of one buffer each MPI call accesses. Offsets and strides count bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BufferAccess {
    /// The datatype argument of each call.
    pub layout: TypeLayout,
    /// The count argument of each call.
    pub count: usize,
    /// The offset of the first call from the `Destination`'s offset.
    pub start: usize,
    pub message_stride: usize,
    /// The distance between the calls that carry one message.
    pub call_stride: usize,
}

/// A target, and the offsets of the first message to it.
#[derive(Clone, Copy, Debug)]
pub struct Destination {
    /// The target's rank in the window.
    pub rank: usize,
    pub local_offset: usize,
    pub remote_offset: usize,
}

/// Copies data within the local buffers while no operation is in flight. Each method gets the whole
/// buffer, and the `local_offset` of one destination.
pub trait Packing {
    /// Runs before the messages are issued, if the operation has an origin buffer.
    fn pack(&self, origin: &mut [u8], local_offset: usize);

    /// Runs after they have completed, if the operation has a result buffer.
    fn unpack(&self, result: &mut [u8], local_offset: usize);
}
