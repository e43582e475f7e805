//! These tests run the real binary under the real launcher.

mod c_tests;
mod check;
mod collectives;
mod data_faults;
mod drop_ins;
mod early_completion;
mod metrics;
mod patterns;
mod rocshmem;
mod signal;
mod strided;
mod tails;
mod usage;

use test_support::{Job, Subject};

const BINARY: &str = env!("CARGO_BIN_EXE_shmem-bench");

/// A two-PE job that writes results.
fn job(arguments: &str) -> Job {
    Job::new(BINARY).ranks(2).args(arguments).with_results()
}

mod endings {
    use super::*;

    test_support::ending_tests!(Subject { binary: BINARY, benchmark: "latency" });
}
