//! This module defines the options that place buffers on a GPU, opens this rank's GPU, and decides
//! whether the MPI library can be given its memory.

use bench_core::parse::word_of;
use bench_core::{Axis, Error, Params, Plan, Result, Setting, Workers};
use gpu_runtime::{CallNames, Gpu, Vendor};
use mpi_runtime::{MemorySource, Mpi, WindowKind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The kind of memory that holds a buffer or a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum MemoryKind {
    Host,
    /// CUDA device memory.
    Cuda,
    /// CUDA managed memory, which the CPU can access too.
    Managed,
    /// ROCm device memory.
    Rocm,
    /// Host memory from `MPI_Alloc_mem`.
    #[value(skip)]
    Library,
}

pub const ORIGIN_MEMORY: Axis<MemoryKind> = Axis::words(
    "origin_memory",
    "Memory of the origin's buffers: host, cuda, managed, rocm [default: host]",
)
.only_if(is_memory_option_given)
.default(MemoryKind::Host);

pub const TARGET_MEMORY: Axis<MemoryKind> = Axis::words(
    "target_memory",
    "Memory of the target's window: host, cuda, managed, rocm [default: host]",
)
.only_if(is_memory_option_given)
.default(MemoryKind::Host);

pub const ASSUME_GPU_AWARE: Setting<bool> = Axis::switch(
    "assume_gpu_aware",
    "Pass GPU memory to MPI even if the library does not report that it is GPU-aware",
)
.unrecorded();

/// Cases record the two memory parameters only if the command line gives one of them.
fn is_memory_option_given(params: &Params) -> bool {
    let request = &params.request;
    request.given(&ORIGIN_MEMORY).is_some() || request.given(&TARGET_MEMORY).is_some()
}

/// The outcome of opening each vendor's GPU. A GPU stays open until the process exits.
static NVIDIA_GPU: OnceLock<Result<Gpu, String>> = OnceLock::new();
static AMD_GPU: OnceLock<Result<Gpu, String>> = OnceLock::new();

static IS_ASSUMED_GPU_AWARE: AtomicBool = AtomicBool::new(false);

fn gpu_of(vendor: Vendor) -> &'static OnceLock<Result<Gpu, String>> {
    match vendor {
        Vendor::Nvidia => &NVIDIA_GPU,
        Vendor::Amd => &AMD_GPU,
    }
}

impl MemoryKind {
    /// Returns `None` for host memory.
    pub fn vendor(self) -> Option<Vendor> {
        match self {
            Self::Host | Self::Library => None,
            Self::Cuda | Self::Managed => Some(Vendor::Nvidia),
            Self::Rocm => Some(Vendor::Amd),
        }
    }

    /// Returns the names of the driver's functions, for use in C source.
    pub fn call_names(self) -> Option<&'static CallNames> {
        self.vendor().map(CallNames::of)
    }

    /// Returns whether this is GPU memory that the CPU cannot access.
    pub fn is_device_memory(self) -> bool {
        matches!(self, Self::Cuda | Self::Rocm)
    }

    /// Returns whether this kind of window can be in this memory.
    pub fn can_hold(self, window: WindowKind) -> bool {
        self == Self::Host || window.uses_callers_memory()
    }

    /// Returns the allocator of this memory. The error is `Unsupported` if the GPU could not be
    /// opened, or if the library is not known to accept its memory.
    pub fn source(self, mpi: &Mpi) -> Result<MemorySource<'_>> {
        let Some(vendor) = self.vendor() else {
            let is_from_mpi = self == Self::Library;
            return Ok(if is_from_mpi { MemorySource::AllocMem(mpi) } else { MemorySource::Host });
        };
        let gpu = match gpu_of(vendor).get().expect("start-up opens the GPUs of every case") {
            Ok(gpu) => gpu,
            Err(cause) => return Err(self.unusable(cause)),
        };
        if self == Self::Managed {
            return Ok(MemorySource::Managed(gpu));
        }
        let support = mpi.supports_memory_of(vendor);
        if support == Some(true) || IS_ASSUMED_GPU_AWARE.load(Relaxed) {
            return Ok(MemorySource::Device(gpu));
        }
        let library = mpi_runtime::library().unwrap_or_default();
        let problem = if support.is_some() { "is not" } else { "does not report whether it is" };
        Err(self.unusable(&format!(
            "{} {problem} GPU-aware here, and might crash; {}. If you know that it accepts this \
             memory, add --assume-gpu-aware",
            library.name,
            library.profile().gpu_advice
        )))
    }

    fn unusable(self, cause: &str) -> Error {
        Error::unsupported(format!("{} memory cannot be used: {cause}", word_of(&self)))
    }
}

