//! The clock, which is a parameter so that sampling can be tested exactly.

use crate::{Error, Result};

/// A monotonic clock that all threads of a host share.
pub trait Clock: Sync {
    /// Nanoseconds since some fixed moment.
    fn now(&self) -> u64;
}

/// The system's `CLOCK_MONOTONIC`, read through the C library, where tests can replace it.
pub struct Monotonic;

impl Clock for Monotonic {
    #[inline]
    fn now(&self) -> u64 {
        read(libc::CLOCK_MONOTONIC)
    }
}

/// Seconds on a clock that tests leave alone, to set against the kernel's counters and time-outs.
pub fn real_seconds() -> f64 {
    seconds(read(libc::CLOCK_MONOTONIC_RAW))
}

#[inline]
fn read(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` outlives the call.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// What timing with a clock costs, and how fine it is, in seconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClockLimits {
    /// The time that one read takes.
    pub cost: f64,
    /// The smallest step seen.
    pub resolution: f64,
}

impl ClockLimits {
    /// Measures a clock. One that does not move is an error.
    pub fn of(clock: &dyn Clock) -> Result<Self> {
        const READS: u32 = 1000;
        let (mut shortest_run, mut smallest_step) = (u64::MAX, u64::MAX);
        // Ten runs do for a fine clock; a coarse one gets more, until it has been seen to step.
        for run in 0..10_000 {
            let start = clock.now();
            let mut last = start;
            for _ in 0..READS {
                let now = clock.now();
                if now > last {
                    smallest_step = smallest_step.min(now - last);
                }
                last = now;
            }
            shortest_run = shortest_run.min(last.saturating_sub(start));
            if run >= 9 && smallest_step != u64::MAX {
                let cost = seconds(shortest_run) / f64::from(READS);
                return Ok(Self { cost, resolution: seconds(smallest_step) });
            }
        }
        Err(stands_still())
    }

    /// The least error in one timing.
    pub(crate) fn floor(self) -> f64 {
        self.cost.max(self.resolution)
    }
}

pub(crate) fn stands_still() -> Error {
    Error::system(
        "the clock did not advance, so nothing can be timed; use larger batches, or check the \
         system's clock source",
    )
}

pub fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}
