//! This module parses a benchmark's command line into a benchmark and a request.

mod manual;
pub(crate) mod options;
pub mod parse;
pub(crate) mod program;

pub use manual::write_manual;
pub use options::{Format, Options};
pub use program::{Program, usage_error};
