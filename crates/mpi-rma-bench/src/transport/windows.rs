//! This module owns a case's windows and buffers, and runs bursts of messages on them.
//!
//! - A *burst* is a number of messages followed by one synchronisation. A *stream* is those of them
//!   that go to one target.
//! - A *batch* is a number of bursts that are timed together.
//! - A *part* is one thread's share of a window that several threads use.
//!
//! `run` times a batch. The data check runs one burst in three steps: `issue` completes it locally,
//! `complete` makes its remaining synchronisation calls, and `watch` lets the targets read their
//! windows while the origins still hold any lock that spans the burst.

use super::group::{create_group_windows, rank_in_group, record_transport};
use super::loops::{PassiveEpochs, run_timed_loop, run_until_local_completion};
use super::memory::{LocalMemory, OwnWindow, WindowReader};
use super::messages::describe_messages;
use super::role::Role;
use super::touched::TouchedEpochs;
use super::window_layout::WindowLayout;
use crate::axes::{OP, TARGET, TargetActivity, WINDOW_KIND};
use crate::gpu;
use crate::timed_loop::{Direction, IntegerTypes, LoopStyle, MpiLoop};
use bench_core::measure::overlap::compute_for;
use bench_core::{Collective, Observations, Params, Result, Team, Timing, Work, Workers};
use mpi_runtime::{Buffers, Communicator, Destination, LocalBuffer, Lock, Mpi, Sender};
use mpi_runtime::{EmptyMessages, Window, WindowMemory};
use one_sided::axes::{LOCATION, Location};
use one_sided::touch::{Idle, Touch};
use one_sided::{
    Buffer, Burst, CompletionGuarantee, Memory, Routes, TargetCheck, Traffic, Transport,
};
use std::sync::Arc;
use std::time::Duration;

/// A busy target enters MPI this often, only to see whether the batch has ended.
const BUSY_POLL_SECONDS: f64 = 1e-3;

/// A rank that takes no part sleeps this long between those polls.
const IDLE_POLL_INTERVAL: Duration = Duration::from_micros(200);

pub struct MpiTransport<'mpi> {
    mpi: &'mpi Mpi,
    params: Params,
    role: Role,
    integer_types: IntegerTypes,
    routes: Arc<Routes>,
    /// The ranks in `communicator` of the targets of the current burst.
    targets: Vec<usize>,
    layout: WindowLayout,
    /// Whether this rank takes no part, and can sleep without making a sample longer.
    may_sleep: bool,
    communicator: Communicator<'mpi>,
    /// This is empty on a rank that takes no part.
    windows: Vec<Window<'mpi>>,
    /// Each thread has its own buffers. This is empty on a rank that does not send.
    buffers: Vec<Buffers<'mpi>>,
    /// The duration of each iteration of the last batch, if the loop keeps them.
    pub iteration_seconds: Vec<f64>,
}

/// What one thread needs to run its epochs.
struct ThreadState<'a, 'mpi> {
    window: &'a Window<'mpi>,
    /// This is `None` on a rank that only receives.
    sender: Option<Sender<'a, 'mpi>>,
    iteration_seconds: Vec<f64>,
}

