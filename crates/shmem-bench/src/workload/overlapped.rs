//! One non-blocking transfer, with work between its issue and its quiet.

use super::{Session, Transfers};
use crate::backend::{Burst, Context, Shmem, Transfer};
use crate::case::Choice;
use bench_core::overlap::{self, Overlap};
use bench_core::{Checked, Crew, Findings, Result, Timing, Work, Workload};

pub struct Overlapped<'a, S: Shmem, C> {
    transfers: Transfers<'a, S, C>,
    overlap: Overlap,
}

struct Message<'a, C>(Burst<'a, C>, Transfer);

impl<C: Context> overlap::Transfer for Message<'_, C> {
    #[inline(always)]
    fn issue(&mut self) {
        self.0.issue(self.1);
    }

    #[inline(always)]
    fn wait(&mut self) {
        self.0.quiet();
    }
}

impl<'a, S: Shmem, C: Context> Overlapped<'a, S, C> {
    pub fn new(session: Session<'a, S, C>, transfer: Transfer) -> Self {
        Self {
            overlap: Overlap::new(session.choice.size),
            transfers: Transfers { session, transfer },
        }
    }
}

/// The origin's message.
fn message<'a, S: Shmem, C: Context>(transfers: &'a Transfers<S, C>) -> Option<Message<'a, C>> {
    transfers
        .session
        .bursts(Choice::timed_layout)
        .pop()
        .map(|burst| Message(burst, transfers.transfer))
}

impl<S: Shmem, C: Context> Workload for Overlapped<'_, S, C> {
    fn check(&mut self, crew: &mut Crew) -> Result<Checked> {
        self.transfers.check(crew)
    }

    fn tune(&mut self, crew: &mut Crew) -> Result<Work> {
        Ok(self.overlap.tune(crew, message(&self.transfers).as_mut()))
    }

    fn batch(&mut self, crew: &mut Crew, iterations: u64) -> Result<Vec<Timing>> {
        self.overlap.batch(crew, message(&self.transfers).as_mut(), iterations)
    }

    fn finish(self: Box<Self>, crew: &mut Crew) -> Result<Findings> {
        self.transfers.session.close(crew)
    }
}
