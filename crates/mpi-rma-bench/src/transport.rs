//! The `Transport` over MPI windows.

use crate::axes::{DATATYPE, ORIGINAL, Original, PERCENTILES, Sync, VARIANT, Variant};
use crate::axes::{DIRECTION, Direction, LOCK, OP, SYNC, TARGET, Target, WINDOW_KIND};
use crate::epoch::{self, Passive, Role};
use crate::own_window::{LiveView, OwnWindow};
use crate::window_layout::WindowLayout;
use crate::{group, memory, variants};
use bench_core::{Collective, Observations, Params, Result, Team, Timing, Work, Workers};
use itertools::Itertools;
use mpi_runtime::select_gpu;
use mpi_runtime::{
    Buffers, Communicator, Datatype, Destination, Lock, Messages, Mpi, Op, Reduce, Sender, Window,
    WindowMemory,
};
use one_sided::TargetUpdated::{AtOrigin, AtTarget};
use one_sided::axes::{LOCATION, Location};
use one_sided::shapes::shapes;
use one_sided::{
    Buffer, Burst, Memory, Promise, Routes, Stream, Traffic, Transport, Update, Watch,
};

pub struct Windows<'a> {
    mpi: &'a Mpi,
    params: Params,
    routes: Routes,
    /// The targets' numbers in the group.
    targets: Vec<usize>,
    layout: WindowLayout,
    in_turn: bool,
    /// Whether this rank sits out, and can sleep without lengthening a sample.
    may_sleep: bool,
    ranks: Communicator<'a>,
    /// One for each thread, or one for all; none on a rank that sits out.
    windows: Vec<Window<'a>>,
    /// One for each thread, on a rank that sends.
    buffers: Vec<Buffers>,
    /// The seconds of each iteration of the last batch, where percentiles are asked for.
    pub laps: Vec<f64>,
}

impl<'a> Windows<'a> {
    pub fn open(
        mpi: &'a Mpi,
        params: &Params,
        traffic: &Traffic,
        workers: &mut Workers,
    ) -> Collective<Self> {
        let (rank, routes) = (workers.rank, traffic.routes.clone());
        let layout = WindowLayout::new(params, traffic);
        let window_bytes = layout.bytes(routes.peers.of(mpi.rank()));
        let (takes_part, sends) = (routes.group.len() > 1, !routes.targets.is_empty());
        let [local, exposed] = memory::kinds(params, mpi.rank());
        let memories = (0..usize::from(takes_part) * layout.windows)
            .map(|_| WindowMemory::of(exposed, params.get(&WINDOW_KIND), window_bytes));
        let memories: Vec<_> = rank.team.agree(memories.collect())?;
        let buffers = (0..usize::from(sends) * traffic.threads)
            .map(|_| Buffers::new(params.get(&OP), local, traffic.local_bytes()));
        let mut buffers: Vec<_> = rank.team.agree(buffers.collect())?;
        // The thread that uses a page touches it first, so that it lies near that thread.
        workers.each(&mut buffers, |worker, buffers| {
            buffers.each().for_each(|buffer| buffer.touch(|| worker.tick()));
        });
        let selected = workers.each(&mut vec![(); traffic.threads], |_, ()| select_gpu());
        selected.into_iter().collect::<Result<()>>()?;

        let (ranks, windows) = group::open(mpi, rank, &routes, memories)?;
        let targets = routes.targets.iter().map(|it| group::number(&routes, it.0)).collect();
        // A sample across hosts includes the barrier that ends it.
        let may_sleep = !takes_part && rank.topology.local_ranks().count() == mpi.size();
        let in_turn = traffic.burst().in_turn;
        Ok(Self {
            mpi,
            params: params.clone(),
            routes,
            targets,
            layout,
            in_turn,
            may_sleep,
            ranks,
            windows,
            buffers,
            laps: Vec::new(),
        })
    }

    fn role(&self) -> Role {
        Role {
            sync: self.params.get(&SYNC),
            lock: self.params.get(&LOCK),
            direction: self.params.get(&DIRECTION),
            variant: self.params.find(&VARIANT),
            sends: !self.routes.targets.is_empty(),
            receives: !self.routes.origins.is_empty(),
            is_first: self.routes.group[0] == self.mpi.rank(),
            in_turn: self.in_turn,
            waits_first: self.params.get(&OP).has_request() && !self.in_turn,
        }
    }

    fn locks_all(&self) -> bool {
        self.params.get(&LOCATION) != Location::Private
            || self.params.find(&VARIANT) == Some(Variant::FlushAll)
    }

    /// Takes the locks that span a batch, or with `None` releases them.
    fn hold(&self, role: Role, lock: Option<Lock>) -> Result<()> {
        let locks_all = self.locks_all();
        for window in self.windows.iter().filter(|_| role.sends && role.sync.holds_lock()) {
            let (epochs, mut targets) = (window.epochs(), self.targets.iter());
            match lock {
                Some(_) if locks_all => epochs.lock_all(),
                Some(lock) => targets.try_for_each(|&rank| epochs.lock(lock, rank)),
                None if locks_all => epochs.unlock_all(),
                None => targets.try_for_each(|&rank| epochs.unlock(rank)),
            }?;
        }
        Ok(())
    }

