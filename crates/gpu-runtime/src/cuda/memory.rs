//! This module allocates, copies and frees memory on an NVIDIA GPU.

use super::device::CudaGpu;
use super::driver::CudaResult;
use crate::{Allocation, Buffer, Result};
use cudarc::driver::sys::{CUmemAttach_flags, CUstream};
use cudarc::driver::{CudaStream, DriverError, result};
use std::sync::Arc;

impl CudaGpu {
    /// Allocates uninitialised device memory.
    ///
    /// cudarc's `CudaSlice` is not used, because it comes from a stream-ordered pool that other
    /// processes and other GPUs cannot map.
    pub fn allocate(&self, bytes: u64) -> Result<Buffer> {
        self.require_free_memory(bytes)?;
        self.select()?;
        // SAFETY: the context is current.
        let address = unsafe { result::malloc_sync(bytes as usize) }
            .or_failed_to(&format!("allocate {bytes} bytes on the GPU"))?;
        // SAFETY: the memory was just allocated, and only the buffer frees it.
        Ok(unsafe { self.adopt(address, bytes, move || _ = result::free_sync(address)) })
    }

    /// Allocates uninitialised managed memory, which may exceed the GPU's own memory.
    pub fn allocate_managed(&self, bytes: u64) -> Result<Buffer> {
        self.select()?;
        let for_any_stream = CUmemAttach_flags::CU_MEM_ATTACH_GLOBAL;
        // SAFETY: the context is current.
        let address = unsafe { result::malloc_managed(bytes as usize, for_any_stream) }
            .or_failed_to(&format!("allocate {bytes} bytes of managed memory"))?;
        // SAFETY: the memory was just allocated, and only the buffer frees it.
        Ok(unsafe { self.adopt(address, bytes, move || _ = result::free_sync(address)) })
    }

    /// Fails unless the GPU has `bytes` of free memory. The error gives both numbers.
    pub fn require_free_memory(&self, bytes: u64) -> Result<()> {
        let free = self.free_memory()?;
        if bytes > free {
            return Err(format!("{bytes} bytes of GPU memory are needed, and {free} are free"));
        }
        Ok(())
    }

    /// Takes ownership of memory that something else allocated, such as NCCL.
    ///
    /// # Safety
    /// This GPU must be able to read and write `bytes` bytes at `address` until `free` is called.
    /// That happens at most once, with the context current.
    pub unsafe fn adopt(
        &self,
        address: u64,
        bytes: u64,
        free: impl Fn() + Send + Sync + 'static,
    ) -> Buffer {
        let allocation = CudaAllocation { stream: self.stream.clone(), free: Box::new(free) };
        // SAFETY: the caller guarantees that the range is valid.
        unsafe { Buffer::new(allocation, address, bytes) }
    }

    /// Sets every byte of a buffer to zero.
    ///
    /// # Safety
    /// This GPU must have allocated or adopted the buffer.
    pub unsafe fn zero(&self, buffer: &Buffer) -> Result<()> {
        let bytes = buffer.bytes() as usize;
        copy_and_wait(&self.stream, |stream| {
            // SAFETY: the range is exactly the buffer, which this GPU can write.
            unsafe { result::memset_d8_async(buffer.address(), 0, bytes, stream) }
        })
    }
}

/// Calls `enqueue` to put a copy on the stream, and waits until the stream is idle.
fn copy_and_wait(
    stream: &CudaStream,
    enqueue: impl FnOnce(CUstream) -> Result<(), DriverError>,
) -> Result<()> {
    stream.context().bind_to_thread().or_failed_to("select the GPU")?;
    enqueue(stream.cu_stream()).or_failed_to("copy data")?;
    stream.synchronize().or_failed_to("copy data")
}

struct CudaAllocation {
    stream: Arc<CudaStream>,
    free: Box<dyn Fn() + Send + Sync>,
}

impl Allocation for CudaAllocation {
    unsafe fn upload(&self, address: u64, data: &[u8]) -> Result<()> {
        copy_and_wait(&self.stream, |stream| {
            // SAFETY: the range is in bounds, and `data` stays borrowed until the stream is idle.
            unsafe { result::memcpy_htod_async(address, data, stream) }
        })
    }

    unsafe fn download(&self, address: u64, data: &mut [u8]) -> Result<()> {
        copy_and_wait(&self.stream, |stream| {
            // SAFETY: the range is in bounds, and `data` stays borrowed until the stream is idle.
            unsafe { result::memcpy_dtoh_async(data, address, stream) }
        })
    }
}

impl Drop for CudaAllocation {
    fn drop(&mut self) {
        // Freeing waits for running kernels, and after a panic they may never end.
        if std::thread::panicking() {
            return;
        }
        if self.stream.context().bind_to_thread().is_ok() {
            (self.free)();
        }
    }
}
