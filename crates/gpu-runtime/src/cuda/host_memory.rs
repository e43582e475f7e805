//! This module allocates pinned host memory that an NVIDIA GPU can address.

use super::device::CudaGpu;
use super::driver::CudaResult;
use crate::{Buffer, Result};
use cudarc::driver::sys::{
    self, CUdevice_attribute, CUmemAccess_flags, CUmemAccessDesc, CUmemAllocationGranularity_flags,
    CUmemAllocationHandleType, CUmemAllocationProp, CUmemAllocationType, CUmemLocation,
    CUmemLocationType,
};

impl CudaGpu {
    /// Allocates pinned host memory with `cuMemHostAlloc`, which needs no NUMA support.
    pub fn allocate_pinned(&self, bytes: u64) -> Result<Buffer> {
        self.select()?;
        let action = format!("allocate {bytes} bytes of pinned host memory");
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        let mut host_pointer = std::ptr::null_mut();
        let mut address = 0;
        // SAFETY: both locals outlive their calls, and only the buffer frees the memory.
        unsafe {
            sys::cuMemHostAlloc(&mut host_pointer, bytes as usize, flags).or_failed_to(&action)?;
            sys::cuMemHostGetDevicePointer_v2(&mut address, host_pointer, 0)
                .or_failed_to(&action)?;
            let host_address = host_pointer as usize;
            Ok(self.adopt(address, bytes, move || _ = sys::cuMemFreeHost(host_address as _)))
        }
    }

    /// Allocates pinned host memory on the NUMA node nearest to the GPU, with the virtual memory
    /// management API. NCCL registers no other kind of host memory as a window.
    pub fn allocate_pinned_on_numa_node(&self, bytes: u64) -> Result<Buffer> {
        self.select()?;
        let host = CUmemLocation {
            type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_HOST_NUMA,
            id: self.nearest_numa_node(),
        };
        let gpu = CUmemLocation {
            type_: CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
            id: self.context().cu_device(),
        };
        let properties = CUmemAllocationProp {
            type_: CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
            requestedHandleTypes:
                CUmemAllocationHandleType::CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
            location: host,
            win32HandleMetaData: std::ptr::null_mut(),
            // SAFETY: the flags are plain integers, for which zero means the default.
            allocFlags: unsafe { std::mem::zeroed() },
        };
        let flags = CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
        let access = [gpu, host].map(|location| CUmemAccessDesc { location, flags });
        let action = format!("allocate {bytes} bytes of pinned host memory");

        let minimum = CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
        let mut granularity = 0;
        // SAFETY: both pointers are to locals that outlive the call.
        unsafe { sys::cuMemGetAllocationGranularity(&mut granularity, &properties, minimum) }
            .or_failed_to(&action)?;
        let size = (bytes as usize).checked_next_multiple_of(granularity);
        let size = size.ok_or_else(|| format!("cannot {action}: the size is too large"))?;

        let mut handle = 0;
        // SAFETY: both pointers are to locals that outlive the call.
        let status = unsafe { sys::cuMemCreate(&mut handle, size, &properties, 0) };
        status.or_failed_to(&action).map_err(|cause| {
            format!(
                "{cause}; an NCCL window needs memory from a specific NUMA node, which a container \
                 may forbid (use docker run --cap-add SYS_NICE)"
            )
        })?;

        let mut address = 0;
        // SAFETY: the range is reserved, mapped and made accessible before the buffer adopts it.
        unsafe {
            sys::cuMemAddressReserve(&mut address, size, granularity, 0, 0)
                .or_failed_to(&action)?;
            sys::cuMemMap(address, size, 0, handle, 0).or_failed_to(&action)?;
            sys::cuMemSetAccess(address, size, access.as_ptr(), access.len())
                .or_failed_to(&action)?;
            Ok(self.adopt(address, bytes, move || {
                _ = sys::cuMemUnmap(address, size);
                _ = sys::cuMemRelease(handle);
                _ = sys::cuMemAddressFree(address, size);
            }))
        }
    }

    fn nearest_numa_node(&self) -> i32 {
        let node = self.context().attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID);
        // The attribute is -1 on a machine without NUMA.
        node.unwrap_or(0).max(0)
    }
}