impl<'mpi> MpiTransport<'mpi> {
    /// Allocates the buffers and creates the windows. This is collective.
    pub fn open(
        mpi: &'mpi Mpi,
        timed_loop: &MpiLoop,
        params: &Params,
        traffic: &Traffic,
        workers: &mut Workers,
    ) -> Collective<Self> {
        let rank = workers.rank;
        let routes = traffic.routes.clone();
        let role = Role::new(timed_loop, params, traffic, mpi.rank());
        let layout = WindowLayout::new(params, traffic);
        let memory = timed_loop.memory_of(params, mpi.rank());
        let takes_part = routes.group.len() > 1;

        let window_count = if takes_part { layout.windows } else { 0 };
        let window_bytes = layout.window_bytes(routes.peers.of(mpi.rank()));
        let window_memories = (0..window_count).map(|_| {
            let source = memory.window.source(mpi)?;
            WindowMemory::from_source(source, params.get(&WINDOW_KIND), window_bytes)
        });
        let window_memories: Vec<_> = rank.team.agree(window_memories.collect())?;

        let sending_threads = if role.sends { traffic.threads } else { 0 };
        let buffers = (0..sending_threads).map(|_| {
            Buffers::new(params.get(&OP), memory.buffers.source(mpi)?, traffic.local_bytes())
        });
        let mut buffers: Vec<_> = rank.team.agree(buffers.collect())?;
        workers.each(&mut buffers, |worker, buffers| buffers.touch_pages(|| worker.tick()));
        gpu::select_gpu_on_threads(workers, traffic.threads)?;

        let (communicator, windows) = create_group_windows(mpi, rank, &routes, window_memories)?;
        // Across hosts, a sample includes the barrier that ends it, which a sleeping rank would delay.
        let is_one_host = rank.topology.local_ranks().count() == mpi.size();
        Ok(Self {
            mpi,
            params: params.clone(),
            role,
            integer_types: timed_loop.integer_types,
            targets: Vec::new(),
            routes,
            layout,
            may_sleep: !takes_part && is_one_host,
            communicator,
            windows,
            buffers,
            iteration_seconds: Vec::new(),
        })
    }

    /// Passes the main thread's passive epochs to `work`, or `None` on a rank that does not send.
    /// The locks that span a batch are held meanwhile.
    pub fn with_passive<T>(
        &mut self,
        burst: &Burst,
        work: impl FnOnce(Option<PassiveEpochs>) -> Result<T>,
    ) -> Result<T> {
        let role = self.role;
        self.begin_burst(burst, role, role.lock)?;
        let main_thread = self.thread_states(burst, role)?.into_iter().next();
        let value = work(main_thread.and_then(|thread| {
            Some(PassiveEpochs::new(role, thread.window.epochs(), thread.sender?))
        }))?;
        self.unlock_after_batch(role)?;
        Ok(value)
    }

    /// Returns the `value` of this rank's first origin, or `None` if it has no origin. This is
    /// collective over the ranks that the pattern connects with this one.
    pub fn value_of_origin(&self, value: u64) -> Result<Option<u64>> {
        let values = self.communicator.all_gather(value.cast_signed())?;
        let value_of = |&origin| values[rank_in_group(&self.routes, origin)].cast_unsigned();
        Ok(self.routes.origins.first().map(value_of))
    }

    /// Returns whether a lock that spans a batch is `MPI_Win_lock_all`, or one for each target.
    fn locks_all_ranks(&self) -> bool {
        self.params.get(&LOCATION) != Location::Private
            || self.role.style == LoopStyle::FlushesAllTargets
    }

    /// Notes a burst's targets, and takes the locks that span its batch. A turn of the data check
    /// has only some of the targets, and a burst of IMB's repeats them.
    fn begin_burst(&mut self, burst: &Burst, role: Role, lock: Lock) -> Result<()> {
        let streams = burst.streams.iter().take(self.routes.targets.len());
        self.targets = streams.map(|stream| rank_in_group(&self.routes, stream.target)).collect();
        if !role.holds_lock() {
            return Ok(());
        }
        for epochs in self.windows.iter().map(Window::epochs) {
            if self.locks_all_ranks() {
                epochs.lock_all()?;
            } else {
                self.targets.iter().try_for_each(|&target| epochs.lock(lock, target))?;
            }
        }
        Ok(())
    }

    fn unlock_after_batch(&self, role: Role) -> Result<()> {
        if !role.holds_lock() {
            return Ok(());
        }
        for epochs in self.windows.iter().map(Window::epochs) {
            if self.locks_all_ranks() {
                epochs.unlock_all()?;
            } else {
                self.targets.iter().try_for_each(|&target| epochs.unlock(target))?;
            }
        }
        Ok(())
    }

