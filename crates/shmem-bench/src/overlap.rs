//! `put-overlap` and `get-overlap`, and the table of OSU's `osu_oshm_put_overlap`.

use crate::backend::{Memory, Started, Transfer};
use crate::case::{self, Choice, Kind};
use crate::osu;
use bench_core::parse::{self, List, given_or};
use bench_core::results::CaseRecord;
use bench_core::{Benchmark, Classic, Plan, Ranks, Request, Result, limits};
use itertools::iproduct;

#[derive(clap::Args)]
pub struct Overlap<const PUT: bool> {
    /// The symmetric memory: heap, global, or both with a comma [default: heap]
    #[arg(value_name = "MEMORY", value_parser = parse::words::<Memory>)]
    word: Option<List<Memory>>,
    /// The same, as an option
    #[arg(long, value_name = "LIST", value_parser = parse::words::<Memory>, conflicts_with = "word")]
    memory: Option<List<Memory>>,
    /// Message sizes, such as 8,4k [default: 1:1M]
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    sizes: Option<List<u64>>,
    /// Transfers in each batch [default: enough to dwarf the clock]
    #[arg(long, value_name = "N", value_parser = parse::positive)]
    iterations: Option<u64>,
}

impl<const PUT: bool> Benchmark for Overlap<PUT> {
    type Runtime = Started;

    fn plan(&self, request: &Request) -> Result<Plan<Started>> {
        let given = self.word.clone().or(self.memory.clone());
        if let (Some(name), None) = (request.drop_in, &given) {
            return Err(osu::needs_memory(name));
        }
        let (memories, sizes) =
            (given_or(&given, &[Memory::Heap]), given_or(&self.sizes, &osu::sizes(1 << 20)));
        limits::cases(&[memories.len(), sizes.len()])?;
        let kind = Kind::Overlap(if PUT { Transfer::PutNbi } else { Transfer::GetNbi });
        let choice = |(memory, size)| {
            let choice = Choice::new(kind, memory, size);
            let choice = if request.drop_in.is_some() { osu::with_counts(choice) } else { choice };
            Choice { iterations: self.iterations.or(choice.iterations), ..choice }
        };
        let ranks = if request.drop_in.is_some() { Ranks::Exactly(2) } else { Ranks::Pairs };
        let mut plan =
            case::plan(iproduct!(memories, sizes).map(choice).collect(), ranks, request)?;
        plan.classic =
            Some(Box::new(Table { call: if PUT { "Put_nbi" } else { "Get_nbi" }, memory: None }));
        Ok(plan)
    }
}

/// The original's table, once for each kind of memory. Its headings are wider than its columns.
struct Table {
    call: &'static str,
    memory: Option<String>,
}

impl Classic for Table {
    fn row(&mut self, case: &CaseRecord) -> String {
        let mut text = String::new();
        if self.memory.replace(case.word("memory")) != self.memory {
            text = format!(
                "# OSU OpenSHMEM {} Test\n# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n\n{:<10}",
                self.call, "# Size"
            );
            let headings =
                ["Compute(us)", "Coll. Init(us)", "MPI_Wait(us)", "Pure Comm.(us)", "Overlap(%)"];
            text.extend(headings.map(|heading| format!("{heading:>20}")));
            text.push('\n');
        }
        text += &format!("{:<10}", case.word("size"));
        let value = |metric| case.value(metric).unwrap_or_default();
        let times =
            ["compute_time", "issue_time", "wait_time", "put_time"].map(|time| value(time) * 1e6);
        let figures = times.into_iter().chain([value("overlap").max(0.0) * 100.0]);
        text.extend(figures.map(|figure| format!("{figure:>17.2}")));
        text + "\n"
    }
}
