//! Plain device allocations. cudarc's own slices come from a stream-ordered pool, which other
//! processes and other GPUs cannot map.

use super::{Device, Explain};
use crate::Result;
use cudarc::driver::{CudaStream, DeviceRepr, ValidAsZeroBits, result, sys::CUdeviceptr};
use std::sync::Arc;

/// Gives memory back, with its context current.
type Release = Box<dyn FnOnce(CUdeviceptr) + Send + Sync>;

/// Memory that a GPU can address. Copies go through its device's stream and are complete on return.
pub struct Buffer {
    stream: Arc<CudaStream>,
    address: CUdeviceptr,
    bytes: u64,
    release: Option<Release>,
}

impl Buffer {
    /// Allocates `bytes` of GPU memory, not initialised.
    pub fn new(device: &Device, bytes: u64) -> Result<Self> {
        device.require_free(bytes)?;
        // SAFETY: `require_free` made the context current, and the memory is the buffer's alone.
        unsafe {
            let address = result::malloc_sync(bytes as usize).explain("allocate GPU memory")?;
            Ok(Self::adopt(device, address, bytes, |address| _ = result::free_sync(address)))
        }
    }

    /// Takes over memory that was obtained in some other way.
    ///
    /// # Safety
    /// `device` must be able to read and write `bytes` at `address` until `release` is called.
    pub unsafe fn adopt(
        device: &Device,
        address: CUdeviceptr,
        bytes: u64,
        release: impl FnOnce(CUdeviceptr) + Send + Sync + 'static,
    ) -> Self {
        Self { stream: device.stream().clone(), address, bytes, release: Some(Box::new(release)) }
    }

    /// The address to hand to a kernel.
    pub fn address(&self) -> CUdeviceptr {
        self.address
    }

    /// The size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Copies `data` to byte `offset`.
    pub fn write<T: DeviceRepr>(&self, offset: u64, data: &[T]) -> Result<()> {
        let target = self.range(offset, size_of_val(data) as u64)?;
        // SAFETY: the range is in bounds, and `data` is borrowed until the stream is idle.
        self.complete(unsafe { result::memcpy_htod_async(target, data, self.stream.cu_stream()) })
    }

    /// Fills `data` from byte `offset`.
    pub fn read<T: DeviceRepr + ValidAsZeroBits>(&self, offset: u64, data: &mut [T]) -> Result<()> {
        let source = self.range(offset, size_of_val(data) as u64)?;
        // SAFETY: the range is in bounds, and `data` is borrowed until the stream is idle.
        self.complete(unsafe { result::memcpy_dtoh_async(data, source, self.stream.cu_stream()) })
    }

    /// Sets every byte to zero.
    pub fn clear(&self) -> Result<()> {
        let (target, bytes) = (self.range(0, self.bytes)?, self.bytes as usize);
        // SAFETY: the range is the buffer itself.
        self.complete(unsafe { result::memset_d8_async(target, 0, bytes, self.stream.cu_stream()) })
    }

    /// Checks a range, and makes the context current on this thread.
    fn range(&self, offset: u64, bytes: u64) -> Result<CUdeviceptr> {
        assert!(offset.checked_add(bytes).is_some_and(|end| end <= self.bytes), "out of bounds");
        self.stream.context().bind_to_thread().explain("select the GPU")?;
        Ok(self.address + offset)
    }

    fn complete(&self, issued: Result<(), result::DriverError>) -> Result<()> {
        issued.and_then(|()| self.stream.synchronize()).explain("copy data")
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // Freeing waits for running kernels, which after a panic may never end.
        if !std::thread::panicking()
            && self.stream.context().bind_to_thread().is_ok()
            && let Some(release) = self.release.take()
        {
            release(self.address);
        }
    }
}