    /// Returns one state for each thread, or none if this rank has no MPI call to make.
    fn thread_states<'a>(
        &'a mut self,
        burst: &'a Burst,
        role: Role,
    ) -> Result<Vec<ThreadState<'a, 'mpi>>> {
        let mut states = Vec::new();
        let is_active_target = role.receives && role.sync.is_active();
        if !role.sends && !is_active_target {
            return Ok(states);
        }
        let mut buffers = self.buffers.iter_mut();
        for window in &self.windows {
            for part in 0..self.layout.threads_per_window {
                let mut sender = None;
                if role.sends {
                    let buffers = buffers.next().expect("each sending thread has buffers");
                    let messages = describe_messages(&self.params, self.integer_types, burst);
                    let destinations = destinations(&self.routes, burst, part);
                    sender = Some(Sender::new(window, buffers, messages, destinations)?);
                }
                states.push(ThreadState { window, sender, iteration_seconds: Vec::new() });
            }
        }
        Ok(states)
    }

    /// Times one batch. A lock that spans the batch is taken before the clock starts, as OSU does.
    fn time_batch(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
        role: Role,
    ) -> Result<Timing> {
        let operations = iterations * role.counted_operations(burst);
        let work = Work::new(operations, burst.size as u64);
        self.begin_burst(burst, role, role.lock)?;
        self.choose_how_to_wait(role);
        // This loop has only closing fences, so its first epoch is opened here.
        if role.style == LoopStyle::OneFence {
            for window in &self.windows {
                window.epochs().fence()?;
            }
        }
        let mut states = self.thread_states(burst, role)?;
        if role.style == (LoopStyle::TimesEachIteration { keeps_times: true }) {
            for state in &mut states {
                state.iteration_seconds.reserve_exact(iterations as usize);
            }
        }
        let timing = workers.time(&mut states, |worker, state| {
            let epochs = state.window.epochs();
            let sender = state.sender.as_mut();
            run_timed_loop(
                role,
                &epochs,
                sender,
                worker,
                iterations,
                &mut state.iteration_seconds,
            )?;
            Ok(work)
        })?;
        let main_thread_seconds = states.into_iter().next().map(|state| state.iteration_seconds);
        self.iteration_seconds = main_thread_seconds.unwrap_or_default();
        self.unlock_after_batch(role)?;
        Ok(timing)
    }

    /// A batch lies between two barriers. A rank that makes no calls spends it in the second one.
    fn choose_how_to_wait(&self, role: Role) {
        let is_only_target = role.receives && !role.sends;
        if is_only_target && self.params.get(&TARGET) == TargetActivity::Busy {
            self.mpi.work_during_barrier(1, || compute_for(BUSY_POLL_SECONDS));
        } else if self.may_sleep {
            self.mpi.work_during_barrier(1, || std::thread::sleep(IDLE_POLL_INTERVAL));
        }
    }
}

/// Where the burst's messages go, for the thread that has this part of the window.
fn destinations(routes: &Routes, burst: &Burst, part: usize) -> impl Iterator<Item = Destination> {
    burst.streams.iter().map(move |stream| Destination {
        rank: rank_in_group(routes, stream.target),
        local_offset: stream.local,
        remote_offset: stream.remote + part * burst.thread_stride,
    })
}

