//! This module runs a function on all threads of a rank, with or without timing it.

use super::lap_timer::LapTimer;
use super::pool::{Pool, spin_until};
use super::{Rank, Span, TimeSource, Timing, Work, Worker};
use crate::Result;
use crate::host::{LostTime, PinnedThread};
use crate::recovery::heartbeat::Padded;
use rustix::thread::gettid;
use std::cell::RefCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError};

/// The pinned threads of one rank, for one case. Thread 0 is the rank's main thread.
pub struct Workers<'a> {
    pub rank: &'a Rank<'a>,
    pool: Pool,
    pinned_threads: Vec<PinnedThread>,
    /// Whether [`Worker::repeat`] also times each iteration by itself.
    pub(crate) times_laps: bool,
}

/// The input and the output of one thread.
struct Slot<'a, S, T> {
    state: &'a mut S,
    output: Option<T>,
}

impl<'a> Workers<'a> {
    pub fn new(rank: &'a Rank<'a>, threads: usize) -> Result<Self> {
        let cpus = rank.topology.cpus();
        let heartbeat = rank.heartbeat;
        let is_oversubscribed = threads > rank.topology.threads_per_rank();
        let pool = Pool::new(threads, cpus, is_oversubscribed)?;
        let mut workers = Self { rank, pool, pinned_threads: Vec::new(), times_laps: false };
        heartbeat.threads.store(threads, Relaxed);
        workers.pinned_threads = workers.each(&mut vec![(); threads], |worker, ()| {
            heartbeat.attach_to_worker(worker.thread);
            PinnedThread { id: gettid(), cpu: cpus[worker.thread % cpus.len()] }
        });
        Ok(workers)
    }

    /// Reads the kernel's counters of the time that each thread has lost so far.
    pub(crate) fn lost_time(&self) -> Vec<LostTime> {
        LostTime::read(&self.pinned_threads)
    }

    pub fn threads(&self) -> usize {
        self.pool.threads()
    }

    /// Runs `body` on thread `i` with `states[i]`, without timing it. There may be fewer states than
    /// threads.
    pub fn each<S: Send, T: Send>(
        &mut self,
        states: &mut [S],
        body: impl Fn(&Worker, &mut S) -> T + Sync,
    ) -> Vec<T> {
        self.run_on_threads(|| (), states, body)
    }

    /// Runs `body` on thread `i` with `states[i]`, between two reads of the clock.
    ///
    /// This is a collective call. The threads of all ranks start together, and all ranks wait until the
    /// last has finished. A rank that is only a target passes no states, or returns no operations, and
    /// is then not timed.
    pub fn time<S: Send>(
        &mut self,
        states: &mut [S],
        body: impl Fn(&Worker, &mut S) -> Result<Work> + Sync,
    ) -> Result<Timing> {
        let Rank { team, clock, .. } = *self.rank;
        let is_oversubscribed = self.pool.is_oversubscribed();
        let helper_count = states.len().saturating_sub(1);
        let ready_helpers = Padded(AtomicUsize::new(0));
        let may_start = Padded(AtomicBool::new(false));
        // The main thread waits until its other threads are ready, passes the barrier with the
        // other ranks, and then releases those threads.
        let start_together = || {
            spin_until(is_oversubscribed, || ready_helpers.0.load(Acquire) == helper_count);
            team.barrier();
            may_start.0.store(true, Release);
        };
        let outcomes = self.run_on_threads(start_together, states, |worker, state| {
            if worker.thread > 0 {
                ready_helpers.0.fetch_add(1, Release);
                spin_until(is_oversubscribed, || may_start.0.load(Acquire));
            }
            let start = clock.now();
            let work = body(worker, state);
            let end = clock.now();
            work.map(|work| (Span { thread: worker.thread, start, end, work }, worker.laps()))
        });

        let mut spans = Vec::with_capacity(outcomes.len());
        let mut laps = Vec::new();
        for outcome in outcomes {
            let (span, thread_laps) = outcome?;
            if span.work.operations > 0 {
                laps.extend(thread_laps);
            }
            spans.push(span);
        }
        let start = spans.iter().map(|span| span.start).min().unwrap_or(0);
        Ok(Timing { laps, ..self.end_batch(start, spans, TimeSource::Host) })
    }

    /// Does what [`Self::time`] does, for work that must stay on the main thread.
    pub fn time_main_thread(&self, body: impl FnOnce(&Worker) -> Result<Work>) -> Result<Timing> {
        let Rank { team, clock, heartbeat, .. } = self.rank;
        let worker = Worker { thread: 0, loop_counter: heartbeat.loop_counter(0), lap_timer: None };
        team.barrier();
        let start = clock.now();
        let work = body(&worker);
        let end = clock.now();
        worker.loop_counter.store(0, Relaxed);
        heartbeat.tick();
        let span = Span { thread: 0, start, end, work: work? };
        Ok(self.end_batch(start, vec![span], TimeSource::Host))
    }

    /// Does what [`Self::time`] does, for work that a GPU times. `body` runs on the main thread, waits
    /// for the GPU, and returns the work done and the seconds between the GPU's events.
    pub fn time_device(&self, body: impl FnOnce() -> Result<(Work, f64)>) -> Result<Timing> {
        self.rank.team.barrier();
        let start = self.rank.clock.now();
        let (work, seconds) = body()?;
        let span = Span { thread: 0, start: 0, end: (seconds * 1e9).round() as u64, work };
        Ok(self.end_batch(start, vec![span], TimeSource::Device))
    }

    /// Waits for all ranks, and drops the spans of the threads that did no operations. `start` is
    /// when this rank began its work, after the opening barrier.
    fn end_batch(&self, start: u64, mut spans: Vec<Span>, source: TimeSource) -> Timing {
        self.rank.team.barrier();
        let until_all_finished = self.rank.clock.now().saturating_sub(start);
        spans.retain(|span| span.work.operations > 0);
        Timing { series: None, spans, until_all_finished, source, laps: Vec::new() }
    }

    /// The main thread wakes the other threads, then calls `prologue`, and then calls its own `body`.
    fn run_on_threads<S: Send, T: Send>(
        &mut self,
        prologue: impl FnOnce(),
        states: &mut [S],
        body: impl Fn(&Worker, &mut S) -> T + Sync,
    ) -> Vec<T> {
        let Rank { clock, heartbeat, .. } = *self.rank;
        let times_laps = self.times_laps;
        // Each thread locks only its own slot, so the locks are never contended.
        let slots: Vec<_> = states
            .iter_mut()
            .map(|state| Padded(Mutex::new(Slot { state, output: None })))
            .collect();
        self.pool.run(slots.len(), prologue, &|thread| {
            let mut slot = slots[thread].0.lock().unwrap_or_else(PoisonError::into_inner);
            let lap_timer =
                if times_laps { Some(RefCell::new(LapTimer::new(clock, heartbeat))) } else { None };
            let worker = Worker { thread, loop_counter: heartbeat.loop_counter(thread), lap_timer };
            slot.output = Some(body(&worker, slot.state));
            worker.loop_counter.store(0, Relaxed);
        });
        heartbeat.tick();
        slots.into_iter().filter_map(|Padded(slot)| slot.into_inner().ok()?.output).collect()
    }
}
