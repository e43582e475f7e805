//! This module exchanges two-sided messages of 64-bit words, in steps that all ranks take together.
//!
//! A *step* is one exchange. Each rank calls `send` once, and then `receive` until it returns
//! `None`.

use crate::Mpi;
use crate::call::{call, check_thread, to_c};
use bench_core::{Result, Team};
use mpi::ffi;
use std::ffi::c_int;
use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::sync::atomic::AtomicU64;

/// Each step has its own tag, modulo this. No rank is ever this many steps ahead of another.
const TAGS: c_int = 128;

/// In each step, every rank sends one message, which may be empty, to each of several ranks at a
/// fixed stride after its own. All ranks must finish with one mailbox before they use another.
pub struct Mailbox<'mpi> {
    /// The messages of this step. The first is this rank's message to itself.
    outbox: Vec<Vec<AtomicU64>>,
    inbox: Vec<u64>,
    send_requests: Vec<ffi::MPI_Request>,
    is_own_message_pending: bool,
    /// How many messages from other ranks have not yet been received in this step.
    pending_receives: usize,
    tag: c_int,
    rank: usize,
    size: usize,
    yields_while_waiting: bool,
    _mpi: PhantomData<&'mpi ()>,
}

// SAFETY: MPI handles are not tied to a thread, and every method that calls MPI checks the thread.
unsafe impl Send for Mailbox<'_> {}

impl<'mpi> Mailbox<'mpi> {
    /// `spare_buffers` has one vector for each message of a step. No message may have more than
    /// `max_words` words. Set `yields_while_waiting` if ranks share CPUs.
    pub fn new(
        mpi: &'mpi Mpi,
        spare_buffers: Vec<Vec<AtomicU64>>,
        max_words: usize,
        yields_while_waiting: bool,
    ) -> Self {
        Self {
            send_requests: Vec::with_capacity(spare_buffers.len()),
            outbox: spare_buffers,
            inbox: vec![0; max_words],
            is_own_message_pending: false,
            pending_receives: 0,
            tag: 0,
            rank: mpi.rank(),
            size: mpi.size(),
            yields_while_waiting,
            _mpi: PhantomData,
        }
    }

    /// Begins a step. Message `i` goes to the rank `i * stride` after this one, wrapping round.
    /// Each message is replaced with an empty vector.
    pub fn send(&mut self, messages: &mut [Vec<AtomicU64>], stride: usize) -> Result<()> {
        check_thread();
        assert!(self.is_between_steps(), "the previous step has not ended");
        self.tag = (self.tag + 1) % TAGS;
        self.pending_receives = messages.len() - 1;
        self.is_own_message_pending = true;
        let outbox = &mut self.outbox[..messages.len()];
        outbox.iter_mut().for_each(Vec::clear);
        outbox.swap_with_slice(messages);
        for (index, message) in outbox.iter().enumerate().skip(1) {
            let words = message.as_ptr().cast();
            let count = to_c(message.len())?;
            let destination = to_c((self.rank + index * stride) % self.size)?;
            // SAFETY: the message is neither changed nor freed until `receive` has waited for it.
            unsafe {
                let word = ffi::RSMPI_UINT64_T;
                let world = ffi::RSMPI_COMM_WORLD;
                let mut request = ffi::RSMPI_REQUEST_NULL;
                call!(MPI_Isend(words, count, word, destination, self.tag, world, &mut request))?;
                self.send_requests.push(request);
            }
        }
        Ok(())
    }

    /// Returns the next message of this step with its sender: first this rank's own, and then the
    /// others as they arrive. After the last message it ends the step and returns `None`.
    pub fn receive(&mut self) -> Result<Option<(usize, &[AtomicU64])>> {
        check_thread();
        if self.is_own_message_pending {
            self.is_own_message_pending = false;
            return Ok(Some((self.rank, &self.outbox[0])));
        }
        if self.pending_receives == 0 {
            while let Some(&request) = self.send_requests.last() {
                self.wait(request)?;
                self.send_requests.pop();
            }
            return Ok(None);
        }
        // After an error MPI may still write to the inbox, so the inbox is then leaked.
        let mut inbox = ManuallyDrop::new(std::mem::take(&mut self.inbox));
        let words = inbox.as_mut_ptr().cast();
        let capacity = to_c(inbox.len())?;
        let mut count = 0;
        // SAFETY: the inbox holds `capacity` words, and is not read until the receive is complete.
        // The status was zeroed, and contains only integers.
        let sender = unsafe {
            let word = ffi::RSMPI_UINT64_T;
            let world = ffi::RSMPI_COMM_WORLD;
            let any_source = ffi::RSMPI_ANY_SOURCE;
            let mut request = ffi::RSMPI_REQUEST_NULL;
            call!(MPI_Irecv(words, capacity, word, any_source, self.tag, world, &mut request))?;
            let status = self.wait(request)?;
            call!(MPI_Get_count(status.as_ptr(), word, &mut count))?;
            status.assume_init().MPI_SOURCE
        };
        self.inbox = ManuallyDrop::into_inner(inbox);
        self.pending_receives -= 1;
        let message: *mut [u64] = &raw mut self.inbox[..count as usize];
        // SAFETY: the words are borrowed exclusively, and on 64-bit targets are laid out as atomics.
        Ok(Some((sender as usize, unsafe { &*(message as *const [AtomicU64]) })))
    }

    fn wait(&self, mut request: ffi::MPI_Request) -> Result<MaybeUninit<ffi::MPI_Status>> {
        let mut status = MaybeUninit::zeroed();
        let mut is_complete = 0;
        loop {
            // SAFETY: the request is active, and the call writes only to the variables given.
            unsafe { call!(MPI_Test(&mut request, &mut is_complete, status.as_mut_ptr())) }?;
            if is_complete != 0 {
                return Ok(status);
            }
            if self.yields_while_waiting {
                std::thread::yield_now();
            }
        }
    }

    fn is_between_steps(&self) -> bool {
        self.send_requests.is_empty() && self.pending_receives == 0
    }
}

/// In the middle of a step MPI may still read the outbox, so the outbox is then leaked.
impl Drop for Mailbox<'_> {
    fn drop(&mut self) {
        if !self.is_between_steps() {
            std::mem::forget(std::mem::take(&mut self.outbox));
        }
    }
}
