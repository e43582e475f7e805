//! Divides a range of words or updates among threads, and into chunks.

use std::ops::Range;

/// A chunk of this many words or updates takes a few milliseconds.
const CHUNK_LENGTH: u64 = 1 << 18;

/// Divides `0..total` into `parts` ranges and returns the one at `index`. If the division is not
/// exact, the first ranges are longer by one.
pub fn even_part(total: u64, index: usize, parts: usize) -> Range<u64> {
    let length = total / parts as u64;
    let remainder = total % parts as u64;
    let start = |index: u64| index * length + index.min(remainder);
    start(index as u64)..start(index as u64 + 1)
}

/// Divides long work into chunks, so that the caller can tell the watchdog of progress after each.
pub fn chunks(range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let end = range.end;
    range.step_by(CHUNK_LENGTH as usize).map(move |start| start..end.min(start + CHUNK_LENGTH))
}

/// How many chunks `0..total` has.
pub fn chunk_count(total: u64) -> u64 {
    total.div_ceil(CHUNK_LENGTH)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_and_chunks_cover_the_range_once() {
        assert_eq!([0, 1, 2].map(|index| even_part(8, index, 3)), [0..3, 3..6, 6..8]);
        assert_eq!([0, 1, 2].map(|index| even_part(1, index, 3)), [0..1, 1..1, 1..1]);
        assert_eq!(even_part(1 << 62, 1023, 1024).end, 1 << 62);
        assert!(chunks(5..600_000).flatten().eq(5..600_000));
        assert_eq!(chunks(5..5).count(), 0);
        assert_eq!(chunks(0..600_000).count() as u64, chunk_count(600_000));
    }
}
