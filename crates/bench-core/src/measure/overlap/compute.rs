//! This module provides the computation that runs while a transfer is in flight.

use crate::clock::real_seconds;
use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

/// Does integer arithmetic that the compiler cannot remove, for a time proportional to `units`.
///
/// The eight independent dependency chains keep the core's issue slots full. A single chain would
/// leave free slots in which a short put could run, and that would look like overlap.
#[inline(never)]
pub fn arithmetic(units: u64) {
    let mut chains = black_box([1u64, 2, 3, 4, 5, 6, 7, 8]);
    for unit in 0..black_box(units) {
        for (shift, chain) in (1..).zip(&mut chains) {
            *chain = chain.rotate_left(shift).wrapping_add(unit);
        }
    }
    black_box(chains);
}

/// The speed of [`arithmetic`] on this CPU. It is measured only once in a process, so that all cases
/// do the same work for the same time.
pub fn units_per_second() -> f64 {
    const UNITS: u64 = 1 << 16;
    const ATTEMPTS: usize = 50;
    static SPEED: LazyLock<f64> = LazyLock::new(|| {
        let attempt = |_| {
            let start = real_seconds();
            arithmetic(UNITS);
            real_seconds() - start
        };
        // An interruption only makes an attempt longer, so the shortest counts.
        UNITS as f64 / (0..ATTEMPTS).map(attempt).fold(f64::INFINITY, f64::min)
    });
    *SPEED
}

/// Keeps the CPU busy for the given time.
pub fn compute_for(seconds: f64) {
    let end = real_seconds() + seconds;
    while real_seconds() < end {
        arithmetic(1000);
    }
}

/// Runs `work`, and aborts the process if it panics. Use it for code that runs during a transfer,
/// where unwinding would let the caller free or reuse memory that is still in flight.
#[inline(always)]
pub fn without_unwinding(work: impl FnOnce()) {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| std::process::abort());
}
