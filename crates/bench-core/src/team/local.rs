//! Teams that need no library: one process, and threads of one process.

use crate::{Team, exit_now};
use std::sync::{Arc, Barrier, Mutex, MutexGuard, PoisonError};

/// A job of one rank.
#[derive(Clone, Copy, Debug, Default)]
pub struct Solo;

impl Team for Solo {
    fn rank(&self) -> usize {
        0
    }

    fn size(&self) -> usize {
        1
    }

    fn barrier(&self) {}

    fn broadcast(&self, _: &mut Vec<u8>) {}

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        vec![bytes.to_vec()]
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
    mailboxes: Vec<Mutex<Vec<u8>>>,
}

impl ThreadTeam {
    /// Runs `body` on `size` threads, each a rank, and returns what they return.
    pub fn run<T: Send>(size: usize, body: impl Fn(Self) -> T + Sync) -> Vec<T> {
        let mailboxes = (0..size).map(|_| Mutex::default()).collect();
        let shared = Arc::new(Shared { barrier: Barrier::new(size), mailboxes });
        std::thread::scope(|scope| {
            let start = |rank| {
                let (team, body) = (Self { rank, shared: shared.clone() }, &body);
                scope.spawn(move || body(team))
            };
            let ranks: Vec<_> = (0..size).map(start).collect();
            let join = |rank: std::thread::ScopedJoinHandle<T>| {
                rank.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            ranks.into_iter().map(join).collect()
        })
    }

    fn mailbox(&self, rank: usize) -> MutexGuard<'_, Vec<u8>> {
        self.shared.mailboxes[rank].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Posts this rank's bytes, and reads the mailboxes once all have posted.
    fn post<T>(&self, bytes: &[u8], read: impl FnOnce() -> T) -> T {
        *self.mailbox(self.rank) = bytes.to_vec();
        self.barrier();
        let value = read();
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

    fn broadcast(&self, bytes: &mut Vec<u8>) {
        *bytes = self.post(bytes, || self.mailbox(0).clone());
    }

    fn gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        let ranks = if self.rank == 0 { self.size() } else { 0 };
        self.post(bytes, || (0..ranks).map(|rank| self.mailbox(rank).clone()).collect())
    }

    fn abort(&self, status: u8) -> ! {
        exit_now(status)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Error, team::conformance};

    #[test]
    fn both_teams_conform() {
        assert_eq!(conformance(&Solo), Ok(()));
        assert_eq!(ThreadTeam::run(4, |team| conformance(&team)), vec![Ok(()); 4]);
    }

    #[test]
    fn every_rank_gets_the_lowest_ranks_error() {
        let errors = ThreadTeam::run(3, |team| {
            let outcome = if team.rank == 0 { Ok(()) } else { Err(Error::system("no room")) };
            (&team as &dyn Team).agree(outcome).unwrap_err().to_string()
        });
        assert_eq!(errors, ["rank 1: no room"; 3]);
    }
}
