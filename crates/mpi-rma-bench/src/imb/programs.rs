//! From parameters to a case and its workload.

use super::benchmarks::{Kind, Who};
use super::classic::{Tables, measure};
use super::options::{self, AXES, EXT_NAME, MAP, MEMORY, RMA_NAME, TEST};
use super::repetitions::{self, Repeated};
use super::transfers::{self, Transfers};
use super::{groups, passive::PassivePut, window::WindowCycles};
use crate::case;
use bench_core::{Benchmark, Case, Collective, Error, Params, Plan, Ranks, Result, Team, Workers};
use bench_core::{Workload, axes::SIZE, limits, measure::Beside};
use mpi_runtime::{Allocation, Communicator, MemoryKind, Mpi};
use results::{MetricName, Warning, WarningCode};

const RMA: Benchmark<Mpi> = Benchmark {
    name: RMA_NAME,
    about: "The MPI-3 one-sided tables of the Intel MPI Benchmarks. An option may have one hyphen",
    axes: AXES,
    slowest: &["benchmark", "ranks"],
    respell: options::respell,
    ranks: Ranks::AtLeast(2),
    review,
    classic: Some(|plan| Box::new(Tables::new(plan))),
    ..Benchmark::new(case::backend, describe, prepare)
};

pub const DROP_INS: [Benchmark<Mpi>; 2] = [
    RMA,
    Benchmark {
        name: EXT_NAME,
        about: "The MPI-2 one-sided tables of the Intel MPI Benchmarks. An option may have one hyphen",
        ..RMA
    },
];

/// What the origin keeps for each message of a burst to all.
const BYTES_A_DESTINATION: u64 = 64;

fn describe(params: Params) -> Result<Case> {
    let (test, size, pattern) = (params.get(&TEST), params.get(&SIZE), groups::pattern(&params));
    let name = format!("{}/{}", params.request.drop_in.unwrap_or_default(), test.name);
    let (name, main) = (name.to_lowercase().leak(), measure(&params));
    let traffic = case::traffic(&params, pattern.clone(), 0);
    let counts = [repetitions::most(&params), transfers::operations(&params)];
    limits::product(
        "the bytes in one batch",
        &[counts[0], counts[1], size.max(BYTES_A_DESTINATION), params.request.job.ranks as u64],
    )?;
    let mut case = match test.kind {
        Kind::Transfers => case::case(name, main, pattern, params)?,
        Kind::PassivePut => case::case(
            name,
            Beside { main, heading: "target idle", metric: MetricName::PutTime },
            pattern,
            params,
        )?,
        Kind::Window => {
            let mut case = Case::new(name, params, main);
            case.timed_ranks = traffic.routes.senders;
            case.allocates(size, false, |_| true);
            case
        }
    };
    let messages = counts[0] * counts[1];
    if matches!(test.who, Who::FirstToAll | Who::AllToAll) {
        case.allocates(messages * BYTES_A_DESTINATION, false, |_| true);
    }
    (case.iterations, case.warmup) = (Some(1), Some(0));
    // One call may complete them all.
    case.slowest_iteration += messages as f64 * (1e-4 + size as f64 / 1e8);

    let areas = traffic.routes.most.origins + traffic.routes.most.targets;
    let gibibytes = areas as f64 * traffic.area_bytes() as f64 / f64::from(1 << 30);
    if gibibytes > case.params.get(&MEMORY) {
        case.skip = Some(format!("its buffers take {gibibytes:.3} GiB on a rank; raise -mem"));
    }
    Ok(case)
}

fn review(plan: &mut Plan) -> Result<()> {
    let unknown = options::unknown_names(&plan.request);
    plan.warnings.extend(unknown.map(|message| Warning::new(WarningCode::Skipped, message)));
    match (plan.cases[0].params.get(&MAP), plan.request.job.ranks as u64) {
        ([each, hosts], ranks) if each.min(hosts) > 1 && each.saturating_mul(hosts) != ranks => {
            Err(Error::usage(format!(
                "-map {each}x{hosts} does not cover exactly the job's {ranks} ranks"
            )))
        }
        _ => Ok(()),
    }
}

fn prepare<'a>(
    case: &'a Case,
    mpi: &'a Mpi,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let (params, team) = (&case.params, workers.rank.team);
    let group = groups::members(params).into_iter().find(|group| group.contains(&mpi.rank()));
    let first = group.map(|group| group[0]);
    let split =
        || team.agree_after_collective(Communicator::split(mpi, first.unwrap_or(mpi.rank())));
    let mut bursts = || case::prepare(params, groups::pattern(params), mpi, workers);
    let once: Box<dyn Workload> = match params.get(&TEST).kind {
        Kind::Transfers => Box::new(Transfers::new(bursts()?, params)),
        Kind::PassivePut => {
            Box::new(PassivePut { bursts: bursts()?, pair: split()?, origin: first })
        }
        Kind::Window => {
            let memory =
                first.map(|_| Allocation::new(MemoryKind::Library, params.get(&SIZE) as usize + 1));
            Box::new(WindowCycles::new(team.agree(memory.transpose())?, split()?))
        }
    };
    Ok(Box::new(Repeated { once, params, count: repetitions::most(params) }))
}
