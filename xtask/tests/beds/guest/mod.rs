//! These tests run inside the QEMU guest, as root.

mod placement;
mod tables;
mod verbs;

use crate::{emulated, program_folder};
use std::fs;
use std::path::Path;
use test_support::Job;

fn program(name: &str) -> Job {
    // Some tests change the kernel's settings, which they must not do to a real machine.
    assert!(Path::new("/run/farside-guest").exists(), "run `cargo xtask bed guest`");
    // The harness's own messages stay in shared memory, so that the RDMA device does not count them.
    let job = emulated(program_folder().join(name));
    job.env("OMPI_MCA_pml", "ob1").env("OMPI_MCA_btl", "self,vader")
}

/// The text of a file in `/sys`.
fn read_setting(path: &str) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}")).trim().to_owned()
}
