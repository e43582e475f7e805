//! This module transfers messages that have gaps, either with `iput` and `iget` or with one blocking
//! put or get for each block.
//!
//! A *block* is a contiguous piece of such a message. `iput` and `iget` are OpenSHMEM's strided put
//! and get. A *burst* is the messages that a `Sender` sends to each of its destinations.

use crate::burst::{Addresses, Sender};
use crate::calls::{ContextCalls, StridedArguments, StridedFunctions};
use crate::ffi;
use bench_core::each_index;
use std::ffi::{c_int, c_void};

/// The element sizes, in bytes, for which OpenSHMEM has `iput` and `iget`.
pub const STRIDED_ELEMENT_SIZES: [usize; 5] = [1, 2, 4, 8, 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum StridedOp {
    Iput,
    Iget,
}

/// What one call transfers.
#[derive(Clone, Copy, Debug)]
pub enum BlockCall {
    /// `shmem_putmem` or `shmem_getmem`.
    Contiguous { bytes: usize },
    /// `shmem_iput` or `shmem_iget` of `count` elements. The strides count elements.
    Strided { element_bytes: usize, count: usize, local_stride: usize, remote_stride: usize },
}

/// Where the calls begin in one buffer, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct BlockOffsets {
    pub first: usize,
    pub between_messages: usize,
    /// The distance between two calls of one message.
    pub between_calls: usize,
}

impl BlockOffsets {
    #[inline(always)]
    fn of(self, message: usize, call: usize) -> usize {
        self.first + message * self.between_messages + call * self.between_calls
    }

    /// The offset at which the last call ends, if each call covers `call_span` bytes.
    fn end(self, messages: usize, calls: usize, call_span: usize) -> usize {
        let last_message = messages.saturating_sub(1).saturating_mul(self.between_messages);
        let last_call = calls.saturating_sub(1).saturating_mul(self.between_calls);
        self.first.saturating_add(last_message).saturating_add(last_call).saturating_add(call_span)
    }
}

/// A `BlockCall` with its library functions.
#[derive(Clone, Copy)]
enum ResolvedCall {
    Contiguous { bytes: usize },
    Strided { functions: StridedFunctions, count: usize, local_stride: isize, remote_stride: isize },
}

/// The calls that carry a burst's messages to one destination, and the bytes that they cover.
#[derive(Clone, Copy)]
pub struct BlockTransfer {
    op: StridedOp,
    call: ResolvedCall,
    messages: usize,
    calls_per_message: usize,
    local: BlockOffsets,
    remote: BlockOffsets,
    local_end: usize,
    remote_end: usize,
}

impl BlockTransfer {
    /// Panics if a strided call has a stride of 0, or an element size that OpenSHMEM lacks.
    pub fn new(
        op: StridedOp,
        call: BlockCall,
        messages: usize,
        calls_per_message: usize,
        local: BlockOffsets,
        remote: BlockOffsets,
    ) -> Self {
        let (call, local_span, remote_span) = match call {
            BlockCall::Contiguous { bytes } => (ResolvedCall::Contiguous { bytes }, bytes, bytes),
            BlockCall::Strided { element_bytes, count, local_stride, remote_stride } => {
                let resolved = ResolvedCall::Strided {
                    functions: strided_functions(op, element_bytes),
                    count,
                    local_stride: checked_stride(local_stride),
                    remote_stride: checked_stride(remote_stride),
                };
                let span = |stride| strided_span(element_bytes, count, stride);
                (resolved, span(local_stride), span(remote_stride))
            }
        };
        let local_end = local.end(messages, calls_per_message, local_span);
        let remote_end = remote.end(messages, calls_per_message, remote_span);
        Self { op, call, messages, calls_per_message, local, remote, local_end, remote_end }
    }
}

/// Converts a stride to the library's type. Panics unless the standard allows it.
pub(crate) fn checked_stride(stride: usize) -> isize {
    assert!(stride >= 1, "a stride must be at least 1");
    isize::try_from(stride).expect("the stride fits in a ptrdiff_t")
}

/// The bytes from the start of the first of `count` elements to the end of the last.
pub(crate) fn strided_span(element_bytes: usize, count: usize, stride: usize) -> usize {
    if count == 0 {
        return 0;
    }
    (count - 1).saturating_mul(stride).saturating_add(1).saturating_mul(element_bytes)
}

