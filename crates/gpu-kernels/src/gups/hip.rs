//! The GUPS kernels on an AMD GPU.

use super::{BLOCK, Device, Facts, Gpu, Job, KERNELS, Words};
use crate::{
    Result,
    hip::{self, Buffer, Kernel},
};
use hip_runtime_sys::hipDeviceAttribute_t::{
    hipDeviceAttributeL2CacheSize, hipDeviceAttributeMultiprocessorCount,
};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The runtime reads ELF headers in place, at offsets that are multiples of a page.
#[repr(C, align(4096))]
struct Aligned<T: ?Sized>(T);

static IMAGE: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/gups.hipfb")));

/// Opens the first visible GPU, or says why there is none.
pub fn open() -> Result<Gpu> {
    let device = hip::Device::open()?;
    // SAFETY: the build script made the image with `hipcc --genco`.
    let kernels = unsafe { device.kernels(&IMAGE.0, &KERNELS) }?;
    let facts = Facts {
        name: device.name()?,
        version: device.version()?,
        free_memory: device.free_memory()?,
        cache: device.attribute(hipDeviceAttributeL2CacheSize)?.into(),
        multiprocessors: device.attribute(hipDeviceAttributeMultiprocessorCount)?,
    };
    Ok(Gpu { device: Arc::new(Hip { kernels, device: Mutex::new(device) }), facts })
}

struct Hip {
    kernels: Vec<Kernel>,
    device: Mutex<hip::Device>,
}

impl Hip {
    fn device(&self) -> MutexGuard<'_, hip::Device> {
        self.device.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Device for Hip {
    fn allocate(&self, words: u64) -> Result<Box<dyn Words>> {
        Ok(Box::new(Buffer::new(&self.device(), words as usize)?))
    }

    fn occupancy(&self, kernel: usize) -> Result<u32> {
        self.kernels[kernel].occupancy(BLOCK)
    }

    unsafe fn launch(&self, kernel: usize, blocks: u32, job: Job) -> Result<f64> {
        // SAFETY: each kernel takes one `Job`, for whose addresses the caller vouches.
        unsafe { self.device().time(&self.kernels[kernel], blocks, BLOCK, job) }
    }
}

impl Words for Buffer {
    fn address(&self) -> u64 {
        Buffer::address(self)
    }

    fn write(&mut self, offset: u64, words: &[u64]) -> Result<()> {
        Buffer::write(self, offset as usize, words)
    }

    fn read(&self, offset: u64, words: &mut [u64]) -> Result<()> {
        Buffer::read(self, offset as usize, words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_is_embedded_for_the_chosen_architectures() {
        let chosen = option_env!("FARSIDE_HIP_ARCHS").unwrap_or("gfx90a");
        let chosen: Vec<_> = chosen.split([',', ';', ' ']).filter(|it| !it.is_empty()).collect();
        let held = hip::architectures(&IMAGE.0);
        assert_eq!(held.len(), chosen.len(), "{held:?}");
        assert!(held.iter().all(|target| chosen.contains(&target.as_str())), "{held:?}");
        for name in KERNELS {
            let symbol = format!("{name}.kd");
            assert!(IMAGE.0.windows(symbol.len()).any(|it| it == symbol.as_bytes()), "no {name}");
        }
    }
}
