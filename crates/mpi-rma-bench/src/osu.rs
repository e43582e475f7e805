//! OSU's nine one-sided programs, by name: their flags, counts and titles.

use crate::axes::{self, Datatype, Op, Reduce, Sync, WindowKind};
use crate::exchange::{Exchange, Kind};
use bench_core::osu::{LARGE_SIZE, SizeTable, VERSION};
use bench_core::parse::{self, List, Step, word_of};
use bench_core::results::CaseRecord;
use bench_core::{Benchmark, Error, Plan, Request, Result};
use mpi_runtime::Mpi;

pub struct Program {
    pub name: &'static str,
    pub title: &'static str,
    kind: Kind,
    op: Op,
}

const fn program(name: &'static str, title: &'static str, kind: Kind, op: Op) -> Program {
    Program { name, title, kind, op }
}

pub const PROGRAMS: [Program; 9] = [
    program("osu_put_latency", "OSU MPI_Put Latency Test", Kind::Latency, Op::Put),
    program("osu_get_latency", "OSU MPI_Get latency Test", Kind::Latency, Op::Get),
    program("osu_acc_latency", "OSU MPI_Accumulate latency Test", Kind::Latency, Op::Acc),
    program("osu_get_acc_latency", "OSU MPI_Get_accumulate latency Test", Kind::Latency, Op::Gacc),
    program("osu_fop_latency", "OSU MPI_Fetch_and_op latency Test", Kind::Latency, Op::Fop),
    program("osu_cas_latency", "OSU MPI_Compare_and_swap latency Test", Kind::Latency, Op::Cas),
    program("osu_put_bw", "OSU MPI_Put Bandwidth Test", Kind::Bandwidth, Op::Put),
    program("osu_get_bw", "OSU MPI_Get Bandwidth Test", Kind::Bandwidth, Op::Get),
    program("osu_put_bibw", "OSU MPI_Put Bi-directional Bandwidth Test", Kind::BothWays, Op::Put),
];

const LARGEST: u64 = 4 << 20;

#[derive(clap::Args)]
pub struct Osu {
    /// create, allocate or dynamic [default: allocate]
    #[arg(short = 'w', long = "win-options", value_name = "KIND", value_parser = parse::word::<WindowKind>)]
    window_kind: Option<WindowKind>,
    /// pscw, fence, lock, flush, flush_local or lock_all [default: flush; pscw for osu_put_bibw]
    #[arg(short = 's', long = "sync-option", value_name = "SYNC", value_parser = parse::word::<Sync>)]
    sync: Option<Sync>,
    /// Message sizes, doubling [default: 1:4M]
    #[arg(short = 'm', long, value_name = "[MIN:]MAX", value_parser = size_range)]
    message_size: Option<List<u64>>,
    /// Message sizes as a list, in place of -m
    #[arg(long, value_name = "LIST", value_parser = parse::numbers, conflicts_with = "message_size")]
    sizes: Option<List<u64>>,
    /// Timed iterations for each size
    #[arg(short = 'i', long, value_name = "N", value_parser = parse::positive)]
    iterations: Option<u64>,
    /// Warm-up iterations for each size
    #[arg(short = 'x', long, value_name = "N", value_parser = parse::whole)]
    warmup: Option<u64>,
    /// Messages between two synchronisations, in bandwidth tests [default: 64]
    #[arg(short = 'W', long, value_name = "N", value_parser = parse::positive)]
    window_size: Option<u64>,
    /// Show the Validation column; data is checked with or without it
    #[arg(short = 'c', long, conflicts_with = "no_verify")]
    validation: bool,
    /// mpi_char or mpi_int, for acc, fop and cas [default: mpi_char]
    #[arg(short = 'T', long = "type", value_name = "TYPE", value_parser = datatype)]
    datatype: Option<Datatype>,
    #[arg(short = 'v', hide = true, action = clap::ArgAction::Version)]
    short_version: (),
    #[command(flatten)]
    lacking: Lacking,
}

/// OSU's flags that have no counterpart here.
#[derive(clap::Args)]
struct Lacking {
    #[arg(short = 'z', long, hide = true, num_args = 0..=1, default_missing_value = "")]
    tail_lat: Option<String>,
    #[arg(short = 'G', long, hide = true)]
    graph: Option<String>,
    #[arg(short = 'P', long, hide = true)]
    papi: Option<String>,
    #[arg(short = 'd', long, hide = true)]
    accelerator: Option<String>,
    #[arg(short = 'I', long, hide = true)]
    session: bool,
}

impl Lacking {
    fn refuse(&self) -> Result<()> {
        let flags = [
            (
                self.tail_lat.is_some(),
                "-z (--tail-lat)",
                "--samples 100 --output FILE.json gives percentiles of batches",
            ),
            (self.graph.is_some(), "-G (--graph)", "`farside report` draws graphs"),
            (self.papi.is_some(), "-P (--papi)", "run the ranks under a profiler"),
            (self.accelerator.is_some(), "-d (--accelerator)", "buffers are in host memory"),
            (self.session, "-I (--session)", "MPI starts with MPI_Init_thread"),
        ];
        flags.iter().find(|flag| flag.0).map_or(Ok(()), |(_, flag, instead)| {
            Err(Error::usage(format!("OSU's {flag} is not supported; {instead}")))
        })
    }
}

