//! `put-overlap` and `get-overlap`, and the table of OSU's `osu_oshm_put_overlap`.

use crate::axes::{OP, Op, memory_was_given, osu_counts};
use crate::backend::{MEMORY, Segment, Shmem, Transfer};
use crate::case::{between_ranks, case, prepare};
use crate::transport::Regions;
use bench_core::axes::{ITERATIONS, SIZE, WARMUP};
use bench_core::measure::overlap::{self, Overlap, Rounds};
use bench_core::{
    Benchmark, Checked, Classic, Collective, Observations, Params, Ranks, Timing, Work, Workers,
    Workload,
};
use one_sided::Bursts;
use one_sided::axes::{PAIRS, doubling};
use results::CaseRecord;
use results::MetricName::{self, ComputeTime, IssueTime, PutTime, WaitTime};

pub const PUT_OVERLAP: Benchmark<Shmem> = Benchmark {
    name: "put-overlap",
    about: "How much of a non-blocking put is hidden behind computation",
    axes: &[
        &OP.without_option().unrecorded().default(Op::Transfer(Transfer::PutNbi)),
        &MEMORY
            .help("The symmetric memory: heap, global, or both with a comma [default: heap]")
            .flag("word")
            .clap(|arg| arg.long(None).value_name("MEMORY"))
            .adjust(memory_was_given),
        &MEMORY.help("The same, as an option"),
        &SIZE
            .help("Message sizes, such as 8,4k [default: 1:1M]")
            .unless_given(|_| doubling(1 << 20)),
        &PAIRS,
        &ITERATIONS
            .help("Transfers in each batch [default: enough to dwarf the clock]")
            .unless_given(|params| as_original(params, 0)),
        &WARMUP.without_option().unless_given(|params| as_original(params, 1)),
    ],
    prepare: |case, shmem, workers| {
        let (rounds, puts) = (Rounds::new(case.params.get(&SIZE)), puts(&case.params));
        Ok(Box::new(Overlapped { bursts: prepare(case, shmem, workers)?, rounds, puts }))
    },
    ranks: Ranks::Pairs,
    classic: Some(|_| Box::new(Table { memory: None })),
    ..between_ranks(|params| case("shmem/put-overlap", Overlap, params))
};

pub const GET_OVERLAP: Benchmark<Shmem> = Benchmark {
    name: "get-overlap",
    about: "The same for a non-blocking get",
    own_axes: &[&OP.without_option().unrecorded().default(Op::Transfer(Transfer::GetNbi))],
    case: |params| case("shmem/get-overlap", Overlap, params),
    ..PUT_OVERLAP
};

/// One of OSU's counts, under its name only. Unlike OSU, large sizes are warmed up too.
fn as_original(params: &Params, count: usize) -> Vec<u64> {
    Vec::from_iter(params.request.drop_in.map(|_| osu_counts(params)[count].max(10)))
}

fn puts(params: &Params) -> bool {
    params.get(&OP) == Op::Transfer(Transfer::PutNbi)
}

/// One non-blocking transfer, with work between its issue and its quiet.
struct Overlapped<'a> {
    bursts: Bursts<Regions<'a>>,
    rounds: Rounds,
    puts: bool,
}

/// The origin's message.
fn message<'a>(bursts: &'a mut Bursts<Regions>, puts: bool) -> Option<impl overlap::Transfer + 'a> {
    bursts.transport.lanes(&bursts.burst).pop().map(|(lane, _)| lane.overlapped(puts))
}

impl Workload for Overlapped<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_again(workers)
    }

    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        Ok(self.rounds.tune(workers.rank, message(&mut self.bursts, self.puts))?)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.bursts.begin_batch(workers)?;
        let timings =
            self.rounds.batch(workers, message(&mut self.bursts, self.puts), iterations)?;
        // Puts and gets leave the same bytes however many of the batch's passes repeat them.
        self.bursts.confirm_batch(workers, iterations)?;
        Ok(timings)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        Box::new(self.bursts).finish(workers)
    }
}

/// The original's table, once for each kind of memory. Its headings are wider than its columns.
struct Table {
    memory: Option<Segment>,
}

impl Classic for Table {
    fn row(&mut self, params: &Params, record: &CaseRecord) -> String {
        let mut text = String::new();
        if self.memory.replace(params.get(&MEMORY)) != self.memory {
            text = format!(
                "# OSU OpenSHMEM {} Test\n# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n\n{:<10}",
                if puts(params) { "Put_nbi" } else { "Get_nbi" },
                "# Size"
            );
            let headings =
                ["Compute(us)", "Coll. Init(us)", "MPI_Wait(us)", "Pure Comm.(us)", "Overlap(%)"];
            text.extend(headings.map(|heading| format!("{heading:>20}")));
            text.push('\n');
        }
        text += &format!("{:<10}", params.get(&SIZE));
        let value = |metric| record.value(metric).unwrap_or_default();
        let times = [ComputeTime, IssueTime, WaitTime, PutTime].map(|time| value(time) * 1e6);
        let figures = times.into_iter().chain([value(MetricName::Overlap).max(0.0) * 100.0]);
        text.extend(figures.map(|figure| format!("{figure:>17.2}")));
        text + "\n"
    }
}
