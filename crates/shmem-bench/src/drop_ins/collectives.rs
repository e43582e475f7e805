//! This module declares the drop-ins for OSU's five OpenSHMEM collective programs: their options,
//! their counts and their table.
//!
//! A *drop-in* runs when this program is started under the name of the OSU program. The *counts*
//! are the numbers of warm-up and timed iterations.

use crate::backend::{self, Needs};
use crate::collective_workload::{CollectiveWorkload, ELEMENT_BYTES};
use crate::runtime::ShmemRuntime;
use bench_core::axes::{ITERATIONS, SIZE, WARMUP};
use bench_core::measure::{PerRankTimes, RankStatistic};
use bench_core::{
    Axis, Benchmark, Case, Classic, Collective, Error, Params, Ranks, Result, Setting,
};
use bench_core::{Workers, Workload, limits, parse};
use one_sided::axes::doubling;
use one_sided::osu::{LARGE_SIZE, VERSION, size_range};
use results::{CaseRecord, MetricName, Value};
use shmem_runtime::{CollectiveLayout, CollectiveOp};

#[derive(Clone, Copy)]
struct CollectiveProgram {
    name: &'static str,
    /// The start of its cases' names.
    benchmark: &'static str,
    title: &'static str,
    op: CollectiveOp,
}

const PROGRAMS: [CollectiveProgram; 5] = [
    CollectiveProgram {
        name: "osu_oshm_barrier",
        benchmark: "shmem/barrier",
        title: "OSU OpenSHMEM Barrier Latency Test",
        op: CollectiveOp::Barrier,
    },
    CollectiveProgram {
        name: "osu_oshm_broadcast",
        benchmark: "shmem/broadcast",
        title: "OSU OpenSHMEM Broadcast Latency Test",
        op: CollectiveOp::Broadcast,
    },
    CollectiveProgram {
        name: "osu_oshm_collect",
        benchmark: "shmem/collect",
        title: "OSU OpenSHMEM Collect Latency Test",
        op: CollectiveOp::Collect,
    },
    CollectiveProgram {
        name: "osu_oshm_fcollect",
        benchmark: "shmem/fcollect",
        title: "OSU OpenSHMEM FCollect Latency Test",
        op: CollectiveOp::Fcollect,
    },
    CollectiveProgram {
        name: "osu_oshm_reduce",
        benchmark: "shmem/reduce",
        title: "OSU OpenSHMEM Reduce Latency Test",
        op: CollectiveOp::Reduce,
    },
];

const DEFAULT_LARGEST_SIZE: u64 = 1 << 20;

const FULL: Setting<bool> =
    Setting::switch("full", "Also print the minimum and maximum over the PEs, and the iterations")
        .unrecorded()
        .clap(|arg| arg.short('f'));

const MEMORY_LIMIT: Setting<u64> = Setting::setting("mem_limit", "BYTES", parse::positive)
    .help("Skip the sizes at which a PE would collect more than this [default: 512M]")
    .clap(|arg| arg.short('M'))
    .default(512 << 20);

const RANKS: Axis<usize> = Axis::fixed("ranks", Value::from)
    .default(2)
    .unless_given(|params| vec![params.request.job.ranks.max(2)]);

const COLLECTIVE: Benchmark<ShmemRuntime> = Benchmark {
    axes: &[
        &RANKS,
        &MEMORY_LIMIT,
        &SIZE
            .help("Range of the bytes that each PE contributes, doubling from 4 [default: 1M]")
            .flag("message-size")
            .list(|text| size_range(text, DEFAULT_LARGEST_SIZE))
            .clap(|arg| arg.short('m').value_name("[MIN:]MAX"))
            .only_if(|params| program(params).op != CollectiveOp::Barrier)
            .unless_given(|_| doubling(DEFAULT_LARGEST_SIZE))
            .adjust(keep_possible_sizes),
        &ITERATIONS
            .help("Timed iterations for each size")
            .clap(|arg| arg.short('i'))
            .default_by(|params| if has_small_size(params) { 1000 } else { 100 }),
        &WARMUP.without_option().default_by(|params| if has_small_size(params) { 200 } else { 10 }),
        &FULL,
        &Setting::switch("v", "")
            .unrecorded()
            .clap(|arg| arg.short('v').long(None).hide(true).action(clap::ArgAction::Version)),
    ],
    ranks: Ranks::AtLeast(2),
    classic: Some(|_| Box::new(CollectiveTable { has_printed_heading: false })),
    ..Benchmark::new(|request| backend::choose(request, Needs::Collectives), describe, prepare)
};

