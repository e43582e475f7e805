//! This module opens an AMD GPU, and allocates, copies and frees its memory.

use super::api::{HipApi, SUCCESS, Status};
use crate::{Allocation, Buffer, Result, string_from_c};
use std::ffi::{c_int, c_uint, c_void};

/// `hipErrorNoDevice`.
const ERROR_NO_DEVICE: Status = 100;

/// `hipMemAttachGlobal`, which lets any stream access managed memory.
const ATTACH_GLOBAL: c_uint = 1;

/// An open AMD GPU.
#[derive(Clone)]
pub struct HipGpu {
    pub(super) api: &'static HipApi,
    pub(super) index: c_int,
    name: String,
}

impl HipGpu {
    /// Opens the GPU for the rank with index `local_rank` on its host. The index wraps around,
    /// because a scheduler may show each rank only its own GPU.
    pub fn open(local_rank: usize) -> Result<Self> {
        let api = HipApi::get()?;
        let index = (local_rank % device_count(api)?) as c_int;
        let mut name = [0u8; 256];
        // SAFETY: the runtime writes at most 255 bytes, and `name` has room for them.
        let status = unsafe { (api.hipDeviceGetName)(name.as_mut_ptr().cast(), 255, index) };
        api.check(status, "report the GPU's name")?;
        let gpu = Self { api, index, name: string_from_c(&name) };
        gpu.select()?;
        Ok(gpu)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the PCI address, such as `0000:3b:00.0`.
    pub fn pci_address(&self) -> Option<String> {
        let mut text = [0u8; 32];
        // SAFETY: the runtime writes at most 31 bytes, and `text` has room for them.
        let status =
            unsafe { (self.api.hipDeviceGetPCIBusId)(text.as_mut_ptr().cast(), 31, self.index) };
        if status != SUCCESS {
            return None;
        }
        Some(string_from_c(&text).to_lowercase())
    }

    /// Makes this the calling thread's current GPU.
    pub fn select(&self) -> Result<()> {
        // SAFETY: the call takes no pointer.
        let status = unsafe { (self.api.hipSetDevice)(self.index) };
        self.api.check(status, "select the GPU")
    }

    pub fn free_memory(&self) -> Result<u64> {
        self.select()?;
        let mut free = 0;
        let mut total = 0;
        // SAFETY: both locals outlive the call.
        let status = unsafe { (self.api.hipMemGetInfo)(&mut free, &mut total) };
        self.api.check(status, "report free memory")?;
        Ok(free as u64)
    }

    /// Allocates uninitialised device memory.
    pub fn allocate(&self, bytes: u64) -> Result<Buffer> {
        self.select()?;
        let mut pointer = std::ptr::null_mut();
        // SAFETY: `pointer` outlives the call.
        let status = unsafe { (self.api.hipMalloc)(&mut pointer, bytes as usize) };
        self.api.check(status, &format!("allocate {bytes} bytes on the GPU"))?;
        // SAFETY: the memory was just allocated.
        Ok(unsafe { self.adopt(pointer, bytes) })
    }

    /// Allocates uninitialised managed memory.
    pub fn allocate_managed(&self, bytes: u64) -> Result<Buffer> {
        self.select()?;
        let mut pointer = std::ptr::null_mut();
        // SAFETY: `pointer` outlives the call.
        let status =
            unsafe { (self.api.hipMallocManaged)(&mut pointer, bytes as usize, ATTACH_GLOBAL) };
        self.api.check(status, &format!("allocate {bytes} bytes of managed memory"))?;
        // SAFETY: the memory was just allocated.
        Ok(unsafe { self.adopt(pointer, bytes) })
    }

    /// # Safety
    /// `pointer` must be an allocation of `bytes` bytes on this GPU that nothing else frees.
    unsafe fn adopt(&self, pointer: *mut c_void, bytes: u64) -> Buffer {
        let address = pointer as u64;
        // SAFETY: the caller guarantees that the range is valid.
        unsafe { Buffer::new(HipAllocation { gpu: self.clone(), address }, address, bytes) }
    }
}

/// Returns the number of GPUs that this process may use. Having none is an error.
///
/// This is the first call to HIP, and it initialises the runtime. On a machine with no GPU, it is
/// the only call that returns the same status in every release.
fn device_count(api: &HipApi) -> Result<usize> {
    let mut count = 0;
    // SAFETY: `count` outlives the call.
    let status = unsafe { (api.hipGetDeviceCount)(&mut count) };
    if status == ERROR_NO_DEVICE || (status == SUCCESS && count < 1) {
        return Err("no AMD GPU is visible (see rocm-smi and ROCR_VISIBLE_DEVICES)".into());
    }
    api.check(status, "start")?;
    Ok(count as usize)
}

struct HipAllocation {
    gpu: HipGpu,
    address: u64,
}

impl Allocation for HipAllocation {
    unsafe fn upload(&self, address: u64, data: &[u8]) -> Result<()> {
        self.gpu.select()?;
        let api = self.gpu.api;
        // SAFETY: the range is in bounds, and the runtime has read `data` when the call returns.
        let status = unsafe { (api.hipMemcpyHtoD)(address as _, data.as_ptr().cast(), data.len()) };
        api.check(status, "copy data")?;
        // A copy from pageable memory may return before the data has reached the GPU.
        // SAFETY: the call takes no arguments.
        api.check(unsafe { (api.hipDeviceSynchronize)() }, "copy data")
    }

    unsafe fn download(&self, address: u64, data: &mut [u8]) -> Result<()> {
        self.gpu.select()?;
        let api = self.gpu.api;
        // SAFETY: the range is in bounds, and the copy is complete when the call returns.
        let status =
            unsafe { (api.hipMemcpyDtoH)(data.as_mut_ptr().cast(), address as _, data.len()) };
        api.check(status, "copy data")
    }
}

impl Drop for HipAllocation {
    fn drop(&mut self) {
        if self.gpu.select().is_ok() {
            // SAFETY: this value owns the allocation, and `hipFree` waits for running kernels.
            unsafe { (self.gpu.api.hipFree)(self.address as _) };
        }
    }
}
