//! This module runs the GUPS kernels on an AMD GPU.

use super::gpu::{Device, Gpu, kernel_names};
use super::sys::{BLOCK_THREADS, UpdateArgs};
use crate::Result;
use gpu_runtime::hip::{CodeBundle, HipGpu, HipModule};
use gpu_runtime::{Buffer, GridSize};
use std::sync::Arc;

#[repr(C, align(4096))]
struct PageAligned<T: ?Sized>(T);

static IMAGE_BYTES: &PageAligned<[u8]> =
    &PageAligned(*include_bytes!(concat!(env!("OUT_DIR"), "/gups.hipfb")));

fn image() -> CodeBundle {
    // SAFETY: the build script made the file with `hipcc --genco`, and its copy is page-aligned.
    unsafe { CodeBundle::new(&IMAGE_BYTES.0) }
}

/// Opens the first visible GPU.
pub fn open() -> Result<Gpu> {
    let module = HipModule::load(HipGpu::open(0)?, image(), kernel_names())?;
    Ok(Gpu { info: module.gpu().info()?, device: Arc::new(module) })
}

impl Device for HipModule {
    fn allocate(&self, bytes: u64) -> Result<Buffer> {
        self.gpu().allocate(bytes)
    }

    fn occupancy(&self, kernel: &str) -> Result<u32> {
        HipModule::occupancy(self, kernel, BLOCK_THREADS)
    }

    unsafe fn run(&self, kernel: &str, grid: GridSize, args: &UpdateArgs) -> Result<f64> {
        let start = std::ptr::from_ref(args).cast();
        // SAFETY: `UpdateArgs` has no padding, so all of its bytes are initialised.
        let parameters = unsafe { std::slice::from_raw_parts(start, size_of_val(args)) };
        // SAFETY: every kernel takes one `UpdateArgs`, which the caller guarantees to be valid.
        unsafe { HipModule::run(self, kernel, grid, parameters) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_is_embedded_for_the_chosen_architectures() {
        let chosen: Vec<_> = env!("HIP_ARCHITECTURES").split(',').collect();
        let embedded = image().architectures();
        assert_eq!(embedded.len(), chosen.len(), "{embedded:?}");
        assert!(embedded.iter().all(|target| chosen.contains(&target.as_str())), "{embedded:?}");
        for name in kernel_names() {
            let symbol = format!("{name}.kd");
            let mut windows = image().bytes().windows(symbol.len());
            assert!(windows.any(|bytes| bytes == symbol.as_bytes()), "{name} is missing");
        }
    }
}
