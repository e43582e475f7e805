//! Farside's driver. It is plumbing between Farside's own crates and promises no stable API.
#![doc(hidden)]

pub mod build_info;
mod error;
pub mod results;
pub mod units;

pub use error::{Error, ErrorKind, Result};
