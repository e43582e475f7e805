//! This module sends and receives a series of equal two-sided messages, as OSU's point-to-point
//! benchmarks do. It checks their bounds once, so that the timed loop does little but call MPI.
//!
//! Each method completes its messages before it returns. An error ends the job, because MPI might
//! otherwise go on using buffers that the caller frees.

use crate::call::{call, check_thread, to_c};
use crate::{Allocation, Communicator};
use bench_core::{Result, exit_with_error};
use mpi::ffi;
use std::cell::Cell;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::ptr::null_mut;

const DATA_TAG: c_int = 0;
const ACKNOWLEDGEMENT_TAG: c_int = 1;

/// The messages to or from each peer.
#[derive(Clone, Copy, Debug)]
pub struct MessageSeries {
    pub messages: usize,
    pub message_bytes: usize,
    /// The bytes from one message to the next in the source, and in the destination.
    pub source_stride: usize,
    pub destination_stride: usize,
}

/// A buffer, and for each peer its rank and the offset of its first message in that buffer.
pub struct PeerBuffer<'a, 'mpi> {
    pub allocation: &'a mut Allocation<'mpi>,
    pub offsets: Vec<(usize, usize)>,
}

struct Peer {
    rank: c_int,
    first: *mut u8,
}

pub struct MessageBurst<'a, 'mpi> {
    communicator: ffi::MPI_Comm,
    series: MessageSeries,
    count: c_int,
    source: &'a mut Allocation<'mpi>,
    destination: &'a mut Allocation<'mpi>,
    receivers: Vec<Peer>,
    senders: Vec<Peer>,
    requests: Vec<ffi::MPI_Request>,
    _communicator: PhantomData<&'a ()>,
}

// SAFETY: the pointers point into the borrowed buffers, and MPI handles are not tied to a thread.
// Every method that calls MPI checks the thread.
unsafe impl Send for MessageBurst<'_, '_> {}

impl PeerBuffer<'_, '_> {
    fn resolve(&self, series: MessageSeries, stride: usize) -> Result<Vec<Peer>> {
        let last_offset = series.messages.saturating_sub(1).saturating_mul(stride);
        let span = last_offset.saturating_add(series.message_bytes);
        let peer = |&(rank, offset): &(usize, usize)| {
            Ok(Peer { rank: to_c(rank)?, first: self.allocation.address_of(offset, span) })
        };
        self.offsets.iter().map(peer).collect()
    }
}

#[inline(always)]
fn end_job_on_error(outcome: Result<()>) {
    if let Err(error) = outcome {
        exit_with_error(error);
    }
}

impl<'a, 'mpi> MessageBurst<'a, 'mpi> {
    /// Panics if a message would lie outside its buffer. Nothing else may use the communicator.
    pub fn new(
        communicator: &'a Communicator<'mpi>,
        series: MessageSeries,
        source: PeerBuffer<'a, 'mpi>,
        destination: PeerBuffer<'a, 'mpi>,
    ) -> Result<Self> {
        let receivers = source.resolve(series, series.source_stride)?;
        let senders = destination.resolve(series, series.destination_stride)?;
        let request_count =
            (receivers.len() + senders.len()).saturating_mul(series.messages.max(1));
        to_c::<c_int>(request_count)?;
        Ok(Self {
            communicator: communicator.raw,
            series,
            count: to_c(series.message_bytes)?,
            source: source.allocation,
            destination: destination.allocation,
            receivers,
            senders,
            // SAFETY: the static is a constant.
            requests: vec![unsafe { ffi::RSMPI_REQUEST_NULL }; request_count],
            _communicator: PhantomData,
        })
    }

    /// Lends the source for stores between two calls. Panics if it is on a GPU.
    pub fn source(&mut self) -> &[Cell<u8>] {
        self.source.as_cells()
    }

    /// Lends the destination for loads between two calls. Panics if it is on a GPU.
    pub fn destination(&mut self) -> &[Cell<u8>] {
        self.destination.as_cells()
    }

