//! Defines the interface that moves buckets between ranks, and implements it with MPI messages.

use super::route::Route;
use bench_core::{Rank, Result};
use mpi_runtime::{Mailbox, Mpi};
use std::sync::atomic::AtomicU64;

/// The updates for one destination. They are atomics so that the same code can read a bucket in
/// place in shared memory.
pub type Bucket = Vec<AtomicU64>;

/// Allocates a bucket for each destination of a route, each with room for a whole round.
pub fn empty_buckets(route: Route, round_size: usize) -> Vec<Bucket> {
    (0..route.buckets(0)).map(|_| Vec::with_capacity(round_size)).collect()
}

/// Exchanges buckets in steps that all ranks take together. In each step a rank calls `send` once,
/// and then calls `receive` until it returns `None`.
pub trait BucketTransport {
    /// Sends bucket `i` to the rank that is `i * stride` ranks after this one, wrapping round, and
    /// leaves the buckets empty. Bucket 0 stays on this rank.
    fn send(&mut self, buckets: &mut [Bucket], stride: usize) -> Result<()>;

    /// Returns the sender and the contents of this step's next bucket, including the rank's own.
    fn receive(&mut self) -> Result<Option<(usize, &[AtomicU64])>>;

    /// Collective. Frees the transport's resources.
    fn free(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

impl BucketTransport for Mailbox<'_> {
    fn send(&mut self, buckets: &mut [Bucket], stride: usize) -> Result<()> {
        Mailbox::send(self, buckets, stride)
    }

    fn receive(&mut self) -> Result<Option<(usize, &[AtomicU64])>> {
        Mailbox::receive(self)
    }
}

/// Whether the host has more ranks than CPUs, so that a waiting rank must yield.
pub fn is_oversubscribed(rank: &Rank) -> bool {
    rank.topology.threads_per_rank() == 0
}

pub fn new_mailbox<'a>(mpi: &'a Mpi, rank: &Rank, route: Route, round_size: usize) -> Mailbox<'a> {
    let buckets = empty_buckets(route, round_size);
    Mailbox::new(mpi, buckets, route.max_message_words(round_size), is_oversubscribed(rank))
}
