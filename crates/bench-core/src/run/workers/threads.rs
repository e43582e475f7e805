//! Running and timing work on all of a rank's threads.

use super::pool::{Pool, wait_until};
use super::{Span, TimeSource, Timing, Work, laps::Laps};
use crate::clock::{Clock, ClockLimits};
use crate::host::LostTime;
use crate::recovery::heartbeat::{Heartbeat, Padded};
use crate::{Result, Team, Topology};
use rustix::thread::{Pid, gettid};
use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, PoisonError};

/// What a rank has throughout a run.
pub struct Rank<'a> {
    pub team: &'a dyn Team,
    pub topology: &'a Topology,
    /// For calibrations. Samples come from [`Workers::time`].
    pub clock: &'a dyn Clock,
    pub clock_limits: ClockLimits,
    /// Whether data is checked.
    pub verify: bool,
    pub(crate) heartbeat: &'a Arc<Heartbeat>,
}

/// One thread of a rank.
pub struct Worker<'a> {
    pub thread: usize,
    loop_counter: &'a AtomicU64,
    laps: Option<RefCell<Laps<'a>>>,
}

impl Worker<'_> {
    /// Runs `body` `iterations` times. One store an iteration shows the watchdog that it advances.
    #[inline(always)]
    pub fn repeat(&self, iterations: u64, mut body: impl FnMut() -> Result<()>) -> Result<()> {
        // One loop serves both ways of timing, so that they run the very same code.
        let (laps, length) = if self.laps.is_some() { (iterations, 1) } else { (1, iterations) };
        let counter = self.loop_counter;
        for _ in 0..laps {
            self.laps.iter().for_each(|laps| laps.borrow_mut().begin());
            let mut left = length;
            while left > 0 {
                counter.store(left, Relaxed);
                body()?;
                left -= 1;
            }
            self.laps.iter().for_each(|laps| laps.borrow_mut().end());
        }
        counter.store(0, Relaxed);
        Ok(())
    }

    /// Shows the watchdog that long work outside [`Self::repeat`] advances.
    #[inline]
    pub fn tick(&self) {
        self.loop_counter.store(self.loop_counter.load(Relaxed) + 1, Relaxed);
    }
}

impl<'a> Rank<'a> {
    /// Shows the watchdog that long work on the main thread advances.
    pub fn tick(&self) {
        self.heartbeat.tick();
    }

    /// [`Self::tick`], for any thread.
    pub fn ticker(&self) -> impl Fn() + Sync + use<'a> {
        let heartbeat = self.heartbeat;
        || heartbeat.tick()
    }
}

/// A case's pinned threads. Thread 0 is the rank's main thread.
pub struct Workers<'a> {
    pub rank: &'a Rank<'a>,
    pool: Pool,
    /// Each thread's id and CPU.
    places: Vec<(Pid, usize)>,
    /// Whether `Worker::repeat` also times each iteration by itself.
    pub(crate) times_singly: bool,
}

impl<'a> Workers<'a> {
    pub(crate) fn new(rank: &'a Rank<'a>, threads: usize) -> Result<Self> {
        let crowded = threads > rank.topology.threads_per_rank();
        let (cpus, heartbeat) = (rank.topology.cpus(), rank.heartbeat);
        let pool = Pool::new(threads, cpus, crowded)?;
        let mut this = Self { rank, pool, places: Vec::new(), times_singly: false };
        heartbeat.threads.store(threads, Relaxed);
        this.places = this.each(&mut vec![(); threads], |worker, ()| {
            heartbeat.adopt_worker(worker.thread);
            (gettid(), cpus[worker.thread % cpus.len()])
        });
        Ok(this)
    }

    /// What each thread has lost so far.
    pub(crate) fn lost_time(&self) -> Vec<LostTime> {
        LostTime::of(&self.places)
    }

    pub fn threads(&self) -> usize {
        self.pool.threads()
    }

    /// Runs `body` untimed on thread `i` with `states[i]`. There may be fewer states than threads.
    pub fn each<S: Send, T: Send>(
        &mut self,
        states: &mut [S],
        body: impl Fn(&Worker, &mut S) -> T + Sync,
    ) -> Vec<T> {
        self.each_after(|| (), states, body)
    }

