//! This module declares `halo`, and opens the method of each case.

mod active_target;
mod passive_target;
mod two_sided;
mod windows;

use crate::axes::{LEVEL_WITHOUT_THREADS, WINDOW_KIND};
use crate::runtime::{MpiRuntime, backend};
use active_target::{GetFence, GetPscw, PutFence, PutPscw};
use bench_core::{Axis, Benchmark, Case, Collective, Params, Ranks, Result, Workers, Workload};
use clap::ValueEnum;
use mpi_runtime::{CollectiveExchange, NonblockingExchange, PersistentExchange};
use one_sided::halo::axes::{AXES, SLOWEST, has_box, has_work};
use one_sided::halo::{self, Halo, HaloTransport, HaloWorkload, Staging};
use passive_target::{PutFlag, SharedStores};
use two_sided::{TwoSided, prepare_messages};
use windows::WindowSetup;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
#[value(rename_all = "snake_case")]
enum Method {
    Isend,
    Persistent,
    #[value(alias = "neighbour")]
    Neighbor,
    PutFence,
    GetFence,
    PutPscw,
    GetPscw,
    PutFlag,
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
enum Packing {
    Manual,
    Datatype,
}

const METHOD: Axis<Method> = Axis::words(
    "method",
    "Methods: isend, persistent, neighbor (two-sided); put_fence, get_fence, put_pscw, get_pscw, \
     put_flag (one-sided); shared (stores to a shared window) [default: all]",
)
.main()
.unless_given(|_| Method::value_variants().to_vec());

const PACKING: Axis<Packing> = Axis::words(
    "packing",
    "How a face with gaps is sent: manual (packed by hand) or datatype [default: manual]",
)
.only_for("--box, with a method other than shared", |params| {
    has_box(params) && params.get(&METHOD) != Method::Shared
})
.default(Packing::Manual);

pub const HALO: Benchmark<MpiRuntime> = Benchmark {
    name: "halo",
    about: "Measure one step of a halo exchange with two-sided and with one-sided methods",
    axes: &[
        &METHOD,
        &PACKING,
        &WINDOW_KIND
            .help("Windows of the puts and gets: allocate, create, dynamic, shared [default: allocate]")
            .only_for("the methods that put or get", |params| params.get(&METHOD).puts_or_gets()),
        &LEVEL_WITHOUT_THREADS,
    ],
    own_axes: AXES,
    slowest: SLOWEST,
    help_order: &["method", "dims", "sizes", "box", "ghost", "packing", "work"],
    ranks: Ranks::AtLeast(1),
    ..Benchmark::new(backend, describe, prepare)
};

impl Method {
    fn puts_or_gets(self) -> bool {
        !matches!(self, Self::Isend | Self::Persistent | Self::Neighbor | Self::Shared)
    }
}

fn staging(params: &Params) -> Staging {
    if params.find(&PACKING) == Some(Packing::Manual) { Staging::Packed } else { Staging::InPlace }
}

fn describe(params: Params) -> Result<Case> {
    let method = params.get(&METHOD);
    // Libraries map the windows that they allocate into every rank of the host.
    let has_allocated_window =
        method.puts_or_gets() && !params.get(&WINDOW_KIND).uses_callers_memory();
    let is_shared = method == Method::Shared || has_allocated_window;
    let staging = staging(&params);
    halo::case("mpi-rma/halo", params, staging, |case, bytes| {
        case.allocates(bytes, is_shared, |_| true)
    })
}

fn prepare<'a>(
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let params = &case.params;
    let rank = workers.rank;
    let team = rank.team;
    let halo = Halo::of(params, staging(params), team.rank());
    let messages = || team.agree(prepare_messages(mpi, &halo));
    let windows = WindowSetup { mpi, rank, halo: &halo, kind: params.get(&WINDOW_KIND) };
    let yields = params.request.job.is_crowded;

    // Each method gets a timed loop of its own, with its calls inlined.
    fn boxed<'a>(
        halo: Halo,
        transport: impl HaloTransport + 'a,
        workers: &Workers,
    ) -> Box<dyn Workload + 'a> {
        Box::new(HaloWorkload::new(halo, transport, workers.rank))
    }
    Ok(match params.get(&METHOD) {
        Method::Isend => {
            boxed(halo.clone(), TwoSided(NonblockingExchange::new(messages()?)), workers)
        }
        Method::Persistent => {
            let exchange = team.agree(PersistentExchange::new(messages()?))?;
            boxed(halo, TwoSided(exchange), workers)
        }
        Method::Neighbor => {
            let exchange = CollectiveExchange::new(messages()?, !has_work(params));
            boxed(halo, TwoSided(team.agree_after_collective(exchange)?), workers)
        }
        Method::PutFence => boxed(halo.clone(), PutFence::open(&windows)?, workers),
        Method::GetFence => boxed(halo.clone(), GetFence::open(&windows)?, workers),
        Method::PutPscw => boxed(halo.clone(), PutPscw::open(&windows)?, workers),
        Method::GetPscw => boxed(halo.clone(), GetPscw::open(&windows)?, workers),
        Method::PutFlag => boxed(halo.clone(), PutFlag::open(&windows, yields)?, workers),
        Method::Shared => boxed(halo.clone(), SharedStores::open(&windows, yields)?, workers),
    })
}
