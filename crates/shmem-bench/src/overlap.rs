//! This module declares `put-overlap` and `get-overlap`, which measure how much of a non-blocking
//! transfer proceeds during computation, and prints the table of `osu_oshm_put_overlap`.
//!
//! This module supplies only the transfer. `OverlapRounds` runs the computation and times the
//! transfer with it, and `BurstWorkload` checks the data.

use crate::axes::{MEMORY, Op};
use crate::runtime::ShmemRuntime;
use crate::timed_loop::TimedLoop;
use crate::transport::ShmemTransport;
use bench_core::axes::{ITERATIONS, SIZE};
use bench_core::measure::overlap::{Overlap, OverlapRounds, OverlappedTransfer};
use bench_core::{
    Axis, Benchmark, Case, Checked, Classic, Collective, Observations, Params, Ranks,
};
use bench_core::{Result, Timing, Work, Workers, Workload};
use one_sided::axes::{PAIRS, doubling};
use one_sided::benchmarks::{base_benchmark, describe_case, prepare_workload};
use one_sided::{BurstWorkload, LoopSpec};
use results::CaseRecord;
use results::MetricName::{self, ComputeTime, IssueTime, PutTime, WaitTime};
use shmem_runtime::{AnySender, Segment, TransferOp, with_sender};

/// The memory as a positional argument, which is how OSU's programs take it.
pub const MEMORY_ARGUMENT: Axis<Segment> = MEMORY
    .help("Kinds of symmetric memory: heap, global (static data), or heap,global [default: heap]")
    .flag("word")
    .clap(|arg| arg.long(None).value_name("MEMORY"));

pub const TRANSFERS_PER_BATCH: Axis<u64> = ITERATIONS
    .help("Transfers in each batch [default: chosen so that timer overhead is negligible]");

pub const PUT_OVERLAP: Benchmark<ShmemRuntime> = Benchmark {
    name: "put-overlap",
    about: "Measure how much of a non-blocking put overlaps with computation",
    axes: &[
        &MEMORY_ARGUMENT,
        &MEMORY.help("Another way to give MEMORY"),
        &SIZE
            .help("Message sizes in bytes, such as 8,4k [default: 1:1M]")
            .unless_given(|_| doubling(1 << 20)),
        &PAIRS,
        &TRANSFERS_PER_BATCH,
    ],
    ranks: Ranks::Pairs,
    classic: Some(|_| Box::new(OverlapTable { call: "Put_nbi", memory: None })),
    ..base_benchmark::<TimedLoop>(
        |params| describe_case("shmem/put-overlap", Overlap, &Direction::Put.timed_loop(), params),
        |case, runtime, workers| prepare(Direction::Put, case, runtime, workers),
    )
};

pub const GET_OVERLAP: Benchmark<ShmemRuntime> = Benchmark {
    name: "get-overlap",
    about: "Measure how much of a non-blocking get overlaps with computation",
    case: |params| {
        describe_case("shmem/get-overlap", Overlap, &Direction::Get.timed_loop(), params)
    },
    prepare: |case, runtime, workers| prepare(Direction::Get, case, runtime, workers),
    classic: Some(|_| Box::new(OverlapTable { call: "Get_nbi", memory: None })),
    ..PUT_OVERLAP
};

#[derive(Clone, Copy)]
enum Direction {
    Put,
    Get,
}

impl Direction {
    #[inline(always)]
    fn op(self) -> TransferOp {
        match self {
            Self::Put => TransferOp::PutNbi,
            Self::Get => TransferOp::GetNbi,
        }
    }

    fn timed_loop(self) -> TimedLoop {
        TimedLoop::new(Op::Transfer(self.op()), LoopSpec::IN_PLACE)
    }
}

fn prepare<'a>(
    direction: Direction,
    case: &Case,
    runtime: &'a ShmemRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let bursts = prepare_workload(&direction.timed_loop(), &case.params, runtime, workers)?;
    let rounds = OverlapRounds::new(case.params.get(&SIZE));
    Ok(Box::new(OverlapWorkload { bursts, rounds, direction }))
}

/// One non-blocking transfer, with computation between its issue and its quiet.
struct NonBlockingTransfer<'a> {
    sender: AnySender<'a>,
    direction: Direction,
}

impl OverlappedTransfer for NonBlockingTransfer<'_> {
    #[inline(always)]
    fn run(&mut self, meanwhile: impl FnOnce()) -> Result<()> {
        let op = self.direction.op();
        with_sender!(self.sender, |sender| sender.transfer_during(op, meanwhile));
        Ok(())
    }
}

/// Calls `action` with this PE's transfer, or with `None` on a PE that is only a target.
fn with_transfer<T>(
    bursts: &mut BurstWorkload<ShmemTransport>,
    direction: Direction,
    action: impl FnOnce(Option<NonBlockingTransfer>) -> T,
) -> T {
    let mut threads = bursts.transport.thread_bursts(&bursts.burst);
    let sender = threads.first_mut().map(|thread| thread.prepared.sender());
    action(sender.map(|sender| NonBlockingTransfer { sender, direction }))
}

struct OverlapWorkload<'a> {
    /// Owns the transport, and makes the data checks.
    bursts: BurstWorkload<ShmemTransport<'a>>,
    rounds: OverlapRounds,
    direction: Direction,
}

impl Workload for OverlapWorkload<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_after_sampling(workers)
    }

    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        let work = with_transfer(&mut self.bursts, self.direction, |transfer| {
            self.rounds.tune(workers.rank, transfer)
        })?;
        Ok(work)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.bursts.begin_batch(workers)?;
        let timings = with_transfer(&mut self.bursts, self.direction, |transfer| {
            self.rounds.batch(workers, transfer, iterations)
        })?;
        // A batch makes several passes, but repeating a put or a get leaves the same bytes.
        self.bursts.confirm_batch(workers, iterations)?;
        Ok(timings)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        Box::new(self.bursts).finish(workers)
    }
}

/// OSU's table, printed once for each kind of memory. As in OSU, the headings are wider than the
/// columns.
struct OverlapTable {
    call: &'static str,
    /// The memory of the table that is being printed.
    memory: Option<Segment>,
}

impl OverlapTable {
    fn heading(&self) -> String {
        let mut text = format!("# OSU OpenSHMEM {} Test\n", self.call);
        text += "# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait\n\n";
        text += &format!("{:<10}", "# Size");
        let headings =
            ["Compute(us)", "Coll. Init(us)", "MPI_Wait(us)", "Pure Comm.(us)", "Overlap(%)"];
        for heading in headings {
            text += &format!("{heading:>20}");
        }
        text + "\n"
    }
}

impl Classic for OverlapTable {
    fn row(&mut self, params: &Params, record: &CaseRecord) -> String {
        let mut text = String::new();
        let memory = Some(params.get(&MEMORY));
        if self.memory != memory {
            self.memory = memory;
            text += &self.heading();
        }
        text += &format!("{:<10}", params.get(&SIZE));
        for metric in [ComputeTime, IssueTime, WaitTime, PutTime] {
            let microseconds = record.value(metric).unwrap_or_default() * 1e6;
            text += &format!("{microseconds:>17.2}");
        }
        let percent = record.value(MetricName::Overlap).unwrap_or_default().max(0.0) * 100.0;
        text + &format!("{percent:>17.2}\n")
    }
}
