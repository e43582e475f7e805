//! This module lays out the arrays of the mixture-of-experts loops within one buffer.
//!
//! A *token* is a vector of bfloat16 values, and a *row* is one copy of it. An *assignment* sends a
//! token to one of its `top_k` experts. `ExpertBuffers` in `device/gin/abi.h` describes each array.

use super::sys::{Assignment, ExpertBuffers};

const ARRAY_ALIGNMENT: u64 = 256;

/// The counts from which the size of every array follows.
#[derive(Clone, Copy, Debug)]
pub struct ExpertShape {
    pub ranks: u32,
    pub blocks: u32,
    /// The number of tokens on each rank.
    pub tokens: u32,
    pub top_k: u32,
    /// The most assignments that one block can send to one rank.
    pub capacity: u32,
    /// The size of one token.
    pub row_bytes: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct ExpertLayout {
    pub buffers: ExpertBuffers,
    pub total_bytes: u64,
}

impl ExpertShape {
    /// Returns `None` if a count or an offset would overflow, on the host or in a kernel.
    pub fn layout(self) -> Option<ExpertLayout> {
        let Self { ranks, blocks, tokens, top_k, capacity, row_bytes } = self;
        let assignments = tokens.checked_mul(top_k)?;
        if row_bytes > u32::MAX.into() || assignments >= 1 << 31 {
            return None;
        }
        let lists = u64::from(ranks) * u64::from(blocks);
        let list_bytes = u64::from(capacity.checked_add(1)?) * size_of::<Assignment>() as u64;

        let mut total_bytes = 0u64;
        let mut append_array = |length: u64, element_bytes: u64| {
            let start = total_bytes;
            let end = start.checked_add(length.checked_mul(element_bytes)?)?;
            total_bytes = end.checked_next_multiple_of(ARRAY_ALIGNMENT)?;
            Some(start)
        };
        let buffers = ExpertBuffers {
            source: append_array(tokens.into(), row_bytes)?,
            sent_lists: append_array(lists, list_bytes)?,
            received_lists: append_array(lists, list_bytes)?,
            inbox: append_array(lists.checked_mul(capacity.into())?, row_bytes)?,
            returned: append_array(assignments.into(), row_bytes)?,
            combined: append_array(tokens.into(), row_bytes)?,
            tokens,
            top_k,
            capacity,
            ranks,
        };
        Some(ExpertLayout { buffers, total_bytes })
    }
}

impl ExpertBuffers {
    pub(super) fn offsets(&self) -> [u64; 6] {
        [
            self.source,
            self.sent_lists,
            self.received_lists,
            self.inbox,
            self.returned,
            self.combined,
        ]
    }
}
