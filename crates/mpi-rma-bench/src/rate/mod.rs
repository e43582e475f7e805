//! This module holds `rate`, the threaded message rate benchmark that follows MPICH's
//! `mt_rma_msgrate`.

mod benchmark;
mod classic;
mod scaling_hint;
mod verdict;

pub use benchmark::{RATE, RATE_LEVEL, RATE_SIZE, RATE_SYNC, USUAL_THREADS};
pub use benchmark::{requested_threads, require_intervals_for_verdict, review, with_baseline};
pub use classic::RateReport;
pub use verdict::MAX_SLOWDOWN;
