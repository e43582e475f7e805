//! Computes the offsets of a burst's calls in strided buffers, and packs messages manually, as an
//! application would that does not use derived datatypes.
//!
//! A target takes no part in a one-sided transfer, so it cannot unpack. If the target buffer has
//! gaps, each block is therefore sent by a call of its own. The same holds if the local buffers are
//! on a GPU. Otherwise the origin packs every message before its calls, and unpacks what it fetched
//! after them. A local buffer has a second half for the packed messages, laid out like the first.
//!
//! A strided buffer holds equal *blocks* with a *gap* after each, and its `Spacing` gives their
//! sizes. A *burst* is the messages between two synchronisations, and a *stream* is those of them
//! that go to one target.

use crate::{Buffer, Burst};

/// The offsets in one buffer of the calls to one target, relative to the offset of their `Stream`.
#[derive(Clone, Copy, Debug)]
pub struct CallOffsets {
    /// The offset of the first call.
    pub start: usize,
    /// Bytes from one message to the next.
    pub stride: usize,
    /// Bytes from one call of a message to the next.
    pub call_stride: usize,
}

impl CallOffsets {
    #[inline(always)]
    pub fn at(self, message: usize, call: usize) -> usize {
        self.start + message * self.stride + call * self.call_stride
    }

    /// The offset of the burst's last call. It saturates, so that it can be used to check bounds.
    pub fn last(self, burst: &Burst) -> usize {
        let last_message = burst.messages.saturating_sub(1).saturating_mul(self.stride);
        let last_call =
            burst.calls_per_message().saturating_sub(1).saturating_mul(self.call_stride);
        self.start.saturating_add(last_message).saturating_add(last_call)
    }
}

impl Burst {
    pub fn calls_per_message(&self) -> usize {
        if !self.manual_pack {
            return 1;
        }
        // Packing removes the gaps of the local buffers, but not those of the target.
        let first_unpacked = if self.packs { Buffer::Target } else { Buffer::Origin };
        // The target's spacing comes last, after those of the local buffers.
        let unpacked = &self.spacings[first_unpacked as usize..];
        match unpacked.iter().find(|spacing| spacing.has_gaps()) {
            Some(spacing) => self.size / spacing.block,
            None => 1,
        }
    }

    pub fn call_offsets(&self, buffer: Buffer) -> CallOffsets {
        if self.is_packed(buffer) {
            let second_half = self.local_thread_stride;
            return CallOffsets { start: second_half, stride: self.size, call_stride: 0 };
        }
        let spacing = self.spacings[buffer as usize];
        let stride = if buffer == Buffer::Target { self.remote_stride } else { self.local_stride };
        CallOffsets {
            start: 0,
            stride: spacing.offset_of(stride),
            call_stride: spacing.offset_of(self.size / self.calls_per_message()),
        }
    }

    /// Packs one stream's messages in one thread's origin buffer, before the calls are made.
    pub fn pack(&self, origin: &mut [u8], stream_offset: usize) {
        let spacing = self.spacings[Buffer::Origin as usize];
        self.for_each_packed_message(Buffer::Origin, origin, stream_offset, |strided, packed| {
            spacing.pack(packed, strided)
        });
    }

    /// Unpacks one stream's messages in one thread's result buffer, after the calls are complete.
    pub fn unpack(&self, result: &mut [u8], stream_offset: usize) {
        let spacing = self.spacings[Buffer::Result as usize];
        self.for_each_packed_message(Buffer::Result, result, stream_offset, |strided, packed| {
            spacing.unpack(strided, packed)
        });
    }

    fn is_packed(&self, buffer: Buffer) -> bool {
        let has_gaps = |buffer: Buffer| self.spacings[buffer as usize].has_gaps();
        self.manual_pack && self.packs && has_gaps(buffer) && !has_gaps(Buffer::Target)
    }

    /// Calls `copy` with the strided bytes and the packed bytes of each message.
    fn for_each_packed_message(
        &self,
        buffer: Buffer,
        bytes: &mut [u8],
        stream_offset: usize,
        copy: impl Fn(&mut [u8], &mut [u8]),
    ) {
        if !self.is_packed(buffer) {
            return;
        }
        let (strided_half, packed_half) = bytes.split_at_mut(self.local_thread_stride);
        let stride = self.spacings[buffer as usize].offset_of(self.local_stride);
        let messages = packed_half[stream_offset..].chunks_mut(self.size).take(self.messages);
        for (index, packed) in messages.enumerate() {
            copy(&mut strided_half[stream_offset + index * stride..], packed);
        }
    }
}
