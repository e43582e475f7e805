//! OSU's OpenSHMEM put, get, rate and atomics programs, by name: their counts and titles.

use crate::backend::{Atomic, Memory, Started, Transfer};
use crate::case::{self, Choice, Kind};
use bench_core::osu::{LARGE_SIZE, SizeTable, VERSION, other_parameters};
use bench_core::parse::{self, List, given_or, word_of};
use bench_core::results::CaseRecord;
use bench_core::{Benchmark, Classic, Error, Plan, Ranks, Request, Result};
use clap::ValueEnum;
use itertools::iproduct;

pub const ATOMICS: (&str, &str) = ("osu_oshm_atomics", "OSU OpenSHMEM Atomic Operation Rate Test");

pub const PROGRAMS: [(&str, &str, Kind); 7] = [
    ("osu_oshm_put", "OSU OpenSHMEM Put Test", Kind::Latency(Transfer::Put)),
    ("osu_oshm_get", "OSU OpenSHMEM Get Test", Kind::Latency(Transfer::Get)),
    ("osu_oshm_put_nb", "OSU OpenSHMEM Put_nbi Test", Kind::Latency(Transfer::PutNbi)),
    ("osu_oshm_get_nb", "OSU OpenSHMEM Get Test", Kind::Latency(Transfer::GetNbi)),
    ("osu_oshm_put_mr", "OSU OpenSHMEM Put Message Rate Test", Kind::Rate(Transfer::Put)),
    ("osu_oshm_put_mr_nb", "OSU OpenSHMEM Put_nb Message Rate Test", Kind::Rate(Transfer::PutNbi)),
    ("osu_oshm_get_mr_nb", "OSU OpenSHMEM Get_nb Message Rate Test", Kind::Rate(Transfer::GetNbi)),
];

#[derive(clap::Args)]
pub struct Osu {
    /// The symmetric memory: heap or global
    #[arg(value_name = "MEMORY", value_parser = parse::word::<Memory>)]
    memory: Option<Memory>,
    /// Message sizes, in place of the original's
    #[arg(long, value_name = "LIST", value_parser = parse::numbers)]
    sizes: Option<List<u64>>,
}

pub fn needs_memory(program: &str) -> Error {
    Error::usage(format!("{program} needs one argument: heap or global"))
}

/// The powers of two up to `largest`.
pub fn sizes(largest: u64) -> Vec<u64> {
    (0..=largest.ilog2()).map(|power| 1 << power).collect()
}

/// Gives a case the original's timed count. A rate or atomics sample is a single window.
pub fn with_counts(choice: Choice) -> Choice {
    let (iterations, warmup) = match choice.kind {
        Kind::Rate(_) | Kind::Atomics(_) => (1, 1),
        _ if choice.size > LARGE_SIZE => (100, 10),
        _ => (10_000, 1000),
    };
    Choice { iterations: Some(iterations), warmup: Some(warmup), ..choice }
}

impl Benchmark for Osu {
    type Runtime = Started;

    fn plan(&self, request: &Request) -> Result<Plan<Started>> {
        let name = request.drop_in.unwrap_or_default();
        let memory = self.memory.ok_or_else(|| needs_memory(name))?;
        let kind = PROGRAMS.iter().find(|program| program.0 == name).map(|program| program.2);
        let table = || Box::new(SizeTable::new(title, false));
        let (kinds, sizes, ranks, classic): (_, _, _, Box<dyn Classic>) = match kind {
            Some(kind @ Kind::Latency(_)) => {
                (vec![kind], sizes(1 << 20), Ranks::Exactly(2), table())
            }
            Some(kind) => (vec![kind], sizes(4 << 20), Ranks::Pairs, table()),
            None => {
                let kinds = Atomic::value_variants().iter().copied().map(Kind::Atomics).collect();
                (kinds, vec![4, 8], Ranks::Pairs, Box::new(AtomicsTable::default()))
            }
        };
        let choices = iproduct!(given_or(&self.sizes, &sizes), kinds);
        let choices = choices.map(|(size, kind)| with_counts(Choice::new(kind, memory, size)));
        Ok(Plan { classic: Some(classic), ..case::plan(choices.collect(), ranks, request)? })
    }
}

/// The parts of a name that OSU's own programs can differ in.
const OSU_PARAMETERS: [&str; 3] = ["op", "memory", "pairs"];

/// The comment lines above a latency or rate table.
pub fn title(case: &CaseRecord) -> String {
    let is_it = |kind: &Kind| match kind {
        Kind::Latency(op) => case.headline == "latency" && word_of(op) == case.word("op"),
        Kind::Rate(op) => case.headline != "latency" && word_of(op) == case.word("op"),
        _ => false,
    };
    // OSU has no program for the rate of blocking gets.
    let title = PROGRAMS.iter().find(|program| is_it(&program.2)).map(|program| program.1);
    let title = title.unwrap_or("OSU OpenSHMEM Get Message Rate Test");
    format!("# {title} {VERSION}\n{}", other_parameters(case, &OSU_PARAMETERS))
}

#[derive(Default)]
pub struct AtomicsTable {
    others: String,
}

impl Classic for AtomicsTable {
    fn header(&mut self) -> String {
        format!(
            "# {} {VERSION}\n{:<20}{:>20}{:>20}\n",
            ATOMICS.1, "# Operation", "Million ops/s", "Latency (us)"
        )
    }

    fn row(&mut self, case: &CaseRecord) -> String {
        let others = other_parameters(case, &OSU_PARAMETERS);
        let comment = if std::mem::replace(&mut self.others, others) == self.others {
            ""
        } else {
            &self.others
        };
        let op = case.word("op").replace("fetch_", "f").replace("compare_", "c");
        let name = format!(
            "shmem_{}_{op}",
            if case.count("size") == Some(4) { "int" } else { "longlong" }
        );
        let millions = case.value("message_rate").unwrap_or_default() / 1e6;
        let microseconds = case.worker_metrics().count() as f64 / millions;
        format!("{comment}{name:<20}{millions:>20.2}{microseconds:>20.2}\n")
    }
}
