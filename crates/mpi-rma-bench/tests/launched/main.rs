//! These tests run the real binary under the real MPI launcher.

mod c_tests;
mod check;
mod congestion;
mod datatypes;
mod drop_ins;
mod early_completion;
mod files;
mod gpu_memory;
mod imb;
mod large_job;
mod libraries;
mod links;
mod links_at_scale;
mod many_failures;
mod measurements;
mod overlap;
mod patterns;
mod resume;
mod signal;
mod stress;
mod tails;
mod usage;
mod wrong_data;

use test_support::{Job, Subject};

const BINARY: &str = env!("CARGO_BIN_EXE_mpi-rma-bench");

/// Avoids a known bug of Open MPI 4, which crashes in compare-and-swap.
fn with_working_cas(job: Job) -> Job {
    job.env("OMPI_MCA_osc_rdma_priority", "50")
}

/// A two-rank job that writes results.
fn job(arguments: &str) -> Job {
    Job::new(BINARY).ranks(2).args(arguments).with_results()
}

mod endings {
    use super::*;

    test_support::ending_tests!(Subject { binary: BINARY, benchmark: "latency" });
}
