//! This module runs the GIN loops on a CPU, over memory that the ranks share.

use super::launch::{KernelLaunch, LaunchLimits};
use super::sys::{self, Addresses, BlockReport, COUNTERS_BYTES, MAX_LOAD_STORE_RANKS};
use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicU64, Ordering};

const PAGE_BYTES: u64 = 4096;

/// One rank's view of every rank's segment of shared memory.
///
/// A segment begins with the signals and counters, on pages of their own. One buffer follows, which
/// serves as both the local and the exposed buffer.
///
/// The loops may copy bytes that other threads are copying too, as a NIC would. Rust code therefore
/// accesses a segment only as atomics, and leaves every copy to the loops' own C++ routine.
pub struct Segments<'a> {
    own: &'a [AtomicU64],
    all: Vec<&'a [AtomicU64]>,
    contexts: u32,
    buffer_bytes: u64,
}

/// Returns the offset of the buffer in a segment.
fn buffer_offset(contexts: u32) -> u64 {
    (u64::from(contexts) * COUNTERS_BYTES).next_multiple_of(PAGE_BYTES)
}

impl<'a> Segments<'a> {
    /// Returns the size of a segment, which includes a spare page for alignment.
    pub fn size(contexts: u32, buffer_bytes: u64) -> u64 {
        let whole_words = buffer_bytes.div_ceil(8).saturating_mul(8);
        whole_words.saturating_add(PAGE_BYTES + buffer_offset(contexts))
    }

    /// Each segment must start at the same offset within a page in every rank's address space.
    pub fn new(
        segments: impl Iterator<Item = &'a [AtomicU64]>,
        rank: usize,
        contexts: u32,
        buffer_bytes: u64,
    ) -> Self {
        let needed = Self::size(contexts, buffer_bytes);
        let mut all = Vec::new();
        for segment in segments {
            assert!(size_of_val(segment) as u64 >= needed, "a segment is too small");
            let padding = segment.as_ptr().align_offset(PAGE_BYTES as usize);
            all.push(&segment[padding..]);
        }
        assert!(all.len() <= MAX_LOAD_STORE_RANKS as usize);
        Self { own: all[rank], all, contexts, buffer_bytes }
    }

    /// Zeroes this rank's segment. No rank may run a loop until all ranks have done so.
    pub fn clear(&self) {
        for word in self.own {
            word.store(0, Ordering::Relaxed);
        }
    }

    pub fn write(&self, offset: u64, data: &[u8]) {
        let bytes = data.len() as u64;
        let to = self.checked_pointer(self.own, offset, bytes);
        // SAFETY: the range is in bounds, and `data` cannot overlap atomics.
        unsafe { sys::farside_gin_copy(to, data.as_ptr().cast(), bytes) }
    }

    pub fn read(&self, offset: u64, data: &mut [u8]) {
        let bytes = data.len() as u64;
        let from = self.checked_pointer(self.own, offset, bytes);
        // SAFETY: the range is in bounds, and `data` cannot overlap atomics.
        unsafe { sys::farside_gin_copy(data.as_mut_ptr().cast(), from, bytes) }
    }

    /// Runs one block on the calling thread, and calls `on_progress` regularly while it advances.
    pub fn run(
        &self,
        launch: KernelLaunch,
        block: u32,
        on_progress: &dyn Fn(),
    ) -> Result<(), BlockReport> {
        unsafe extern "C" fn call_closure(closure: *mut c_void) {
            // SAFETY: `run` passed a pointer to its own `on_progress` argument.
            let on_progress = unsafe { *closure.cast::<&dyn Fn()>() };
            on_progress();
        }

        let args = launch.validate(LaunchLimits {
            buffer_bytes: self.buffer_bytes,
            contexts: self.contexts,
            ranks: self.all.len() as u32,
        });
        assert!(block < args.blocks);
        // The entries beyond the last rank are never used.
        let segment_of = |rank: usize| self.all.get(rank).unwrap_or(&self.own);
        let buffer_in = |segment| self.checked_pointer(segment, 0, self.buffer_bytes);
        let addresses = Addresses {
            local: buffer_in(self.own),
            routes: launch.routes.as_ptr(),
            remote: std::array::from_fn(|rank| buffer_in(segment_of(rank))),
            counters: std::array::from_fn(|rank| segment_of(rank).as_ptr() as _),
        };
        let closure = (&raw const on_progress).cast_mut().cast();
        let mut report = BlockReport::EMPTY;
        // SAFETY: the launch fits every segment, and they all stay borrowed during the call.
        unsafe {
            sys::farside_gin_host(
                &args,
                &addresses,
                block,
                Some(call_closure),
                closure,
                &mut report,
            )
        };
        report.into_result()
    }

    /// Returns a pointer to a range of a segment's buffer. Panics if it is out of bounds.
    fn checked_pointer(&self, segment: &[AtomicU64], offset: u64, bytes: u64) -> *mut c_char {
        assert!(offset.checked_add(bytes).is_some_and(|end| end <= self.buffer_bytes));
        let start = (buffer_offset(self.contexts) + offset) as usize;
        segment.as_ptr().cast::<c_char>().cast_mut().wrapping_add(start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "too small")]
    fn a_size_that_would_overflow_fits_no_segment() {
        let segment: Vec<_> = (0..PAGE_BYTES).map(AtomicU64::new).collect();
        Segments::new([&segment[..]].into_iter(), 0, 1, u64::MAX - PAGE_BYTES);
    }
}
