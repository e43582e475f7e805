//! A prepared exchange: its windows and buffers, and its batches.

use super::epoch::{self, Role};
use super::{Exchange, Flow};
use crate::axes::{Location, Target, WindowKind};
use bench_core::pairs::Pair;
use bench_core::{Checked, Crew, Findings, Result, Team, Timing, Work, Workload};
use mpi_runtime::{Burst, Communicator, Mpi, Shape, Window};
use std::collections::BTreeSet;

pub struct Session<'a> {
    mpi: &'a Mpi,
    pub(super) exchange: &'a Exchange,
    /// The other rank, in the world; its own for a rank that sits this case out.
    pub(super) partner: usize,
    pub(super) role: Role,
    ranks: Communicator<'a>,
    /// One for each thread, or one for all; none on a rank that sits out.
    pub(super) windows: Vec<Window<'a>>,
    /// One for each thread that has anything to do; `None` where it only synchronises.
    pub(super) lanes: Vec<Option<Burst>>,
}

impl<'a> Session<'a> {
    /// Collective over all ranks. Each pair gets a communicator, so its fences involve no others.
    pub fn open(
        mpi: &'a Mpi,
        crew: &mut Crew,
        exchange: &'a Exchange,
        pair: Option<Pair>,
        flow: Flow,
    ) -> Result<Self> {
        let partner = pair.map_or(mpi.rank(), |pair| pair.peer);
        let ranks = Communicator::split(mpi, partner.min(mpi.rank()))?;
        let role = Role {
            peer: 1 - ranks.rank(),
            sends: pair.is_some_and(|pair| pair.is_first || flow != Flow::OneWay),
            receives: pair.is_some_and(|pair| !pair.is_first || flow != Flow::OneWay),
            flow,
        };
        let (windows, lanes) = (Vec::new(), Vec::new());
        let mut session = Self { mpi, exchange, partner, role, ranks, windows, lanes };
        // Open MPI 4 gives the windows of disjoint communicators on one host the same file name, so
        // pairs that make them at the same moment can end up sharing memory. They take turns.
        let site = crew.site();
        let local_turn = site.local_ranks().position(|rank| rank == partner.min(mpi.rank()));
        let turn =
            pair.map(|_| local_turn.filter(|_| site.same_host(partner, mpi.rank())).unwrap_or(0));
        for now in crew.team().exchange(&turn).into_iter().flatten().collect::<BTreeSet<_>>() {
            crew.team().agree(if turn == Some(now) {
                session.make_windows(crew)
            } else {
                Ok(())
            })?;
        }
        let bytes = exchange.bytes_per_thread() as usize;
        if role.sends || role.receives && exchange.sync.is_active() {
            let lane = |_| role.sends.then(|| Burst::new(exchange.operation(), bytes)).transpose();
            session.lanes = (0..exchange.threads).map(lane).collect::<Result<_>>()?;
        }
        // Pages are touched now, the buffers by the thread that uses them, and not while timed.
        crew.each(&mut session.lanes, |worker, lane| {
            for buffer in lane.iter_mut().flat_map(Burst::buffers) {
                touch(buffer, || worker.tick());
            }
        });
        for thread in 0..exchange.threads {
            session.with_target_memory(thread, |memory| touch(memory, || crew.tick()))?;
        }
        crew.team().barrier();
        Ok(session)
    }

    fn make_windows(&mut self, crew: &Crew) -> Result<()> {
        let exchange = self.exchange;
        let kind = match exchange.window_kind {
            WindowKind::Allocate => mpi_runtime::WindowKind::Allocate,
            WindowKind::Create => mpi_runtime::WindowKind::Create,
            WindowKind::Dynamic => mpi_runtime::WindowKind::Dynamic,
        };
        let bytes = self.sharers() * exchange.bytes_per_thread() as usize;
        for _ in 0..exchange.threads / self.sharers() {
            self.windows.push(Window::new(&self.ranks, kind, bytes)?);
            crew.tick();
        }
        Ok(())
    }

    /// The threads that use each window.
    pub(super) fn sharers(&self) -> usize {
        if self.exchange.location == Location::Shared { self.exchange.threads } else { 1 }
    }