pub fn drop_ins() -> [Benchmark<ShmemRuntime>; 5] {
    PROGRAMS.map(|program| Benchmark { name: program.name, about: program.title, ..COLLECTIVE })
}

fn program(params: &Params) -> CollectiveProgram {
    let is_running = |program: &CollectiveProgram| params.request.drop_in == Some(program.name);
    PROGRAMS.into_iter().find(is_running).expect("only these drop-ins call this")
}

/// The bytes that each PE contributes. The barrier has no size, but its check puts one element.
fn source_bytes(params: &Params) -> usize {
    params.find(&SIZE).map_or(ELEMENT_BYTES, |size| size as usize)
}

/// These programs compare the number of elements with OSU's threshold, and not the bytes.
fn has_small_size(params: &Params) -> bool {
    params.find(&SIZE).is_some_and(|size| size / ELEMENT_BYTES as u64 <= LARGE_SIZE)
}

/// Keeps the sizes that are whole elements, whose count fits in an `int`, and that `-M` allows.
fn keep_possible_sizes(params: &Params, mut sizes: Vec<u64>) -> Result<Vec<u64>> {
    let element = ELEMENT_BYTES as u64;
    let mut largest = element * i32::MAX as u64;
    if matches!(program(params).op, CollectiveOp::Collect | CollectiveOp::Fcollect) {
        largest = largest.min(params.get(&MEMORY_LIMIT) / params.get(&RANKS) as u64);
    }
    sizes.retain(|size| (element..=largest).contains(size) && size.is_multiple_of(element));
    if sizes.is_empty() {
        return Err(Error::usage(
            "-m and -M leave no size to run; a size must be a multiple of 4 bytes, under 8 GiB, and \
             within the memory limit",
        ));
    }
    Ok(sizes)
}

fn describe(params: Params) -> Result<Case> {
    let program = program(&params);
    let bytes = source_bytes(&params);
    let ranks = params.get(&RANKS);
    let measure = PerRankTimes {
        headline: RankStatistic::Mean,
        operations: 1,
        bytes: None,
        lists_every_rank: false,
    };
    let mut case = Case::new(program.benchmark, params, measure);
    let factors = [bytes as u64, ranks as u64, case.iterations.unwrap_or(1)];
    limits::product("the bytes in one batch", &factors)?;
    case.timed_ranks = ranks;
    case.library_bytes = CollectiveLayout::new(program.op, bytes, ranks).heap_bytes() as u64;
    // The watchdog allows for a library that moves only 100 MB/s.
    case.slowest_iteration += (bytes * ranks) as f64 / 1e8;
    case.allocates(case.library_bytes, false, |_| true);
    Ok(case)
}

fn prepare<'a>(
    case: &'a Case,
    runtime: &'a ShmemRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let openshmem = workers.rank.team.agree(runtime.openshmem())?;
    let op = program(&case.params).op;
    Ok(Box::new(CollectiveWorkload::new(openshmem, op, source_bytes(&case.params))?))
}

struct CollectiveTable {
    has_printed_heading: bool,
}

fn heading(params: &Params) -> String {
    let mut text = format!("# {} {VERSION}\n", program(params).title);
    if params.find(&SIZE).is_some() {
        text += &format!("{:<10}{:>20}", "# Size", "Avg Latency(us)");
    } else {
        text += "# Avg Latency(us)";
    }
    if params.get(&FULL) {
        text += &format!("{:>20}{:>20}{:>12}", "Min Latency(us)", "Max Latency(us)", "Iterations");
    }
    text + "\n"
}

impl Classic for CollectiveTable {
    fn row(&mut self, params: &Params, record: &CaseRecord) -> String {
        let mut text = String::new();
        if !self.has_printed_heading {
            self.has_printed_heading = true;
            text += &heading(params);
        }
        let microseconds = |metric| record.value(metric).unwrap_or_default() * 1e6;
        let mean = microseconds(MetricName::MeanOfRanks);
        match params.find(&SIZE) {
            Some(size) => text += &format!("{size:<10}{mean:>20.2}"),
            None => text += &format!("{mean:>17.2}"),
        }
        if params.get(&FULL) {
            let fastest = microseconds(MetricName::FastestRank);
            let slowest = microseconds(MetricName::SlowestRank);
            text += &format!("{fastest:>20.2}{slowest:>20.2}{:>12}", params.get(&ITERATIONS));
        }
        text + "\n"
    }
}
