//! This crate holds Farside's device code, and safe functions that launch it. It has no stable API.
#![doc(hidden)]

#[cfg(feature = "gin")]
pub mod gin;
#[cfg(feature = "gups")]
pub mod gups;
#[cfg(all(test, any(feature = "gin-cuda", all(feature = "cuda", feature = "gups"))))]
mod test_images;

/// The error is one line for the user. It names the cause, and the fix if one is known.
pub type Result<T, E = String> = std::result::Result<T, E>;
