//! Chooses among variants of a kernel by timing them on this machine and this table.
//!
//! The best prefetch differs between processors, between table sizes, and between reads, updates
//! and atomics. A poor one can be slower than none.

use crate::memory::{Hint, Prefetch};
use bench_core::{Result, Workers};

/// The prefetch that is used before a calibration, and where none is possible.
pub const DEFAULT_PREFETCH: Prefetch = Prefetch { hint: Hint::L1, depth: 32 };

const DEPTHS: [usize; 7] = [16, 24, 32, 48, 64, 128, 256];

/// Updates per thread in a trial that finds a reasonable depth for each hint.
const SHORT_TRIAL: u64 = 2048;

/// Updates per thread in a trial that compares hints. Hints differ in what they leave in the
/// caches, and that shows only after many updates.
const LONG_TRIAL: u64 = 32_768;

/// Whether each worker has a CPU of its own. If not, a timing would measure the scheduler.
pub fn is_possible(workers: &Workers) -> bool {
    workers.threads() <= workers.rank.topology.threads_per_rank()
}

/// Finds the fastest prefetch, in about 2 million updates per thread.
///
/// `trial` makes the given number of updates on each thread, and returns the seconds they took.
/// The number of calls does not depend on the times, so `trial` may be collective.
pub fn best_prefetch(mut trial: impl FnMut(Prefetch, u64) -> Result<f64>) -> Result<Prefetch> {
    let at_each_depth = |hint| match hint {
        Hint::None => DEPTHS.map(|_| Prefetch::NONE),
        _ => DEPTHS.map(|depth| Prefetch { hint, depth }),
    };
    let mut best_of_each_hint = vec![Prefetch::NONE];
    for hint in [Hint::L1, Hint::L2, Hint::Write, Hint::Stream] {
        let best = fastest(&at_each_depth(hint), 7, |prefetch| trial(prefetch, SHORT_TRIAL))?;
        best_of_each_hint.push(best);
    }
    let best_hint = fastest(&best_of_each_hint, 5, |prefetch| trial(prefetch, LONG_TRIAL))?.hint;
    fastest(&at_each_depth(best_hint), 7, |prefetch| trial(prefetch, LONG_TRIAL / 2))
}

/// Returns the candidate with the lowest median time. The candidates are timed in round-robin
/// order, so that drift or a burst of noise affects them all alike.
pub fn fastest<T: Copy>(
    candidates: &[T],
    rounds: usize,
    mut time: impl FnMut(T) -> Result<f64>,
) -> Result<T> {
    let mut times = vec![Vec::with_capacity(rounds); candidates.len()];
    for _ in 0..rounds {
        for (candidate, times) in candidates.iter().zip(&mut times) {
            times.push(time(*candidate)?);
        }
    }
    let medians = Vec::from_iter(times.into_iter().map(results::stats::median));
    let best = (0..candidates.len()).min_by(|&a, &b| medians[a].total_cmp(&medians[b]));
    Ok(candidates[best.expect("there is a candidate")])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fastest_prefetch_is_found_despite_bursts_of_noise() {
        let stream = Prefetch { hint: Hint::Stream, depth: 48 };
        for best in [Prefetch::NONE, stream, Prefetch { hint: Hint::L1, depth: 256 }] {
            let mut trials = 0;
            let found = best_prefetch(|prefetch, _| {
                trials += 1;
                let noise = if trials % 23 < 4 { 100.0 } else { 0.0 };
                Ok(noise + if prefetch == best { 1.0 } else { 1.1 })
            });
            assert_eq!(found, Ok(best));
        }
    }
}
