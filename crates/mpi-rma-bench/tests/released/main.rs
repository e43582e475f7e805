//! These tests hold what every release must keep, as snapshots of the real binary.

mod interface;
mod timed_calls;

use test_support::Job;

/// The variable avoids Open MPI 4's crash in compare-and-swap.
fn program() -> Job {
    Job::new(env!("CARGO_BIN_EXE_mpi-rma-bench")).env("OMPI_MCA_osc_rdma_priority", "50")
}
