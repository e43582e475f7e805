//! This module issues a series of one-sided operations and completes them. It checks their bounds
//! once, when the `Sender` is created, so that the timed loop does little but call MPI.
//!
//! A *destination* is a target rank, with the offsets of the first message to it. Every destination
//! gets the same number of messages. Simple messages take the fast path in `contiguous`, and all
//! others the path in `general`.

mod contiguous;
mod general;
mod messages;
mod resolved;

pub use messages::{BufferAccess, Buffers, Destination, Messages, Packing};

use crate::call::to_c;
use crate::{Completion, Epochs, LocalBuffer, Op, Window};
use bench_core::Result;
use contiguous::ContiguousCalls;
use general::GeneralCalls;
use resolved::ResolvedDestination;
use std::cell::Cell;

/// Messages that have been checked against their buffers and their window, and can be sent any
/// number of times.
///
/// If a send fails or panics between issuing its operations and completing them, MPI may still be
/// using the buffers. They are then leaked, so that nothing can free or access them.
pub struct Sender<'a, 'mpi> {
    window: &'a Window<'a>,
    buffers: &'a mut Buffers<'mpi>,
    destinations: Vec<ResolvedDestination>,
    /// The operation, if the messages take the contiguous fast path. Otherwise `general` is set.
    contiguous_op: Option<Op>,
    contiguous: ContiguousCalls,
    general: Option<GeneralCalls<'a>>,
}

// SAFETY: the pointers point into the borrowed buffers, and MPI handles are not tied to a thread.
// Every send takes an `Epochs`, which proves that the thread may call MPI.
unsafe impl Send for Sender<'_, '_> {}

impl<'a, 'mpi> Sender<'a, 'mpi> {
    /// Panics if a message would lie outside a buffer or outside the window.
    pub fn new(
        window: &'a Window<'a>,
        buffers: &'a mut Buffers<'mpi>,
        messages: Messages<'a>,
        destinations: impl Iterator<Item = Destination>,
    ) -> Result<Self> {
        let op = messages.op;
        let contiguous = ContiguousCalls::new(&messages);
        let general = if ContiguousCalls::can_send(&messages) {
            None
        } else {
            Some(GeneralCalls::new(messages, buffers)?)
        };
        let mut sender = Self {
            window,
            buffers,
            destinations: Vec::new(),
            contiguous_op: if general.is_none() { Some(op) } else { None },
            contiguous,
            general,
        };
        for destination in destinations {
            let resolved = sender.resolve(op, destination)?;
            sender.destinations.push(resolved);
        }
        if let Some(general) = &mut sender.general {
            general.reserve_requests(sender.destinations.len());
        }
        Ok(sender)
    }

    /// Checks the bounds of all messages to one destination.
    fn resolve(&self, op: Op, destination: Destination) -> Result<ResolvedDestination> {
        let Destination { rank, local_offset, remote_offset } = destination;
        for buffer in LocalBuffer::ALL {
            let bytes = self.buffers.get(buffer).bytes();
            let fits = match &self.general {
                Some(general) => general.fits_locally(buffer, local_offset, bytes),
                None => self.contiguous.fits_locally(local_offset, bytes),
            };
            assert!(fits || !op.uses(buffer), "a message is outside the {buffer:?} buffer");
        }
        let extent = self.window.extents.of(rank);
        let fits = match &self.general {
            Some(general) => general.fits_at_target(remote_offset, extent.bytes),
            None => self.contiguous.fits_at_target(remote_offset, extent.bytes),
        };
        assert!(fits, "a message is outside the window");

        let address = |buffer| self.buffers.get(buffer).start().wrapping_add(local_offset).cast();
        Ok(ResolvedDestination {
            rank: to_c(rank)?,
            displacement: extent.displacement(remote_offset)?,
            origin: address(LocalBuffer::Origin),
            result: address(LocalBuffer::Result),
            compare: address(LocalBuffer::Compare),
        })
    }

    /// Returns the rank of each destination.
    pub fn targets(&self) -> impl Iterator<Item = usize> {
        ranks_of(&self.destinations)
    }

    /// Lends a local buffer for loads and stores between two sends. Panics if it is on a GPU.
    pub fn buffer(&mut self, buffer: LocalBuffer) -> &[Cell<u8>] {
        self.buffers.get_mut(buffer).expect("no send has failed").as_cells()
    }

