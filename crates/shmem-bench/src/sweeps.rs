//! `latency`, `rate` and `atomics`: OSU's loops, with threads.

use crate::backend::{Atomic, Memory, Started, Transfer};
use crate::case::{self, Choice, Kind};
use crate::osu;
use bench_core::osu::SizeTable;
use bench_core::pairs::baseline_first;
use bench_core::parse::{self, List, given_or};
use bench_core::{Benchmark, Classic, Plan, Ranks, Request, Result, limits};
use clap::ValueEnum;
use itertools::iproduct;

#[derive(clap::Args)]
struct Axes {
    /// The symmetric memory: heap, global [default: heap]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Memory>)]
    memory: Option<List<Memory>>,
    /// Message sizes, such as 8,4k; atomics take 4 or 8 [default: 1:1M; 8 for atomics]
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    sizes: Option<List<u64>>,
    /// Threads in each PE; if any count is above 1, every thread gets a context [default: 1]
    #[arg(long, value_name = "LIST", value_parser = parse::threads)]
    threads: Option<List<usize>>,
    /// Windows in each sample [default: enough to dwarf the clock]
    #[arg(long, value_name = "N", value_parser = parse::positive)]
    iterations: Option<u64>,
}

#[derive(clap::Args)]
struct WindowSize {
    /// Operations before each quiet [default: 500; 50 for messages from 8 KiB]
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    window_size: Option<List<u64>>,
}

impl Axes {
    fn plan(
        &self,
        kinds: Vec<Kind>,
        windows: &Option<List<u64>>,
        classic: impl Classic + 'static,
        request: &Request,
    ) -> Result<Plan<Started>> {
        let default_sizes =
            if matches!(kinds[0], Kind::Atomics(_)) { vec![8] } else { osu::sizes(1 << 20) };
        let (memories, sizes) =
            (given_or(&self.memory, &[Memory::Heap]), given_or(&self.sizes, &default_sizes));
        let threads = baseline_first(given_or(&self.threads, &[1]), false);
        let windows: Vec<_> =
            windows.as_ref().map_or(vec![None], |list| list.iter().copied().map(Some).collect());
        limits::cases(&[kinds.len(), memories.len(), windows.len(), threads.len(), sizes.len()])?;
        let own_contexts = threads.iter().any(|&count| count > 1);
        let choice = |(kind, memory, window_size, threads, size): (_, _, Option<u64>, _, _)| {
            let default = Choice::new(kind, memory, size);
            let window_size = window_size.unwrap_or(default.window_size);
            Choice { window_size, threads, own_contexts, iterations: self.iterations, ..default }
        };
        let choices = iproduct!(kinds, memories, windows, threads, sizes).map(choice).collect();
        Ok(Plan { classic: Some(Box::new(classic)), ..case::plan(choices, Ranks::Pairs, request)? })
    }
}

#[derive(clap::Args)]
pub struct Latency {
    /// Operations: put, put_nbi, get, get_nbi [default: put]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Transfer>)]
    op: Option<List<Transfer>>,
    #[command(flatten)]
    axes: Axes,
}

impl Latency {
    fn sweep(
        &self,
        kind: fn(Transfer) -> Kind,
        windows: &Option<List<u64>>,
        request: &Request,
    ) -> Result<Plan<Started>> {
        let kinds = given_or(&self.op, &[Transfer::Put]).into_iter().map(kind).collect();
        self.axes.plan(kinds, windows, SizeTable::new(osu::title, false), request)
    }
}

impl Benchmark for Latency {
    type Runtime = Started;

    fn plan(&self, request: &Request) -> Result<Plan<Started>> {
        self.sweep(Kind::Latency, &None, request)
    }
}

#[derive(clap::Args)]
pub struct Rate {
    #[command(flatten)]
    sweep: Latency,
    #[command(flatten)]
    window: WindowSize,
}

impl Benchmark for Rate {
    type Runtime = Started;

    fn plan(&self, request: &Request) -> Result<Plan<Started>> {
        self.sweep.sweep(Kind::Rate, &self.window.window_size, request)
    }
}

#[derive(clap::Args)]
pub struct Atomics {
    /// Operations: fetch_add, fetch_inc, add, inc, compare_swap, swap, set, fetch [default: all]
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Atomic>)]
    op: Option<List<Atomic>>,
    #[command(flatten)]
    axes: Axes,
    #[command(flatten)]
    window: WindowSize,
}

impl Benchmark for Atomics {
    type Runtime = Started;

    fn plan(&self, request: &Request) -> Result<Plan<Started>> {
        let kinds =
            given_or(&self.op, Atomic::value_variants()).into_iter().map(Kind::Atomics).collect();
        self.axes.plan(kinds, &self.window.window_size, osu::AtomicsTable::default(), request)
    }
}
