//! A rank's signs of life, and where it is. The rank writes them and the watchdog reads them.

use crate::{Error, limits, recovery::neighbours::Neighbours};
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A value with its own pair of cache lines, which is what processors fetch together.
#[derive(Default)]
#[repr(align(128))]
pub struct Padded<T>(pub T);

pub struct Heartbeat {
    ticks: AtomicU64,
    /// Not zero while that thread is in a loop that changes it.
    loop_counters: Vec<Padded<AtomicU64>>,
    pub threads: AtomicUsize,
    activity: Mutex<Activity>,
}

#[derive(Clone, Default)]
pub struct Activity {
    pub rank: usize,
    /// The job's size, once the neighbours are known.
    pub ranks: usize,
    pub neighbours: Neighbours,
    pub case: Option<String>,
    pub phase: &'static str,
    pub allowance: Allowance,
    /// An error that this rank is trying to tell the others, who may never come to hear it.
    pub unshared_error: Option<Error>,
}

/// How long a healthy job may show no sign of life, on top of the time-out.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Allowance {
    /// One iteration, which may be one call of the library.
    pub iteration: Duration,
    /// All that ranks out of sight may have to do before this one hears from them.
    pub batch: Duration,
    /// Further time-outs for a rank that cannot see rank 0, where nobody can tell how long that
    /// will be busy. Rank 0 finds any hang meanwhile, unless it is stopped itself.
    pub timeouts: u32,
    /// Takes the place of the run's time-out.
    pub timeout: Option<Duration>,
}

impl Allowance {
    /// Rank 0 prints, and its reader may be a person at a pager.
    pub const PRINTING: Self =
        Self { iteration: Duration::ZERO, batch: Duration::ZERO, timeouts: 1000, timeout: None };

    /// For `iterations` of so many seconds each. `is_guess` says that none has been timed.
    pub fn for_work(seconds: f64, iterations: u64, is_guess: bool) -> Self {
        let duration = |seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        Self {
            iteration: duration(seconds),
            batch: duration(seconds * iterations as f64),
            timeouts: if is_guess { 10 } else { 0 },
            timeout: None,
        }
    }
}

/// While this lives, a GPU's driver may be compiling kernels for this rank or for one that it
/// awaits. That gives no sign of life, and can take minutes.
pub struct Compiling(Option<(Arc<Heartbeat>, Activity)>);

impl Compiling {
    pub fn begin() -> Self {
        Self(Heartbeat::of_this_thread().map(|heartbeat| {
            let before = heartbeat.activity().clone();
            heartbeat.enter_with("compile", Allowance::for_work(30.0 * 60.0, 1, false));
            (heartbeat, before)
        }))
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        if let Some((heartbeat, before)) = &self.0 {
            heartbeat.enter_with(before.phase, before.allowance);
        }
    }
}

thread_local! {
    /// The rank that this thread works for. A process may hold several.
    static CURRENT: RefCell<Option<Arc<Heartbeat>>> = const { RefCell::new(None) };
    /// This thread's index among that rank's workers.
    static WORKER: Cell<usize> = const { Cell::new(0) };
}

/// Calls `issue` with each index of a window. A long one shows the watchdog that it advances, so
/// seldom that it costs nothing to speak of.
#[inline(always)]
pub fn try_each_index<E>(
    messages: usize,
    mut issue: impl FnMut(usize) -> Result<(), E>,
) -> Result<(), E> {
    const BETWEEN_TICKS: usize = 256;
    let mut start = 0;
    loop {
        let end = messages.min(start + BETWEEN_TICKS);
        for index in start..end {
            issue(index)?;
        }
        if end == messages {
            return Ok(());
        }
        tick_own_loop();
        start = end;
    }
}

#[inline(always)]
pub fn each_index(messages: usize, mut issue: impl FnMut(usize)) {
    let Ok(()) = try_each_index::<Infallible>(messages, |index| {
        issue(index);
        Ok(())
    });
}

#[cold]
fn tick_own_loop() {
    CURRENT.with_borrow(|heartbeat| {
        if let Some(counter) = heartbeat.as_ref().map(|it| it.loop_counter(WORKER.get())) {
            // The low half counts iterations down.
            counter.store(counter.load(Relaxed).wrapping_add(1 << 32), Relaxed);
        }
    });
}

impl Heartbeat {
    /// Begins a rank on the calling thread.
    pub fn start(rank: usize) -> Arc<Self> {
        let heartbeat = Arc::new(Self {
            ticks: AtomicU64::new(0),
            loop_counters: (0..limits::THREADS).map(|_| Padded::default()).collect(),
            threads: AtomicUsize::new(1),
            activity: Mutex::new(Activity { rank, phase: "init", ..Activity::default() }),
        });
        heartbeat.adopt_thread();
        heartbeat
    }

    pub fn adopt_thread(self: &Arc<Self>) {
        CURRENT.set(Some(self.clone()));
    }

    pub fn adopt_worker(self: &Arc<Self>, thread: usize) {
        self.adopt_thread();
        WORKER.set(thread);
    }

    pub fn of_this_thread() -> Option<Arc<Self>> {
        CURRENT.with_borrow(Clone::clone)
    }

    pub fn activity(&self) -> MutexGuard<'_, Activity> {
        self.activity.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tick(&self) {
        self.ticks.fetch_add(1, Relaxed);
    }

    pub fn loop_counter(&self, thread: usize) -> &AtomicU64 {
        &self.loop_counters[thread].0
    }

    /// The ticks, and a digest of the loop counters, which is 0 outside loops.
    pub fn signs(&self) -> (u64, u64) {
        let counters = self.loop_counters[..self.threads.load(Relaxed)].iter();
        let digest = counters.fold(0, |sum: u64, count| sum.rotate_left(7) ^ count.0.load(Relaxed));
        (self.ticks.load(Relaxed), digest)
    }

    pub fn enter(&self, phase: &'static str) {
        self.enter_with(phase, Allowance::default());
    }

    pub fn enter_with(&self, phase: &'static str, allowance: Allowance) {
        self.tick();
        let mut activity = self.activity();
        (activity.phase, activity.allowance) = (phase, allowance);
    }

    /// Where this rank is, for a message.
    pub fn place(&self) -> String {
        let Activity { rank, case, phase, .. } = &*self.activity();
        let case = case.as_ref().map(|case| format!(", case {case}")).unwrap_or_default();
        format!("rank {rank}{case}, phase {phase}")
    }
}
