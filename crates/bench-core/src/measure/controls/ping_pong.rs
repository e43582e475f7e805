//! This module measures core-to-core latency, with a ping-pong on one cache line.

use super::trials::{TRIALS, median_seconds};
use crate::clock::real_seconds;
use crate::host::Pin;
use crate::recovery::heartbeat::Padded;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread;

const ROUND_TRIPS: u32 = 200;

/// The seconds after which both threads give up. They only wait this long if another process has
/// one of the CPUs.
const TIMEOUT: f64 = 0.02;

const POLLS_BETWEEN_CLOCK_READS: u32 = 4096;

const STACK_BYTES: usize = 256 << 10;

struct Exchange {
    /// One for each trial, because the latency also depends on a line's address. The first thread
    /// writes odd numbers, and the second answers each with the next even number.
    lines: [Padded<AtomicU32>; TRIALS],
    /// The second thread writes 1 here once it runs on its CPU.
    ready: Padded<AtomicU32>,
    is_over: Padded<AtomicBool>,
    deadline: f64,
}

/// Half of a round trip between the calling thread's CPU and `other_cpu`. It is `None` if this
/// process may not use that CPU, or if the two threads did not run at the same time.
pub fn one_way_seconds(other_cpu: usize) -> Option<f64> {
    let exchange = Exchange {
        lines: Default::default(),
        ready: Padded::default(),
        is_over: Padded::default(),
        deadline: real_seconds() + TIMEOUT,
    };
    let trial_seconds = thread::scope(|scope| {
        let second_thread = thread::Builder::new().stack_size(STACK_BYTES);
        second_thread.spawn_scoped(scope, || exchange.answer_from(other_cpu)).ok()?;
        let seconds = exchange.time_trials();
        exchange.is_over.0.store(true, Relaxed);
        seconds
    })?;
    Some(trial_seconds / f64::from(2 * ROUND_TRIPS))
}

impl Exchange {
    fn time_trials(&self) -> Option<f64> {
        // The second thread starts on this thread's CPU, and needs a turn there to leave it.
        while self.ready.0.load(Relaxed) == 0 {
            if self.has_ended() {
                return None;
            }
            thread::yield_now();
        }
        median_seconds(|trial| {
            let line = &self.lines[trial].0;
            (0..ROUND_TRIPS).all(|trip| {
                line.store(2 * trip + 1, Relaxed);
                self.wait_for(line, 2 * trip + 2)
            })
        })
    }

    fn answer_from(&self, cpu: usize) {
        let Ok(_pin) = Pin::to(cpu) else {
            self.is_over.0.store(true, Relaxed);
            return;
        };
        self.ready.0.store(1, Relaxed);
        for Padded(line) in &self.lines {
            for trip in 0..ROUND_TRIPS {
                if !self.wait_for(line, 2 * trip + 1) {
                    return;
                }
                line.store(2 * trip + 2, Relaxed);
            }
        }
    }

    /// Returns whether `value` came in time. The loop has no pause instruction, because on some
    /// processors that takes longer than the transfer.
    fn wait_for(&self, line: &AtomicU32, value: u32) -> bool {
        loop {
            for _ in 0..POLLS_BETWEEN_CLOCK_READS {
                if line.load(Relaxed) == value {
                    return true;
                }
            }
            if self.has_ended() {
                return false;
            }
        }
    }

    fn has_ended(&self) -> bool {
        self.is_over.0.load(Relaxed) || real_seconds() > self.deadline
    }
}
