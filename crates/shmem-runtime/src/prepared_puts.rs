//! This module makes the same non-blocking puts again and again, each with a flag, on OpenSHMEM's
//! default context.
//!
//! Both ends of every put lie in one array of symmetric words, which is freed only after a barrier
//! has completed all puts. They can therefore stay in flight between calls.

use crate::signaller::PutSignalFunction;
use crate::{SignalMethod, SymmetricWords, ffi};
use bench_core::strided::WORD_BYTES;
use std::cell::Cell;
use std::ffi::{c_int, c_ulong, c_void};

/// A put to one PE, the flag that follows it there, and the flag that this PE waits for in return.
/// All numbers but `pe` count words of the array.
#[derive(Clone, Copy, Debug)]
pub struct FlaggedPut {
    pub pe: usize,
    pub source: usize,
    pub destination: usize,
    pub words: usize,
    pub remote_flag: usize,
    pub own_flag: usize,
}

struct CheckedPut {
    pe: c_int,
    source: *mut c_void,
    destination: *mut c_void,
    bytes: usize,
    remote_flag: *mut c_ulong,
    own_flag: *mut c_ulong,
}

/// The methods that take a `list` make one call for each of its puts.
pub struct PreparedPuts<'a, const LISTS: usize> {
    words: SymmetricWords<'a>,
    lists: [Vec<CheckedPut>; LISTS],
    put_signal: Option<PutSignalFunction>,
}

impl<'a, const LISTS: usize> PreparedPuts<'a, LISTS> {
    /// Panics if a PE or a word does not exist.
    pub fn new(words: SymmetricWords<'a>, lists: [Vec<FlaggedPut>; LISTS]) -> Self {
        let check = |put: FlaggedPut| {
            let (destination, pe) = words.locate(put.pe, put.destination, put.words);
            let address = |word, count| words.locate(put.pe, word, count).0;
            CheckedPut {
                pe,
                source: address(put.source, put.words).cast(),
                destination: destination.cast(),
                bytes: put.words * WORD_BYTES,
                remote_flag: address(put.remote_flag, 1),
                own_flag: address(put.own_flag, 1),
            }
        };
        let lists = lists.map(|list| list.into_iter().map(check).collect());
        let put_signal = SignalMethod::PutSignalNbi.find_function().unwrap_or_default();
        Self { words, lists, put_signal }
    }

    /// The array, for its other calls.
    #[inline(always)]
    pub fn words(&self) -> &SymmetricWords<'a> {
        &self.words
    }

    /// This PE's words.
    pub fn memory(&self) -> &[Cell<u64>] {
        let count = self.words.own().len();
        // SAFETY: the words are aligned and mapped until `free`, and only this thread can get the cells.
        unsafe { std::slice::from_raw_parts(self.words.locate(0, 0, count).0.cast(), count) }
    }

    /// Calls `shmem_putmem_nbi`.
    #[inline(always)]
    pub fn put(&self, list: usize) {
        for &CheckedPut { pe, source, destination, bytes, .. } in &self.lists[list] {
            // SAFETY: both ends lie in the array.
            unsafe { ffi::shmem_putmem_nbi(destination, source, bytes, pe) }
        }
    }

    /// Calls `shmem_putmem_signal_nbi`, which adds 1 to the remote flag. Panics if the library lacks it.
    #[inline(always)]
    pub fn put_with_signal(&self, list: usize) {
        let put_signal = self.put_signal.expect("the library has puts with a signal");
        let add = ffi::farside_shmem_signal_add;
        for &CheckedPut { pe, source, destination, bytes, remote_flag, .. } in &self.lists[list] {
            // SAFETY: both ends and the flag lie in the array.
            unsafe { put_signal(destination, source, bytes, remote_flag.cast(), 1, add, pe) }
        }
    }

    /// Adds 1 to the remote flag atomically.
    #[inline(always)]
    pub fn increment_flags(&self, list: usize) {
        for put in &self.lists[list] {
            // SAFETY: the flag is a symmetric word.
            unsafe { ffi::shmem_ulong_atomic_add(put.remote_flag, 1, put.pe) }
        }
    }

    /// Waits until this PE's flag is at least `least`.
    #[inline(always)]
    pub fn wait_for_flags(&self, list: usize, least: u64) {
        for put in &self.lists[list] {
            // SAFETY: the flag is a symmetric word.
            unsafe { ffi::shmem_ulong_wait_until(put.own_flag, ffi::farside_shmem_cmp_ge, least) }
        }
    }

    /// This is collective.
    pub fn free(self) {
        self.words.barrier();
        self.words.free();
    }
}
