//! This module exchanges messages with non-blocking or persistent point-to-point calls. The
//! receives are started first, so that fewer messages arrive unexpected.

use super::TwoSidedExchange;
use super::prepared::{PreparedMessage, PreparedMessages, PreparedSet, Requests};
use crate::call::call;
use bench_core::Result;
use mpi::ffi;
use std::cell::Cell;

/// Makes one request for each message of a set, with a receiving and a sending function.
macro_rules! make_requests {
    ($set:expr, $requests:expr, $receive:ident, $send:ident) => {{
        let (receive_requests, send_requests) = $requests.0.split_at($set.receives.len());
        make_requests!($receive, &$set.receives, receive_requests);
        make_requests!($send, &$set.sends, send_requests);
    }};
    ($function:ident, $messages:expr, $requests:expr) => {
        for (message, request) in std::iter::zip($messages, $requests) {
            let PreparedMessage { address, count, ref datatype, rank, tag } = *message;
            // SAFETY: the message lies in memory that is kept for as long as it is in flight.
            unsafe {
                let world = ffi::RSMPI_COMM_WORLD;
                call!($function(address, count, datatype.raw, rank, tag, world, request.as_ptr()))
            }?;
        }
    };
}

fn requests_for_each_set(messages: &PreparedMessages) -> Vec<Requests> {
    let for_set = |set: &PreparedSet| Requests::null(set.receives.len() + set.sends.len());
    messages.sets.iter().map(for_set).collect()
}

/// Uses `MPI_Irecv`, `MPI_Isend` and `MPI_Waitall`.
pub struct NonblockingExchange<'mpi> {
    messages: PreparedMessages<'mpi>,
    requests: Vec<Requests>,
}

impl<'mpi> NonblockingExchange<'mpi> {
    pub fn new(messages: PreparedMessages<'mpi>) -> Self {
        Self { requests: requests_for_each_set(&messages), messages }
    }
}

impl TwoSidedExchange for NonblockingExchange<'_> {
    fn memory(&self) -> &[Cell<u64>] {
        self.messages.memory()
    }

    #[inline(always)]
    fn start(&self, set: usize) -> Result<()> {
        self.messages.begin(set);
        make_requests!(self.messages.sets[set], self.requests[set], MPI_Irecv, MPI_Isend);
        Ok(())
    }

    #[inline(always)]
    fn wait(&self, set: usize) -> Result<()> {
        self.messages.complete(set, &self.requests[set])
    }

    fn free(self) -> Result<()> {
        self.messages.free();
        Ok(())
    }
}

/// Uses `MPI_Startall` and `MPI_Waitall`, on requests from `MPI_Recv_init` and `MPI_Send_init`.
pub struct PersistentExchange<'mpi> {
    messages: PreparedMessages<'mpi>,
    requests: Vec<Requests>,
}

impl<'mpi> PersistentExchange<'mpi> {
    pub fn new(messages: PreparedMessages<'mpi>) -> Result<Self> {
        let requests = requests_for_each_set(&messages);
        for (set, requests) in messages.sets.iter().zip(&requests) {
            make_requests!(set, requests, MPI_Recv_init, MPI_Send_init);
        }
        Ok(Self { messages, requests })
    }
}

impl TwoSidedExchange for PersistentExchange<'_> {
    fn memory(&self) -> &[Cell<u64>] {
        self.messages.memory()
    }

    #[inline(always)]
    fn start(&self, set: usize) -> Result<()> {
        self.messages.begin(set);
        let requests = &self.requests[set];
        // SAFETY: the requests are inactive, and their memory is kept while they are active.
        unsafe { call!(MPI_Startall(requests.count(), requests.first())) }
    }

    #[inline(always)]
    fn wait(&self, set: usize) -> Result<()> {
        self.messages.complete(set, &self.requests[set])
    }

    fn free(self) -> Result<()> {
        self.messages.free();
        for request in self.requests.iter().flat_map(|requests| &requests.0) {
            // SAFETY: the request is inactive, and is not used again.
            unsafe { call!(MPI_Request_free(request.as_ptr())) }?;
        }
        Ok(())
    }
}
