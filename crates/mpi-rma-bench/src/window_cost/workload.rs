//! This module takes windows through their life, times each phase, and measures their memory.
//!
//! Every phase lies between two barriers. An *access* is a shared lock on the next active rank, a put
//! of 8 bytes and an unlock. Its target checks the data of every access.

use super::measure::Phase;
use crate::axes::WINDOW_KIND;
use crate::runtime::MpiRuntime;
use crate::transport::{PAGE_BYTES, record_transport, require_one_host};
use bench_core::axes::SIZE;
use bench_core::{Case, Checked, Collective, Observations, Rank, Result, Timing, Work, Workers};
use bench_core::{Workload, resident_bytes};
use mpi_runtime::{BareWindow, Communicator, WindowKind, WindowMemory};
use one_sided::rank_counts::RANK_COUNT;
use results::{Better, MetricName, Unit, stats};

/// The memory of one window is the mean over several that exist at once, because allocators take
/// memory from the system in large pieces.
const MAX_WINDOWS_TO_WEIGH: u64 = 16;
const MAX_BYTES_TO_WEIGH: u64 = 64 << 20;

pub fn windows_to_weigh(bytes: u64) -> u64 {
    (MAX_BYTES_TO_WEIGH / bytes).clamp(1, MAX_WINDOWS_TO_WEIGH)
}

pub fn prepare<'a>(
    case: &'a Case,
    mpi: &'a MpiRuntime,
    workers: &mut Workers,
) -> Collective<Box<dyn Workload + 'a>> {
    let rank = workers.rank;
    let team = rank.team;
    let kind = case.params.get(&WINDOW_KIND);
    let active_ranks = case.params.get(&RANK_COUNT) as usize;
    let is_active = team.rank() < active_ranks;
    team.agree(if is_active { require_one_host(kind, rank, 0..active_ranks) } else { Ok(()) })?;
    let windows = Windows {
        communicator: team.agree_after_collective(Communicator::split(mpi, is_active.into()))?,
        kind,
        bytes: case.params.get(&SIZE) as usize,
        active_ranks,
        is_active,
    };
    // This first window shows whether the library refuses the kind, and pays for what it does only once.
    let memory = team.agree(windows.allocate(rank))?;
    let created = memory.map(|memory| BareWindow::create(&windows.communicator, memory));
    let first = team.agree_after_collective(created.transpose())?;
    let component = first.as_ref().and_then(BareWindow::component);
    first.map(BareWindow::free).transpose()?;
    Ok(Box::new(WindowWorkload { windows, component, accesses: 0, error: None }))
}

/// What the case's windows are made from.
struct Windows<'mpi> {
    communicator: Communicator<'mpi>,
    kind: WindowKind,
    bytes: usize,
    active_ranks: usize,
    is_active: bool,
}

impl<'mpi> Windows<'mpi> {
    /// Each window gets new memory, so that no registration cache knows it. An application has usually
    /// written its arrays before it exposes them, so the pages are touched. An idle rank gets `None`.
    fn allocate(&self, rank: &Rank) -> Result<Option<WindowMemory<'mpi>>> {
        if !self.is_active {
            return Ok(None);
        }
        let mut memory = WindowMemory::new(self.kind, self.bytes)?;
        memory.touch_pages(|| rank.tick());
        Ok(Some(memory))
    }

    /// The mean over the active ranks of the memory that a window takes besides its own bytes.
    /// This is collective.
    fn memory_overhead(&self, rank: &Rank) -> Collective<f64> {
        let count = windows_to_weigh(self.bytes as u64);
        let before = rank.team.agree(resident_bytes())?;
        rank.team.barrier();
        let mut windows = Vec::new();
        for _ in 0..count {
            let Some(memory) = self.allocate(rank)? else { break };
            let window = BareWindow::create(&self.communicator, memory)?;
            if self.kind == WindowKind::Dynamic {
                window.attach()?;
            }
            for byte in window.bytes().iter().step_by(PAGE_BYTES) {
                byte.set(1);
                rank.tick();
            }
            windows.push(window);
        }
        rank.team.barrier();
        let growth = if self.is_active { resident_bytes()?.wrapping_sub(before) } else { 0 };
        let total_growth = rank.team.sum(growth).cast_signed() as f64;
        for window in windows {
            if self.kind == WindowKind::Dynamic {
                window.detach()?;
            }
            window.free()?;
        }
        let per_window = total_growth / count as f64 / self.active_ranks as f64;
        Ok((per_window - self.bytes as f64).max(0.0))
    }
}

