//! This module checks that the CUDA driver is usable, and turns its error codes into messages.

use crate::Result;
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, DriverError};
use rustix::fs::{MemfdFlags, memfd_create};
use std::fs::File;
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::sync::LazyLock;

pub const DRIVER_LIBRARY: &str = "libcuda.so.1";

/// CUDA 12.2, the API for which cudarc is built here. cudarc panics on a call that a driver lacks.
const OLDEST_DRIVER_FOR_KERNELS: i32 = 12020;

const STUB_ERROR: &str = "no NVIDIA driver was loaded, only the CUDA toolkit's stub: remove its \
                          stubs folder from LD_LIBRARY_PATH";

pub trait CudaResult<T> {
    /// Converts an error into the message "CUDA failed to `action`", followed by the cause.
    fn or_failed_to(self, action: &str) -> Result<T>;
}

impl<T> CudaResult<T> for Result<T, DriverError> {
    fn or_failed_to(self, action: &str) -> Result<T> {
        self.map_err(|error| {
            let cause = error.error_string().unwrap_or(c"unknown error").to_string_lossy();
            format!("CUDA failed to {action}: {cause} (error {})", error.0 as u32)
        })
    }
}

impl CudaResult<()> for CUresult {
    fn or_failed_to(self, action: &str) -> Result<()> {
        self.result().or_failed_to(action)
    }
}

/// cudarc panics if it finds no driver, so this must be true before any call to cudarc.
static HAS_DRIVER: LazyLock<bool> = LazyLock::new(|| {
    // SAFETY: this is NVIDIA's driver, whose initialisers have no preconditions.
    let Ok(driver) = (unsafe { libloading::Library::new(DRIVER_LIBRARY) }) else {
        return false;
    };
    std::mem::forget(driver);
    // Without the alias cudarc still finds the driver, unless the stub is on the loader's path.
    _ = load_driver_alias();
    true
});

/// Keeps cudarc from loading the toolkit's stub in place of the driver.
///
/// cudarc first asks for `libcuda.so`. That is also the name of the stub, which environment modules
/// often put on the loader's path. This function loads an empty library of that name that depends
/// on the real driver, so that every symbol that cudarc looks up is the driver's.
fn load_driver_alias() -> Option<()> {
    let mut file = File::from(memfd_create("libcuda.so", MemfdFlags::CLOEXEC).ok()?);
    file.write_all(include_bytes!(concat!(env!("OUT_DIR"), "/libcuda.so"))).ok()?;
    // Keep the descriptor open. The loader would mistake a later file at this path for the alias.
    let path = format!("/proc/self/fd/{}", file.into_raw_fd());
    // SAFETY: the alias has no code, and the driver that it depends on is already loaded.
    let alias = unsafe { libloading::Library::new(path) }.ok()?;
    std::mem::forget(alias);
    Some(())
}

/// Returns the driver's version as `CUDA_VERSION` writes it: 12080 is 12.8.
fn driver_version_code() -> Result<i32> {
    if !*HAS_DRIVER {
        return Err(format!(
            "no NVIDIA driver on this machine ({DRIVER_LIBRARY} cannot be loaded)"
        ));
    }
    let mut code = 0;
    // SAFETY: `code` outlives the call, which is allowed before `cuInit`.
    let status = unsafe { sys::cuDriverGetVersion(&mut code) };
    if status == CUresult::CUDA_ERROR_STUB_LIBRARY {
        return Err(STUB_ERROR.into());
    }
    status.or_failed_to("report its version")?;
    Ok(code)
}

/// Returns the newest CUDA version that the driver supports, such as `13.0`.
pub fn driver_version() -> Result<String> {
    let code = driver_version_code()?;
    Ok(format!("{}.{}", code / 1000, code % 1000 / 10))
}

/// Fails if the driver is too old to run Farside's kernels. Buffers alone work with older drivers.
pub fn require_driver_for_kernels() -> Result<()> {
    if driver_version_code()? < OLDEST_DRIVER_FOR_KERNELS {
        return Err(format!(
            "the NVIDIA driver is for CUDA {}, but 12.2 or later is needed: update the driver",
            driver_version()?
        ));
    }
    Ok(())
}

/// Returns the number of GPUs that this process may use. Having none is an error.
pub fn device_count() -> Result<usize> {
    driver_version_code()?;
    match CudaContext::device_count() {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            Err("no NVIDIA GPU is visible (see nvidia-smi and CUDA_VISIBLE_DEVICES)".into())
        }
        Err(DriverError(CUresult::CUDA_ERROR_STUB_LIBRARY)) => Err(STUB_ERROR.into()),
        count => Ok(count.or_failed_to("start")?.unsigned_abs() as usize),
    }
}
