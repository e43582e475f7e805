//! This module provides two teams that need no communication library: a single rank, and a job whose
//! ranks are threads of one process.

use super::{Reduction, Team};
use crate::exit_now;
use std::sync::{Arc, Barrier, Mutex, MutexGuard, PoisonError};

/// The team of a job that has one rank.
#[derive(Clone, Copy, Debug, Default)]
pub struct SingleRank;

impl Team for SingleRank {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn barrier(&self) {}

    fn broadcast(&self, _: usize, _: &mut [u8]) {}

    fn all_reduce(&self, _: &mut [i64], _: Reduction) {}

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        vec![bytes.to_vec()]
    }

    fn all_gather_within(&self, _: &[usize], bytes: &[u8]) -> Vec<Vec<u8>> {
        vec![bytes.to_vec()]
    }

    fn exchange(&self, peers: &[usize], bytes: &[u8]) -> Vec<u8> {
        bytes.repeat(peers.len())
    }

    fn abort(&self, status: u8) -> ! {
        exit_now(status)
    }
}

/// One rank of a job whose ranks are threads.
pub struct ThreadTeam {
    rank: usize,
    shared: Arc<Shared>,
}

struct Shared {
    barrier: Barrier,
    /// Each rank's contribution to the current collective call.
    mailboxes: Vec<Mutex<Vec<u8>>>,
}

impl ThreadTeam {
    /// Runs `body` on `size` threads, one for each rank, and returns their results in rank order.
    pub fn run<T: Send>(size: usize, body: impl Fn(Self) -> T + Sync) -> Vec<T> {
        let mailboxes = (0..size).map(|_| Mutex::default()).collect();
        let shared = Arc::new(Shared { barrier: Barrier::new(size), mailboxes });
        std::thread::scope(|scope| {
            let body = &body;
            let mut threads = Vec::new();
            for rank in 0..size {
                let team = Self { rank, shared: shared.clone() };
                threads.push(scope.spawn(move || body(team)));
            }
            let mut results = Vec::new();
            for thread in threads {
                match thread.join() {
                    Ok(result) => results.push(result),
                    Err(panic) => std::panic::resume_unwind(panic),
                }
            }
            results
        })
    }

    fn mailbox(&self, rank: usize) -> MutexGuard<'_, Vec<u8>> {
        self.shared.mailboxes[rank].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Puts `bytes` in this rank's mailbox, and calls `read` once every rank has filled its own.
    fn share_and_read<T>(&self, bytes: &[u8], read: impl FnOnce() -> T) -> T {
        *self.mailbox(self.rank) = bytes.to_vec();
        self.barrier();
        let value = read();
        // No rank may refill its mailbox while another is still reading it.
        self.barrier();
        value
    }
}

impl Team for ThreadTeam {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.shared.mailboxes.len()
    }

    fn barrier(&self) {
        self.shared.barrier.wait();
    }

    fn broadcast(&self, root: usize, bytes: &mut [u8]) {
        let received = self.share_and_read(bytes, || self.mailbox(root).clone());
        bytes.copy_from_slice(&received);
    }

    fn all_reduce(&self, words: &mut [i64], reduction: Reduction) {
        for others in self.gather(bytemuck::cast_slice(words)).iter().skip(1) {
            assert_eq!(others.len(), size_of_val(words), "all ranks reduce equally many words");
            for (word, &other) in words.iter_mut().zip(others.as_chunks().0) {
                *word = reduction.apply(*word, i64::from_ne_bytes(other));
            }
        }
        self.broadcast(0, bytemuck::cast_slice_mut(words));
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let wanted = if self.rank == 0 { self.size() } else { 0 };
        self.share_and_read(bytes, || (0..wanted).map(|rank| self.mailbox(rank).clone()).collect())
    }

    fn all_gather_within(&self, group: &[usize], bytes: &[u8]) -> Vec<Vec<u8>> {
        self.share_and_read(bytes, || {
            group.iter().map(|&rank| self.mailbox(rank).clone()).collect()
        })
    }

    fn exchange(&self, peers: &[usize], bytes: &[u8]) -> Vec<u8> {
        self.share_and_read(bytes, || {
            peers.iter().flat_map(|&rank| self.mailbox(rank).clone()).collect()
        })
    }

    fn abort(&self, status: u8) -> ! {
        exit_now(status)
    }
}