    /// Each thread's window, and its sender if the rank sends; none if it has no call to make.
    fn lanes<'b>(
        &'b mut self,
        burst: &'b Burst,
        role: Role,
    ) -> Result<Vec<(&'b Window<'a>, Option<Sender<'b>>)>> {
        let (messages, sharers) = (messages(&self.params, burst), self.layout.sharers);
        let mut buffers = self.buffers.iter_mut().filter(|_| role.sends);
        let lane = |thread: usize| {
            let (window, shift) =
                (&self.windows[thread / sharers], thread % sharers * burst.thread_stride);
            let destinations =
                burst.streams.iter().map(|&Stream { target, local, remote }| Destination {
                    rank: group::number(&self.routes, target),
                    local,
                    remote: remote + shift,
                });
            let sender = buffers.next().map(|it| Sender::new(window, it, messages, destinations));
            Ok((window, sender.transpose()?))
        };
        let is_involved = role.sends || role.receives && role.sync.is_active();
        (0..usize::from(is_involved) * self.windows.len() * sharers).map(lane).collect()
    }

    /// Lends the main thread's passive epochs, if the rank sends, under the locks that span a batch.
    pub fn with_passive<T>(
        &mut self,
        burst: &Burst,
        work: impl FnOnce(Option<Passive>) -> Result<T>,
    ) -> Result<T> {
        let role = self.role();
        self.hold(role, Some(role.lock))?;
        let lane = self.lanes(burst, role)?.into_iter().next();
        let value = work(lane.and_then(|(window, sender)| {
            Some(Passive { role, window: window.epochs(), sender: sender? })
        }))?;
        self.hold(role, None).map(|()| value)
    }

    /// A lock that spans the batch is taken before the clock starts, as in OSU.
    fn time(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
        role: Role,
    ) -> Result<Timing> {
        // In a ping-pong the first rank holds the clock, and counts both directions.
        let streams = match role.direction {
            Direction::PingPong => 2 * usize::from(role.is_first),
            _ => burst.streams.len() * usize::from(role.sends),
        };
        let work = Work::new(iterations * (streams * burst.messages) as u64, burst.size as u64);
        self.hold(role, Some(role.lock))?;
        if self.params.get(&TARGET) == Target::Busy && role.receives && !role.sends {
            self.mpi.compute_through_next_batch();
        } else if self.may_sleep {
            self.mpi.sleep_through_next_batch();
        }
        for window in self.windows.iter().filter(|_| role.variant == Some(Variant::OneFence)) {
            window.epochs().fence()?;
        }
        let room = if self.params.get(&PERCENTILES).is_empty() { 0 } else { iterations as usize };
        let lanes = self.lanes(burst, role)?.into_iter();
        let mut lanes = lanes.map(|lane| (lane, Vec::with_capacity(room))).collect_vec();
        let timing = workers.time(&mut lanes, |worker, ((window, sender), laps)| {
            variants::repeat(role, &window.epochs(), sender.as_mut(), (worker, iterations), laps)
                .map(|()| work)
        })?;
        let laps = lanes.into_iter().next().map(|(_, laps)| laps);
        self.laps = laps.unwrap_or_default();
        self.hold(role, None).map(|()| timing)
    }
}

fn messages<'a>(params: &Params, burst: &'a Burst) -> Messages<'a> {
    let (op, operation) = (params.get(&OP), burst.operation);
    let reduce = match operation.update {
        Update::None => Reduce::NoOp,
        Update::Add | Update::AddFloats => Reduce::Sum,
        _ => Reduce::Replace,
    };
    let datatype = match (operation.element, params.find(&ORIGINAL)) {
        (1, Some(Original::Imb)) => Datatype::Byte,
        // The standard demands an integer here. OSU does not heed that.
        (1, None) if op == Op::Cas || reduce == Reduce::Sum => Datatype::SignedChar,
        (1, _) => Datatype::Char,
        (4, _) if params.get(&DATATYPE) == Datatype::Float => Datatype::Float,
        (4, Some(_)) => Datatype::Int,
        (4, None) => Datatype::Int32,
        _ => Datatype::Int64,
    };
    Messages { op, reduce, datatype, burst, shapes: shapes(params, op.plain() == Op::Get) }
}

