//! This module shares device memory between the processes of one host, through CUDA IPC.

use super::device::CudaGpu;
use super::driver::CudaResult;
use crate::{Buffer, Result};
use cudarc::driver::sys::{self, CUipcMem_flags, CUipcMemHandle};

/// The bytes by which another process can map a buffer.
pub type IpcHandle = [u8; 64];

impl CudaGpu {
    /// Returns a handle to a buffer of device memory.
    pub fn export_buffer(&self, buffer: &Buffer) -> Result<IpcHandle> {
        self.select()?;
        let mut handle = CUipcMemHandle { reserved: [0; 64] };
        // SAFETY: `handle` outlives the call, and the driver checks the address.
        unsafe { sys::cuIpcGetMemHandle(&mut handle, buffer.address()) }
            .or_failed_to("share GPU memory")?;
        Ok(bytemuck::cast(handle.reserved))
    }

    /// Maps a buffer that another process exported.
    ///
    /// # Safety
    /// That process must not free its buffer until the returned one has been dropped.
    pub unsafe fn import_buffer(&self, handle: IpcHandle) -> Result<Buffer> {
        self.select()?;
        let action = "map another rank's GPU memory";
        let handle = CUipcMemHandle { reserved: bytemuck::cast(handle) };
        let flags = CUipcMem_flags::CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS as u32;
        let mut address = 0;
        // SAFETY: `address` outlives the call, and the driver checks the handle.
        unsafe { sys::cuIpcOpenMemHandle_v2(&mut address, handle, flags) }.or_failed_to(action)?;

        let mut start = 0;
        let mut size = 0;
        // SAFETY: both locals outlive the call.
        unsafe { sys::cuMemGetAddressRange_v2(&mut start, &mut size, address) }
            .or_failed_to(action)?;
        let bytes = start + size as u64 - address;
        // SAFETY: the driver gave the size of the mapping, and the caller keeps it valid.
        Ok(unsafe { self.adopt(address, bytes, move || _ = sys::cuIpcCloseMemHandle(address)) })
    }
}
