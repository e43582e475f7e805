//! One rank's threads for one case, and the only place where work is timed.

mod pool;

pub(crate) use pool::Padded;

use crate::clock::{Clock, Grain};
use crate::driver::Driver;
use crate::{Result, Site, Team};
use pool::{Pool, wait_until};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::*};
use std::sync::{Mutex, PoisonError};

/// Operations done and bytes moved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    /// Messages, updates or signals.
    pub operations: u64,
    /// Their payload.
    pub bytes: u64,
}

impl Work {
    /// `operations` operations of `size` bytes each.
    #[inline]
    pub fn new(operations: u64, size: u64) -> Self {
        Self { operations, bytes: operations * size }
    }
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.operations += other.operations;
        self.bytes += other.bytes;
    }
}

/// One rank's part of a timed batch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    pub(crate) series: Option<String>,
    /// The threads that did work.
    pub(crate) spans: Vec<Span>,
    /// Nanoseconds from before the start barrier to after the end barrier.
    pub(crate) enclosed: u64,
    /// Whether the spans are on a device's clock, which nothing else shares.
    pub(crate) on_device: bool,
    /// Whether this is one step of a loop, which may take no time at all.
    pub(crate) is_step: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Span {
    pub thread: usize,
    pub start: u64,
    pub end: u64,
    pub work: Work,
}

impl Timing {
    /// Names the series that this timing belongs to.
    #[must_use]
    pub fn series(self, name: &str) -> Self {
        Self { series: Some(name.to_owned()), ..self }
    }

    /// One step of this timing's loop, which took `nanoseconds` in all.
    pub(crate) fn step(&self, nanoseconds: u64, moves_data: bool) -> Self {
        let mut step = Self { is_step: true, enclosed: 0, ..self.clone() };
        for span in &mut step.spans {
            span.end = span.start + nanoseconds;
            span.work.bytes *= u64::from(moves_data);
        }
        step
    }

    /// Seconds from this rank's first start to its last finish; 0 if it did no work.
    pub fn seconds(&self) -> f64 {
        let start = self.spans.iter().map(|span| span.start).min().unwrap_or(0);
        let end = self.spans.iter().map(|span| span.end).max().unwrap_or(0);
        crate::clock::seconds(end.saturating_sub(start))
    }

    /// This rank's work.
    pub fn work(&self) -> Work {
        let mut total = Work::default();
        self.spans.iter().for_each(|span| total += span.work);
        total
    }
}

/// One thread of a crew.
pub struct Worker<'a> {
    /// Its index in the rank.
    pub thread: usize,
    beat: &'a AtomicU64,
}

impl Worker<'_> {
    /// Runs `body` `iterations` times. One store an iteration shows the watchdog that it advances.
    #[inline(always)]
    pub fn repeat<E>(
        &self,
        iterations: u64,
        mut body: impl FnMut() -> Result<(), E>,
    ) -> Result<(), E> {
        let (beat, mut left) = (self.beat, iterations);
        while left > 0 {
            beat.store(left, Relaxed);
            body()?;
            left -= 1;
        }
        beat.store(0, Relaxed);
        Ok(())
    }

    /// Shows the watchdog that long work outside [`Self::repeat`] advances.
    #[inline]
    pub fn tick(&self) {
        self.beat.store(self.beat.load(Relaxed) + 1, Relaxed);
    }
}

/// A case's pinned threads, with the team and the clock. Thread 0 is the rank's main thread.
pub struct Crew<'a> {
    driver: &'a Driver<'a>,
    pool: Pool,
}

impl<'a> Crew<'a> {
    pub(crate) fn new(driver: &'a Driver<'a>, threads: usize) -> Result<Self> {
        let pool = Pool::new(threads, driver.site.cpus(), threads > driver.site.capacity())?;
        driver.watch.use_threads(threads);
        Ok(Self { driver, pool })
    }

