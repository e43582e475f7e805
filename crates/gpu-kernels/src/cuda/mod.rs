//! The part of CUDA's driver API that the benchmarks share. The driver is opened at run time.

mod buffer;
mod device;
mod image;

pub use buffer::Buffer;
pub use device::{Device, device_count, driver_version};
pub use image::Image;

use crate::Result;
use cudarc::driver::{DriverError, sys::CUresult};

/// Turns the driver's status into a line for the user.
pub(crate) trait Explain<T> {
    /// `doing` completes "CUDA failed to ...".
    fn explain(self, doing: &str) -> Result<T>;
}

impl<T> Explain<T> for Result<T, DriverError> {
    fn explain(self, doing: &str) -> Result<T> {
        self.map_err(|error| {
            let words =
                error.error_string().map_or("unknown error".into(), |it| it.to_string_lossy());
            format!("CUDA failed to {doing}: {words} (error {})", error.0 as u32)
        })
    }
}

impl Explain<()> for CUresult {
    fn explain(self, doing: &str) -> Result<()> {
        self.result().explain(doing)
    }
}
