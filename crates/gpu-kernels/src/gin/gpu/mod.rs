//! This module runs the GIN loops on an NVIDIA GPU, over peer memory or over NCCL.

mod endpoint;
mod kernels;
mod nccl;
mod nccl_library;
mod peer;
mod ranks;

pub use endpoint::Endpoint;
pub use kernels::{NCCL_KERNELS, NCCL_RESOURCE_USAGE, PEER_KERNELS, PEER_RESOURCE_USAGE};
pub use nccl::GinType;
pub use nccl_library::NcclLibrary;
pub use peer::PeerMapping;
pub use ranks::RankInJob;
