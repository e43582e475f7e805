//! Two ways to send many 64-bit words to scattered places: in rounds of messages, and as one
//! accumulate each.
//!
//! MPI reads and writes only buffers of this module's own, which are leaked unless released, so
//! an error that leaves an operation in flight cannot corrupt other memory.

use crate::call::{call, fit};
use crate::{Mpi, Window};
use bench_core::{Result, Team};
use mpi::ffi;
use std::{ffi::c_int, marker::PhantomData, mem::ManuallyDrop, mem::MaybeUninit, ops::Range};

/// Rounds in which every rank of the world sends one message, perhaps empty, to every rank.
/// Only the main thread may use it, and ranks must finish with one mailbox before the next.
pub struct Mailbox<'mpi> {
    outbox: ManuallyDrop<Vec<u64>>,
    inbox: ManuallyDrop<Vec<u64>>,
    sends: Vec<ffi::MPI_Request>,
    /// This rank's message to itself, within `outbox`, until it has been received.
    own: Option<Range<usize>>,
    awaited: usize,
    /// A rank can be one round ahead of another but not two, so two tags keep rounds apart.
    tag: c_int,
    rank: usize,
    size: usize,
    yields: bool,
    _mpi: PhantomData<&'mpi ()>,
}

// SAFETY: MPI handles are plain values. Which thread makes the calls is the caller's to keep.
unsafe impl Send for Mailbox<'_> {}

impl<'mpi> Mailbox<'mpi> {
    /// A rank may send `capacity` words a round. With `yields`, a waiting rank gives way to others.
    pub fn new(mpi: &'mpi Mpi, capacity: usize, yields: bool) -> Self {
        Self {
            outbox: ManuallyDrop::new(vec![0; capacity]),
            inbox: ManuallyDrop::new(vec![0; capacity]),
            sends: Vec::with_capacity(mpi.size()),
            own: None,
            awaited: 0,
            tag: 0,
            rank: mpi.rank(),
            size: mpi.size(),
            yields,
            _mpi: PhantomData,
        }
    }

    /// Begins a round by sending a copy of `message_to(rank)` to each rank.
    pub fn send<'a>(&mut self, message_to: impl Fn(usize) -> &'a [u64]) -> Result<()> {
        assert!(self.sends.is_empty() && self.awaited == 0, "the last round has not ended");
        (self.tag, self.awaited) = (self.tag ^ 1, self.size - 1);
        let (mut unused, mut used) = (&mut self.outbox[..], 0);
        // Each rank begins with its own successor, so that they do not all call on one at once.
        for target in (self.rank + 1..self.size).chain(0..=self.rank) {
            let message = message_to(target);
            let copy = unused.split_off_mut(..message.len()).expect("a round is within capacity");
            copy.copy_from_slice(message);
            if target == self.rank {
                self.own = Some(used..used + copy.len());
                break;
            }
            used += copy.len();
            let (words, count, target) = (copy.as_ptr().cast(), fit(copy.len())?, fit(target)?);
            // SAFETY: the copy is not written again, nor freed, until `receive` has waited for it.
            unsafe {
                let (word, world) = (ffi::RSMPI_UINT64_T, ffi::RSMPI_COMM_WORLD);
                let mut request = ffi::RSMPI_REQUEST_NULL;
                call!(MPI_Isend(words, count, word, target, self.tag, world, &mut request))?;
                self.sends.push(request);
            }
        }
        Ok(())
    }

    /// This rank's own message, then the others as they come, then `None`, which ends the round.
    pub fn receive(&mut self) -> Result<Option<&[u64]>> {
        if let Some(own) = self.own.take() {
            return Ok(Some(&self.outbox[own]));
        }
        if self.awaited == 0 {
            while let Some(&request) = self.sends.last() {
                self.wait(request)?;
                self.sends.pop();
            }
            return Ok(None);
        }
        let (words, capacity) = (self.inbox.as_mut_ptr().cast(), fit(self.inbox.len())?);
        let mut count = 0;
        // SAFETY: the inbox holds `capacity` words, and is not read until the receive is complete.
        unsafe {
            let (word, world, any) =
                (ffi::RSMPI_UINT64_T, ffi::RSMPI_COMM_WORLD, ffi::RSMPI_ANY_SOURCE);
            let mut request = ffi::RSMPI_REQUEST_NULL;
            call!(MPI_Irecv(words, capacity, word, any, self.tag, world, &mut request))?;
            let status = self.wait(request)?;
            call!(MPI_Get_count(status.as_ptr(), word, &mut count))?;
        }
        self.awaited -= 1;
        Ok(Some(&self.inbox[..count as usize]))
    }

    fn wait(&self, mut request: ffi::MPI_Request) -> Result<MaybeUninit<ffi::MPI_Status>> {
        let (mut status, mut done) = (MaybeUninit::zeroed(), 0);
        loop {
            // SAFETY: the request is active, and the call writes only to the variables given.
            unsafe { call!(MPI_Test(&mut request, &mut done, status.as_mut_ptr())) }?;
            if done != 0 {
                return Ok(status);
            } else if self.yields {
                std::thread::yield_now();
            }
        }
    }

    /// Frees the buffers, once the last round has ended.
    pub fn release(self) {
        assert!(self.sends.is_empty() && self.awaited == 0, "the last round has not ended");
        drop([self.outbox, self.inbox].map(ManuallyDrop::into_inner));
    }
}

/// The origin of accumulates, which must keep each value until it is flushed.
pub struct Accumulator(ManuallyDrop<Vec<u64>>);

impl Accumulator {
    /// Makes room for `capacity` accumulates between two flushes.
    pub fn new(capacity: usize) -> Self {
        Self(ManuallyDrop::new(vec![0; capacity]))
    }

    /// XORs each `(rank, word, value)` into the window with `MPI_Accumulate`, and then completes
    /// them with `MPI_Win_flush_all`. The caller holds `lock_all`. Returns how many there were;
    /// no more than the capacity are taken from `updates`.
    pub fn xor(
        &mut self,
        window: &Window,
        updates: impl Iterator<Item = (usize, usize, u64)>,
    ) -> Result<u64> {
        let mut count = 0;
        for (origin, (rank, word, value)) in self.0.iter_mut().zip(updates) {
            assert!(word < window.bytes / 8, "the word lies outside the window");
            *origin = value;
            let (origin, target) = ((&raw const *origin).cast(), fit(rank)?);
            let at = window.starts[rank] as ffi::MPI_Aint + fit::<ffi::MPI_Aint>(word * 8)?;
            // SAFETY: the word is inside the live window, and the origin is not written again
            // before the flush below.
            unsafe {
                let (word, xor) = (ffi::RSMPI_UINT64_T, ffi::RSMPI_BXOR);
                call!(MPI_Accumulate(origin, 1, word, target, at, 1, word, xor, window.raw))?;
            }
            count += 1;
        }
        window.flush_all().map(|()| count)
    }

    /// Frees the buffer. The last `xor` must have succeeded.
    pub fn release(self) {
        drop(ManuallyDrop::into_inner(self.0));
    }
}
