//! Random-access benchmarks: Kokkos's GUPS in [`updates`], and HPC Challenge's in [`hpcc`].
#![deny(unsafe_code)]

mod calibrate;
mod hpcc;
mod memory;
mod node;
mod report;
mod share;
mod updates;

use bench_core::{Entry, Program};
use std::process::ExitCode;

fn program() -> Program<node::Node> {
    let about = "Random updates to a table in memory, in updates a second";
    let hpcc = "HPC Challenge RandomAccess: single, star and global";
    Program {
        commands: vec![Entry::of::<hpcc::Hpcc>("hpcc", hpcc)],
        drop_ins: vec![Entry::of::<updates::Updates>("gups", about)],
        backends: node::backends(),
        library: node::library,
        ..Program::new(Entry::of::<updates::Updates>("gups-bench", about))
    }
}

fn main() -> ExitCode {
    program().main()
}
