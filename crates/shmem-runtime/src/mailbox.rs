//! This module implements the harness's `Team` with puts and barriers alone, so that it works on
//! every SHMEM library.
//!
//! A `Team` is the barrier, broadcast and gather with which the ranks coordinate a run. Every PE
//! has one *slot* for each sender. In a *round*, the senders put into their slots, and the
//! receivers read them between two barriers.

use crate::burst::{BurstShape, BurstTarget, PreparedBurst, TransferOp};
use crate::context::Context;
use crate::implementation::{Implementation, Segment};
use crate::region::Region;
use crate::with_sender;
use bench_core::{Error, Result, Team, exit_now, exit_with_error};
use std::cell::RefCell;
use std::ops::Range;

/// The bytes that each PE can send in one round. Longer messages take several rounds.
const SLOT_BYTES: usize = 1024;

const ROOT: usize = 0;

/// A region of the heap with one slot for each sending PE.
pub(crate) struct Mailbox {
    library: &'static dyn Implementation,
    slots: RefCell<Region<'static>>,
}

impl Mailbox {
    /// # Safety
    /// Every PE must call this as its first allocation.
    pub unsafe fn allocate(library: &'static dyn Implementation) -> Result<Self> {
        let bytes = SLOT_BYTES * library.n_pes();
        // SAFETY: every PE makes this call, and the size depends only on the number of PEs.
        let Some(slots) = (unsafe { Region::symmetric(library, Segment::Heap, bytes, None) })
        else {
            let variable = library.heap_variable();
            let message =
                format!("the symmetric heap has no room for {bytes} bytes; raise {variable}");
            return Err(Error::usage(message));
        };
        Ok(Self { library, slots: RefCell::new(slots) })
    }

    /// Writes `bytes` to this PE's slot on each of `receivers`.
    fn send(&self, bytes: &[u8], receivers: Range<usize>) {
        if bytes.is_empty() {
            return;
        }
        let mut slots = self.slots.borrow_mut();
        let offset = SLOT_BYTES * self.rank();
        slots.memory().write(offset, bytes).unwrap_or_else(|error| exit_with_error(error));
        let others = receivers.filter(|&pe| pe != self.rank());
        let destinations = others.map(|pe| BurstTarget { pe, local: offset, remote: offset });
        let shape = BurstShape::one_message(bytes.len());
        let mut context = Context::default_of(self.library);
        let mut burst = PreparedBurst::new(&mut context, &slots, &slots, shape, destinations);
        with_sender!(burst.sender(), |sender| sender.transfer(TransferOp::PutNbi));
    }

    /// Runs one collective round. This PE sends `bytes` to each of `receivers`, and returns what it
    /// received from the first PEs. `lengths` has the length of each of their messages.
    fn round(&self, bytes: &[u8], receivers: Range<usize>, lengths: &[usize]) -> Vec<Vec<u8>> {
        self.send(bytes, receivers);
        self.barrier();
        let mut slots = self.slots.borrow_mut();
        let mut received = Vec::new();
        for (pe, &length) in lengths.iter().enumerate() {
            let mut message = vec![0; length];
            let outcome = slots.memory().read(SLOT_BYTES * pe, &mut message);
            outcome.unwrap_or_else(|error| exit_with_error(error));
            received.push(message);
        }
        // No PE may start the next round until all have read their slots.
        self.barrier();
        received
    }

    /// Returns the root's `bytes`, which are `length` long and fit in one slot.
    fn broadcast_chunk(&self, bytes: &[u8], length: usize) -> Vec<u8> {
        let sent = if self.rank() == ROOT { bytes } else { &[] };
        self.round(sent, 0..self.size(), &[length]).swap_remove(ROOT)
    }

    fn broadcast_length(&self, length: usize) -> usize {
        let encoded = encode_length(length);
        decode_length(&self.broadcast_chunk(&encoded, encoded.len()))
    }

    /// Returns every PE's `length` on the root, and nothing elsewhere.
    fn gather_lengths(&self, length: usize) -> Vec<usize> {
        let encoded = encode_length(length);
        let senders = if self.rank() == ROOT { self.size() } else { 0 };
        let received = self.round(&encoded, ROOT..ROOT + 1, &vec![encoded.len(); senders]);
        received.iter().map(|bytes| decode_length(bytes)).collect()
    }
}

fn encode_length(length: usize) -> [u8; 8] {
    (length as u64).to_le_bytes()
}

fn decode_length(bytes: &[u8]) -> usize {
    u64::from_le_bytes(bytes.try_into().expect("a length has 8 bytes")) as usize
}

/// The part of a message of `length` bytes that is sent in the round that begins at byte `start`.
fn chunk(length: usize, start: usize) -> Range<usize> {
    start.min(length)..(start + SLOT_BYTES).min(length)
}

impl Team for Mailbox {
    fn rank(&self) -> usize {
        self.library.my_pe()
    }

    fn size(&self) -> usize {
        self.library.n_pes()
    }

    fn barrier(&self) {
        self.library.barrier_all();
    }

    fn broadcast(&self, bytes: &mut Vec<u8>) {
        let length = self.broadcast_length(bytes.len());
        let own = std::mem::take(bytes);
        for start in (0..length).step_by(SLOT_BYTES) {
            let own_chunk = &own[chunk(own.len(), start)];
            bytes.extend(self.broadcast_chunk(own_chunk, chunk(length, start).len()));
        }
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let lengths = self.gather_lengths(bytes.len());
        let longest = self.broadcast_length(lengths.iter().copied().max().unwrap_or(0));
        let mut messages = vec![Vec::new(); lengths.len()];
        for start in (0..longest).step_by(SLOT_BYTES) {
            let chunk_lengths: Vec<_> =
                lengths.iter().map(|&length| chunk(length, start).len()).collect();
            let own_chunk = &bytes[chunk(bytes.len(), start)];
            let received = self.round(own_chunk, ROOT..ROOT + 1, &chunk_lengths);
            for (message, part) in messages.iter_mut().zip(received) {
                message.extend(part);
            }
        }
        messages
    }

    fn abort(&self, status: u8) -> ! {
        self.library.global_exit(status);
        exit_now(status)
    }
}
