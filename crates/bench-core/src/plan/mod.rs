//! This module turns a request into the list of cases to run, and checks that the list fits the
//! job and the machine.

pub mod axes;
pub(crate) mod benchmark;
pub(crate) mod case;
pub(crate) mod case_list;
mod classic;
pub mod limits;
pub(crate) mod memory_fit;
pub(crate) mod preflight;
pub(crate) mod rank_count;

pub use benchmark::Benchmark;
pub use case::{Case, Column};
pub use case_list::{Conclusion, Plan};
pub use classic::{Classic, partial_thread_list_comment};
pub use memory_fit::HostMemory;
pub use rank_count::Ranks;
