//! The GUPS kernels on an NVIDIA GPU.

use super::{BLOCK, Device, Facts, Gpu, Job, KERNELS, Words};
use crate::{
    Result,
    cuda::{self, Buffer, Explain, Image},
};
use cudarc::driver::{
    CudaFunction, DeviceRepr, LaunchConfig, PushKernelArg,
    sys::CUdevice_attribute::{
        CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
    },
};
use std::sync::Arc;

const IMAGE: Image = Image(include_bytes!(concat!(env!("OUT_DIR"), "/gups.fatbin")));

/// Opens the first visible GPU, or says why there is none.
pub fn open() -> Result<Gpu> {
    let device = cuda::Device::open(0)?;
    let kernels = device.kernels(IMAGE, KERNELS)?;
    let facts = Facts {
        name: device.name().into(),
        version: cuda::driver_version()?,
        free_memory: device.free_memory()?,
        cache: device.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
        multiprocessors: device.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as u32,
    };
    Ok(Gpu { device: Arc::new(Cuda { kernels, device }), facts })
}

struct Cuda {
    kernels: [CudaFunction; KERNELS.len()],
    device: cuda::Device,
}

// SAFETY: `Job` is `repr(C)`, and has the layout of the kernels' argument.
unsafe impl DeviceRepr for Job {}

impl Device for Cuda {
    fn allocate(&self, words: u64) -> Result<Box<dyn Words>> {
        Ok(Box::new(Buffer::new(&self.device, words * 8)?))
    }

    fn occupancy(&self, kernel: usize) -> Result<u32> {
        self.device.context().bind_to_thread().explain("select the GPU")?;
        let blocks =
            self.kernels[kernel].occupancy_max_active_blocks_per_multiprocessor(BLOCK, 0, None);
        blocks.explain("size the grid")
    }

    unsafe fn launch(&self, kernel: usize, blocks: u32, job: Job) -> Result<f64> {
        let grid = LaunchConfig {
            grid_dim: (blocks, 1, 1),
            block_dim: (BLOCK, 1, 1),
            shared_mem_bytes: 0,
        };
        let mut call = self.device.stream().launch_builder(&self.kernels[kernel]);
        call.arg(&job);
        // SAFETY: each kernel takes one `Job`, for whose addresses the caller vouches, and `time`
        // returns only once the kernel has ended.
        self.device.time(|| unsafe { call.launch(grid) }.map(drop).explain("launch a kernel"))
    }
}

impl Words for Buffer {
    fn address(&self) -> u64 {
        Buffer::address(self)
    }

    fn write(&mut self, offset: u64, words: &[u64]) -> Result<()> {
        Buffer::write(self, offset * 8, words)
    }

    fn read(&self, offset: u64, words: &mut [u64]) -> Result<()> {
        Buffer::read(self, offset * 8, words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_is_embedded_for_the_chosen_architectures() {
        IMAGE.assert_chosen_architectures();
        let usage = include_str!(concat!(env!("OUT_DIR"), "/gups.usage"));
        for name in KERNELS {
            assert!(usage.contains(&format!("entry function '{name}'")), "{name} is missing");
        }
        let mut spills = usage.lines().filter(|line| line.contains("spill"));
        assert!(spills.all(|line| line.contains(" 0 bytes stack frame")), "{usage}");
    }
}
