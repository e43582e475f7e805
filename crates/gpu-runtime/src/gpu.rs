//! This module offers one interface to the buffers of both vendors' GPUs.

use crate::cuda::CudaGpu;
use crate::hip::HipGpu;
use crate::{Buffer, Result, Vendor};

/// An open GPU. Any thread may use it.
pub enum Gpu {
    Cuda(CudaGpu),
    Hip(HipGpu),
}

impl Gpu {
    /// Opens the GPU for the rank with index `local_rank` on its host. The index wraps around,
    /// because a scheduler may show each rank only its own GPU.
    pub fn open(vendor: Vendor, local_rank: usize) -> Result<Self> {
        match vendor {
            Vendor::Nvidia => CudaGpu::open(local_rank).map(Self::Cuda),
            Vendor::Amd => HipGpu::open(local_rank).map(Self::Hip),
        }
    }

    /// Returns the model, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        match self {
            Self::Cuda(gpu) => gpu.name(),
            Self::Hip(gpu) => gpu.name(),
        }
    }

    /// Returns the PCI address, such as `0000:3b:00.0`.
    pub fn pci_address(&self) -> Option<String> {
        match self {
            Self::Cuda(gpu) => gpu.pci_address(),
            Self::Hip(gpu) => gpu.pci_address(),
        }
    }

    /// Makes this the calling thread's current GPU.
    pub fn select(&self) -> Result<()> {
        match self {
            Self::Cuda(gpu) => gpu.select(),
            Self::Hip(gpu) => gpu.select(),
        }
    }

    /// Returns the bytes of device memory that are free.
    pub fn free_memory(&self) -> Result<u64> {
        match self {
            Self::Cuda(gpu) => gpu.free_memory(),
            Self::Hip(gpu) => gpu.free_memory(),
        }
    }

    /// Allocates uninitialised device memory, which the CPU cannot address.
    pub fn allocate(&self, bytes: u64) -> Result<Buffer> {
        match self {
            Self::Cuda(gpu) => gpu.allocate(bytes),
            Self::Hip(gpu) => gpu.allocate(bytes),
        }
    }

    /// Allocates uninitialised managed memory, which both the GPU and the CPU can address.
    pub fn allocate_managed(&self, bytes: u64) -> Result<Buffer> {
        match self {
            Self::Cuda(gpu) => gpu.allocate_managed(bytes),
            Self::Hip(gpu) => gpu.allocate_managed(bytes),
        }
    }
}
