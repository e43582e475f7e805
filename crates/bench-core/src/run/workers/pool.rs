//! This module provides a pool of pinned threads. The calling thread is thread 0, and the others are
//! called helpers. An idle helper spins for a while before it sleeps, so that it starts promptly.

use crate::host::Pin;
use crate::recovery::heartbeat::Padded;
use crate::{Error, Result};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long an idle helper spins before it sleeps. It covers the harness's work between two batches.
const SPIN_BEFORE_SLEEP: Duration = Duration::from_millis(2);

/// How many times [`spin_until`] polls before it starts to yield.
const SPINS_BEFORE_YIELD: u32 = 1 << 16;

/// A function that is called with the index of each thread.
type Task<'a> = &'a (dyn Fn(usize) + Sync);

/// The state that all threads of the pool share.
struct Shared {
    task: Mutex<Option<Task<'static>>>,
    /// One flag for each thread, which tells it to run the task.
    has_work: Vec<Padded<AtomicBool>>,
    /// The number of helpers that have not finished the task.
    unfinished: Padded<AtomicUsize>,
    is_closing: AtomicBool,
    /// Whether threads share CPUs, so that spinning would only delay another thread.
    is_oversubscribed: bool,
}

pub(super) struct Pool {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
    _main_thread_pin: Pin,
}

impl Pool {
    /// Starts `threads - 1` helpers. Thread `i` is pinned to `cpus[i % cpus.len()]`.
    pub fn new(threads: usize, cpus: &[usize], is_oversubscribed: bool) -> Result<Self> {
        let shared = Arc::new(Shared {
            task: Mutex::new(None),
            has_work: (0..threads).map(|_| Padded::default()).collect(),
            unfinished: Padded::default(),
            is_closing: AtomicBool::new(false),
            is_oversubscribed,
        });
        let mut pool = Self { shared, helpers: Vec::new(), _main_thread_pin: Pin::to(cpus[0])? };
        for index in 1..threads {
            // A new thread inherits the affinity of its creator, so it never runs on another CPU.
            let _pin = Pin::to(cpus[index % cpus.len()])?;
            let shared = pool.shared.clone();
            let spawned = thread::Builder::new().spawn(move || shared.run_helper(index));
            let helper = spawned.map_err(|error| {
                Error::system(format!(
                    "cannot start thread {index} of {threads}: {error}; use fewer threads, or \
                     raise ulimit -u and -v"
                ))
            })?;
            pool.helpers.push(helper);
        }
        Ok(pool)
    }

    pub fn threads(&self) -> usize {
        self.helpers.len() + 1
    }

    pub fn is_oversubscribed(&self) -> bool {
        self.shared.is_oversubscribed
    }

    /// Runs `task(i)` on thread `i` for each `i` below `threads`, and waits for all of them. Thread 0
    /// wakes the helpers, then calls `prologue`, and then runs its own task.
    pub fn run(&mut self, threads: usize, prologue: impl FnOnce(), task: Task) {
        if threads == 0 {
            return prologue();
        }
        let helpers = &self.helpers[..threads - 1];
        let shared = &*self.shared;
        let _no_unwinding = AbortOnPanic;
        // SAFETY: a helper uses the task only until it decrements `unfinished`. This function neither
        // returns nor unwinds before all helpers have done so, and it then clears the reference.
        let task_for_helpers = unsafe { std::mem::transmute::<Task, Task<'static>>(task) };
        shared.set_task(Some(task_for_helpers));
        shared.unfinished.0.store(helpers.len(), Relaxed);
        for (helper, has_work) in helpers.iter().zip(&shared.has_work[1..]) {
            has_work.0.store(true, Release);
            helper.thread().unpark();
        }
        prologue();
        task(0);
        spin_until(shared.is_oversubscribed, || shared.unfinished.0.load(Acquire) == 0);
        shared.set_task(None);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.is_closing.store(true, Release);
        for helper in &self.helpers {
            helper.thread().unpark();
        }
        for helper in self.helpers.drain(..) {
            let _ = helper.join();
        }
    }
}

impl Shared {
    fn set_task(&self, task: Option<Task<'static>>) {
        *self.task.lock().unwrap_or_else(PoisonError::into_inner) = task;
    }

    /// The main function of a helper. It runs tasks until the pool is dropped.
    fn run_helper(&self, index: usize) {
        let _no_unwinding = AbortOnPanic;
        let has_work = &self.has_work[index].0;
        loop {
            let idle_since = Instant::now();
            while !has_work.load(Acquire) {
                if self.is_closing.load(Acquire) {
                    return;
                }
                if self.is_oversubscribed || idle_since.elapsed() > SPIN_BEFORE_SLEEP {
                    thread::park();
                }
                std::hint::spin_loop();
            }
            has_work.store(false, Relaxed);
            let task = *self.task.lock().unwrap_or_else(PoisonError::into_inner);
            let task = task.expect("a helper is woken only while there is a task");
            task(index);
            self.unfinished.0.fetch_sub(1, Release);
        }
    }
}

/// Polls until `is_done` returns true. The thread yields its CPU from the start if CPUs are shared,
/// and otherwise only once the wait has become long.
#[inline]
pub(super) fn spin_until(is_oversubscribed: bool, is_done: impl Fn() -> bool) {
    let mut spins_left = if is_oversubscribed { 0 } else { SPINS_BEFORE_YIELD };
    while !is_done() {
        if spins_left > 0 {
            spins_left -= 1;
            std::hint::spin_loop();
        } else {
            thread::yield_now();
        }
    }
}

/// Aborts the process if it is dropped during a panic. Unwinding out of a task would free memory that
/// other threads still use, or would leave them waiting forever.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            std::process::abort();
        }
    }
}