    /// Calls `MPI_Irecv` and `MPI_Isend` for all messages, and then `MPI_Waitall`.
    #[inline]
    pub fn exchange(&mut self) {
        check_thread();
        let MessageSeries { messages, source_stride, destination_stride, .. } = self.series;
        let Self { communicator, count, .. } = *self;
        let mut request = self.requests.as_mut_ptr();
        // SAFETY: `new` checked the bounds and made room for a request for each message. The buffers
        // stay borrowed until the wait has returned or the job has ended.
        unsafe {
            let byte = ffi::RSMPI_UINT8_T;
            for &Peer { rank, first } in &self.senders {
                for index in 0..messages {
                    let to = first.wrapping_add(index * destination_stride).cast();
                    end_job_on_error(call!(MPI_Irecv(
                        to,
                        count,
                        byte,
                        rank,
                        DATA_TAG,
                        communicator,
                        request
                    )));
                    request = request.add(1);
                }
            }
            for &Peer { rank, first } in &self.receivers {
                for index in 0..messages {
                    let from = first.wrapping_add(index * source_stride).cast();
                    end_job_on_error(call!(MPI_Isend(
                        from,
                        count,
                        byte,
                        rank,
                        DATA_TAG,
                        communicator,
                        request
                    )));
                    request = request.add(1);
                }
            }
        }
        self.wait_for_first((self.senders.len() + self.receivers.len()) * messages);
    }

    /// Sends an empty message to each rank that sends to this one, and receives those of its receivers.
    #[inline]
    pub fn acknowledge(&mut self) {
        check_thread();
        let communicator = self.communicator;
        let tag = ACKNOWLEDGEMENT_TAG;
        let (receives, sends) = self.requests.split_at_mut(self.receivers.len());
        // SAFETY: the messages have no buffers, and each call writes only to its request.
        unsafe {
            let byte = ffi::RSMPI_UINT8_T;
            for (&Peer { rank, .. }, request) in self.receivers.iter().zip(receives) {
                end_job_on_error(call!(MPI_Irecv(
                    null_mut(),
                    0,
                    byte,
                    rank,
                    tag,
                    communicator,
                    request
                )));
            }
            for (&Peer { rank, .. }, request) in self.senders.iter().zip(sends) {
                end_job_on_error(call!(MPI_Isend(
                    null_mut(),
                    0,
                    byte,
                    rank,
                    tag,
                    communicator,
                    request
                )));
            }
        }
        self.wait_for_first(self.senders.len() + self.receivers.len());
    }

    #[inline(always)]
    fn wait_for_first(&mut self, count: usize) {
        let requests = self.requests[..count].as_mut_ptr();
        // SAFETY: these requests are active, and `new` checked that their number fits an `int`.
        end_job_on_error(unsafe {
            call!(MPI_Waitall(count as c_int, requests, ffi::RSMPI_STATUSES_IGNORE))
        });
    }

    /// Sends the first message to each receiver with `MPI_Send`.
    #[inline]
    pub fn send_first(&mut self) {
        check_thread();
        for &Peer { rank, first } in &self.receivers {
            // SAFETY: `new` checked the bounds, and the call has finished with the buffer on return.
            end_job_on_error(unsafe {
                let byte = ffi::RSMPI_UINT8_T;
                call!(MPI_Send(first.cast(), self.count, byte, rank, DATA_TAG, self.communicator))
            });
        }
    }

    /// Receives the first message from each sender with `MPI_Recv`.
    #[inline]
    pub fn receive_first(&mut self) {
        check_thread();
        for &Peer { rank, first } in &self.senders {
            // SAFETY: `new` checked the bounds, and the call has finished with the buffer on return.
            end_job_on_error(unsafe {
                let byte = ffi::RSMPI_UINT8_T;
                let status = ffi::RSMPI_STATUS_IGNORE;
                call!(MPI_Recv(
                    first.cast(),
                    self.count,
                    byte,
                    rank,
                    DATA_TAG,
                    self.communicator,
                    status
                ))
            });
        }
    }
}
