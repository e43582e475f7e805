//! This module defines the two control measurements that need only one CPU. Do not change their work,
//! because their times could then not be compared with those in earlier result files.

use super::trials::median_seconds;
use memmap2::MmapOptions;
use std::hint::black_box;

const COMPUTE_STEPS: u64 = 50_000;

/// More than a core's own caches hold on most processors, counting source and destination.
const COPY_BYTES: usize = 2 << 20;

/// The seconds for a fixed amount of integer arithmetic.
pub fn compute() -> Option<f64> {
    median_seconds(|_| {
        black_box(mix(black_box([1, 2, 3, 4, 5, 6, 7, 8])));
        true
    })
}

/// The eight values are independent, so they keep all of the core's arithmetic units busy. The loop
/// therefore slows down when the core's other hardware thread works, which a single chain of
/// dependent instructions would not.
///
/// It uses no iterators, because a debug build would then take much longer.
#[inline(never)]
fn mix(values: [u64; 8]) -> [u64; 8] {
    let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h] = values;
    let mut step = COMPUTE_STEPS;
    while step > 0 {
        a = (a ^ step).rotate_left(5);
        b = (b ^ step).rotate_left(5);
        c = (c ^ step).rotate_left(5);
        d = (d ^ step).rotate_left(5);
        e = (e ^ step).rotate_left(5);
        f = (f ^ step).rotate_left(5);
        g = (g ^ step).rotate_left(5);
        h = (h ^ step).rotate_left(5);
        step -= 1;
    }
    [a, b, c, d, e, f, g, h]
}

/// The seconds for one copy of [`COPY_BYTES`].
pub fn copy() -> Option<f64> {
    // Freeing a large block of the heap would raise glibc's threshold for using `mmap`, and so
    // change where the benchmark's buffers lie.
    let mut memory = MmapOptions::new().len(2 * COPY_BYTES).populate().map_anon().ok()?;
    let (source, destination) = memory.split_at_mut(COPY_BYTES);
    source.fill(1);
    median_seconds(|_| {
        black_box(&mut *destination).copy_from_slice(source);
        true
    })
}
