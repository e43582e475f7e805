//! This module wraps a window of 64-bit words whose operations have both their ends in the window.
//!
//! The operations are checked once, when they are prepared, and may stay in flight between calls.
//! That is safe because their memory is kept until the window is freed.

use crate::call::{call, constants, to_c};
use crate::notifier::ONE;
use crate::{CommittedType, Communicator, Epochs, Window, WindowKind, WindowMemory};
use bench_core::strided::{Strided, StridedCopy, StridedWords, WORD_BYTES};
use bench_core::{Error, Result};
use mpi::ffi;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicU64;

/// Some words of this rank's memory, and as many words of another rank's.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub rank: usize,
    pub local: Strided,
    pub remote: Strided,
}

/// Names a list of transfers that one `WordWindow` has prepared.
#[derive(Clone, Copy, Debug)]
pub struct TransferList(usize);

/// It stays on the main thread, and needs MPI's unified memory model.
pub struct WordWindow<'mpi> {
    window: Window<'mpi>,
    words: *const [Cell<u64>],
    lists: Vec<Vec<PreparedTransfer<'mpi>>>,
}

struct PreparedTransfer<'mpi> {
    local: *mut c_void,
    local_count: c_int,
    local_type: CommittedType<'mpi>,
    rank: c_int,
    displacement: ffi::MPI_Aint,
    remote_count: c_int,
    remote_type: CommittedType<'mpi>,
}

impl<'mpi> WordWindow<'mpi> {
    /// This is collective. Its arguments and its errors are those of [`Window::new`].
    pub fn new(
        communicator: &Communicator<'mpi>,
        memory: WindowMemory<'mpi>,
        groups: [&[usize]; 2],
    ) -> Result<Self> {
        let window = Window::new(communicator, memory, groups)?;
        if !is_unified(&window)? {
            window.free()?;
            return Err(Error::unsupported(
                "this window has MPI's separate memory model, which forbids stores while other ranks \
                 put; use another --window-kind",
            ));
        }
        let words = std::ptr::from_ref(window.words()?) as *const [Cell<u64>];
        Ok(Self { window, words, lists: Vec::new() })
    }

    /// This rank's words.
    #[inline(always)]
    pub fn memory(&self) -> &[Cell<u64>] {
        // SAFETY: the words are aligned and mapped until `free`, and only this thread can get them.
        unsafe { &*self.words }
    }

    /// One of this rank's words, for polling.
    #[inline(always)]
    pub fn atomic(&self, word: usize) -> &AtomicU64 {
        // SAFETY: the word is aligned, and only this thread accesses it in this process.
        unsafe { AtomicU64::from_ptr(self.memory()[word].as_ptr()) }
    }

