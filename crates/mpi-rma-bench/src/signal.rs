//! This module declares `signal`. MPI has no put with a signal, so each message is a put, a flush,
//! and an atomic increment of a counter at the target.
//!
//! The shared `SignalWorkload` does the timing and the data check, and this module makes its MPI
//! calls. A *slot* is the room for one message in the receiver's window. The window also has one
//! counter for messages, and one for acknowledgements.

use crate::axes::{LEVEL, WINDOW_KIND};
use crate::gpu::{self, ASSUME_GPU_AWARE, ORIGIN_MEMORY, TARGET_MEMORY};
use crate::runtime::{MpiRuntime, backend};
use crate::setup::declare_window_memory;
use crate::transport::{PAGE_BYTES, create_group_windows, record_transport};
use crate::{known_bugs, skip};
use bench_core::{Benchmark, Case, Checked, Collective, Observations, Params, Result};
use bench_core::{Timing, Work, Workers, Workload};
use mpi_runtime::{Allocation, Mpi, NotifiedPuts, Notifier, WindowMemory};
use one_sided::signal::{self, Counter, SignalLayout, SignalTransport, SignalWorkload};
use one_sided::{GUARD_BYTES, Memory, Routes, pattern_axes};

pub const SIGNAL: Benchmark<MpiRuntime> = Benchmark {
    name: "signal",
    about: "Measure the latency and rate of a put with notification: put, flush, atomic increment",
    axes: signal::AXES,
    own_axes: &[&ORIGIN_MEMORY, &TARGET_MEMORY, &ASSUME_GPU_AWARE, &WINDOW_KIND, &LEVEL],
    slowest: &["measure", "origin_memory", "target_memory", "window_kind"],
    review: known_bugs::warn_of_gpu_crashes,
    ..Benchmark::new(backend, describe, prepare)
};

fn describe(params: Params) -> Result<Case> {
    let layout = SignalLayout::of(&params);
    let mut case = signal::case("mpi-rma/signal", params)?;
    declare_window_memory(&mut case, move |_| window_bytes(layout) as u64);
    if !gpu::is_all_on_host(&case.params) {
        case.host_copy = None;
    }
    case.skip = if layout.size > i32::MAX as usize {
        Some("this benchmark passes the size to MPI_Put as an int; use a size below 2 GiB".into())
    } else {
        skip::memory_conflict(&case.params).map(str::to_owned)
    };
    Ok(case)
}

fn prepare<'a>(
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let params = &case.params;
    let team = workers.rank.team;
    let layout = SignalLayout::of(params);
    let routes = Routes::shared(&pattern_axes::one_way(params), team.rank(), team.size());

    let source = team.agree(allocate_source(mpi, params, layout))?;
    let memory = team.agree(allocate_window(mpi, params, layout))?;
    let (pair, mut windows) = create_group_windows(mpi, workers.rank, &routes, vec![memory])?;
    pair.free()?;
    let mut window = windows.remove(0);
    window.locked(|window| window.write(0, &layout.initial_contents()))?;
    // The peer must have released the lock on its own window before this rank locks it.
    team.barrier();

    let component = window.component();
    let notifier = Notifier::new(window, source, params.request.job.is_crowded)?;
    let signals = MpiSignals { notifier, message_bytes: layout.size };
    let workload = SignalWorkload::new(signals, layout, team)?;
    Ok(Box::new(WithComponent { workload, component }))
}

fn window_bytes(layout: SignalLayout) -> usize {
    layout.exposed_bytes().next_multiple_of(PAGE_BYTES)
}

/// The source has spare bytes at its end. A library that moves too many bytes then changes a guard
/// byte at the target, which the check reports, and does not crash.
fn allocate_source<'a>(
    mpi: &'a Mpi,
    params: &Params,
    layout: SignalLayout,
) -> Result<Allocation<'a>> {
    Allocation::new(params.get(&ORIGIN_MEMORY).source(mpi)?, layout.bytes() + GUARD_BYTES)
}

fn allocate_window<'a>(
    mpi: &'a Mpi,
    params: &Params,
    layout: SignalLayout,
) -> Result<WindowMemory<'a>> {
    let source = params.get(&TARGET_MEMORY).source(mpi)?;
    WindowMemory::from_source(source, params.get(&WINDOW_KIND), window_bytes(layout))
}

/// Adds the window's Open MPI component to the results of the shared workload.
struct WithComponent<'mpi> {
    workload: SignalWorkload<MpiSignals<'mpi>>,
    component: Option<String>,
}

impl Workload for WithComponent<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.workload.check(workers)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.workload.check_after_sampling(workers)
    }

    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        self.workload.tune(workers)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.workload.batch(workers, iterations)
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let mut observations = Box::new(self.workload).finish(workers)?;
        record_transport(&mut observations, self.component);
        Ok(observations)
    }
}

/// One rank's end of a pair. Its window holds the counters, followed by the message slots.
struct MpiSignals<'mpi> {
    notifier: Notifier<'mpi>,
    message_bytes: usize,
}

impl SignalTransport for MpiSignals<'_> {
    fn slots(&mut self) -> impl Memory {
        self
    }

    fn send(&mut self, messages: usize, stride: usize) -> Result<()> {
        self.notifier.put_and_notify(NotifiedPuts {
            messages,
            message_bytes: self.message_bytes,
            stride,
            target_offset: Counter::BYTES,
            counter_offset: Counter::Messages.offset(),
        })
    }

    fn acknowledge(&mut self) -> Result<()> {
        self.notifier.notify(Counter::Acknowledgements.offset())
    }

    fn wait(&mut self, counter: Counter, count: u64) -> Result<()> {
        self.notifier.wait_until(counter.offset(), count)
    }

    fn close(self) -> Result<()> {
        self.notifier.free()
    }
}

impl Memory for &mut MpiSignals<'_> {
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        self.notifier.write_source(offset, bytes);
        Ok(())
    }

    fn read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<()> {
        self.notifier.read_window(offset, bytes);
        Ok(())
    }
}
