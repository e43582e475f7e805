//! This module holds a rank's progress counters and its current phase. The rank's threads write
//! them, and its watchdog reads them to detect a hang and to say where it happened.
//!
//! The *watchdog* is a thread that ends the job if it makes no progress for too long. A *tick* is a
//! change to a counter, which shows it progress. A *phase* is a named part of the run, such as
//! `warm-up` or `sampling`. A *batch* is the iterations that are timed together for one sample.

use super::neighbours::Neighbours;
use crate::{Error, limits};
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A value that is padded against false sharing. It takes two cache lines, because processors
/// prefetch lines in pairs.
#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

/// The progress of one rank.
pub struct Heartbeat {
    /// Counts the steps of work outside timed loops.
    ticks: AtomicU64,
    /// Each worker thread has a counter. It keeps changing while that thread is in a timed loop,
    /// and is zero otherwise.
    loop_counters: Vec<Padded<AtomicU64>>,
    /// The number of loop counters that are in use.
    pub threads: AtomicUsize,
    activity: Mutex<Activity>,
}

/// A reading of a rank's counters. The rank has made progress if two readings differ.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress {
    pub ticks: u64,
    /// A hash of the loop counters, which is zero outside timed loops.
    pub loop_digest: u64,
}

/// What a rank is doing.
#[derive(Clone, Default)]
pub struct Activity {
    pub rank: usize,
    /// The number of ranks in the job. It is zero until the neighbours are known.
    pub ranks: usize,
    pub neighbours: Neighbours,
    pub case: Option<String>,
    pub phase: &'static str,
    pub allowance: Allowance,
    /// An error that this rank is trying to share in a collective call. The other ranks may never
    /// reach that call, so the watchdog reports the error after a short wait.
    pub unshared_error: Option<Error>,
}

/// How long a healthy job may show no progress, in addition to the time-out.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Allowance {
    /// The expected time of one iteration, which may be a single call of the library.
    pub iteration: Duration,
    /// The expected time of a whole batch. A rank may wait that long for ranks on other hosts.
    pub batch: Duration,
    /// The number of extra time-outs for a rank that cannot see rank 0, for phases in which rank 0
    /// may be busy for an unknown time. Rank 0 still detects a hang, unless it is stopped itself.
    pub timeouts: u32,
    /// If this is set, it replaces the run's time-out.
    pub timeout: Option<Duration>,
    /// Whether the work has been timed before. Otherwise the library may first have to set something
    /// up, which takes longer in a larger job.
    pub is_timed: bool,
}

impl Allowance {
    /// The allowance while rank 0 prints, which blocks for as long as a pager is not scrolled.
    pub const PRINTING: Self = Self {
        iteration: Duration::ZERO,
        batch: Duration::ZERO,
        timeouts: 1000,
        timeout: None,
        is_timed: false,
    };

    /// Returns the allowance for `iterations` that take `seconds` each. `is_guess` means that no
    /// iteration has been timed yet.
    pub fn for_work(seconds: f64, iterations: u64, is_guess: bool) -> Self {
        let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        Self {
            iteration: duration(seconds),
            batch: duration(seconds * iterations as f64),
            timeouts: if is_guess { 10 } else { 0 },
            timeout: None,
            is_timed: !is_guess,
        }
    }

    /// Returns this allowance for work that also has calls such as `MPI_Win_create` or `MPI_Finalize`.
    #[must_use]
    pub fn with_set_up(self) -> Self {
        Self { is_timed: false, ..self }
    }
}

/// A guard that extends the time-out while a GPU driver may be compiling kernels, for this rank or
/// for one that it waits for. Compiling shows no progress, and can take minutes.
pub struct Compiling {
    /// This is `None` on a thread that belongs to no rank.
    heartbeat: Option<Arc<Heartbeat>>,
    previous: Activity,
}

impl Compiling {
    pub fn begin() -> Self {
        const MAX_COMPILE_SECONDS: f64 = 30.0 * 60.0;
        let heartbeat = Heartbeat::of_this_thread();
        let mut previous = Activity::default();
        if let Some(heartbeat) = &heartbeat {
            previous = heartbeat.activity().clone();
            heartbeat.enter_with("compile", Allowance::for_work(MAX_COMPILE_SECONDS, 1, false));
        }
        Self { heartbeat, previous }
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        if let Some(heartbeat) = &self.heartbeat {
            heartbeat.enter_with(self.previous.phase, self.previous.allowance);
        }
    }
}

