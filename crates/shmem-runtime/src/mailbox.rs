//! This module implements the harness's `Team` on any SHMEM library.
//!
//! A `Team` is the collective operations with which the ranks coordinate a run. Broadcasts and
//! reductions use the library's reduction. Gathers use puts and barriers: each sender puts into its
//! *slot* of the receiver's *inbox*, and the receiver reads the slots between two barriers. Nothing
//! here relies on `shmem_quiet`, `shmem_fence` or a wait, so `check` still runs if those are broken.

use crate::burst::{BurstShape, BurstTarget, PreparedBurst, TransferOp};
use crate::context::Context;
use crate::implementation::{Implementation, Segment};
use crate::reducer::SCRATCH_BYTES;
use crate::region::Region;
use crate::with_sender;
use bench_core::{Error, Reduction, Result, Team, exit_now, exit_with_error};
use bench_core::{with_length, without_length};
use std::cell::RefCell;

const INBOX_BYTES: usize = 64 << 10;

/// The most PEs that send to one receiver at a time. Any others wait for their turn. More slots
/// would be smaller, so they would not save rounds on long messages.
const MAX_SLOTS: usize = 4;

/// The mailbox ends with a page that no PE touches. Otherwise a case's memory would begin on a page
/// that other PEs keep mapped, and which therefore cannot be moved to the case's NUMA node. The size
/// must be the same on all PEs, so it is that of the largest ordinary page, which is Arm's.
const UNUSED_BYTES: usize = 64 << 10;

const ROOT: usize = 0;

/// A region of the heap that holds the inbox, and after it the scratch space of the reductions. Its
/// size does not depend on the number of PEs.
pub(crate) struct Mailbox {
    library: &'static dyn Implementation,
    region: RefCell<Region<'static>>,
}

/// One PE's part in a gather.
struct Delivery<'a> {
    /// The PEs that this PE sends its message to.
    receivers: &'a [usize],
    /// This PE's position among the PEs that send to those receivers.
    position: usize,
    /// The number of PEs that send to this PE.
    senders: usize,
}

impl Mailbox {
    /// # Safety
    /// Every PE must call this as its first allocation.
    pub unsafe fn allocate(library: &'static dyn Implementation) -> Result<Self> {
        let bytes = INBOX_BYTES + SCRATCH_BYTES + UNUSED_BYTES;
        // SAFETY: every PE makes this call, with the same size.
        let Some(region) = (unsafe { Region::symmetric(library, Segment::Heap, bytes, None) })
        else {
            let variable = library.heap_variable();
            let message =
                format!("the symmetric heap has no room for {bytes} bytes; raise {variable}");
            return Err(Error::usage(message));
        };
        Ok(Self { library, region: RefCell::new(region) })
    }

    /// Sends `bytes` as `delivery` says, and returns the messages that this PE received. This is
    /// collective.
    fn deliver(&self, bytes: &[u8], delivery: Delivery) -> Vec<Vec<u8>> {
        let team: &dyn Team = self;
        let mut message = with_length(bytes);
        message.resize(team.max(message.len()), 0);
        let most_senders = team.max(delivery.senders);
        let slots = most_senders.min(MAX_SLOTS);
        let slot_bytes = INBOX_BYTES / slots;

        let mut messages = Vec::new();
        for first_position in (0..most_senders).step_by(slots) {
            let is_own_turn = (first_position..first_position + slots).contains(&delivery.position);
            let filled_slots = delivery.senders.saturating_sub(first_position).min(slots);
            let mut received = vec![Vec::new(); filled_slots];
            for chunk in message.chunks(slot_bytes) {
                if is_own_turn {
                    self.put(chunk, delivery.position % slots * slot_bytes, delivery.receivers);
                }
                self.barrier();
                for (slot, message) in received.iter_mut().enumerate() {
                    message.extend(self.read(slot * slot_bytes, chunk.len()));
                }
                // No PE may put again until all have read their slots.
                self.barrier();
            }
            messages.extend(received.iter().map(|message| without_length(message).to_vec()));
        }
        messages
    }

    /// Writes `bytes` at `offset` of this PE's inbox, and from there to the same place on `receivers`.
    fn put(&self, bytes: &[u8], offset: usize, receivers: &[usize]) {
        self.write(offset, bytes);
        let others = receivers.iter().filter(|&&pe| pe != self.rank());
        let destinations = others.map(|&pe| BurstTarget { pe, local: offset, remote: offset });
        self.transfer(TransferOp::PutNbi, bytes.len(), destinations);
    }

    /// Moves `bytes` bytes between this PE's inbox and that of each destination.
    fn transfer(
        &self,
        op: TransferOp,
        bytes: usize,
        destinations: impl Iterator<Item = BurstTarget>,
    ) {
        let region = self.region.borrow();
        let shape = BurstShape::one_message(bytes);
        let mut context = Context::default_of(self.library);
        let mut burst = PreparedBurst::new(&mut context, &region, &region, shape, destinations);
        with_sender!(burst.sender(), |sender| sender.transfer(op));
    }

    fn write(&self, offset: usize, bytes: &[u8]) {
        let outcome = self.region.borrow_mut().memory().write(offset, bytes);
        outcome.unwrap_or_else(|error| exit_with_error(error));
    }

    fn read(&self, offset: usize, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        let outcome = self.region.borrow_mut().memory().read(offset, &mut bytes);
        outcome.unwrap_or_else(|error| exit_with_error(error));
        bytes
    }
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

    /// The other PEs contribute zeros to a bitwise or.
    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        let length = bytes.len();
        let mut words = vec![0i64; length.div_ceil(size_of::<i64>())];
        if self.rank() == root {
            bytemuck::cast_slice_mut(&mut words)[..length].copy_from_slice(bytes);
        }
        self.all_reduce(&mut words, Reduction::BitOr);
        bytes.copy_from_slice(&bytemuck::cast_slice(&words)[..length]);
    }

    fn all_reduce(&self, words: &mut [i64], reduction: Reduction) {
        let scratch = self.region.borrow().address(INBOX_BYTES, SCRATCH_BYTES).cast();
        // SAFETY: the scratch space is symmetric and aligned, and only this call uses it.
        unsafe { self.library.all_reduce(words, reduction, scratch) }
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let senders = if self.rank() == ROOT { self.size() } else { 0 };
        self.deliver(bytes, Delivery { receivers: &[ROOT], position: self.rank(), senders })
    }

    fn all_gather_within(&self, group: &[usize], bytes: &[u8]) -> Vec<Vec<u8>> {
        let position = group.binary_search(&self.rank()).expect("a PE is in its own group");
        self.deliver(bytes, Delivery { receivers: group, position, senders: group.len() })
    }

    /// Each PE leaves its message in its own first slot, and gets its peers' into the next slots.
    fn exchange(&self, peers: &[usize], bytes: &[u8]) -> Vec<u8> {
        let length = bytes.len();
        assert!((peers.len() + 1) * length <= INBOX_BYTES, "the messages must fit in the inbox");
        self.write(0, bytes);
        self.barrier();
        let source = |(index, &pe)| BurstTarget { pe, local: (index + 1) * length, remote: 0 };
        self.transfer(TransferOp::GetNbi, length, peers.iter().enumerate().map(source));
        self.barrier();
        let received = self.read(length, peers.len() * length);
        // No PE may put into an inbox until all have read theirs.
        self.barrier();
        received
    }

    fn abort(&self, status: u8) -> ! {
        self.library.global_exit(status);
        exit_now(status)
    }
}
