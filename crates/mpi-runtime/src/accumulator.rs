//! This module updates and fetches scattered 64-bit words of a window, with one operation each.

use crate::call::{call, to_c};
use crate::{Epochs, Window};
use bench_core::Result;
use mpi::ffi;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;

/// Holds the origin buffer of each operation until a flush has completed it.
pub struct Accumulator {
    local_words: Vec<u64>,
}

impl Accumulator {
    /// Makes room for `capacity` operations between two flushes.
    pub fn new(capacity: usize) -> Self {
        Self { local_words: vec![0; capacity] }
    }

    /// Applies each `(rank, word index, value)` to the window with `MPI_Accumulate`, and then calls
    /// `MPI_Win_flush_all`. The reduction is `MPI_BXOR` if `is_xor`, and otherwise `MPI_SUM`.
    /// The caller must hold `MPI_Win_lock_all`. Updates beyond the capacity are not consumed.
    pub fn update(
        &mut self,
        epochs: &Epochs,
        is_xor: bool,
        updates: impl Iterator<Item = (usize, usize, u64)>,
    ) -> Result<()> {
        // SAFETY: the static is a constant.
        let word = unsafe { ffi::RSMPI_UINT64_T };
        // SAFETY: the statics are constants.
        let op = unsafe { if is_xor { ffi::RSMPI_BXOR } else { ffi::RSMPI_SUM } };
        self.issue_and_flush(epochs, updates, |local, rank, displacement, window| {
            // SAFETY: the target word is in the window, and the local word is kept until the flush.
            unsafe {
                call!(MPI_Accumulate(local, 1, word, rank, displacement, 1, word, op, window))
            }
        })
    }

    /// Fetches each `(rank, word index)` with `MPI_Get` into the next element of `results`, under
    /// the same conditions as `update`.
    pub fn get(
        &mut self,
        epochs: &Epochs,
        locations: impl Iterator<Item = (usize, usize)>,
        results: &mut [u64],
    ) -> Result<()> {
        let gets = locations.map(|(rank, word_index)| (rank, word_index, 0));
        self.issue_and_flush(epochs, gets, |local, rank, displacement, window| {
            // SAFETY: the target word is in the window, and the local word is kept until the flush.
            unsafe {
                let word = ffi::RSMPI_UINT64_T;
                call!(MPI_Get(local, 1, word, rank, displacement, 1, word, window))
            }
        })?;
        results.copy_from_slice(&self.local_words[..results.len()]);
        Ok(())
    }

    /// The local words are leaked unless the flush succeeds, because MPI may still be using them.
    fn issue_and_flush(
        &mut self,
        epochs: &Epochs,
        operations: impl Iterator<Item = (usize, usize, u64)>,
        call: impl Fn(*mut c_void, c_int, ffi::MPI_Aint, ffi::MPI_Win) -> Result<()>,
    ) -> Result<()> {
        let mut local_words = ManuallyDrop::new(std::mem::take(&mut self.local_words));
        issue(epochs.window, &mut local_words, operations, call)?;
        epochs.flush_all()?;
        self.local_words = ManuallyDrop::into_inner(local_words);
        Ok(())
    }
}

/// This is a separate function because the compiler then knows that `window` does not change, and
/// keeps its fields in registers throughout the loop.
fn issue(
    window: &Window,
    local_words: &mut [u64],
    operations: impl Iterator<Item = (usize, usize, u64)>,
    call: impl Fn(*mut c_void, c_int, ffi::MPI_Aint, ffi::MPI_Win) -> Result<()>,
) -> Result<()> {
    let words = window.extents.bytes_on_every_rank / 8;
    for (local, (rank, word_index, value)) in local_words.iter_mut().zip(operations) {
        assert!(rank < window.size && word_index < words, "the word is outside the window");
        *local = value;
        let displacement = to_c(word_index * 8)?;
        call((&raw mut *local).cast(), to_c(rank)?, displacement, window.raw)?;
    }
    Ok(())
}
