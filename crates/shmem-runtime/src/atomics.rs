//! This module sends bursts of atomic operations, one on each message's integer.
//!
//! A *burst* is a number of equally spaced messages to each of a list of PEs. A `Sender` holds one
//! whose bounds have been checked.

use crate::burst::{Addresses, BurstShape, Sender};
use crate::calls::{AtomicOp, AtomicOperands, ContextCalls};
use bench_core::each_index;

/// A sender whose messages are aligned integers of `BYTES` bytes.
#[derive(Clone, Copy)]
pub struct AtomicSender<'a, C, const BYTES: usize> {
    sender: Sender<'a, C>,
}

impl<'a, C: ContextCalls, const BYTES: usize> AtomicSender<'a, C, BYTES> {
    /// Panics unless every message is an aligned integer of `BYTES` bytes.
    pub fn new(sender: Sender<'a, C>) -> Self {
        const { assert!(BYTES == 4 || BYTES == 8) };
        let BurstShape { size, stride, .. } = sender.shape;
        let is_aligned = |addresses: &Addresses| addresses.remote.addr().is_multiple_of(BYTES);
        assert_eq!(size, BYTES, "each message must be one integer");
        assert!(
            stride.is_multiple_of(BYTES) && sender.destinations.iter().all(is_aligned),
            "the integers are misaligned"
        );
        Self { sender }
    }

    /// Applies `op` to every message's integer. An operation that does not fetch completes at the
    /// next [`Self::quiet`]. Both closures get the indices of the destination and of the message,
    /// and `on_fetched` also gets the value that was fetched.
    #[inline(always)]
    pub fn apply(
        self,
        op: AtomicOp,
        operands_of: impl Fn(usize, usize) -> AtomicOperands,
        mut on_fetched: impl FnMut(usize, usize, u64),
    ) {
        let Sender { context, shape, destinations, .. } = self.sender;
        for (destination, &Addresses { pe, remote, .. }) in destinations.iter().enumerate() {
            each_index(shape.messages, |message| {
                let operands = operands_of(destination, message);
                // SAFETY: `PreparedBurst` checked the bounds and the thread, and `new` the alignment.
                let fetched = unsafe {
                    let address = remote.byte_add(message * shape.stride);
                    context.atomic(op, BYTES, address, operands, pe)
                };
                on_fetched(destination, message, fetched);
            });
        }
    }

    #[inline(always)]
    pub fn quiet(self) {
        self.sender.quiet();
    }
}
