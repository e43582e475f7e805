//! SHMEM benchmarks.
#![deny(unsafe_code)]

mod backend;
mod case;
mod osu;
mod overlap;
mod put_rate;
mod sweeps;
mod workload;

use bench_core::{Entry, Program};
use overlap::Overlap;
use put_rate::PutRate;
use std::process::ExitCode;

fn program() -> Program<backend::Started> {
    const PUT_RATE: &str = "Rate of non-blocking puts, with a context for each thread";
    const PUT_OVERLAP: &str = "How much of a non-blocking put is hidden behind computation";
    let mut drop_ins = vec![
        Entry::of::<PutRate>("put_ctx_mbw_mr", PUT_RATE),
        Entry::of::<Overlap<true>>("osu_oshm_put_overlap", PUT_OVERLAP),
        Entry::of::<osu::Osu>(osu::ATOMICS.0, osu::ATOMICS.1),
    ];
    drop_ins.extend(osu::PROGRAMS.map(|(name, title, _)| Entry::of::<osu::Osu>(name, title)));
    let about = "SHMEM benchmarks. Without a command it runs `put-rate`";
    Program {
        commands: vec![
            Entry::of::<PutRate>("put-rate", PUT_RATE),
            Entry::of::<Overlap<true>>("put-overlap", PUT_OVERLAP),
            Entry::of::<Overlap<false>>("get-overlap", "The same for a non-blocking get"),
            Entry::of::<sweeps::Latency>("latency", "Time for one put or get and its completion"),
            Entry::of::<sweeps::Rate>("rate", "Rate of puts or gets that walk through a buffer"),
            Entry::of::<sweeps::Atomics>("atomics", "Rate of atomic operations"),
        ],
        drop_ins,
        backends: backend::Backend::built(),
        library: backend::library,
        ..Program::new(Entry::of::<PutRate>("shmem-bench", about))
    }
}

fn main() -> ExitCode {
    program().main()
}