impl Transport for MpiTransport<'_> {
    fn memory(&mut self, buffer: Buffer, thread: usize) -> Option<(Box<dyn Memory + '_>, usize)> {
        let local_buffer = match buffer {
            Buffer::Origin => LocalBuffer::Origin,
            Buffer::Result => LocalBuffer::Result,
            Buffer::Compare => LocalBuffer::Compare,
            Buffer::Target if !self.role.receives => return None,
            Buffer::Target => {
                let threads_per_window = self.layout.threads_per_window;
                let window = self.windows.get_mut(thread / threads_per_window)?;
                let memory = OwnWindow { window, is_passive: !self.role.sync.is_active() };
                let start = thread % threads_per_window * self.layout.part_bytes;
                return Some((Box::new(memory), start));
            }
        };
        let allocation = self.buffers.get_mut(thread)?.get_mut(local_buffer)?;
        if allocation.bytes() == 0 {
            return None;
        }
        Some((Box::new(LocalMemory(allocation)), 0))
    }

    fn threads_per_memory(&self, buffer: Buffer) -> usize {
        if buffer == Buffer::Target { self.layout.threads_per_window } else { 1 }
    }

    fn guarantee(&self) -> CompletionGuarantee {
        self.role.guarantee()
    }

    fn run(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        let role = self.role;
        if role.direction != Direction::Turns {
            return Ok(vec![self.time_batch(workers, burst, iterations, role)?]);
        }
        let mut timings = Vec::new();
        for is_own_turn in [role.is_lowest, !role.is_lowest] {
            let role = Role { sends: role.sends && is_own_turn, ..role };
            let timing = self.time_batch(workers, burst, iterations, role)?;
            // In the other turn this rank is only a target, and is not timed.
            if is_own_turn {
                timings.push(timing);
            }
        }
        Ok(timings)
    }

    fn run_one_way(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        let mut role = self.role;
        if role.direction == Direction::PingPong {
            role.direction = Direction::OneWay;
            role.sends &= role.is_lowest;
            role.receives &= !role.is_lowest;
        }
        Ok(vec![self.time_batch(workers, burst, iterations, role)?])
    }

    fn run_touched(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
        touch: &mut Touch,
    ) -> Collective<Timing> {
        let role = self.role;
        self.begin_burst(burst, role, role.lock)?;
        let Some(window) = self.windows.first_mut() else {
            return Ok(touch.time(workers, &mut Idle, iterations)?);
        };
        let (window, exposed) = window.with_bytes();
        let sender = self.buffers.first_mut().map(|buffers| {
            let messages = describe_messages(&self.params, self.integer_types, burst);
            Sender::new(window, buffers, messages, destinations(&self.routes, burst, 0))
        });
        let mut calls = TouchedEpochs {
            role,
            routes: &self.routes,
            messages: EmptyMessages::new(self.mpi),
            epochs: window.epochs(),
            exposed,
            sender: sender.transpose()?,
            local_buffer: if burst.operation.fetches {
                LocalBuffer::Result
            } else {
                LocalBuffer::Origin
            },
        };
        let timing = touch.time(workers, &mut calls, iterations)?;
        drop(calls);
        self.unlock_after_batch(role)?;
        Ok(timing)
    }

    /// A lock that spans the burst is always shared here, so that the target can lock its own
    /// window to read it.
    fn issue(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<Work> {
        let role = self.role;
        self.begin_burst(burst, role, Lock::Shared)?;
        let outcomes = workers.each(&mut self.thread_states(burst, role)?, |_, state| {
            run_until_local_completion(role, &state.window.epochs(), state.sender.as_mut())
        });
        outcomes.into_iter().collect::<Result<()>>()?;
        let messages = workers.threads() * burst.streams.len() * burst.messages;
        Ok(Work::new(messages as u64, burst.size as u64))
    }

    fn complete(&mut self, workers: &mut Workers, _: &Burst) -> Collective<()> {
        let role = self.role;
        if role.sends && role.checks_requests {
            for window in &self.windows {
                role.completion().call(&window.epochs(), self.targets.iter().copied())?;
            }
        }
        let exposure = role.sync.calls().exposure;
        if role.receives && exposure.has_own_calls() {
            let outcomes =
                workers.each(&mut self.windows, |_, window| exposure.close(&window.epochs()));
            outcomes.into_iter().collect::<Result<()>>()?;
        }
        Ok(())
    }

    fn watch(&mut self, _: &dyn Team, check: &mut TargetCheck) -> Result<()> {
        let role = self.role;
        let holds_lock_on_itself = role.holds_lock() && self.locks_all_ranks();
        let own_rank = rank_in_group(&self.routes, self.mpi.rank());
        let mut reader = WindowReader::new(
            &mut self.windows,
            self.layout.threads_per_window * self.layout.part_bytes,
            !role.sync.is_active(),
            if holds_lock_on_itself { None } else { Some(own_rank) },
        );
        check.wait_for_targets(&mut reader, 0);
        let mut unlocked = Ok(());
        self.mpi.barrier_while(|| {
            check.poll(&mut reader, 0);
            // A library that has deferred an origin's exclusive lock needs to take it now.
            if unlocked.is_ok() {
                unlocked = reader.unlock();
            }
        });
        unlocked?;
        reader.unlock()?;
        self.unlock_after_batch(role)
    }

    fn close(self: Box<Self>, workers: &Workers) -> Collective<Observations> {
        let mut observations = Observations::default();
        record_transport(&mut observations, self.windows.first().and_then(Window::component));
        for window in self.windows {
            window.free()?;
            workers.rank.tick();
        }
        self.communicator.free()?;
        Ok(observations)
    }
}
