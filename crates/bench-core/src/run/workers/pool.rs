//! Pinned threads that stay awake between tasks. The calling thread is thread 0.

use crate::host::Pin;
use crate::recovery::heartbeat::Padded;
use crate::{Error, Result};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::*};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long an idle thread polls before it sleeps. It spans the harness's work between batches.
const AWAKE: Duration = Duration::from_millis(2);

type Task<'a> = &'a (dyn Fn(usize) + Sync);

struct Shared {
    task: Mutex<Option<Task<'static>>>,
    called: Vec<Padded<AtomicBool>>,
    unfinished: Padded<AtomicUsize>,
    closing: AtomicBool,
    crowded: bool,
}

pub(super) struct Pool {
    shared: Arc<Shared>,
    helpers: Vec<JoinHandle<()>>,
    _pin: Pin,
}

impl Pool {
    /// Starts `threads - 1` helpers. Thread `i` is pinned to `cpus[i]`, wrapping around.
    pub fn new(threads: usize, cpus: &[usize], crowded: bool) -> Result<Self> {
        let shared = Arc::new(Shared {
            task: Mutex::new(None),
            called: (0..threads).map(|_| Padded::default()).collect(),
            unfinished: Padded::default(),
            closing: AtomicBool::new(false),
            crowded,
        });
        let mut pool = Self { shared, helpers: Vec::new(), _pin: Pin::to(cpus[0])? };
        for index in 1..threads {
            // A new thread inherits its creator's CPU, so it never runs anywhere else.
            let _pin = Pin::to(cpus[index % cpus.len()])?;
            let shared = pool.shared.clone();
            let helper = thread::Builder::new().spawn(move || shared.serve(index));
            pool.helpers.push(helper.map_err(|error| {
                Error::system(format!(
                    "cannot start thread {index} of {threads}: {error}; use fewer threads, or \
                     raise ulimit -u and -v"
                ))
            })?);
        }
        Ok(pool)
    }

    pub fn threads(&self) -> usize {
        self.helpers.len() + 1
    }

    pub fn crowded(&self) -> bool {
        self.shared.crowded
    }

    /// Runs `task(i)` on thread `i` for each `i` below `threads`, and waits for all of them.
    /// Thread 0 calls the others, runs `first`, and only then runs its own task.
    pub fn run(&mut self, threads: usize, first: impl FnOnce(), task: Task) {
        let Some(helpers) = threads.checked_sub(1).map(|count| &self.helpers[..count]) else {
            return first();
        };
        let shared = &*self.shared;
        let _no_unwinding = AbortOnPanic;
        // SAFETY: helpers use the task only until they lower `unfinished`. This function neither
        // returns nor unwinds before that, and it clears the reference.
        shared.set_task(Some(unsafe { std::mem::transmute::<Task, Task<'static>>(task) }));
        shared.unfinished.0.store(helpers.len(), Relaxed);
        for (helper, called) in helpers.iter().zip(&shared.called[1..]) {
            called.0.store(true, Release);
            helper.thread().unpark();
        }
        first();
        task(0);
        wait_until(shared.crowded, || shared.unfinished.0.load(Acquire) == 0);
        shared.set_task(None);
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.closing.store(true, Release);
        self.helpers.iter().for_each(|helper| helper.thread().unpark());
        for helper in self.helpers.drain(..) {
            let _ = helper.join();
        }
    }
}

impl Shared {
    fn set_task(&self, task: Option<Task<'static>>) {
        *self.task.lock().unwrap_or_else(PoisonError::into_inner) = task;
    }

    fn serve(&self, index: usize) {
        let _no_unwinding = AbortOnPanic;
        let called = &self.called[index].0;
        loop {
            let idle_since = Instant::now();
            while !called.load(Acquire) {
                if self.closing.load(Acquire) {
                    return;
                } else if self.crowded || idle_since.elapsed() > AWAKE {
                    thread::park();
                }
                std::hint::spin_loop();
            }
            called.store(false, Relaxed);
            let task = *self.task.lock().unwrap_or_else(PoisonError::into_inner);
            task.expect("a thread is called only while there is a task")(index);
            self.unfinished.0.fetch_sub(1, Release);
        }
    }
}

/// Polls `done`. It gives way at once if CPUs are shared, and otherwise only in a long wait.
#[inline]
pub(super) fn wait_until(crowded: bool, done: impl Fn() -> bool) {
    let mut spins_left: u32 = if crowded { 0 } else { 1 << 16 };
    while !done() {
        if spins_left > 0 {
            spins_left -= 1;
            std::hint::spin_loop();
        } else {
            thread::yield_now();
        }
    }
}

/// Unwinding out of a task would free what other threads still use, or leave them waiting.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            std::process::abort();
        }
    }
}