thread_local! {
    /// The heartbeat of the rank that this thread works for. A process may hold several ranks.
    static CURRENT: RefCell<Option<Arc<Heartbeat>>> = const { RefCell::new(None) };
    /// This thread's index among that rank's workers.
    static WORKER: Cell<usize> = const { Cell::new(0) };
}

/// Calls `issue` with each index below `messages`, and stops at the first error.
///
/// A long window of messages reports progress to the watchdog as it goes. It does so rarely enough
/// that the cost in a timed loop is negligible.
#[inline(always)]
pub fn try_each_index<E>(
    messages: usize,
    mut issue: impl FnMut(usize) -> Result<(), E>,
) -> Result<(), E> {
    const MESSAGES_PER_TICK: usize = 256;
    let mut start = 0;
    loop {
        let end = messages.min(start + MESSAGES_PER_TICK);
        for index in start..end {
            issue(index)?;
        }
        if end == messages {
            return Ok(());
        }
        tick_loop_counter();
        start = end;
    }
}

/// Does the same as [`try_each_index`] for operations that cannot fail.
#[inline(always)]
pub fn each_index(messages: usize, mut issue: impl FnMut(usize)) {
    let Ok(()) = try_each_index::<Infallible>(messages, |index| {
        issue(index);
        Ok(())
    });
}

#[cold]
fn tick_loop_counter() {
    CURRENT.with_borrow(|heartbeat| {
        let Some(heartbeat) = heartbeat else { return };
        let counter = heartbeat.loop_counter(WORKER.get());
        // The lower 32 bits count the remaining iterations, so this changes the upper ones.
        counter.store(counter.load(Relaxed).wrapping_add(1 << 32), Relaxed);
    });
}

impl Heartbeat {
    /// Makes the heartbeat of a rank, and attaches it to the calling thread.
    pub fn start(rank: usize) -> Arc<Self> {
        let heartbeat = Arc::new(Self {
            ticks: AtomicU64::new(0),
            loop_counters: (0..limits::THREADS).map(|_| Padded::default()).collect(),
            threads: AtomicUsize::new(1),
            activity: Mutex::new(Activity { rank, phase: "init", ..Activity::default() }),
        });
        heartbeat.attach_to_thread();
        heartbeat
    }

    /// Makes this the heartbeat that [`Self::of_this_thread`] returns on the calling thread.
    pub fn attach_to_thread(self: &Arc<Self>) {
        CURRENT.set(Some(self.clone()));
    }

    /// Does the same for a worker thread, which also gets the loop counter with its index.
    pub fn attach_to_worker(self: &Arc<Self>, thread: usize) {
        self.attach_to_thread();
        WORKER.set(thread);
    }

    pub fn of_this_thread() -> Option<Arc<Self>> {
        CURRENT.with_borrow(Clone::clone)
    }

    pub fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells the watchdog that the rank has made progress.
    pub fn tick(&self) {
        self.ticks.fetch_add(1, Relaxed);
    }

    pub fn loop_counter(&self, thread: usize) -> &AtomicU64 {
        &self.loop_counters[thread].0
    }

    pub fn progress(&self) -> Progress {
        let mut loop_digest: u64 = 0;
        for Padded(counter) in &self.loop_counters[..self.threads.load(Relaxed)] {
            loop_digest = loop_digest.rotate_left(7) ^ counter.load(Relaxed);
        }
        Progress { ticks: self.ticks.load(Relaxed), loop_digest }
    }

    /// Begins a phase that has only the ordinary time-out.
    pub fn enter(&self, phase: &'static str) {
        self.enter_with(phase, Allowance::default());
    }

    /// Begins a phase that may show no progress for longer than the time-out.
    pub fn enter_with(&self, phase: &'static str, allowance: Allowance) {
        self.tick();
        let mut activity = self.activity();
        activity.phase = phase;
        activity.allowance = allowance;
    }

    /// Describes the rank, case and phase, for the start of an error message.
    pub fn location(&self) -> String {
        let Activity { rank, case, phase, .. } = &*self.activity();
        match case {
            Some(case) => format!("rank {rank}, case {case}, phase {phase}"),
            None => format!("rank {rank}, phase {phase}"),
        }
    }
}
