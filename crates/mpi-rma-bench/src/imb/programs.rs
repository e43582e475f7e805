//! This module translates each of IMB's benchmarks into an `MpiLoop`, a case and a workload.
//!
//! IMB is the Intel MPI Benchmarks. An `MpiLoop` describes the timed loop, and a *workload* runs it
//! and checks its data. A *batch* is all the repetitions of one message size, and is timed as a
//! whole. `Traffic` describes a case's messages, and an *area* is the buffer space for one peer.

use super::catalogue::{BenchmarkKind, GroupPattern, ImbBenchmark, ImbProgram};
use super::classic::{Tables, measure};
use super::options::{AXES, BENCHMARK, MAP, MEMORY_LIMIT};
use super::passive_put::PassivePutWorkload;
use super::repetitions::{Repeated, max_repetitions};
use super::transfers::{TransferWorkload, operations_per_repetition};
use super::window::WindowWorkload;
use super::{groups, option_values, selection};
use crate::runtime::{MpiRuntime, backend};
use crate::sync_mode::SyncMode;
use crate::timed_loop::{IntegerTypes, LoopStyle, MemoryPlacement, MpiLoop};
use bench_core::axes::SIZE;
use bench_core::measure::WithBaseline;
use bench_core::{Benchmark, Case, Collective, Error, Params, Plan, Ranks, Result};
use bench_core::{Workers, Workload, limits};
use mpi_runtime::{Communicator, Datatype};
use one_sided::Traffic;
use one_sided::benchmarks::{build_traffic, describe_case, prepare_workload};
use results::{MetricName, Warning, WarningCode};

const IMB_RMA: Benchmark<MpiRuntime> = Benchmark {
    name: ImbProgram::Rma.name(),
    about: "The MPI-3 one-sided tests of the Intel MPI Benchmarks. Options take one hyphen or two",
    axes: AXES,
    slowest: &["benchmark", "ranks"],
    rewrite_argument: option_values::rewrite_argument,
    ranks: Ranks::AtLeast(2),
    review,
    classic: Some(|plan| Box::new(Tables::new(plan))),
    ..Benchmark::new(backend, describe, prepare)
};

const IMB_EXT: Benchmark<MpiRuntime> = Benchmark {
    name: ImbProgram::Ext.name(),
    about: "The MPI-2 one-sided tests of the Intel MPI Benchmarks. Options take one hyphen or two",
    ..IMB_RMA
};

pub const DROP_INS: [Benchmark<MpiRuntime>; 2] = [IMB_RMA, IMB_EXT];

const INTEGER_TYPES: IntegerTypes = IntegerTypes {
    moved_byte: Datatype::Byte,
    arithmetic_byte: Datatype::Byte,
    four_bytes: Datatype::Int,
};

/// When an origin sends to all ranks, it keeps this many bytes of arguments for each message.
const ARGUMENT_BYTES_PER_MESSAGE: u64 = 64;

/// The watchdog allows each message this long, plus its time at `SLOWEST_BYTES_PER_SECOND`.
const SLOWEST_MESSAGE_SECONDS: f64 = 1e-4;
const SLOWEST_BYTES_PER_SECOND: f64 = 1e8;

fn timed_loop(params: &Params) -> MpiLoop {
    MpiLoop {
        style: loop_style(params.get(&BENCHMARK)),
        memory: MemoryPlacement::AllocMem,
        integer_types: INTEGER_TYPES,
        ..MpiLoop::new(groups::pattern(params))
    }
}

fn loop_style(benchmark: ImbBenchmark) -> LoopStyle {
    if benchmark.sends_to_all() {
        LoopStyle::FlushesAllTargets
    } else if benchmark.pattern == GroupPattern::AllToFirst {
        LoopStyle::AssertingFences
    } else if benchmark.sync == SyncMode::Fence {
        LoopStyle::OneFence
    } else {
        LoopStyle::Standard
    }
}

