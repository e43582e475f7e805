//! This module asks the MPI library whether it accepts pointers to GPU memory.

use crate::Mpi;
use gpu_runtime::Vendor;
use libraries::Quirk;
use std::ffi::c_int;

impl Mpi {
    /// Returns whether the library accepts device memory of this vendor's GPUs, or `None` if the
    /// library has no way to say.
    pub fn supports_memory_of(&self, vendor: Vendor) -> Option<bool> {
        let library = crate::library().unwrap_or_default();
        if library.profile().has(Quirk::GpuNeedsGtl) {
            return is_cray_gpu_support_enabled();
        }
        let query_names: &[&str] = match vendor {
            Vendor::Nvidia => &["MPIX_Query_cuda_support"],
            Vendor::Amd => &["MPIX_Query_rocm_support", "MPIX_Query_hip_support"],
        };
        let program = libloading::os::unix::Library::this();
        for name in query_names {
            // SAFETY: Open MPI and MPICH give these functions this type, and MPI is running.
            unsafe {
                if let Ok(query) = program.get::<unsafe extern "C" fn() -> c_int>(name.as_bytes()) {
                    return Some(query() != 0);
                }
            }
        }
        None
    }
}

/// Cray MPICH is GPU-aware only if its GPU transport layer (GTL) is both loaded and enabled.
fn is_cray_gpu_support_enabled() -> Option<bool> {
    let mappings = std::fs::read_to_string("/proc/self/maps").ok()?;
    let is_loaded = mappings.contains("libmpi_gtl_");
    let is_enabled = std::env::var("MPICH_GPU_SUPPORT_ENABLED").is_ok_and(|value| value == "1");
    Some(is_loaded && is_enabled)
}