fn strided_functions(op: StridedOp, element_bytes: usize) -> StridedFunctions {
    macro_rules! of_bits {
        ($bits:literal) => {
            pastey::paste!(match op {
                StridedOp::Iput => StridedFunctions {
                    without_context: ffi::[<shmem_iput $bits>],
                    with_context: ffi::[<shmem_ctx_iput $bits>],
                },
                StridedOp::Iget => StridedFunctions {
                    without_context: ffi::[<shmem_iget $bits>],
                    with_context: ffi::[<shmem_ctx_iget $bits>],
                },
            })
        };
    }
    match element_bytes {
        1 => of_bits!(8),
        2 => of_bits!(16),
        4 => of_bits!(32),
        8 => of_bits!(64),
        16 => of_bits!(128),
        _ => panic!("OpenSHMEM has no strided transfer of {element_bytes}-byte elements"),
    }
}

impl<C: ContextCalls> Sender<'_, C> {
    /// Makes the calls of `transfer` for each destination, with `local` in place of the local region.
    /// Puts have arrived only after the next quiet. Panics if a call would leave `local` or the
    /// burst's remote range.
    #[inline(always)]
    pub fn transfer_blocks(self, transfer: &BlockTransfer, local: &mut [u8]) {
        assert!(transfer.local_end <= local.len(), "the calls exceed the local buffer");
        assert!(transfer.remote_end <= self.shape.span(), "the calls exceed the remote range");
        let context = self.context;
        // SAFETY: the assertions above cover the bounds of every call, and `PreparedBurst` checked
        // the thread. All these calls block until they have finished with `local`.
        unsafe {
            match (transfer.op, transfer.call) {
                (StridedOp::Iput, ResolvedCall::Contiguous { bytes }) => {
                    self.for_each_call(transfer, local, |local, remote, pe| {
                        context.put(remote, local, bytes, pe);
                    });
                }
                (StridedOp::Iget, ResolvedCall::Contiguous { bytes }) => {
                    self.for_each_call(transfer, local, |local, remote, pe| {
                        context.get(local, remote, bytes, pe);
                    });
                }
                (
                    StridedOp::Iput,
                    ResolvedCall::Strided { functions, count, local_stride, remote_stride },
                ) => self.for_each_call(transfer, local, |local, remote, pe| {
                    let arguments = StridedArguments {
                        to: remote,
                        from: local,
                        to_stride: remote_stride,
                        from_stride: local_stride,
                        count,
                        pe,
                    };
                    context.strided(functions, arguments);
                }),
                (
                    StridedOp::Iget,
                    ResolvedCall::Strided { functions, count, local_stride, remote_stride },
                ) => self.for_each_call(transfer, local, |local, remote, pe| {
                    let arguments = StridedArguments {
                        to: local,
                        from: remote,
                        to_stride: local_stride,
                        from_stride: remote_stride,
                        count,
                        pe,
                    };
                    context.strided(functions, arguments);
                }),
            }
        }
    }

    /// Gives `make_call` the local address, the remote address and the PE of each call.
    #[inline(always)]
    fn for_each_call(
        self,
        transfer: &BlockTransfer,
        local: &mut [u8],
        make_call: impl Fn(*mut c_void, *mut c_void, c_int),
    ) {
        let local = local.as_mut_ptr().cast::<c_void>();
        for &Addresses { pe, remote, .. } in self.destinations {
            each_index(transfer.messages, |message| {
                each_index(transfer.calls_per_message, |call| {
                    let local = local.wrapping_byte_add(transfer.local.of(message, call));
                    let remote = remote.wrapping_byte_add(transfer.remote.of(message, call));
                    make_call(local, remote, pe);
                });
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checked_range_ends_with_the_last_element_and_cannot_wrap_around() {
        let offsets = BlockOffsets { first: 8, between_messages: 100, between_calls: 0 };
        let transfer = |remote_stride| {
            let call =
                BlockCall::Strided { element_bytes: 4, count: 3, local_stride: 2, remote_stride };
            BlockTransfer::new(StridedOp::Iput, call, 2, 1, offsets, offsets)
        };
        assert_eq!(transfer(1).local_end, 8 + 100 + 20);
        assert_eq!(transfer(1).remote_end, 8 + 100 + 12);
        assert_eq!(transfer(1 << 62).remote_end, usize::MAX);
    }
}
