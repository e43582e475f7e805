//! Runs a binary in a test: under its own library's launcher, with a deadline, leaving no process.
//!
//! ```no_run
//! # use test_support::Job;
//! let job = Job::new("target/debug/mpi-rma-bench").ranks(2).args("rate --op put");
//! let results = job.with_results().run().success().results();
//! assert!(results.complete);
//! ```
#![doc(hidden)]

pub mod checks;
mod endings;
pub mod fake_gpu;
mod job;
mod large_plans;
mod outcome;
pub mod patterns;
mod planted;
pub mod released;
mod running;
pub mod shape;
mod shared_library;
pub mod tails;
pub mod trace;

pub use endings::{Subject, assert_refused};
pub use job::{Job, polite_library};
pub use large_plans::assert_large_job_is_planned;
pub use outcome::Outcome;
pub use planted::{
    assert_all_cases_wrong, assert_counts_match, assert_wrong_data, compile, lazy, planted,
    planted_library, planted_without_launcher, verified_cases,
};
pub use running::Running;
pub use rustix::process::Signal;
pub use shared_library::shared_library;
