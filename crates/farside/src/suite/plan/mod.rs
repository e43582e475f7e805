//! What a suite runs: benchmarks, set-ups and launches, from TOML.

mod checks;
mod types;
mod values;

pub use types::{BUILT_IN, Plan, SetUp, ShortLaunches, Step};
pub use values::Ranks;
