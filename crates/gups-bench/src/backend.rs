//! Lists the back ends of this build, and resolves `--backend` to one of them.

use bench_core::{Backend, Error, Request, Result};
#[cfg(feature = "gpu")]
use gpu_kernels::gups;
use results::{Warning, WarningCode};

pub const CPU: &str = "cpu";

/// Every back end that a build can have.
const ALL: [&str; 3] = [CPU, "cuda", "hip"];

/// The back ends of this build. `auto` tries the GPUs in this order.
const BUILT_IN: &[&str] = &[
    CPU,
    #[cfg(feature = "cuda")]
    "cuda",
    #[cfg(feature = "hip")]
    "hip",
];

pub fn built_in() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().copied()
}

/// Resolves `--backend`. If the user names a GPU that cannot be opened, the error comes only when
/// the runtime starts, so that `--list` works on any machine.
pub fn choose(request: &Request) -> Result<Backend> {
    let backend = |name, device_memory| Backend { device_memory, ..Backend::named(name) };
    if let Some(named) = request.backend_among(&ALL)? {
        if !BUILT_IN.contains(&named) {
            return Err(Error::usage(format!(
                "this build has no {named} back end; run `cargo xtask setup {named}`, and build \
                 with --features {named}"
            )));
        }
        return Ok(backend(named, free_memory(named).ok()));
    }
    let mut warnings = Vec::new();
    for name in built_in().filter(|&name| name != CPU) {
        let cause = match free_memory(name) {
            Ok(free) => return Ok(Backend { warnings, ..backend(name, Some(free)) }),
            Err(cause) => cause,
        };
        let message = format!(
            "passed over the {name} back end: {cause}; \
             give --backend cpu to avoid this warning"
        );
        warnings.push(Warning::new(WarningCode::PassedOver, message));
    }
    Ok(Backend { warnings, ..Backend::named(CPU) })
}

/// The free bytes on a back end's GPU, or why it cannot be opened.
fn free_memory(backend: &str) -> Result<u64, String> {
    #[cfg(feature = "gpu")]
    return open(backend).map(|gpu| gpu.info.free_memory);
    #[cfg(not(feature = "gpu"))]
    Err(format!("{backend} has no GPU"))
}

/// Opens a back end's GPU on the first call, and then returns the same one. The defaults of the
/// plan and the run therefore refer to the same device.
#[cfg(feature = "gpu")]
pub fn open(backend: &str) -> Result<gups::Gpu, String> {
    type OnFirstUse = std::sync::LazyLock<Result<gups::Gpu, String>>;
    #[cfg(feature = "cuda")]
    if backend == "cuda" {
        static GPU: OnFirstUse = OnFirstUse::new(|| gups::cuda::open(bench_core::Compiling::begin));
        return GPU.clone();
    }
    #[cfg(feature = "hip")]
    if backend == "hip" {
        static GPU: OnFirstUse = OnFirstUse::new(gups::hip::open);
        return GPU.clone();
    }
    Err(format!("{backend} has no GPU"))
}