    /// The job's ranks.
    pub fn team(&self) -> &'a dyn Team {
        self.driver.team
    }

    /// Where the ranks run.
    pub fn site(&self) -> &'a Site {
        self.driver.site
    }

    /// The clock, for calibrations. Samples come from [`Self::time`].
    pub fn clock(&self) -> &'a dyn Clock {
        self.driver.clock
    }

    pub(crate) fn grain(&self) -> Grain {
        self.driver.grain
    }

    /// Whether data is being checked.
    pub fn verifying(&self) -> bool {
        self.driver.settings.verify
    }

    /// The number of threads.
    pub fn threads(&self) -> usize {
        self.pool.threads()
    }

    /// Shows the watchdog that long work on the main thread advances.
    pub fn tick(&self) {
        self.driver.watch.tick();
    }

    /// [`Self::tick`], for use while the crew is lent to [`Self::time_device`].
    pub fn ticker(&self) -> impl Fn() + use<'a> {
        let watch = self.driver.watch;
        || watch.tick()
    }

    /// Runs `body` untimed on thread `i` with `states[i]`. There may be fewer states than threads.
    pub fn each<S: Send, T: Send>(
        &mut self,
        states: &mut [S],
        body: impl Fn(&Worker, &mut S) -> T + Sync,
    ) -> Vec<T> {
        self.each_with_main(states, || (), body)
    }

    /// Runs `body` on thread `i` with `states[i]`, between two reads of the clock. Collective: the
    /// threads of all ranks start together, and all ranks wait for the last to finish.
    /// A rank that only receives passes no states, or returns no operations, and is not timed.
    pub fn time<S: Send>(
        &mut self,
        states: &mut [S],
        body: impl Fn(&Worker, &mut S) -> Result<Work> + Sync,
    ) -> Result<Timing> {
        let (team, clock, crowded) = (self.team(), self.clock(), self.pool.crowded());
        let (ready, go) = (Padded(AtomicUsize::new(0)), Padded(AtomicBool::new(false)));
        let (helpers, mut opened) = (states.len().saturating_sub(1), 0);
        let open = || {
            wait_until(crowded, || ready.0.load(Acquire) == helpers);
            opened = clock.now();
            team.barrier();
            go.0.store(true, Release);
        };
        let spans = self.each_with_main(states, open, |worker, state| {
            if worker.thread > 0 {
                ready.0.fetch_add(1, Release);
                wait_until(crowded, || go.0.load(Acquire));
            }
            let start = clock.now();
            let work = body(worker, state);
            let end = clock.now();
            work.map(|work| Span { thread: worker.thread, start, end, work })
        });
        Ok(self.close(opened, spans.into_iter().collect::<Result<_>>()?))
    }

    /// Like [`Self::time`], for work that a device times. `body` runs on the main thread, waits for
    /// the device, and returns the work done and the seconds between the device's events.
    pub fn time_device(&mut self, body: impl FnOnce() -> Result<(Work, f64)>) -> Result<Timing> {
        let opened = self.clock().now();
        self.team().barrier();
        let (work, seconds) = body()?;
        let span = Span { thread: 0, start: 0, end: (seconds * 1e9).round() as u64, work };
        Ok(Timing { on_device: true, ..self.close(opened, vec![span]) })
    }

    fn close(&self, opened: u64, mut spans: Vec<Span>) -> Timing {
        self.team().barrier();
        let enclosed = self.clock().now().saturating_sub(opened);
        spans.retain(|span| span.work.operations > 0);
        Timing { spans, enclosed, ..Timing::default() }
    }

    /// `first` runs on the main thread once the other threads are on their way into `body`.
    fn each_with_main<S: Send, T: Send>(
        &mut self,
        states: &mut [S],
        first: impl FnOnce(),
        body: impl Fn(&Worker, &mut S) -> T + Sync,
    ) -> Vec<T> {
        let watch = self.driver.watch;
        let seats: Vec<_> =
            states.iter_mut().map(|state| Padded(Mutex::new((state, None)))).collect();
        self.pool.run(seats.len(), first, &|thread| {
            let mut seat = seats[thread].0.lock().unwrap_or_else(PoisonError::into_inner);
            let worker = Worker { thread, beat: watch.beat(thread) };
            seat.1 = Some(body(&worker, seat.0));
            worker.beat.store(0, Relaxed);
        });
        watch.tick();
        seats.into_iter().filter_map(|seat| seat.0.into_inner().ok()?.1).collect()
    }
}
