//! One GPU: finding it, loading kernels, and timing them with events.

use super::{Explain, Image};
use crate::Result;
use cudarc::{
    driver::{
        CudaContext, CudaEvent, CudaFunction, CudaStream, DriverError,
        sys::{self, CUdevice_attribute, CUevent_flags, CUresult},
    },
    nvrtc::Ptx,
};
use std::{collections::BTreeMap, sync::Arc};

/// The driver API that cudarc is built for here; it panics on a call that the driver lacks.
const OLDEST_DRIVER: i32 = 12020;

fn driver_code() -> Result<i32> {
    // SAFETY: this only tries to open the driver's library, whose initialisers are harmless.
    // Every other call of cudarc panics where there is none.
    if !unsafe { sys::is_culib_present() } {
        return Err("no NVIDIA driver on this machine (libcuda.so.1 cannot be loaded)".into());
    }
    let mut code = 0;
    // SAFETY: `code` outlives the call, which needs no cuInit.
    unsafe { sys::cuDriverGetVersion(&mut code) }.explain("report its version")?;
    Ok(code)
}

/// The newest CUDA that the driver supports, such as `13.0`.
pub fn driver_version() -> Result<String> {
    driver_code().map(|code| format!("{}.{}", code / 1000, code % 1000 / 10))
}

/// How many GPUs this process may use: at least one, or else the reason.
pub fn device_count() -> Result<usize> {
    if driver_code()? < OLDEST_DRIVER {
        return Err(format!("the NVIDIA driver is for CUDA {}; 12.2 is needed", driver_version()?));
    }
    match CudaContext::device_count() {
        Ok(0) | Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
            Err("no NVIDIA GPU is visible (see nvidia-smi and CUDA_VISIBLE_DEVICES)".into())
        }
        count => count.explain("start").map(|count| count.unsigned_abs() as usize),
    }
}

/// A GPU's primary context, with a non-blocking stream of its own.
pub struct Device {
    stream: Arc<CudaStream>,
    start: CudaEvent,
    stop: CudaEvent,
    name: String,
}

impl Device {
    /// Opens the GPU of the rank that is `local_rank`th on its host. The choice wraps around,
    /// because a scheduler may show each rank only its own GPU.
    pub fn open(local_rank: usize) -> Result<Self> {
        let context = CudaContext::new(local_rank % device_count()?).explain("open the GPU")?;
        let event =
            || context.new_event(Some(CUevent_flags::CU_EVENT_DEFAULT)).explain("create an event");
        Ok(Self {
            stream: context.new_stream().explain("create a stream")?,
            start: event()?,
            stop: event()?,
            name: context.name().explain("name the GPU")?,
        })
    }

    /// The model, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What tells this GPU from every other, whatever `CUDA_VISIBLE_DEVICES` says.
    pub fn uuid(&self) -> Result<[u8; 16]> {
        let uuid = self.context().uuid().explain("identify the GPU")?;
        Ok(uuid.bytes.map(|byte| byte.to_ne_bytes()[0]))
    }

    /// Bytes of GPU memory not yet in use.
    pub fn free_memory(&self) -> Result<u64> {
        Ok(self.context().mem_get_info().explain("report free memory")?.0 as u64)
    }

    /// Fails, with both numbers, unless `bytes` are free. Also makes the context current.
    pub fn require_free(&self, bytes: u64) -> Result<()> {
        match self.free_memory()? {
            free if bytes <= free => Ok(()),
            free => Err(format!("{bytes} bytes of GPU memory are needed, and {free} are free")),
        }
    }

    /// One of the GPU's properties.
    pub fn attribute(&self, which: CUdevice_attribute) -> Result<u64> {
        let value = self.context().attribute(which).explain("describe the GPU")?;
        u64::try_from(value).map_err(|_| format!("the GPU does not report {which:?}"))
    }

    /// The stream that kernels and copies go to.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// The context.
    pub fn context(&self) -> &Arc<CudaContext> {
        self.stream.context()
    }

    /// Loads the `extern "C"` kernels `names` from `image`.
    pub fn kernels<const N: usize>(
        &self,
        image: Image,
        names: [&str; N],
    ) -> Result<[CudaFunction; N]> {
        let kernels = self.named_kernels(image, names)?;
        Ok(names.map(|name| kernels[name].clone()))
    }

    /// The same, by name. Looking a kernel up also loads it, so no later launch has to wait for
    /// a running kernel, as lazy loading would make it.
    pub fn named_kernels<'a>(
        &self,
        image: Image,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeMap<&'a str, CudaFunction>> {
        let module = self.context().load_module(Ptx::from_binary(image.0.to_vec()));
        let module = module.explain("load the kernels").map_err(|cause| {
            let (major, minor) = self.context().compute_capability().unwrap_or_default();
            format!(
                "{cause}; this build holds {}: rebuild with FARSIDE_CUDA_ARCHS={major}{minor} and a \
                 toolkit no newer than the driver's CUDA {}",
                image.architectures().join(", "),
                driver_version().unwrap_or_default(),
            )
        })?;
        let load = |name| Ok((name, module.load_function(name).explain(&format!("load {name}"))?));
        names.into_iter().map(load).collect()
    }

    /// Calls `launch` between two events, and returns without waiting.
    pub fn start(&self, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        self.start.record(&self.stream).explain("record an event")?;
        launch()?;
        self.stop.record(&self.stream).explain("record an event")
    }

    /// Whether the work of the last `start` has ended.
    pub fn finished(&self) -> Result<bool> {
        self.stop.try_is_complete().explain("run a kernel")
    }

    /// Waits for the work of the last `start`, and returns the seconds between its events.
    pub fn seconds(&self) -> Result<f64> {
        Ok(f64::from(self.start.elapsed_ms(&self.stop).explain("run a kernel")?) / 1e3)
    }

    /// The seconds that the GPU spends on what `launch` puts on the stream.
    pub fn time(&self, launch: impl FnOnce() -> Result<()>) -> Result<f64> {
        self.start(launch)?;
        self.seconds()
    }
}
