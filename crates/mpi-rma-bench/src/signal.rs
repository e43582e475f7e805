//! `signal`: a put, a flush and an atomic flag, which is MPI's way to tell a target of its data.

use crate::axes::{LEVEL, WINDOW_KIND};
use crate::{case::backend, group, memory};
use bench_core::{Benchmark, Case, Collective, Params, Result, Team, Workers, Workload};
use mpi_runtime::{ASSUME_GPU_AWARE, ORIGIN_MEMORY, TARGET_MEMORY};
use mpi_runtime::{Allocation, Mpi, Notifier, WindowMemory};
use one_sided::signal::{self, Layout, Signalled};
use one_sided::{GUARD_BYTES, Pattern, Routes, pattern};
use std::sync::Arc;

pub const SIGNAL: Benchmark<Mpi> = Benchmark {
    name: "signal",
    about: "Latency and rate of a put that tells its target: put, flush and an atomic flag",
    axes: signal::AXES,
    own_axes: &[&ORIGIN_MEMORY, &TARGET_MEMORY, &ASSUME_GPU_AWARE, &WINDOW_KIND, &LEVEL],
    slowest: &["measure", "origin_memory", "target_memory", "window_kind"],
    review: memory::review,
    ..Benchmark::new(backend, case, prepare)
};

fn window_bytes(params: &Params) -> usize {
    Layout::of(params).exposed_bytes().next_multiple_of(4096)
}

fn case(params: Params) -> Result<Case> {
    let mut case = signal::case("mpi-rma/signal", params)?;
    let bytes = window_bytes(&case.params) as u64;
    memory::declare_windows(&mut case, move |_| bytes);
    case.host_copy = case.host_copy.filter(|_| memory::is_all_on_host(&case.params));
    case.skip = memory::obstacle(&case.params).map(str::to_owned);
    if Layout::of(&case.params).size > i32::MAX as usize {
        case.skip = Some("this put counts its bytes in an int; use a size below 2 GiB".to_owned());
    }
    Ok(case)
}

fn prepare<'a>(
    Case { params, .. }: &'a Case,
    mpi: &'a Mpi,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let (rank, layout) = (workers.rank, Layout::of(params));
    let routes = Routes::new(&(Arc::new(pattern::pairs) as Pattern), mpi.rank(), mpi.size());
    // A library that moves too many bytes should change a guard, and not crash on the source.
    let source = Allocation::new(params.get(&ORIGIN_MEMORY), layout.bytes() + GUARD_BYTES);
    let source = rank.team.agree(source)?;
    let memory = WindowMemory::of(
        params.get(&TARGET_MEMORY),
        params.get(&WINDOW_KIND),
        window_bytes(params),
    );
    let (pair, mut windows) = group::open(mpi, rank, &routes, vec![rank.team.agree(memory)?])?;
    pair.free()?;
    let notifier =
        Notifier::new(windows.remove(0), source, layout, mpi, params.request.job.is_crowded)?;
    Ok(Box::new(Signalled::new(notifier, layout, mpi)?))
}
