//! This module runs the GUPS kernels on an NVIDIA GPU.

use super::gpu::{Device, Gpu, kernel_names};
use super::sys::{BLOCK_THREADS, UpdateArgs};
use crate::Result;
use gpu_runtime::cuda::{CudaGpu, CudaModule, FatBinary};
use gpu_runtime::{Buffer, GridSize};
use std::sync::Arc;

// SAFETY: the build script made this file with `nvcc --fatbin`.
const IMAGE: FatBinary =
    unsafe { FatBinary::new(include_bytes!(concat!(env!("OUT_DIR"), "/gups.fatbin"))) };

/// Opens the first visible GPU. If the driver has to JIT-compile the kernels, `begin_jit` is called
/// first, and the guard that it returns is dropped afterwards.
pub fn open<Guard>(begin_jit: impl FnOnce() -> Guard) -> Result<Gpu> {
    let gpu = CudaGpu::open(0)?;
    let _guard = if gpu.needs_jit(IMAGE) { Some(begin_jit()) } else { None };
    let module = CudaModule::load(gpu, IMAGE, kernel_names())?;
    Ok(Gpu { info: module.gpu().info()?, device: Arc::new(module) })
}

impl Device for CudaModule {
    fn allocate(&self, bytes: u64) -> Result<Buffer> {
        self.gpu().allocate(bytes)
    }

    fn occupancy(&self, kernel: &str) -> Result<u32> {
        CudaModule::occupancy(self, kernel, BLOCK_THREADS)
    }

    unsafe fn run(&self, kernel: &str, grid: GridSize, args: &UpdateArgs) -> Result<f64> {
        let mut parameters = [std::ptr::from_ref(args).cast_mut().cast()];
        // SAFETY: every kernel takes one `UpdateArgs`, which the caller guarantees to be valid.
        // Its buffers outlive the kernel, because both `wait` and freeing a buffer wait for it.
        unsafe { self.launch(kernel, grid, &mut parameters) }?;
        self.wait()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_is_embedded_for_the_chosen_architectures() {
        crate::test_images::assert_chosen_architectures(IMAGE);
        let usage = include_str!(concat!(env!("OUT_DIR"), "/gups.usage"));
        for name in kernel_names() {
            assert!(usage.contains(&format!("entry function '{name}'")), "{name} is missing");
        }
        let mut spills = usage.lines().filter(|line| line.contains("spill"));
        assert!(spills.all(|line| line.contains(" 0 bytes stack frame")), "{usage}");
    }
}
