//! `put-rate`: the threaded put rate of rocSHMEM's `put_ctx_mbw_mr`, and its table.

use crate::backend::{Memory, Started};
use crate::case::{self, Choice, Kind};
use bench_core::pairs::baseline_first;
use bench_core::parse::{self, List, given_or};
use bench_core::results::{CaseRecord, Metric};
use bench_core::{Benchmark, Classic, Error, Plan, Ranks, Request, Result, Warning, limits};
use itertools::iproduct;
use std::collections::BTreeMap;

#[derive(clap::Args)]
pub struct PutRate {
    /// Threads in each PE, each with a context [default: 1]
    #[arg(short = 'T', long, value_name = "LIST", value_parser = parse::threads)]
    threads: Option<List<usize>>,
    /// Messages in a sample, over all of a PE's threads [default: enough to dwarf the clock]
    #[arg(short = 'M', long, value_name = "N", value_parser = parse::positive)]
    num_messages: Option<u64>,
    /// Message sizes, such as 8,4k or 1:1M [default: 8]
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    sizes: Option<List<u64>>,
    /// The original's name for --sizes
    #[arg(short = 'S', long, value_name = "LIST", value_parser = parse::numbers, conflicts_with = "sizes")]
    message_size: Option<List<u64>>,
    /// Puts before each quiet [default: 64]
    #[arg(short = 'W', long, value_name = "LIST", value_parser = parse::numbers)]
    window_size: Option<List<u64>>,
}

impl Benchmark for PutRate {
    type Runtime = Started;

    fn plan(&self, request: &Request) -> Result<Plan<Started>> {
        let threads = baseline_first(given_or(&self.threads, &[1]), false);
        let sizes = given_or(&self.sizes.clone().or(self.message_size.clone()), &[8]);
        let windows =
            given_or(&self.window_size, &[Choice::new(Kind::PutRate, Memory::Heap, 1).window_size]);
        limits::cases(&[threads.len(), sizes.len(), windows.len()])?;

        let (mut choices, mut warnings) = (Vec::new(), Vec::new());
        for (window_size, threads, size) in iproduct!(windows, threads, sizes) {
            let original = if size > 16384 { 64_000 } else { 640_000 };
            let total = self.num_messages.or(request.drop_in.map(|_| original));
            let iterations = total.map(|total| total / threads as u64 / window_size);
            if let Some((total, windows)) = total.zip(iterations) {
                let round = format!("{threads} x {window_size} messages (threads x window size)");
                if windows == 0 {
                    return Err(Error::usage(format!(
                        "-M {total} is less than one round of {round}; raise -M"
                    )));
                }
                let sent = windows * window_size * threads as u64;
                let warning = Warning::new(
                    "rounded",
                    format!("-M {total} is rounded down to {sent}, a multiple of {round}"),
                );
                if sent != total && warnings.last() != Some(&warning) {
                    warnings.push(warning);
                }
            }
            choices.push(Choice {
                window_size,
                threads,
                iterations,
                ..Choice::new(Kind::PutRate, Memory::Heap, size)
            });
        }
        let ranks = if request.drop_in.is_some() { Ranks::Exactly(2) } else { Ranks::Pairs };
        let mut plan = case::plan(choices, ranks, request)?;
        plan.warnings.append(&mut warnings);
        plan.classic = Some(Box::new(Table));
        Ok(plan)
    }
}

/// The original's report. Its `MB/s` are MiB/s.
struct Table;

impl Classic for Table {
    fn row(&mut self, case: &CaseRecord) -> String {
        let rates = |metrics: &BTreeMap<String, Metric>| {
            (metrics["message_rate"].value / 1e6, metrics["bandwidth"].value / f64::from(1 << 20))
        };
        let mut text = format!("{:<10}\t{:<10}\t{:<10}\n", "Thread", "Mmsgs/s", "MB/s");
        for (thread, (messages, bytes)) in case.worker_metrics().map(rates).enumerate() {
            text += &format!("{thread:<10}\t{messages:<10.2}\t{bytes:<10.2}\n");
        }
        let (size, threads, (messages, bytes)) =
            (case.word("size"), case.word("threads"), rates(&case.metrics));
        text +=
            &format!("\n{:<10}\t{:<10}\t{:<10}\t{:<10}\n", "Size", "Threads", "Mmsgs/s", "MB/s");
        text + &format!("{size:<10}\t{threads:<10}\t{messages:.6}\t{bytes:.6}\n")
    }
}
