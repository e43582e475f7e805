//! The `Team` over any SHMEM library, from puts and barriers alone.

use super::{Burst, Layout, Memory, Region, Shmem, Transfer};
use bench_core::{Error, Result, Team};
use std::ops::Range;

/// Bytes that each PE can send in one round.
const SLOT: usize = 1024;

/// A started library, and a mailbox on its heap with a slot for each PE.
pub struct Pes<S> {
    pub shmem: S,
    mailbox: Region,
}

impl<S: Shmem> Pes<S> {
    pub fn new(shmem: S) -> Result<Self> {
        let bytes = SLOT * shmem.pes();
        let mailbox = shmem.allocate(Memory::Heap, bytes)?.ok_or_else(|| {
            Error::usage(format!(
                "the symmetric heap has no room for {bytes} bytes; raise {}",
                S::HEAP_VARIABLE
            ))
        })?;
        Ok(Self { shmem, mailbox })
    }

    /// Collective: refuses a run whose largest case needs more of the heap than there is.
    pub fn admit(&self, bytes: usize) -> Result<()> {
        let fits = |bytes| match self.shmem.allocate(Memory::Heap, bytes)? {
            Some(region) => self.shmem.free(region).map(|()| true),
            None => Ok(false),
        };
        if bytes == 0 || fits(bytes)? {
            return Ok(());
        }
        // No call tells the heap's size, so it is found by halving.
        let (mut room, mut too_much) = (0, bytes);
        while too_much - room > 1 {
            let middle = room.midpoint(too_much);
            *(if fits(middle)? { &mut room } else { &mut too_much }) = middle;
        }
        Err(Error::usage(format!(
            "this run needs {bytes} bytes of symmetric heap, and {room} are available; ask for \
             less, or set {}={}",
            S::HEAP_VARIABLE,
            (bytes as u128 + (16 << 20)).next_power_of_two()
        )))
    }

    /// Collective. The mailbox goes with the heap.
    pub fn finalize(self) {
        self.shmem.finalize();
    }

    fn checked(&self, outcome: Result<()>) {
        outcome.unwrap_or_else(|error| {
            bench_core::give_up(&error.at(format!("rank {}", self.rank())))
        });
    }

    /// One round: this PE's `bytes` go to its slot on each of `to`. Then it reads the first
    /// `length` bytes of each slot in `from`.
    fn round(
        &self,
        bytes: &[u8],
        to: Range<usize>,
        from: impl Iterator<Item = (usize, usize)>,
    ) -> Vec<Vec<u8>> {
        let offset = SLOT * self.rank();
        if !bytes.is_empty() {
            self.checked(self.shmem.write(&self.mailbox, offset, bytes));
            let layout = Layout { offset, size: bytes.len(), stride: 0, messages: 1 };
            for pe in to.filter(|&pe| pe != self.rank()) {
                let burst = Burst::new(
                    self.shmem.default_context(),
                    &self.mailbox,
                    &self.mailbox,
                    layout,
                    pe,
                );
                burst.issue(Transfer::PutNbi);
            }
        }
        self.barrier();
        let read = |(pe, length)| {
            let mut bytes = vec![0; length];
            self.checked(self.shmem.read(&self.mailbox, SLOT * pe, &mut bytes));
            bytes
        };
        let received = from.map(read).collect();
        self.barrier();
        received
    }

    fn broadcast_length(&self, length: usize) -> usize {
        let bytes = (length as u64).to_le_bytes();
        let ours = if self.rank() == 0 { &bytes[..] } else { &[] };
        length_in(&self.round(ours, 0..self.size(), [(0, 8)].into_iter())[0])
    }
}

fn length_in(bytes: &[u8]) -> usize {
    u64::from_le_bytes(bytes.as_chunks().0[0]) as usize
}

/// The part of `length` bytes that travels in the round that starts at `start`.
fn part(length: usize, start: usize) -> Range<usize> {
    start.min(length)..(start + SLOT).min(length)
}

impl<S: Shmem> Team for Pes<S> {
    fn rank(&self) -> usize {
        self.shmem.pe()
    }

    fn size(&self) -> usize {
        self.shmem.pes()
    }

    fn barrier(&self) {
        self.shmem.barrier_all();
    }

    fn broadcast(&self, bytes: &mut Vec<u8>) {
        let length = self.broadcast_length(bytes.len());
        let sent = std::mem::take(bytes);
        for part in (0..length).step_by(SLOT).map(|start| part(length, start)) {
            let ours = if self.rank() == 0 { &sent[part.clone()] } else { &[] };
            bytes.extend(self.round(ours, 0..self.size(), [(0, part.len())].into_iter()).concat());
        }
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let senders = 0..if self.rank() == 0 { self.size() } else { 0 };
        let lengths =
            self.round(&(bytes.len() as u64).to_le_bytes(), 0..1, senders.map(|pe| (pe, 8)));
        let lengths: Vec<_> = lengths.iter().map(|bytes| length_in(bytes)).collect();
        let mut all = vec![Vec::new(); lengths.len()];
        for start in
            (0..self.broadcast_length(lengths.iter().copied().max().unwrap_or(0))).step_by(SLOT)
        {
            let parts = lengths.iter().map(|&length| part(length, start).len()).enumerate();
            let received = self.round(&bytes[part(bytes.len(), start)], 0..1, parts);
            all.iter_mut().zip(received).for_each(|(whole, part)| whole.extend(part));
        }
        all
    }

    fn abort(&self, status: u8) -> ! {
        self.shmem.global_exit(status)
    }
}