struct WindowWorkload<'mpi> {
    windows: Windows<'mpi>,
    component: Option<String>,
    /// The accesses so far, from which each gets its data.
    accesses: u64,
    /// The first access that did not deliver its data.
    error: Option<String>,
}

/// Times one phase on all ranks. `state` is `None` on an idle rank, which does nothing.
fn time_phase<S, T>(
    workers: &Workers,
    timings: &mut Vec<Timing>,
    phase: Phase,
    state: Option<S>,
    call: impl FnOnce(S) -> Result<T>,
) -> Result<Option<T>> {
    let mut output = None;
    let timing = workers.time_main_thread(|_| {
        output = state.map(call).transpose()?;
        Ok(Work::new(output.is_some().into(), 0))
    })?;
    timings.push(timing.named(phase.name()));
    Ok(output)
}

impl WindowWorkload<'_> {
    /// Takes one window through its life, and returns the timing of each phase. This is collective.
    fn run_life(&mut self, workers: &Workers) -> Result<Vec<Timing>> {
        let Windows { communicator, kind, active_ranks, .. } = &self.windows;
        let own_rank = workers.rank.team.rank();
        let target = (own_rank + 1) % active_ranks;
        let origin = (own_rank + active_ranks - 1) % active_ranks;
        let mut timings = Vec::new();

        let memory = self.windows.allocate(workers.rank)?;
        let create = |memory| BareWindow::create(communicator, memory);
        let mut window = time_phase(workers, &mut timings, Phase::Create, memory, create)?;
        if let Some(window) = &mut window {
            window.return_errors()?;
            window.meet(&[origin, target])?;
        }
        let open = window.as_ref();
        if *kind == WindowKind::Dynamic {
            time_phase(workers, &mut timings, Phase::Attach, open, BareWindow::attach)?;
        }
        for phase in [Phase::FirstAccess, Phase::SecondAccess] {
            self.accesses += 1;
            let data_of = |rank: usize| ((self.accesses << 32) | rank as u64).to_le_bytes();
            if let Some(window) = open {
                window
                    .bytes()
                    .iter()
                    .zip(data_of(own_rank))
                    .for_each(|(cell, byte)| cell.set(byte));
            }
            time_phase(workers, &mut timings, phase, open, |window| window.put_under_lock(target))?;
            let found = open.map(BareWindow::last_bytes).transpose()?;
            if let Some(found) = found.filter(|&found| found != data_of(origin)) {
                self.error.get_or_insert(format!(
                    "the {} by rank {origin} did not deliver its data: expected {:02x?}, found {found:02x?}",
                    phase.name(),
                    data_of(origin),
                ));
            }
        }
        if *kind == WindowKind::Dynamic {
            time_phase(workers, &mut timings, Phase::Detach, open, BareWindow::detach)?;
        }
        time_phase(workers, &mut timings, Phase::Free, window, BareWindow::free)?;
        Ok(timings)
    }
}

impl Workload for WindowWorkload<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.run_life(workers)?;
        Ok(Checked { work: Work::new(self.windows.is_active.into(), 0), fault: self.error.take() })
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        let mut totals = self.run_life(workers)?;
        for _ in 1..iterations {
            for (total, timing) in totals.iter_mut().zip(self.run_life(workers)?) {
                for (total, span) in total.spans.iter_mut().zip(timing.spans) {
                    total.end += span.end - span.start;
                    total.work += span.work;
                }
            }
        }
        Ok(totals)
    }

    fn check_after_sampling(&mut self, _: &mut Workers) -> Collective<Checked> {
        Ok(Checked { fault: self.error.take(), ..Checked::default() })
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let overhead = self.windows.memory_overhead(workers.rank)?;
        self.windows.communicator.free()?;
        let mut observations = Observations::default();
        let metric = stats::summarise([overhead], Unit::Bytes, Better::Lower);
        observations.metrics.insert(MetricName::MemoryOverhead, metric);
        record_transport(&mut observations, self.component);
        Ok(observations)
    }
}
