//! Launching a GIN kernel, watching it from the host, and reading how it ended.

use crate::{
    Result,
    cuda::{Buffer, Device, Explain},
    gin::plan::{Addresses, Plan, Report, Stall},
};
use cudarc::driver::{
    CudaFunction, DeviceRepr, LaunchArgs, LaunchConfig, PushKernelArg, ValidAsZeroBits,
    sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE,
};
use std::{
    collections::BTreeMap,
    thread,
    time::{Duration, Instant},
};

/// How often the host looks at a long kernel's progress.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// The kernels that every transport has.
pub const KERNELS: [&str; 14] = [
    "ping_put",
    "ping_put_signal",
    "ping_put_counter",
    "ping_get",
    "ping_signal",
    "ping_pong_put",
    "ping_pong_put_signal",
    "ping_pong_signal",
    "bw_put",
    "bw_put_signal",
    "bw_put_counter",
    "bw_get",
    "bw_signal",
    "settle",
];

/// Loaded kernels, by name.
pub type Kernels = BTreeMap<&'static str, CudaFunction>;

// SAFETY: `repr(C)`, with the layout of its namesake in `device/gin/plan.h`.
unsafe impl DeviceRepr for Plan {}
// SAFETY: as above.
unsafe impl DeviceRepr for Report {}
// SAFETY: it holds only integers.
unsafe impl ValidAsZeroBits for Report {}
// SAFETY: `repr(C)`, with the layout of `Memory` in `device/gin/load_store.h`.
unsafe impl DeviceRepr for Addresses {}

/// Launches the kernels of one link.
pub struct Launcher {
    /// It belongs to a second stream, so it can be read while a kernel runs.
    reports: Buffer,
    kilohertz: u64,
}

impl Launcher {
    pub fn new(device: &Device, contexts: u32) -> Result<Self> {
        let watcher = Device::open(device.context().ordinal())?;
        let reports = Buffer::new(&watcher, u64::from(contexts) * size_of::<Report>() as u64)?;
        reports.clear()?;
        Ok(Self { reports, kilohertz: device.attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? })
    }

    /// Runs `kernel(plan, memory, reports, last)`, where `last` may be absent.
    ///
    /// # Safety
    /// The kernel must take just these parameters, and `plan` must fit what `memory` describes.
    pub unsafe fn run<L: DeviceRepr>(
        &self,
        device: &Device,
        kernel: &CudaFunction,
        plan: &Plan,
        memory: &impl DeviceRepr,
        last: Option<&L>,
        beat: &dyn Fn(),
    ) -> Result<Result<f64, Stall>> {
        let patience = (plan.patience / 1_000_000).max(1).saturating_mul(self.kilohertz);
        let (plan, reports) = (Plan { patience, ..*plan }, self.reports.address());
        let mut launch: LaunchArgs = device.stream().launch_builder(kernel);
        launch.arg(&plan).arg(memory).arg(&reports);
        if let Some(last) = last {
            launch.arg(last);
        }
        let grid = LaunchConfig {
            grid_dim: (plan.blocks, 1, 1),
            block_dim: (plan.lanes, 1, 1),
            shared_mem_bytes: 0,
        };
        // SAFETY: the caller vouches for the parameters, and there is a report for each block.
        device.start(|| unsafe { launch.launch(grid) }.map(drop).explain("launch a kernel"))?;

        let mut reports = vec![Report::default(); plan.blocks as usize];
        self.watch(device, &mut reports, beat)?;
        let seconds = device.seconds()?;
        self.reports.read(0, &mut reports)?;
        Ok(reports.iter().find_map(Report::stall).map_or(Ok(seconds), Err))
    }

    /// Returns when the kernel has ended. If it never does, the beats stop, and the caller's
    /// watchdog ends the process: NCCL's wait for a free queue entry takes no time limit.
    fn watch(&self, device: &Device, reports: &mut [Report], beat: &dyn Fn()) -> Result<()> {
        let (mut looked, mut beats) = (Instant::now(), None);
        while !device.finished()? {
            // NCCL's proxy thread may need this core.
            thread::yield_now();
            if looked.elapsed() >= LOOK_EVERY {
                self.reports.read(0, reports)?;
                let now: Vec<u64> = reports.iter().map(|report| report.beats).collect();
                if beats.as_ref() != Some(&now) {
                    beat();
                }
                (looked, beats) = (Instant::now(), Some(now));
            }
        }
        Ok(())
    }
}
