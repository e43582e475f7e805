//! MPI one-sided benchmarks.
#![forbid(unsafe_code)]

mod axes;
mod exchange;
mod links;
mod osu;
mod rate;
mod sweeps;

use bench_core::{Entry, Program};
use std::process::ExitCode;

fn program() -> Program<mpi_runtime::Mpi> {
    const RATE: &str = "Message rate, with a window for each thread";
    let about = "MPI one-sided benchmarks. Without a command it runs `rate`";
    let mut drop_ins = vec![Entry::of::<rate::Rate>("mt_rma_msgrate", RATE)];
    drop_ins.extend(
        osu::PROGRAMS.iter().map(|program| Entry::of::<osu::Osu>(program.name, program.title)),
    );
    Program {
        root: Entry::of::<rate::Rate>("mpi-rma-bench", about),
        commands: vec![
            Entry::of::<rate::Rate>("rate", RATE),
            Entry::of::<sweeps::Latency>(
                "latency",
                "Time for one operation and its synchronisation",
            ),
            Entry::of::<sweeps::Bandwidth<false>>("bw", "Bandwidth in one direction"),
            Entry::of::<sweeps::Bandwidth<true>>("bibw", "Bandwidth in both directions at once"),
            Entry::of::<links::Links>("links", "Latency and bandwidth between every two ranks"),
        ],
        drop_ins,
        backends: vec![exchange::BACKEND],
        library: mpi_runtime::library,
        respell: rate::respell,
    }
}

fn main() -> ExitCode {
    program().main()
}
