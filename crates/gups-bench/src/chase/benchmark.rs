//! Declares the `chase` benchmark: its options, its cases, and the conclusion that it prints.
//!
//! Each cache line of the table holds a *link*, which is the index of the next word to load. A
//! *chain* follows these links, so each of its loads must wait for the one before. The loads of
//! different chains can overlap.

use super::{cpu::CpuChains, cycle::Cycle, workload::ChaseWorkload};
use crate::axes::{PAGES, WORDS, is_cpu};
use crate::backend;
use crate::runtime::GupsRuntime;
use bench_core::axes::{BACKEND, ITERATIONS};
use bench_core::parse::{self, List, Parsed};
use bench_core::{Axis, Benchmark, Case, Collective, Column, Conclusion, Error, Params, Ranks};
use bench_core::{Request, Result, Workers, Workload, limits, measure::LOAD_LATENCY};
use results::MetricName::{Latency, UpdateRate};
use results::{CaseRecord, Results, units};

const MAX_CHAINS: u64 = 1 << 16;

/// The default tables have from 2^11 to 2^25 words.
const MIN_LOG2_WORDS: u32 = 11;
const MAX_LOG2_WORDS: u32 = 25;

const CHAINS: Axis<u64> =
    Axis::numbers("chains", "Independent chains to follow at once, such as 1:64 [default: 1]")
        .main()
        .default(1);

pub const CHASE: Benchmark<GupsRuntime> = Benchmark {
    name: "chase",
    about: "Measure memory latency by pointer chasing, and how many loads a core keeps in flight",
    axes: &[
        &BACKEND,
        &WORDS
            .help("8-byte words in the table [default: 2k:32M; with --chains, 32M]")
            .unless_given(default_words),
        &WORDS.flag("sizes").help("Bytes in the table, such as 16k:1G").list(parse_bytes_as_words),
        &PAGES.only_for("the cpu back end", is_cpu),
        &CHAINS,
        &ITERATIONS.help(
            "Loads of each chain in a sample [default: chosen so that timer overhead is negligible]",
        ),
    ],
    ranks: Ranks::Exactly(1),
    conclude: Some(conclude),
    ..Benchmark::new(backend::choose, describe_case, prepare)
};

fn default_words(params: &Params) -> Vec<u64> {
    if params.request.given(&CHAINS).is_some() {
        return vec![1 << MAX_LOG2_WORDS];
    }
    (MIN_LOG2_WORDS..=MAX_LOG2_WORDS).map(|exponent| 1 << exponent).collect()
}

fn parse_bytes_as_words(text: &str) -> Parsed<List<u64>> {
    Ok(parse::numbers(text)?.iter().map(|bytes| bytes.div_ceil(8)).collect())
}

fn cycle_of(params: &Params) -> Cycle {
    let cache_line_bytes = if is_cpu(params) { 64 } else { 128 };
    Cycle::new(params.get(&WORDS), cache_line_bytes)
}

fn describe_case(params: Params) -> Result<Case> {
    let chains = params.get(&CHAINS);
    let links = cycle_of(&params).links;
    let table_bytes = limits::product("the table's bytes", &[params.get(&WORDS), 8])?;
    limits::product("the bytes in one batch", &[params.find(&ITERATIONS).unwrap_or(1), chains, 8])?;
    if chains > MAX_CHAINS {
        return Err(Error::usage(format!("--chains is {chains}, and the limit is {MAX_CHAINS}")));
    }
    let mut case = Case::new("gups/chase", params, LOAD_LATENCY.with_in_flight(chains as usize));
    let request = &case.params.request;
    if let Some(free_bytes) = request.job.backend.device_memory
        && table_bytes > free_bytes
        && !request.options.list
    {
        case.skip = Some(format!(
            "the table needs {table_bytes} bytes of GPU memory, and {free_bytes} are free; lower \
             --data"
        ));
    }
    if chains > links {
        case.skip = Some(format!(
            "each of the {chains} chains needs a cache line, and the table has {links}; raise --data"
        ));
    }
    if is_cpu(&case.params) {
        case.allocates(case.params.get(&PAGES).unreserved_bytes(table_bytes), false, |_| true);
        case.columns = &[Column::Bytes("page_size")];
    } else {
        // The host builds the links before it copies them to the device.
        case.allocates(8 * links, false, |_| true);
    }
    Ok(case)
}

fn prepare<'a>(
    Case { params, .. }: &'a Case,
    runtime: &'a GupsRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let cycle = cycle_of(params);
    let count = params.get(&CHAINS);
    #[cfg(feature = "gpu")]
    if let Some(gpu) = &runtime.gpu {
        let chains = super::gpu::GpuChains::new(&gpu.device, cycle, count, workers)?;
        return Ok(Box::new(ChaseWorkload::new(chains, cycle)));
    }
    let table = runtime.table(params.get(&WORDS), params.get(&PAGES), 1)?;
    let chains = CpuChains::new(table, cycle, count, workers);
    Ok(Box::new(ChaseWorkload::new(chains, cycle)))
}

fn conclude(_: &Request, results: &Results) -> Conclusion {
    let have_same_table = |first: &CaseRecord, second: &CaseRecord| {
        ["data", "pages"].iter().all(|&key| first.params.get(key) == second.params.get(key))
    };
    let text = results.cases.chunk_by(have_same_table).filter_map(describe_parallelism).collect();
    Conclusion { text, ..Conclusion::default() }
}

/// Estimates the memory-level parallelism from the cases of one table. By Little's law, the number
/// of loads in flight is their rate times the latency of a single chain.
fn describe_parallelism(cases: &[CaseRecord]) -> Option<String> {
    if cases.len() < 2 {
        return None;
    }
    let single_chain = cases.iter().find(|case| case.param_u64("chains") == Some(1))?;
    let rates = cases.iter().filter_map(|case| Some((case.value(UpdateRate)?, case)));
    let (best_rate, best_case) = rates.max_by(|(first, _), (second, _)| first.total_cmp(second))?;
    Some(format!(
        "In a table of {}, about {:.0} loads are in flight at best, with {} chains.\n",
        units::size(8 * single_chain.param_u64("data")?),
        best_rate * single_chain.value(Latency)?,
        best_case.param_u64("chains")?,
    ))
}