    #[inline(always)]
    pub fn epochs(&self) -> Epochs<'_> {
        self.window.epochs_on_checked_thread()
    }

    pub fn component(&self) -> Option<String> {
        self.window.component()
    }

    /// Panics if a transfer's ends differ in length, or one of them lies outside the window.
    pub fn prepare(
        &mut self,
        transfers: impl IntoIterator<Item = Transfer>,
    ) -> Result<TransferList> {
        let mut list = Vec::new();
        for Transfer { rank, local, remote } in transfers {
            let extent = self.window.extents.of(rank);
            let fits = local.fits(self.words.len()) && remote.fits(extent.bytes / WORD_BYTES);
            assert!(fits && local.words() == remote.words(), "cannot move {local:?} to {remote:?}");
            let (local_count, local_type) = CommittedType::for_words(local)?;
            let (remote_count, remote_type) = CommittedType::for_words(remote)?;
            list.push(PreparedTransfer {
                local: self.window.base.wrapping_add(local.start * WORD_BYTES).cast(),
                local_count,
                local_type,
                rank: to_c(rank)?,
                displacement: extent.displacement(remote.start * WORD_BYTES)?,
                remote_count,
                remote_type,
            });
        }
        self.lists.push(list);
        Ok(TransferList(self.lists.len() - 1))
    }

    /// Calls `MPI_Put` for each transfer.
    #[inline(always)]
    pub fn put(&self, list: TransferList) -> Result<()> {
        for each in &self.lists[list.0] {
            // SAFETY: `prepare` checked both ends, and the window keeps their memory.
            unsafe {
                call!(MPI_Put(
                    each.local,
                    each.local_count,
                    each.local_type.raw,
                    each.rank,
                    each.displacement,
                    each.remote_count,
                    each.remote_type.raw,
                    self.window.raw
                ))
            }?;
        }
        Ok(())
    }

    /// Calls `MPI_Get` for each transfer.
    #[inline(always)]
    pub fn get(&self, list: TransferList) -> Result<()> {
        for each in &self.lists[list.0] {
            // SAFETY: `prepare` checked both ends, and the window keeps their memory.
            unsafe {
                call!(MPI_Get(
                    each.local,
                    each.local_count,
                    each.local_type.raw,
                    each.rank,
                    each.displacement,
                    each.remote_count,
                    each.remote_type.raw,
                    self.window.raw
                ))
            }?;
        }
        Ok(())
    }

    /// Adds 1 to the first remote word of each transfer, with `MPI_Accumulate`.
    #[inline(always)]
    pub fn increment(&self, list: TransferList) -> Result<()> {
        let one = (&raw const ONE).cast();
        for &PreparedTransfer { rank, displacement, .. } in &self.lists[list.0] {
            // SAFETY: `prepare` checked the remote word, and the origin buffer is a static.
            unsafe {
                let word = ffi::RSMPI_UINT64_T;
                let sum = ffi::RSMPI_SUM;
                call!(MPI_Accumulate(
                    one,
                    1,
                    word,
                    rank,
                    displacement,
                    1,
                    word,
                    sum,
                    self.window.raw
                ))
            }?;
        }
        Ok(())
    }

    /// Another rank's words. Panics unless the window is shared.
    fn shared_memory(&self, rank: usize) -> Result<*const [Cell<u64>]> {
        assert!(self.window.kind() == WindowKind::Shared, "the window is not shared");
        let mut bytes = 0;
        let mut unit = 0;
        let mut base = std::ptr::null::<Cell<u64>>();
        let base_out = (&raw mut base).cast();
        // SAFETY: the window is valid, and the call writes only to the three variables.
        unsafe {
            call!(MPI_Win_shared_query(
                self.window.raw,
                to_c(rank)?,
                &mut bytes,
                &mut unit,
                base_out
            ))
        }?;
        if base.is_null() || !base.is_aligned() {
            return Err(Error::system("MPI returned a window that is not aligned to 8 bytes"));
        }
        Ok(std::ptr::slice_from_raw_parts(base, bytes as usize / WORD_BYTES))
    }

    /// In a shared window, returns the copy that does what a put of `transfer` would do.
    pub fn as_stores(&self, transfer: Transfer) -> Result<StridedCopy<'_>> {
        // SAFETY: the other rank's words are aligned and mapped until `free`.
        let remote = unsafe { &*self.shared_memory(transfer.rank)? };
        let from = StridedWords::new(self.memory(), transfer.local);
        Ok(StridedCopy::new(from, StridedWords::new(remote, transfer.remote)))
    }

    /// In a shared window, returns one word of another rank.
    pub fn atomic_of(&self, rank: usize, word: usize) -> Result<&AtomicU64> {
        // SAFETY: as above, and only this thread accesses the word in this process.
        Ok(unsafe { AtomicU64::from_ptr((&*self.shared_memory(rank)?)[word].as_ptr()) })
    }

    /// This is collective, and all epochs must be closed.
    pub fn free(self) -> Result<()> {
        self.window.free()
    }
}

fn is_unified(window: &Window) -> Result<bool> {
    let mut model = std::ptr::null::<c_int>();
    let mut is_set = 0;
    // SAFETY: the value of this attribute is the address of an `int`.
    unsafe {
        let key = constants::farside_mpi_win_model;
        call!(MPI_Win_get_attr(window.raw, key, (&raw mut model).cast(), &mut is_set))?;
        Ok(is_set != 0 && *model == constants::farside_mpi_win_unified)
    }
}