fn describe(params: Params) -> Result<Case> {
    let benchmark = params.get(&BENCHMARK);
    let size = params.get(&SIZE);
    let timed_loop = timed_loop(&params);
    let traffic = build_traffic(&timed_loop, &params, 0);
    let messages = messages_per_batch(&params)?;

    let program = ImbProgram::of(&params.request);
    let name = format!("{}/{}", program.name(), benchmark.name).to_lowercase().leak();
    let main = measure(&params);
    let mut case = match benchmark.kind {
        BenchmarkKind::Transfers => describe_case(name, main, &timed_loop, params)?,
        BenchmarkKind::PassivePut => {
            let measure =
                WithBaseline { main, heading: "target idle", metric: MetricName::PutTime };
            describe_case(name, measure, &timed_loop, params)?
        }
        BenchmarkKind::Window => {
            let mut case = Case::new(name, params, main);
            case.timed_ranks = traffic.routes.senders;
            case.allocates(size, false, |_| true);
            case
        }
    };
    if benchmark.sends_to_all() {
        case.allocates(messages * ARGUMENT_BYTES_PER_MESSAGE, false, |_| true);
    }
    // One iteration of the harness is all the repetitions, and a single call may complete them all.
    case.iterations = Some(1);
    case.warmup = Some(0);
    case.slowest_iteration +=
        messages as f64 * (SLOWEST_MESSAGE_SECONDS + size as f64 / SLOWEST_BYTES_PER_SECOND);
    skip_if_over_memory_limit(&mut case, &traffic);
    Ok(case)
}

/// Returns the most messages that one origin sends in a batch, or an error if the byte count of a
/// batch would overflow.
fn messages_per_batch(params: &Params) -> Result<u64> {
    let repetitions = max_repetitions(params);
    let operations = operations_per_repetition(params);
    let bytes = params.get(&SIZE).max(ARGUMENT_BYTES_PER_MESSAGE);
    let ranks = params.request.job.ranks as u64;
    limits::product("the bytes in one batch", &[repetitions, operations, bytes, ranks])?;
    Ok(repetitions * operations)
}

fn skip_if_over_memory_limit(case: &mut Case, traffic: &Traffic) {
    let layout = traffic.layout();
    let most = traffic.routes.most;
    let bytes = layout.target_bytes(most.origins) + layout.local_bytes(most.targets);
    let gibibytes = bytes as f64 / f64::from(1 << 30);
    if gibibytes > case.params.get(&MEMORY_LIMIT) {
        case.skip = Some(format!("its buffers take {gibibytes:.3} GiB on a rank; raise -mem"));
    }
}

fn review(plan: &mut Plan) -> Result<()> {
    if let Some(message) = selection::unknown_names_message(&plan.request) {
        plan.warnings.push(Warning::new(WarningCode::Skipped, message));
    }
    let map = plan.cases[0].params.get(&MAP);
    let ranks = plan.request.job.ranks;
    let reorders_ranks = map.ranks_per_host > 1 && map.hosts > 1;
    if reorders_ranks && !map.covers(ranks) {
        return Err(Error::usage(format!(
            "-map {map} does not cover exactly the job's {ranks} ranks; give two numbers whose \
             product is {ranks}"
        )));
    }
    Ok(())
}

fn prepare<'a>(
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let params = &case.params;
    let team = workers.rank.team;
    let own_group = groups::members(params).into_iter().find(|group| group.contains(&team.rank()));
    let group_leader = own_group.map(|group| group[0]);
    // A rank that belongs to no group gets a communicator of its own.
    let colour = group_leader.unwrap_or(team.rank());
    let split_by_group = || team.agree_after_collective(Communicator::split(mpi, colour));

    let workload: Box<dyn Workload> = match params.get(&BENCHMARK).kind {
        BenchmarkKind::Transfers => {
            let bursts = prepare_workload(&timed_loop(params), params, mpi, workers)?;
            Box::new(TransferWorkload::new(bursts, params))
        }
        BenchmarkKind::PassivePut => {
            let bursts = prepare_workload(&timed_loop(params), params, mpi, workers)?;
            let takes_part = group_leader.is_some();
            Box::new(PassivePutWorkload { bursts, pair: split_by_group()?, takes_part })
        }
        BenchmarkKind::Window => {
            let mut memory = Ok(None);
            if group_leader.is_some() {
                memory = WindowWorkload::allocate(mpi, params.get(&SIZE) as usize).map(Some);
            }
            Box::new(WindowWorkload::new(team.agree(memory)?, split_by_group()?))
        }
    };
    Ok(Box::new(Repeated::new(workload, params)))
}
