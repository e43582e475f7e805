//! This module is the fast path of a `Sender`: one call for each message, with a predefined
//! datatype and no request. Its cost for each message must match that of a loop in C.

use super::{BufferAccess, Messages, ResolvedDestination};
use crate::call::call;
use crate::{Op, TypeLayout};
use bench_core::{Result, try_each_index};
use mpi::ffi;
use std::ffi::c_int;

pub(super) struct ContiguousCalls {
    messages: usize,
    message_bytes: usize,
    local_stride: usize,
    remote_stride: usize,
    count: c_int,
    datatype: ffi::MPI_Datatype,
    reduction: ffi::MPI_Op,
}

impl ContiguousCalls {
    /// Returns whether these messages can take the fast path.
    pub fn can_send(messages: &Messages) -> bool {
        let Messages { op, origin, result, target, .. } = messages;
        let is_simple = |access: &BufferAccess| {
            access.layout == TypeLayout::Element
                && access.start == 0
                && access.count == target.count
        };
        !op.has_request()
            && messages.calls_per_message == 1
            && messages.packing.is_none()
            && [origin, result, target].into_iter().all(is_simple)
            && origin.message_stride == result.message_stride
            && c_int::try_from(target.count).is_ok()
            && (target.count == 1 || !op.moves_one_element())
    }

    /// The result is meaningful only if `can_send` holds.
    pub fn new(messages: &Messages) -> Self {
        Self {
            messages: messages.count,
            message_bytes: messages.target.count.saturating_mul(messages.datatype.bytes()),
            local_stride: messages.origin.message_stride,
            remote_stride: messages.target.message_stride,
            count: messages.target.count as c_int,
            datatype: messages.datatype.raw(),
            reduction: messages.reduce.raw(),
        }
    }

    pub fn fits_locally(&self, offset: usize, buffer_bytes: usize) -> bool {
        self.end_of_last_message(offset, self.local_stride) <= buffer_bytes
    }

    pub fn fits_at_target(&self, offset: usize, window_bytes: usize) -> bool {
        self.end_of_last_message(offset, self.remote_stride) <= window_bytes
    }

    fn end_of_last_message(&self, first_offset: usize, stride: usize) -> usize {
        let distance = self.messages.saturating_sub(1).saturating_mul(stride);
        first_offset.saturating_add(distance).saturating_add(self.message_bytes)
    }

    /// Issues all messages to each destination.
    ///
    /// # Safety
    /// The messages must fit in their buffers, which must stay valid until the operations complete.
    #[inline(always)]
    pub unsafe fn issue(
        &self,
        op: Op,
        destinations: &[ResolvedDestination],
        window: ffi::MPI_Win,
    ) -> Result<()> {
        let &Self { messages, local_stride, remote_stride, count, datatype, reduction, .. } = self;

        // This expands to separate loops for each operation, and for fixed and advancing addresses,
        // so that no loop has a branch for each message. `$call` sees the named fields of a message.
        macro_rules! for_each_message {
            (|$($field:ident),*| $call:expr) => {
                // A single operation is so short that setting up the loops would show in its latency.
                if let (&[ResolvedDestination { $($field,)* .. }], 1) = (destinations, messages) {
                    // SAFETY: the caller guarantees that the buffers are valid.
                    unsafe { $call }
                } else {
                    destinations.iter().try_for_each(|&first| {
                        let issue_at = |local_offset: usize, remote_offset: usize| {
                            let ResolvedDestination { $($field,)* .. } =
                                first.advanced_by(local_offset, remote_offset);
                            // SAFETY: the caller guarantees that the buffers are valid.
                            unsafe { $call }
                        };
                        if local_stride == 0 && remote_stride == 0 {
                            try_each_index(messages, |_| issue_at(0, 0))
                        } else {
                            try_each_index(messages, |index| {
                                issue_at(index * local_stride, index * remote_stride)
                            })
                        }
                    })
                }
            };
        }

        match op {
            Op::Put => for_each_message!(|origin, rank, displacement| call!(MPI_Put(
                origin,
                count,
                datatype,
                rank,
                displacement,
                count,
                datatype,
                window
            ))),
            Op::Get => for_each_message!(|result, rank, displacement| call!(MPI_Get(
                result,
                count,
                datatype,
                rank,
                displacement,
                count,
                datatype,
                window
            ))),
            Op::Acc => for_each_message!(|origin, rank, displacement| call!(MPI_Accumulate(
                origin,
                count,
                datatype,
                rank,
                displacement,
                count,
                datatype,
                reduction,
                window
            ))),
            Op::Gacc => {
                for_each_message!(|origin, result, rank, displacement| call!(MPI_Get_accumulate(
                    origin,
                    count,
                    datatype,
                    result,
                    count,
                    datatype,
                    rank,
                    displacement,
                    count,
                    datatype,
                    reduction,
                    window
                )))
            }
            Op::Fop => for_each_message!(|origin, result, rank, displacement| call!(
                MPI_Fetch_and_op(origin, result, datatype, rank, displacement, reduction, window)
            )),
            Op::Cas => for_each_message!(|origin, result, compare, rank, displacement| call!(
                MPI_Compare_and_swap(origin, compare, result, datatype, rank, displacement, window)
            )),
            Op::Rput | Op::Rget | Op::Racc | Op::Rgacc => {
                unreachable!("operations with requests take the general path")
            }
        }
    }
}

impl ResolvedDestination {
    #[inline(always)]
    fn advanced_by(self, local_offset: usize, remote_offset: usize) -> Self {
        Self {
            rank: self.rank,
            displacement: self.displacement + remote_offset as ffi::MPI_Aint,
            origin: self.origin.wrapping_byte_add(local_offset),
            result: self.result.wrapping_byte_add(local_offset),
            compare: self.compare.wrapping_byte_add(local_offset),
        }
    }
}
