//! This module holds the memory and the checked arguments of an exchange's messages.

use crate::call::{call, to_c};
use crate::{Allocation, CommittedType, MemorySource, Mpi};
use bench_core::Result;
use bench_core::strided::{Strided, WORD_BYTES};
use mpi::ffi;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;

/// A message to or from a rank of `MPI_COMM_WORLD`.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub rank: usize,
    pub tag: usize,
    pub words: Strided,
}

/// The messages that are in flight together.
pub struct MessageSet {
    pub sends: Vec<Message>,
    pub receives: Vec<Message>,
}

pub(super) struct PreparedMessage<'mpi> {
    pub address: *mut c_void,
    pub count: c_int,
    pub datatype: CommittedType<'mpi>,
    pub rank: c_int,
    pub tag: c_int,
}

pub(super) struct PreparedSet<'mpi> {
    pub sends: Vec<PreparedMessage<'mpi>>,
    pub receives: Vec<PreparedMessage<'mpi>>,
}

/// It stays on the main thread.
pub struct PreparedMessages<'mpi> {
    pub(super) mpi: &'mpi Mpi,
    allocation: ManuallyDrop<Allocation<'mpi>>,
    pub(super) sets: Vec<PreparedSet<'mpi>>,
    set_in_flight: Cell<Option<usize>>,
}

impl<'mpi> PreparedMessages<'mpi> {
    /// Allocates `words` words. Panics if a message lies outside them.
    pub fn new(mpi: &'mpi Mpi, words: usize, sets: &[MessageSet]) -> Result<Self> {
        let bytes = words.saturating_mul(WORD_BYTES);
        let allocation = ManuallyDrop::new(Allocation::new(MemorySource::Host, bytes)?);
        let prepare = |message: &Message| {
            assert!(message.words.fits(words), "{message:?} is outside the memory");
            let (count, datatype) = CommittedType::for_words(message.words)?;
            let address = allocation.start().wrapping_add(message.words.start * WORD_BYTES).cast();
            let rank = to_c(message.rank)?;
            Ok(PreparedMessage { address, count, datatype, rank, tag: to_c(message.tag)? })
        };
        let mut prepared_sets = Vec::new();
        for set in sets {
            let sends = set.sends.iter().map(prepare).collect::<Result<_>>()?;
            let receives = set.receives.iter().map(prepare).collect::<Result<_>>()?;
            prepared_sets.push(PreparedSet { sends, receives });
        }
        Ok(Self { mpi, allocation, sets: prepared_sets, set_in_flight: Cell::new(None) })
    }

    pub(super) fn memory(&self) -> &[Cell<u64>] {
        let words = self.allocation.bytes() / WORD_BYTES;
        // SAFETY: the pages are mapped until `free`, and only this thread can get the cells.
        unsafe { std::slice::from_raw_parts(self.allocation.start().cast(), words) }
    }

    /// Notes that the messages of `set` are about to be started.
    #[inline(always)]
    pub(super) fn begin(&self, set: usize) {
        assert!(self.set_in_flight.replace(Some(set)).is_none(), "messages are still in flight");
    }

    /// Waits for the requests of `set`, which must be all that were started for it.
    #[inline(always)]
    pub(super) fn complete(&self, set: usize, requests: &Requests) -> Result<()> {
        assert!(self.set_in_flight.get() == Some(set), "these messages were not started");
        // SAFETY: every request is null, inactive or active, and the call writes only to them.
        unsafe {
            call!(MPI_Waitall(requests.count(), requests.first(), ffi::RSMPI_STATUSES_IGNORE))
        }?;
        self.end();
        Ok(())
    }

    /// Notes that no message is in flight any more.
    #[inline(always)]
    pub(super) fn end(&self) {
        self.set_in_flight.set(None);
    }

    pub(super) fn free(self) {
        assert!(self.set_in_flight.get().is_none(), "messages are still in flight");
        drop(ManuallyDrop::into_inner(self.allocation));
    }
}

/// An array of requests that MPI may change through a shared reference.
pub(super) struct Requests(pub Vec<Cell<ffi::MPI_Request>>);

impl Requests {
    pub fn null(count: usize) -> Self {
        // SAFETY: the static is a constant.
        Self(vec![Cell::new(unsafe { ffi::RSMPI_REQUEST_NULL }); count])
    }

    #[inline(always)]
    pub fn count(&self) -> c_int {
        self.0.len() as c_int
    }

    #[inline(always)]
    pub fn first(&self) -> *mut ffi::MPI_Request {
        self.0.as_ptr().cast_mut().cast()
    }
}