    /// Issues the messages and completes them. An access epoch must be open. Operations that have
    /// requests are waited for with `MPI_Waitall` before the completion call.
    #[inline(always)]
    pub fn send(&mut self, epochs: &Epochs, completion: Completion) -> Result<()> {
        self.send_overlapped(epochs, || (), completion)
    }

    /// Does the same as `send`, and calls `work` while the messages are in flight.
    #[inline(always)]
    pub fn send_overlapped(
        &mut self,
        epochs: &Epochs,
        work: impl FnOnce(),
        completion: Completion,
    ) -> Result<()> {
        self.leak_buffers_on_failure(
            epochs,
            #[inline(always)]
            |this| this.send_to(&this.destinations, epochs, work, completion),
        )
    }

    /// Sends to one destination at a time, and completes its messages before turning to the next.
    /// `open_epoch` is called first with the rank of each.
    #[inline(always)]
    pub fn send_in_turn(
        &mut self,
        epochs: &Epochs,
        open_epoch: impl Fn(usize) -> Result<()>,
        completion: Completion,
    ) -> Result<()> {
        self.leak_buffers_on_failure(
            epochs,
            #[inline(always)]
            |this| {
                this.destinations.iter().try_for_each(|destination| {
                    open_epoch(destination.rank as usize)?;
                    this.send_to(std::slice::from_ref(destination), epochs, || (), completion)
                })
            },
        )
    }

    /// Issues the messages and completes them locally with `MPI_Waitall` alone. Panics before it
    /// issues anything if the operation has no requests.
    pub fn send_and_wait_for_requests(&mut self, epochs: &Epochs) -> Result<()> {
        let has_requests = self.general.as_ref().is_some_and(GeneralCalls::has_requests);
        assert!(has_requests, "this operation has no requests to wait for");
        self.leak_buffers_on_failure(epochs, |this| {
            this.send_general(&this.destinations, epochs, || (), None)
        })
    }

    /// Runs `send`, which must complete every operation that it issues before it returns `Ok`.
    #[inline(always)]
    fn leak_buffers_on_failure(
        &mut self,
        epochs: &Epochs,
        send: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        assert!(std::ptr::eq(epochs.window, self.window), "the epochs belong to another window");
        let guard = LeakBuffersOnDrop(self);
        send(guard.0)?;
        std::mem::forget(guard);
        Ok(())
    }

    #[inline(always)]
    fn send_to(
        &self,
        destinations: &[ResolvedDestination],
        epochs: &Epochs,
        work: impl FnOnce(),
        completion: Completion,
    ) -> Result<()> {
        let Some(op) = self.contiguous_op else {
            return self.send_general(destinations, epochs, work, Some(completion));
        };
        // SAFETY: `resolve` has checked the bounds. The operations are completed below, or else the
        // caller leaks the buffers.
        unsafe { self.contiguous.issue(op, destinations, self.window.raw) }?;
        work();
        completion.call(epochs, ranks_of(destinations))
    }

    /// `completion` may be `None` only if the operation has requests.
    #[inline(never)]
    fn send_general(
        &self,
        destinations: &[ResolvedDestination],
        epochs: &Epochs,
        work: impl FnOnce(),
        completion: Option<Completion>,
    ) -> Result<()> {
        let general = self.general.as_ref().expect("messages are contiguous or general");
        // SAFETY: the buffers are borrowed exclusively, and no operation is in flight on them.
        // If an earlier send had left one in flight, the buffers would be gone and this would panic.
        unsafe { general.pack(self.buffers, destinations) };
        for destination in destinations {
            // SAFETY: `resolve` has checked the bounds. The operations are completed below, or else
            // the caller leaks the buffers.
            unsafe { general.issue(destination, self.window.raw) }?;
        }
        work();
        general.wait_for_requests()?;
        if let Some(completion) = completion {
            completion.call(epochs, ranks_of(destinations))?;
        }
        // SAFETY: the buffers are borrowed exclusively, and the operations are locally complete.
        unsafe { general.unpack(self.buffers, destinations) };
        Ok(())
    }
}

fn ranks_of(destinations: &[ResolvedDestination]) -> impl Iterator<Item = usize> {
    destinations.iter().map(|destination| destination.rank as usize)
}

/// This guard is dropped only when a send returns an error or unwinds.
struct LeakBuffersOnDrop<'guard, 'a, 'mpi>(&'guard mut Sender<'a, 'mpi>);

impl Drop for LeakBuffersOnDrop<'_, '_, '_> {
    #[cold]
    fn drop(&mut self) {
        self.0.buffers.leak();
    }
}