fn size_range(text: &str) -> Result<List<u64>, String> {
    let (min, max) = text.split_once(':').unwrap_or(("", text));
    let bound =
        |text: &str, default| if text.is_empty() { Ok(default) } else { parse::whole(text) };
    parse::range(bound(min, 1)?.max(1), bound(max, LARGEST)?, Step::Times(2)).map(List)
}

fn datatype(text: &str) -> Result<Datatype, String> {
    match text.to_lowercase().as_str() {
        "mpi_char" => Ok(Datatype::Char),
        "mpi_int" => Ok(Datatype::Int32),
        _ => Err(format!("OSU's -T {text} is not supported; use mpi_char or mpi_int")),
    }
}

impl Benchmark for Osu {
    type Runtime = Mpi;

    fn plan(&self, request: &Request) -> Result<Plan<Mpi>> {
        let program = PROGRAMS.iter().find(|program| request.drop_in == Some(program.name));
        let &Program { name, kind, op, .. } = program.expect("only these names lead here");
        self.lacking.refuse()?;
        let (sync, datatype) =
            (self.sync.unwrap_or(kind.sync()), self.datatype.unwrap_or(Datatype::Char));
        let misplaced = [
            (self.window_size.is_some() && kind == Kind::Latency, "-W"),
            (datatype != Datatype::Char && matches!(op, Op::Put | Op::Get), "-T mpi_int"),
            (kind == Kind::BothWays && !sync.is_active(), "-s other than pscw or fence"),
        ];
        if let Some((_, flag)) = misplaced.iter().find(|flag| flag.0) {
            return Err(Error::usage(format!("{flag} does not apply to {name}")));
        }

        let element = datatype.runtime().bytes() as u64;
        let mut sizes = match self.sizes.as_ref().or(self.message_size.as_ref()) {
            _ if op.moves_one_element() => vec![element],
            Some(sizes) => sizes.to_vec(),
            None => size_range("").map_err(Error::usage)?.0,
        };
        if sizes.iter().any(|&size| size >= element) {
            sizes.retain(|&size| size >= element);
        }
        let exchange = |size| {
            let (iterations, warmup) = match (kind, size > LARGE_SIZE) {
                (Kind::Latency, false) => (10_000, 100),
                (Kind::Latency, true) => (1000, 10),
                (_, false) => (100, 10),
                (_, true) => (20, 2),
            };
            Exchange {
                op,
                reduce: op.default_reduce().map(|_| Reduce::Sum),
                datatype,
                sync,
                window_kind: self.window_kind.unwrap_or(WindowKind::Allocate),
                window_size: self.window_size.unwrap_or(kind.window_size()),
                iterations: Some(self.iterations.unwrap_or(iterations)),
                warmup: Some(self.warmup.unwrap_or(warmup)),
                ..Exchange::new(kind, size)
            }
        };
        let mut plan = axes::plan(sizes.into_iter().map(exchange).collect(), request)?;
        plan.classic = Some(Box::new(SizeTable::new(title, self.validation)));
        Ok(plan)
    }
}

/// The comment lines above a case's table.
pub fn title(case: &CaseRecord) -> String {
    let kind = match case.benchmark() {
        "mpi-rma/latency" => Kind::Latency,
        "mpi-rma/bw" => Kind::Bandwidth,
        _ => Kind::BothWays,
    };
    let op = case.word("op");
    let title =
        match PROGRAMS.iter().find(|program| program.kind == kind && word_of(&program.op) == op) {
            Some(program) => program.title.to_owned(),
            None => format!(
                "OSU MPI {op} {}Bandwidth Test",
                if kind == Kind::BothWays { "Bi-directional " } else { "" }
            ),
        };
    let window = case.word("window_kind").replace("dynamic", "create_dynamic");
    let sync = match case.word("sync").as_str() {
        "pscw" => "post/start/complete/wait".to_owned(),
        lock @ ("lock" | "lock_all") => format!("{lock}/un{lock}"),
        other => other.to_owned(),
    };
    let datatype = match (case.word("datatype").as_str(), op.as_str(), case.count("size")) {
        ("int32", ..) | (_, "fop" | "cas", Some(4)) => "MPI_INT",
        ("int64", ..) | (_, "fop" | "cas", Some(8)) => "MPI_INT64_T",
        _ => "MPI_CHAR",
    };
    let extras = bench_core::osu::other_parameters(
        case,
        &["op", "sync", "window_kind", "window_size", "datatype", "reduce"],
    );
    format!(
        "# {title} {VERSION}\n# Window creation: MPI_Win_{window}\n# Synchronization: MPI_Win_{sync}\n\
         # Datatype: {datatype}.\n{extras}"
    )
}
