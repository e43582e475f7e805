//! A histogram of one thread's iterations, each timed by itself.

use crate::{clock::Clock, recovery::heartbeat::Heartbeat};
use hdrhistogram::Histogram;

/// Longer times count as this: a day.
const LONGEST: u64 = 86_400_000_000_000;

/// Nanoseconds between signs of life. The threads share them, so each lap must not give one.
const BETWEEN_TICKS: u64 = 1_000_000;

pub struct Laps<'a> {
    clock: &'a dyn Clock,
    heartbeat: &'a Heartbeat,
    histogram: Histogram<u64>,
    began: u64,
    ticked: u64,
}

impl<'a> Laps<'a> {
    pub fn new(clock: &'a dyn Clock, heartbeat: &'a Heartbeat) -> Self {
        let histogram = Histogram::new_with_max(LONGEST, 2).expect("these bounds are valid");
        Self { clock, heartbeat, histogram, began: 0, ticked: 0 }
    }

    #[inline(never)]
    pub fn begin(&mut self) {
        self.began = self.clock.now();
    }

    #[inline(never)]
    pub fn end(&mut self) {
        let now = self.clock.now();
        self.histogram.saturating_record(now - self.began);
        if now - self.ticked > BETWEEN_TICKS {
            self.heartbeat.tick();
            self.ticked = now;
        }
    }

    /// Nanoseconds, each with the laps that took that long or up to 1% less.
    pub fn buckets(&self) -> Vec<(u64, u64)> {
        let recorded = self.histogram.iter_recorded();
        recorded.map(|it| (it.value_iterated_to(), it.count_at_value())).collect()
    }
}
