//! This module times a control measurement several times, and takes the median.

use crate::clock::real_seconds;

/// How often each task is timed. The median is kept, so a few interruptions do not change it.
pub const TRIALS: usize = 11;

/// The fewest trials whose median is safe from one interruption.
pub const MIN_TRIALS: usize = 3;

/// The seconds after which a task begins no further trial.
const TIME_LIMIT: f64 = 2e-3;

/// The median seconds of `trial`, which is given its index and returns whether it finished. A slow
/// or busy machine gets fewer trials.
pub fn median_seconds(mut trial: impl FnMut(usize) -> bool) -> Option<f64> {
    let deadline = real_seconds() + TIME_LIMIT;
    let mut seconds = Vec::with_capacity(TRIALS);
    for index in 0..TRIALS {
        let start = real_seconds();
        let is_late = start > deadline && index >= MIN_TRIALS;
        if is_late || !trial(index) {
            break;
        }
        seconds.push(real_seconds() - start);
    }
    if seconds.len() < MIN_TRIALS {
        return None;
    }
    Some(results::stats::median(seconds))
}