    /// Runs `body` on thread `i` with `states[i]`, between two reads of the clock. Collective: the
    /// threads of all ranks start together, and all ranks wait for the last to finish.
    /// A rank that only receives passes no states, or returns no operations, and is not timed.
    pub fn time<S: Send>(
        &mut self,
        states: &mut [S],
        body: impl Fn(&Worker, &mut S) -> Result<Work> + Sync,
    ) -> Result<Timing> {
        let (&Rank { team, clock, .. }, crowded) = (self.rank, self.pool.crowded());
        let (ready, go) = (Padded(AtomicUsize::new(0)), Padded(AtomicBool::new(false)));
        let (helpers, mut opened) = (states.len().saturating_sub(1), 0);
        let open = || {
            wait_until(crowded, || ready.0.load(Acquire) == helpers);
            opened = clock.now();
            team.barrier();
            go.0.store(true, Release);
        };
        let spans = self.each_after(open, states, |worker, state| {
            if worker.thread > 0 {
                ready.0.fetch_add(1, Release);
                wait_until(crowded, || go.0.load(Acquire));
            }
            let start = clock.now();
            let work = body(worker, state);
            let end = clock.now();
            let laps = worker.laps.as_ref().map(|laps| laps.borrow().buckets());
            work.map(|work| (Span { thread: worker.thread, start, end, work }, laps))
        });
        let (spans, laps): (Vec<_>, Vec<_>) = spans.into_iter().collect::<Result<_>>()?;
        let timed = laps.into_iter().zip(&spans).filter(|(_, span)| span.work.operations > 0);
        let laps = timed.filter_map(|(laps, _)| laps).flatten().collect();
        Ok(Timing { laps, ..self.close(opened, spans, TimeSource::Host) })
    }

    /// Like [`Self::time`], for work that must stay on the main thread.
    pub fn time_main_thread(&self, body: impl FnOnce(&Worker) -> Result<Work>) -> Result<Timing> {
        let Rank { team, clock, heartbeat, .. } = self.rank;
        let worker = Worker { thread: 0, loop_counter: heartbeat.loop_counter(0), laps: None };
        let opened = clock.now();
        team.barrier();
        let (start, work, end) = (clock.now(), body(&worker), clock.now());
        worker.loop_counter.store(0, Relaxed);
        heartbeat.tick();
        Ok(self.close(opened, vec![Span { thread: 0, start, end, work: work? }], TimeSource::Host))
    }

    /// Like [`Self::time`], for work that a device times. `body` runs on the main thread, waits for
    /// the device, and returns the work done and the seconds between the device's events.
    pub fn time_device(&self, body: impl FnOnce() -> Result<(Work, f64)>) -> Result<Timing> {
        let opened = self.rank.clock.now();
        self.rank.team.barrier();
        let (work, seconds) = body()?;
        let span = Span { thread: 0, start: 0, end: (seconds * 1e9).round() as u64, work };
        Ok(self.close(opened, vec![span], TimeSource::Device))
    }

    fn close(&self, opened: u64, mut spans: Vec<Span>, source: TimeSource) -> Timing {
        self.rank.team.barrier();
        let between_barriers = self.rank.clock.now().saturating_sub(opened);
        spans.retain(|span| span.work.operations > 0);
        Timing { series: None, spans, between_barriers, source, laps: Vec::new() }
    }

    /// `first` runs on the main thread once the other threads are on their way into `body`.
    fn each_after<S: Send, T: Send>(
        &mut self,
        first: impl FnOnce(),
        states: &mut [S],
        body: impl Fn(&Worker, &mut S) -> T + Sync,
    ) -> Vec<T> {
        let (&Rank { clock, heartbeat, .. }, times_singly) = (self.rank, self.times_singly);
        let slots: Vec<_> =
            states.iter_mut().map(|state| Padded(Mutex::new((state, None)))).collect();
        self.pool.run(slots.len(), first, &|thread| {
            let mut slot = slots[thread].0.lock().unwrap_or_else(PoisonError::into_inner);
            let laps = times_singly.then(|| Laps::new(clock, heartbeat).into());
            let worker = Worker { thread, loop_counter: heartbeat.loop_counter(thread), laps };
            slot.1 = Some(body(&worker, slot.0));
            worker.loop_counter.store(0, Relaxed);
        });
        heartbeat.tick();
        slots.into_iter().filter_map(|slot| slot.0.into_inner().ok()?.1).collect()
    }
}
