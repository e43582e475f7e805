//! These tests compare the real binary with snapshots of what every release must keep.

mod interface;
mod timed_calls;

use test_support::Job;

fn program() -> Job {
    Job::new(env!("CARGO_BIN_EXE_shmem-bench"))
}
