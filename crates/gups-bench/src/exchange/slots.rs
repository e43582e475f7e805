//! Moves buckets by writing them directly into the receiver's memory, through a shared window or
//! with OpenSHMEM puts.
//!
//! A *bucket* holds the updates for one destination, and a *slot* is a receive buffer for one
//! bucket. In a *step*, every rank sends one bucket to every other rank. The sender writes the
//! slot's header last, and the receiver waits until the header shows the current step.
//!
//! The receiver has two slots for each sender, which alternate from step to step (double
//! buffering). No acknowledgement is needed: once a rank has received from every rank in one step,
//! they have all read what it sent in the step before.

use super::transport::{Bucket, BucketTransport};
use crate::memory::{Hint, prefetch_word};
use bench_core::{Result, Team};
use mpi_runtime::SharedWindow;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const CACHE_LINE_WORDS: usize = 8;

/// A slot begins with a cache line for its header. The header is one word, with the length of the
/// bucket in its low `LENGTH_BITS` bits, and the number of the step above them.
const HEADER_WORDS: usize = CACHE_LINE_WORDS;
const LENGTH_BITS: u32 = 24;

pub enum SlotMemory<'a> {
    Shared {
        window: SharedWindow<'a>,
        /// Whether a waiting rank yields its CPU. Otherwise it spins.
        yields: bool,
    },
    #[cfg(feature = "shmem")]
    Symmetric(shmem_runtime::SymmetricWords<'a>),
}

pub struct SlotTransport<'a> {
    memory: SlotMemory<'a>,
    rank: usize,
    ranks: usize,
    round_size: usize,
    step: u64,
    /// The bucket that this rank sent to itself in this step.
    own_bucket: Bucket,
    /// How many ranks before this one the next sender to receive from is.
    next_distance: usize,
}

fn slot_words(round_size: usize) -> usize {
    (HEADER_WORDS + round_size).next_multiple_of(CACHE_LINE_WORDS)
}

/// The lines of a slot come from another core's cache. Without a prefetch they arrive one by one.
fn prefetch_lines<const HINT: u8>(words: &[AtomicU64]) {
    for index in (0..words.len()).step_by(CACHE_LINE_WORDS) {
        prefetch_word::<HINT>(words, index);
    }
}

impl<'a> SlotTransport<'a> {
    /// How many words the memory must have on each rank.
    pub fn memory_words(ranks: usize, round_size: usize) -> usize {
        2 * ranks * slot_words(round_size)
    }

    /// Clears this rank's headers. The ranks must pass a barrier before the first step.
    pub fn new(memory: SlotMemory<'a>, team: &dyn Team, round_size: usize) -> Self {
        let transport = Self {
            memory,
            rank: team.rank(),
            ranks: team.size(),
            round_size,
            step: 0,
            own_bucket: Vec::with_capacity(round_size),
            next_distance: team.size(),
        };
        for header in transport.own_slots().iter().step_by(slot_words(round_size)) {
            header.store(0, Relaxed);
        }
        transport
    }

    fn own_slots(&self) -> &[AtomicU64] {
        match &self.memory {
            SlotMemory::Shared { window, .. } => window.segment(self.rank),
            #[cfg(feature = "shmem")]
            SlotMemory::Symmetric(words) => words.own(),
        }
    }

    /// The offset of this step's slot for a sender that is `distance` ranks before the receiver.
    fn slot_offset(&self, distance: usize) -> usize {
        (2 * distance + self.step as usize % 2) * slot_words(self.round_size)
    }
}

impl BucketTransport for SlotTransport<'_> {
    fn send(&mut self, buckets: &mut [Bucket], stride: usize) -> Result<()> {
        assert!(stride == 1 && buckets.len() == self.ranks, "slots support only one stage");
        self.step += 1;
        self.next_distance = 0;
        let header = |bucket: &Bucket| (self.step << LENGTH_BITS) | bucket.len() as u64;
        let messages = buckets.iter().enumerate().skip(1).map(|(distance, bucket)| {
            ((self.rank + distance) % self.ranks, self.slot_offset(distance), bucket)
        });
        match &self.memory {
            SlotMemory::Shared { window, .. } => {
                for (receiver, offset, bucket) in messages {
                    let slot = &window.segment(receiver)[offset..][..slot_words(self.round_size)];
                    prefetch_lines::<{ Hint::Write as u8 }>(&slot[HEADER_WORDS..][..bucket.len()]);
                    for (to, from) in slot[HEADER_WORDS..].iter().zip(bucket) {
                        to.store(from.load(Relaxed), Relaxed);
                    }
                    slot[0].store(header(bucket), Release);
                }
            }
            #[cfg(feature = "shmem")]
            SlotMemory::Symmetric(words) => {
                // The new headers let the other ranks reuse this rank's slots, so its reads of them
                // must be complete. `shmem_fence` orders only puts, and Arm may reorder loads.
                std::sync::atomic::fence(Release);
                for (receiver, offset, bucket) in messages.clone() {
                    if !bucket.is_empty() {
                        words.put(receiver, offset + HEADER_WORDS, bucket);
                    }
                }
                words.fence();
                for (receiver, offset, bucket) in messages {
                    words.set(receiver, offset, header(bucket));
                }
            }
        }
        std::mem::swap(&mut self.own_bucket, &mut buckets[0]);
        for bucket in buckets {
            bucket.clear();
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<Option<(usize, &[AtomicU64])>> {
        let distance = self.next_distance;
        self.next_distance += 1;
        if distance == 0 {
            return Ok(Some((self.rank, &self.own_bucket)));
        }
        if distance >= self.ranks {
            // The next call may be to MPI, which need not make progress on OpenSHMEM's puts.
            #[cfg(feature = "shmem")]
            if let SlotMemory::Symmetric(words) = &self.memory {
                words.quiet();
            }
            return Ok(None);
        }
        let offset = self.slot_offset(distance);
        let slot = &self.own_slots()[offset..][..slot_words(self.round_size)];
        let empty_header = self.step << LENGTH_BITS;
        match &self.memory {
            SlotMemory::Shared { yields, .. } => {
                while slot[0].load(Relaxed) < empty_header {
                    if *yields { std::thread::yield_now() } else { std::hint::spin_loop() }
                }
            }
            #[cfg(feature = "shmem")]
            SlotMemory::Symmetric(words) => words.wait_for(offset, empty_header),
        }
        let length = ((slot[0].load(Acquire) - empty_header) as usize).min(self.round_size);
        let message = &slot[HEADER_WORDS..][..length];
        prefetch_lines::<{ Hint::L1 as u8 }>(message);
        let sender = (self.rank + self.ranks - distance) % self.ranks;
        Ok(Some((sender, message)))
    }

    fn free(self: Box<Self>) -> Result<()> {
        match self.memory {
            SlotMemory::Shared { window, .. } => window.free()?,
            #[cfg(feature = "shmem")]
            SlotMemory::Symmetric(words) => words.free(),
        }
        Ok(())
    }
}