    /// Where a thread's own part of its window starts.
    pub(super) fn offset(&self, thread: usize) -> usize {
        thread % self.sharers() * self.exchange.bytes_per_thread() as usize
    }

    /// Works on a thread's part of this rank's window, if the rank is a target.
    pub(super) fn with_target_memory<T>(
        &mut self,
        thread: usize,
        work: impl FnOnce(&mut [u8]) -> T,
    ) -> Result<Option<T>> {
        if !self.role.receives {
            return Ok(None);
        }
        let (start, length) = (self.offset(thread), self.exchange.bytes_per_thread() as usize);
        let index = thread / self.sharers();
        let window = &mut self.windows[index];
        let work = |memory: &mut [u8]| Some(work(&mut memory[start..][..length]));
        if self.exchange.sync.is_active() { Ok(work(window.local())) } else { window.locked(work) }
    }

    /// Runs epochs on every thread. `shape` gives each thread's burst.
    ///
    /// A lock that spans the batch is taken before the clock starts, as in OSU.
    pub(super) fn run(
        &mut self,
        crew: &mut Crew,
        role: Role,
        iterations: u64,
        shape: impl Fn(&Self, usize) -> Shape,
    ) -> Result<Timing> {
        let (exchange, sharers) = (self.exchange, self.sharers());
        let shapes: Vec<_> = (0..exchange.threads).map(|thread| shape(self, thread)).collect();
        for (thread, lane) in self.lanes.iter_mut().enumerate() {
            let window = &self.windows[thread / sharers];
            lane.iter_mut().try_for_each(|burst| burst.aim(window, role.peer, shapes[thread]))?;
        }
        // In a ping-pong the first rank holds the clock, and counts both directions.
        let directions = match role.flow {
            Flow::PingPong => 2 * role.peer as u64,
            _ => u64::from(role.sends),
        };
        let work =
            Work::new(directions * iterations * shapes[0].messages as u64, shapes[0].size as u64);

        let windows = &self.windows;
        let held = if role.sends && exchange.sync.holds_lock() { &windows[..] } else { &[] };
        let is_shared = exchange.location == Location::Shared;
        for window in held {
            if is_shared { window.lock_all() } else { window.lock(exchange.lock(), role.peer) }?;
        }
        if exchange.target == Target::Busy && !role.sends {
            self.mpi.compute_through_next_batch();
        }
        let timing = crew.time(&mut self.lanes, |worker, lane| {
            let window = &windows[worker.thread / sharers];
            epoch::run(exchange, role, window, lane.as_mut(), worker, iterations).map(|()| work)
        })?;
        for window in held {
            if is_shared { window.unlock_all() } else { window.unlock(role.peer) }?;
        }
        Ok(timing)
    }

    pub(super) fn timed_shape(&self) -> Shape {
        let exchange = self.exchange;
        Shape {
            operation: exchange.operation(),
            datatype: exchange.element(),
            size: exchange.size as usize,
            messages: exchange.window_size as usize,
            local_stride: exchange.stride() as usize,
            remote_stride: exchange.stride() as usize,
            offset: 0,
        }
    }
}

fn touch(memory: &mut [u8], tick: impl Fn()) {
    for chunk in memory.chunks_mut(1 << 24) {
        chunk.fill(1);
        tick();
    }
}

impl Workload for Session<'_> {
    fn check(&mut self, crew: &mut Crew) -> Result<Checked> {
        super::check::check(self, crew)
    }

    fn batch(&mut self, crew: &mut Crew, iterations: u64) -> Result<Vec<Timing>> {
        let role = self.role;
        let mut run = |role| self.run(crew, role, iterations, |session, _| session.timed_shape());
        if role.flow != Flow::Turns {
            return Ok(vec![run(role)?]);
        }
        let turn = |peer| run(Role { sends: role.sends && role.peer == peer, ..role });
        [1, 0].into_iter().map(turn).collect()
    }

    fn finish(self: Box<Self>, crew: &mut Crew) -> Result<Findings> {
        // Every rank has left its epochs before any window goes.
        crew.team().barrier();
        for window in self.windows {
            window.free()?;
            crew.tick();
        }
        self.lanes.into_iter().flatten().for_each(Burst::release);
        self.ranks.free().map(|()| Findings::default())
    }
}