impl Transport for Windows<'_> {
    fn memory(&mut self, buffer: Buffer, thread: usize) -> Option<(Box<dyn Memory + '_>, usize)> {
        if buffer == Buffer::Target {
            let window = self.windows.get_mut(thread / self.layout.sharers)?;
            let memory = OwnWindow { window, is_passive: !self.params.get(&SYNC).is_active() };
            let start = thread % self.layout.sharers * self.layout.part_bytes;
            return (!self.routes.origins.is_empty()).then(|| (Box::new(memory) as _, start));
        }
        let own = self.buffers.get_mut(thread)?.each().nth(buffer as usize)?;
        (own.bytes() > 0).then(|| (Box::new(own) as _, 0))
    }

    fn threads_per_memory(&self, buffer: Buffer) -> usize {
        if buffer == Buffer::Target { self.layout.sharers } else { 1 }
    }

    fn promise(&self) -> Promise {
        let is_for_all = self.params.find(&VARIANT) == Some(Variant::FlushAll);
        let (call, target): (_, Option<fn(_) -> _>) = match self.params.get(&SYNC) {
            Sync::Fence => ("MPI_Win_fence", Some(AtTarget)),
            Sync::Pscw => ("MPI_Win_complete", Some(|_| AtTarget("MPI_Win_wait"))),
            Sync::Lock => ("MPI_Win_unlock", Some(AtOrigin)),
            Sync::LockAll => ("MPI_Win_unlock_all", Some(AtOrigin)),
            Sync::Flush if is_for_all => ("MPI_Win_flush_all", Some(AtOrigin)),
            Sync::FlushLocal if is_for_all => ("MPI_Win_flush_local_all", None),
            Sync::Flush => ("MPI_Win_flush", Some(AtOrigin)),
            Sync::FlushLocal => ("MPI_Win_flush_local", None),
        };
        let target = target.map(|target| target(call));
        Promise {
            call: if self.role().waits_first { "MPI_Waitall" } else { call },
            target,
            carries_team: true,
        }
    }

    fn run(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        let role = self.role();
        let turns = match role.direction {
            Direction::Turns => vec![role.is_first, !role.is_first],
            _ => vec![true],
        };
        let time = |is_ours| {
            self.time(workers, burst, iterations, Role { sends: role.sends && is_ours, ..role })
        };
        Ok(turns.into_iter().map(time).collect::<Result<_>>()?)
    }

    fn run_one_way(
        &mut self,
        workers: &mut Workers,
        burst: &Burst,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        let mut role = self.role();
        if role.direction == Direction::PingPong {
            role.direction = Direction::OneWay;
            (role.sends, role.receives) =
                (role.sends && role.is_first, role.receives && !role.is_first);
        }
        Ok(vec![self.time(workers, burst, iterations, role)?])
    }

    /// A lock that spans the burst is a shared one here, so that the target can take one to look.
    fn issue(&mut self, workers: &mut Workers, burst: &Burst) -> Collective<Work> {
        let role = self.role();
        self.hold(role, Some(Lock::Shared))?;
        let outcomes = workers.each(&mut self.lanes(burst, role)?, |_, (window, sender)| {
            epoch::until_local_completion(role, &window.epochs(), sender.as_mut())
        });
        outcomes.into_iter().collect::<Result<()>>()?;
        let messages = workers.threads() * burst.streams.len() * burst.messages;
        Ok(Work::new(messages as u64, burst.size as u64))
    }

    fn complete(&mut self, workers: &mut Workers, _: &Burst) -> Collective<()> {
        let role = self.role();
        for window in self.windows.iter().filter(|_| role.sends && role.waits_first) {
            epoch::completion(role).call(&window.epochs(), self.targets.iter().copied())?;
        }
        let exposed = self.windows.iter().filter(|_| role.receives && role.sync == Sync::Pscw);
        let outcomes = workers.each(&mut exposed.collect_vec(), |_, window| window.epochs().wait());
        Ok(outcomes.into_iter().collect::<Result<()>>()?)
    }

    fn watch(&mut self, _: &dyn Team, watch: &mut Watch) -> Result<()> {
        let (role, own_rank) = (self.role(), group::number(&self.routes, self.mpi.rank()));
        let holds_own = role.sends && role.sync.holds_lock() && self.locks_all();
        let mut view = LiveView::new(
            &mut self.windows,
            self.layout.sharers * self.layout.part_bytes,
            role,
            (!holds_own).then_some(own_rank),
        );
        watch.stay_silent(&mut view, 0);
        let mut closed = Ok(());
        self.mpi.barrier_while(|| {
            watch.poll(&mut view, 0);
            // A library that has put off an origin's exclusive lock wants it now.
            if closed.is_ok() {
                closed = view.close();
            }
        });
        closed.and(view.close())?;
        self.hold(role, None)
    }

    fn close(self: Box<Self>, workers: &Workers) -> Collective<Observations> {
        let component = self.windows.first().and_then(Window::component);
        let details = component.map(|it| ("transport".to_owned(), it.into())).into_iter().collect();
        for window in self.windows {
            window.free()?;
            workers.rank.tick();
        }
        Ok(self.ranks.free().map(|()| Observations { details, ..Observations::default() })?)
    }
}
