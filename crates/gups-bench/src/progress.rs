//! Prints the progress of a long pass on stderr. A separate thread does the printing, so the pass
//! itself only stores a count.

use bench_core::Rank;
use results::{Unit, units::format_value};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// The time between two lines is a quarter of the time so far, within these limits.
const MIN_INTERVAL: Duration = Duration::from_secs(5);
const MAX_INTERVAL: Duration = Duration::from_secs(60);

/// A pass with fewer steps than this is too short to be worth starting a thread.
const MIN_STEPS: u64 = 64;

/// Counts the finished steps of a pass. The default value prints nothing.
#[derive(Default)]
pub struct Progress {
    steps_done: Arc<AtomicU64>,
    /// The printing thread ends when this is dropped.
    _stop: Option<mpsc::Sender<()>>,
}

impl Progress {
    /// Starts to report on a pass of `steps` steps. Only rank 0 prints.
    pub fn begin(rank: &Rank, activity: &'static str, steps: u64) -> Self {
        if rank.team.rank() > 0 || steps < MIN_STEPS {
            return Self::default();
        }
        let (stop, stopped) = mpsc::channel();
        let progress = Self { steps_done: Arc::default(), _stop: Some(stop) };
        let steps_done = progress.steps_done.clone();
        let start = Instant::now();
        // If the thread cannot be started, the pass runs without progress lines.
        let _ = std::thread::Builder::new().spawn(move || {
            let interval = || (start.elapsed() / 4).clamp(MIN_INTERVAL, MAX_INTERVAL);
            while stopped.recv_timeout(interval()) == Err(RecvTimeoutError::Timeout) {
                let fraction = steps_done.load(Relaxed) as f64 / steps as f64;
                let status = describe(fraction, start.elapsed());
                bench_core::print_to_stderr(format_args!("{activity}: {status}"));
            }
        });
        progress
    }

    /// Counts one step. Only one thread may call this, because the increment is not atomic.
    #[inline]
    pub fn step(&self) {
        self.steps_done.store(self.steps_done.load(Relaxed) + 1, Relaxed);
    }
}

fn describe(fraction_done: f64, elapsed: Duration) -> String {
    let percent = (100.0 * fraction_done).floor();
    let seconds_left = elapsed.as_secs_f64() * (1.0 - fraction_done) / fraction_done;
    if seconds_left.is_finite() {
        format!("{percent:.0}% done, about {} left", format_value(seconds_left, &Unit::Seconds))
    } else {
        format!("{percent:.0}% done")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_left_follows_from_the_rate_so_far() {
        let elapsed = Duration::from_secs(10);
        assert_eq!(describe(0.2, elapsed), "20% done, about 40.0 s left");
        assert_eq!(describe(0.0, elapsed), "0% done");
    }
}
