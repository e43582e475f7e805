//! This module wraps the parts of AMD's HIP runtime that Farside uses.
//!
//! It uses only calls that take scalars and pointers, because HIP's structures changed between
//! releases 5 and 6. All work goes to the null stream.

mod api;
#[cfg(feature = "hip-modules")]
mod bundle;
mod device;
#[cfg(feature = "hip-modules")]
mod module;

pub(crate) use api::RUNTIME_LIBRARIES;
#[cfg(feature = "hip-modules")]
pub use bundle::CodeBundle;
pub use device::HipGpu;
#[cfg(feature = "hip-modules")]
pub use module::HipModule;
