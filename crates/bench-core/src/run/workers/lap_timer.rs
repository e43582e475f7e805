//! This module times single iterations for `--tails`, and records them in an HDR histogram. One
//! iteration that is timed by itself is called a lap.

use crate::clock::Clock;
use crate::recovery::heartbeat::Heartbeat;
use hdrhistogram::Histogram;

/// A lap that is longer than one day is recorded as one day.
const MAX_LAP_NANOSECONDS: u64 = 86_400_000_000_000;

/// Two significant digits keep the rounding error within 1%.
const SIGNIFICANT_DIGITS: u8 = 2;

/// All threads of a rank share the watchdog's counter, so they must not write to it in every lap.
const NANOSECONDS_BETWEEN_TICKS: u64 = 1_000_000;

fn empty_histogram() -> Histogram<u64> {
    Histogram::new_with_max(MAX_LAP_NANOSECONDS, SIGNIFICANT_DIGITS)
        .expect("these bounds are valid")
}

/// Every time that [`LapTimer::buckets`] can return, in ascending order up to `longest`.
pub fn buckets_up_to(longest: u64) -> Vec<u64> {
    let histogram = empty_histogram();
    let next = |&bucket: &u64| Some(histogram.highest_equivalent(bucket + 1));
    std::iter::successors(Some(0), next).take_while(|&bucket| bucket <= longest).collect()
}

/// Times the laps of one thread.
pub struct LapTimer<'a> {
    clock: &'a dyn Clock,
    heartbeat: &'a Heartbeat,
    histogram: Histogram<u64>,
    lap_start: u64,
    last_tick: u64,
}

impl<'a> LapTimer<'a> {
    pub fn new(clock: &'a dyn Clock, heartbeat: &'a Heartbeat) -> Self {
        Self { clock, heartbeat, histogram: empty_histogram(), lap_start: 0, last_tick: 0 }
    }

    #[inline(never)]
    pub fn start_lap(&mut self) {
        self.lap_start = self.clock.now();
    }

    #[inline(never)]
    pub fn end_lap(&mut self) {
        let now = self.clock.now();
        self.histogram.saturating_record(now - self.lap_start);
        if now - self.last_tick > NANOSECONDS_BETWEEN_TICKS {
            self.heartbeat.tick();
            self.last_tick = now;
        }
    }

    /// Pairs of a time in nanoseconds and the number of laps that took that long or up to 1% less.
    pub fn buckets(&self) -> Vec<(u64, u64)> {
        let recorded = self.histogram.iter_recorded();
        recorded.map(|bucket| (bucket.value_iterated_to(), bucket.count_at_value())).collect()
    }
}