pub const MIXED_VENDORS: &str = "a rank uses one GPU, so it cannot have both CUDA and ROCm memory";

/// A rank uses one GPU, so it cannot have memory of both vendors.
pub fn can_be_combined(origin: MemoryKind, target: MemoryKind) -> bool {
    match (origin.vendor(), target.vendor()) {
        (Some(origin_vendor), Some(target_vendor)) => origin_vendor == target_vendor,
        _ => true,
    }
}

pub fn is_all_on_host(params: &Params) -> bool {
    params.get(&ORIGIN_MEMORY) == MemoryKind::Host && params.get(&TARGET_MEMORY) == MemoryKind::Host
}

/// Returns the values that a run has for `ORIGIN_MEMORY` or `TARGET_MEMORY`.
fn requested_kinds(plan: &Plan, axis: &Axis<MemoryKind>) -> Vec<MemoryKind> {
    match plan.request.given(axis) {
        Some(kinds) => kinds.to_vec(),
        None => Vec::from_iter(plan.cases[0].params.find(axis)),
    }
}

/// Opens the GPUs that a run needs, unless that has already been tried. `MemoryKind::source`
/// reports a failure later.
pub fn open_requested(plan: &Plan, local_rank: usize) {
    IS_ASSUMED_GPU_AWARE.store(plan.request.given(&ASSUME_GPU_AWARE).is_some(), Relaxed);
    for axis in [&ORIGIN_MEMORY, &TARGET_MEMORY] {
        for vendor in requested_kinds(plan, axis).into_iter().filter_map(MemoryKind::vendor) {
            gpu_of(vendor).get_or_init(|| Gpu::open(vendor, local_rank));
        }
    }
}

pub fn open_gpus() -> impl Iterator<Item = &'static Gpu> {
    [&NVIDIA_GPU, &AMD_GPU].into_iter().filter_map(|outcome| outcome.get()?.as_ref().ok())
}

/// Makes this rank's GPU current on the calling thread. A GPU-aware library may expect that of every
/// thread that calls it.
pub fn select_gpu() -> Result<()> {
    open_gpus().try_for_each(Gpu::select).map_err(Error::system)
}

/// Calls `select_gpu` on each of the first `threads` worker threads.
pub fn select_gpu_on_threads(workers: &mut Workers, threads: usize) -> Result<()> {
    workers.each(&mut vec![(); threads], |_, ()| select_gpu()).into_iter().collect()
}

/// Fails if none of the memory kinds for the origin can be used, or none of those for the target.
/// If only some cannot, their cases are skipped later.
pub fn require_usable_memory(plan: &Plan, mpi: &Mpi) -> Result<()> {
    for axis in [&ORIGIN_MEMORY, &TARGET_MEMORY] {
        let kinds = requested_kinds(plan, axis);
        let errors: Vec<_> = kinds.iter().filter_map(|kind| kind.source(mpi).err()).collect();
        if errors.len() == kinds.len()
            && let Some(first_error) = errors.into_iter().next()
        {
            return Err(Error::system(first_error.message));
        }
    }
    Ok(())
}
