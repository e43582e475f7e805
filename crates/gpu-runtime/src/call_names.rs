//! This module lists the C names of the driver calls that a generated C program needs for GPU
//! buffers. The names are only printed. This crate never loads a symbol by one of them.

use crate::Vendor;

/// The calls that the CUDA driver and the HIP runtime have in common.
pub struct CallNames {
    /// The file names of the library, in order of preference.
    pub libraries: &'static [&'static str],
    pub init: &'static str,
    pub count: &'static str,
    /// The call that returns a GPU's context, if `select` takes a context and not a GPU's index.
    pub context: Option<&'static str>,
    pub select: &'static str,
    pub allocate: &'static str,
    pub allocate_managed: &'static str,
    pub free: &'static str,
    pub upload: &'static str,
    pub download: &'static str,
    pub synchronize: &'static str,
}

impl CallNames {
    pub fn of(vendor: Vendor) -> &'static Self {
        match vendor {
            Vendor::Nvidia => &CUDA,
            Vendor::Amd => &HIP,
        }
    }
}

static CUDA: CallNames = CallNames {
    libraries: &[crate::cuda::DRIVER_LIBRARY],
    init: "cuInit",
    count: "cuDeviceGetCount",
    context: Some("cuDevicePrimaryCtxRetain"),
    select: "cuCtxSetCurrent",
    allocate: "cuMemAlloc_v2",
    allocate_managed: "cuMemAllocManaged",
    free: "cuMemFree_v2",
    upload: "cuMemcpyHtoD_v2",
    download: "cuMemcpyDtoH_v2",
    synchronize: "cuCtxSynchronize",
};

static HIP: CallNames = CallNames {
    libraries: &crate::hip::RUNTIME_LIBRARIES,
    init: "hipInit",
    count: "hipGetDeviceCount",
    context: None,
    select: "hipSetDevice",
    allocate: "hipMalloc",
    allocate_managed: "hipMallocManaged",
    free: "hipFree",
    upload: "hipMemcpyHtoD",
    download: "hipMemcpyDtoH",
    synchronize: "hipDeviceSynchronize",
};
