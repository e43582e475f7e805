//! This module defines [`Worker`], through which one thread runs the timed loop.

use super::lap_timer::LapTimer;
use crate::Result;
use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// One thread of a rank.
pub struct Worker<'a> {
    /// The thread's index within its rank. Thread 0 is the main thread.
    pub thread: usize,
    /// The watchdog treats any change in this counter as progress. It is 0 outside a loop.
    pub(super) loop_counter: &'a AtomicU64,
    /// This is present only during the pass for `--tails`.
    pub(super) lap_timer: Option<RefCell<LapTimer<'a>>>,
}

impl Worker<'_> {
    /// Calls `body` `iterations` times. It adds one store to each iteration, from which the watchdog
    /// sees that the loop is making progress.
    #[inline(always)]
    pub fn repeat(&self, iterations: u64, mut body: impl FnMut() -> Result<()>) -> Result<()> {
        // An ordinary batch is one lap of all its iterations, and the pass for `--tails` has a lap for
        // each iteration. Both use this one loop, so that they run the same machine code.
        let (laps, iterations_per_lap) =
            if self.lap_timer.is_some() { (iterations, 1) } else { (1, iterations) };
        let counter = self.loop_counter;
        for _ in 0..laps {
            if let Some(timer) = &self.lap_timer {
                timer.borrow_mut().start_lap();
            }
            let mut remaining = iterations_per_lap;
            while remaining > 0 {
                counter.store(remaining, Relaxed);
                body()?;
                remaining -= 1;
            }
            if let Some(timer) = &self.lap_timer {
                timer.borrow_mut().end_lap();
            }
        }
        counter.store(0, Relaxed);
        Ok(())
    }

    /// Tells the watchdog that long work outside [`Self::repeat`] is making progress.
    #[inline]
    pub fn tick(&self) {
        self.loop_counter.store(self.loop_counter.load(Relaxed) + 1, Relaxed);
    }

    /// The histogram of the laps so far, in the form of `Timing::laps`.
    pub(super) fn laps(&self) -> Vec<(u64, u64)> {
        match &self.lap_timer {
            Some(timer) => timer.borrow().buckets(),
            None => Vec::new(),
        }
    }
}
