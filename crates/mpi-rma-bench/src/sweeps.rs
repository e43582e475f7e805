//! `latency`, `bw` and `bibw`: OSU's loops, on every axis.

use crate::axes::{self, Axes, Level, WindowSize};
use crate::exchange::Kind;
use bench_core::osu::SizeTable;
use bench_core::pairs::baseline_first;
use bench_core::parse::{self, given_or};
use bench_core::{Benchmark, Error, Plan, Request, Result};
use mpi_runtime::Mpi;

#[derive(clap::Args)]
pub struct Latency {
    #[command(flatten)]
    axes: Axes,
    /// MPI's thread level for the whole launch: single or multiple [default: single, unless there are threads]
    #[arg(long, value_name = "LEVEL", value_parser = parse::word::<Level>)]
    thread_level: Option<Level>,
}

#[derive(clap::Args)]
pub struct Bandwidth<const BOTH_WAYS: bool> {
    #[command(flatten)]
    sweep: Latency,
    #[command(flatten)]
    window: WindowSize,
}

impl Latency {
    fn sweep(&self, kind: Kind, window_sizes: &[u64], request: &Request) -> Result<Plan<Mpi>> {
        let threads = baseline_first(given_or(&self.axes.threads, &[1]), false);
        let level = match (self.thread_level, threads.iter().any(|&count| count > 1)) {
            (Some(Level::Single), true) => {
                return Err(Error::usage("several --threads need --thread-level multiple"));
            }
            (Some(Level::Multiple), _) | (_, true) => Level::Multiple,
            _ => Level::Single,
        };
        let mut plan =
            axes::plan(self.axes.product(kind, &threads, window_sizes, level, request)?, request)?;
        plan.classic = Some(Box::new(SizeTable::new(crate::osu::title, false)));
        Ok(plan)
    }
}

impl Benchmark for Latency {
    type Runtime = Mpi;

    fn plan(&self, request: &Request) -> Result<Plan<Mpi>> {
        self.sweep(Kind::Latency, &[1], request)
    }
}

impl<const BOTH_WAYS: bool> Benchmark for Bandwidth<BOTH_WAYS> {
    type Runtime = Mpi;

    fn plan(&self, request: &Request) -> Result<Plan<Mpi>> {
        let kind = if BOTH_WAYS { Kind::BothWays } else { Kind::Bandwidth };
        self.sweep.sweep(kind, &self.window.values(kind), request)
    }
}
