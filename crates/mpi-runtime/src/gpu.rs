//! The options that put buffers on a GPU, this rank's GPU, and whether MPI takes its memory.

use bench_core::{Axis, Error, Params, Plan, Result, Setting, parse::word_of};
use gpu_runtime::{CallNames, Gpu, Vendor};
use libraries::{Profile, Quirk};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Where a buffer lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum MemoryKind {
    Host,
    Cuda,
    /// CUDA's, which the CPU can reach too.
    Managed,
    Rocm,
    /// The host's, from `MPI_Alloc_mem`.
    #[value(skip)]
    Library,
}

/// Cases have these parameters only if the command line speaks of them.
pub const ORIGIN_MEMORY: Axis<MemoryKind> = Axis::words(
    "origin_memory",
    "Where the origin's buffers lie: host, cuda, managed, rocm [default: host]",
)
.only_if(speaks_of_memory)
.default(MemoryKind::Host);

pub const TARGET_MEMORY: Axis<MemoryKind> = Axis::words(
    "target_memory",
    "The same for the window, which on a GPU is created and not allocated",
)
.only_if(speaks_of_memory)
.default(MemoryKind::Host);

pub const ASSUME_GPU_AWARE: Setting<bool> = Axis::switch(
    "assume_gpu_aware",
    "Pass GPU memory to a library that does not say that it takes it",
)
.unrecorded();

fn speaks_of_memory(Params { request, .. }: &Params) -> bool {
    request.given(&ORIGIN_MEMORY).or(request.given(&TARGET_MEMORY)).is_some()
}

static NVIDIA: OnceLock<Result<Gpu, String>> = OnceLock::new();
static AMD: OnceLock<Result<Gpu, String>> = OnceLock::new();
static IS_ASSUMED_AWARE: AtomicBool = AtomicBool::new(false);

impl MemoryKind {
    pub fn vendor(self) -> Option<Vendor> {
        match self {
            Self::Host | Self::Library => None,
            Self::Cuda | Self::Managed => Some(Vendor::Nvidia),
            Self::Rocm => Some(Vendor::Amd),
        }
    }

    /// Returns the names of the driver calls that a C program needs for this kind of memory.
    pub fn call_names(self) -> Option<&'static CallNames> {
        self.vendor().map(CallNames::of)
    }

    #[deprecated(note = "use vendor or call_names")]
    pub fn maker(self) -> Option<&'static CallNames> {
        self.call_names()
    }

    fn slot(self) -> &'static OnceLock<Result<Gpu, String>> {
        if self == Self::Rocm { &AMD } else { &NVIDIA }
    }

    /// This rank's GPU, if there is one and the started library takes this memory.
    pub(crate) fn gpu(self) -> Result<Option<&'static Gpu>> {
        let refuse = |cause: &str| {
            Error::unsupported(format!("{} memory cannot be used: {cause}", word_of(&self)))
        };
        let Some(gpu) = self.vendor().and(self.slot().get()) else { return Ok(None) };
        let gpu = gpu.as_ref().map_err(|cause| refuse(cause))?;
        let library = crate::library().unwrap_or_default();
        let says = match is_taken(self, library.profile()) {
            _ if self == Self::Managed || IS_ASSUMED_AWARE.load(Relaxed) => return Ok(Some(gpu)),
            Some(true) => return Ok(Some(gpu)),
            Some(false) => "is not",
            None => "does not say whether it is",
        };
        Err(refuse(&format!(
            "{} {says} GPU-aware here, and might crash; {}. If it does take such memory, give \
             --assume-gpu-aware",
            library.name,
            library.profile().gpu_advice
        )))
    }
}

/// The library's own answer, if it has one.
fn is_taken(kind: MemoryKind, library: Profile) -> Option<bool> {
    if library.has(Quirk::GpuNeedsGtl) {
        let is_loaded = std::fs::read_to_string("/proc/self/maps").ok()?.contains("libmpi_gtl_");
        return Some(
            is_loaded && std::env::var("MPICH_GPU_SUPPORT_ENABLED").is_ok_and(|it| it == "1"),
        );
    }
    let names: &[&str] = match kind {
        MemoryKind::Rocm => &["MPIX_Query_rocm_support", "MPIX_Query_hip_support"],
        _ => &["MPIX_Query_cuda_support"],
    };
    let program = libloading::os::unix::Library::this();
    // SAFETY: Open MPI and MPICH give these functions this type, and MPI is started.
    names.iter().find_map(|name| unsafe {
        Some(program.get::<unsafe extern "C" fn() -> std::ffi::c_int>(name.as_bytes()).ok()?() != 0)
    })
}

/// The memories that a run asks for at each end.
fn asked(plan: &Plan) -> [Vec<MemoryKind>; 2] {
    [ORIGIN_MEMORY, TARGET_MEMORY].map(|axis| match plan.request.given(&axis) {
        Some(given) => given.to_vec(),
        None => Vec::from_iter(plan.cases[0].params.find(&axis)),
    })
}

/// Opens the GPUs that a run asks for, unless that has been tried. What fails is told later.
pub(crate) fn open(plan: &Plan, local_rank: usize) {
    IS_ASSUMED_AWARE.store(plan.request.given(&ASSUME_GPU_AWARE).is_some(), Relaxed);
    for kind in asked(plan).concat() {
        if let Some(vendor) = kind.vendor() {
            kind.slot().get_or_init(|| Gpu::open(vendor, local_rank));
        }
    }
}

pub(crate) fn opened() -> impl Iterator<Item = &'static Gpu> {
    [&NVIDIA, &AMD].into_iter().filter_map(|slot| slot.get()?.as_ref().ok())
}

/// Gives the calling thread this rank's GPU, as a library may expect of its callers.
pub fn select_gpu() -> Result<()> {
    opened().try_for_each(Gpu::select).map_err(Error::system)
}

/// Refuses a run that has no memory which can be used at one end.
pub(crate) fn admit(plan: &Plan) -> Result<()> {
    for kinds in asked(plan) {
        let mut outcomes = kinds.iter().map(|kind| kind.gpu());
        if let Some(Err(first)) = outcomes.next().filter(|_| outcomes.all(|it| it.is_err())) {
            return Err(Error::system(first.message));
        }
    }
    Ok(())
}
