//! The loops on an NVIDIA GPU, over peer memory or over NCCL.

mod host_memory;
mod launcher;
mod nccl;
mod nccl_library;
mod peer;

pub use nccl::Communicator;
pub use nccl_library::Library;
pub use peer::Peers;

use super::{Memory, Plan, Shape, Side, Stall};
use crate::{
    Result,
    cuda::{Buffer, Image},
};
use std::sync::Arc;

/// The kernels of the `peer` transport.
pub const PEER_KERNELS: Image = Image(include_bytes!(concat!(env!("OUT_DIR"), "/gin_peer.fatbin")));
/// The kernels of the `nccl` transport.
pub const NCCL_KERNELS: Image = Image(include_bytes!(concat!(env!("OUT_DIR"), "/gin_nccl.fatbin")));
/// What ptxas reported of both, registers included.
pub const RESOURCE_USAGE: [&str; 2] = [
    include_str!(concat!(env!("OUT_DIR"), "/gin_peer.usage")),
    include_str!(concat!(env!("OUT_DIR"), "/gin_nccl.usage")),
];

/// Hands bytes to the other rank and returns what it handed over. Both ranks call it together.
pub type Swap<'a> = &'a dyn Fn(&[u8]) -> Vec<u8>;

/// One rank's end of a link between two GPUs, or between two streams of one.
pub trait Link {
    /// One of this rank's buffers.
    fn buffer(&self, side: Side) -> &Buffer;

    /// Launches `plan` and waits for it, calling `beat` for as long as it advances. Gives the
    /// seconds between events on either side of the kernel.
    fn run(&self, plan: &Plan, beat: &dyn Fn()) -> Result<Result<f64, Stall>>;

    /// Both ranks call this together. Dropping a link instead releases nothing collectively.
    fn close(self: Box<Self>, swap: Swap) -> Result<()>;
}

/// A value for each `Side`.
struct Sides<T> {
    local: T,
    exposed: T,
}

impl<T: Clone> Sides<T> {
    /// Calls `make` once for each kind of memory that `shape` uses.
    fn new(shape: &Shape, mut make: impl FnMut(Memory) -> Result<T>) -> Result<Self> {
        let local = make(shape.local)?;
        let exposed = if shape.remote == shape.local { local.clone() } else { make(shape.remote)? };
        Ok(Self { local, exposed })
    }

    fn get(&self, side: Side) -> &T {
        match side {
            Side::Local => &self.local,
            Side::Exposed => &self.exposed,
        }
    }
}

type Buffers = Sides<Arc<Buffer>>;
