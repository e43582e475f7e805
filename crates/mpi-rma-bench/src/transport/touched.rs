//! This module makes the MPI calls of one iteration under `--touch`.
//!
//! Fence and post-start-complete-wait tell a target when it may use its memory. A passive target
//! learns that from empty two-sided messages: it sends one when it is ready, and receives one when the
//! origin has completed its operations.

use super::role::Role;
use bench_core::Result;
use mpi_runtime::{EmptyMessages, Epochs, LocalBuffer, Sender};
use one_sided::Routes;
use one_sided::touch::TouchedBurst;
use std::cell::Cell;
use std::iter::once;

const READY_TAG: std::ffi::c_int = 31_000;
const DONE_TAG: std::ffi::c_int = 31_001;

pub struct TouchedEpochs<'a, 'mpi> {
    pub role: Role,
    pub routes: &'a Routes,
    pub messages: EmptyMessages<'mpi>,
    pub epochs: Epochs<'a>,
    pub exposed: &'a [Cell<u8>],
    /// This is `None` on a rank that only receives.
    pub sender: Option<Sender<'a, 'mpi>>,
    pub local_buffer: LocalBuffer,
}

impl TouchedEpochs<'_, '_> {
    fn notify(
        &self,
        tag: std::ffi::c_int,
        mut receivers: impl Iterator<Item = usize>,
        mut senders: impl Iterator<Item = usize>,
    ) -> Result<()> {
        receivers.try_for_each(|rank| self.messages.send(rank, tag))?;
        senders.try_for_each(|rank| self.messages.receive(rank, tag))
    }

    fn origins(&self) -> impl Iterator<Item = usize> {
        self.routes.origins.iter().copied()
    }

    fn targets(&self) -> impl Iterator<Item = usize> {
        self.routes.targets.iter().map(|&(rank, _)| rank)
    }

    /// Whether this rank must make a target's calls in addition to any that it makes as an origin.
    fn makes_target_calls(&self) -> bool {
        self.role.receives && (self.role.sync.calls().exposure.has_own_calls() || !self.role.sends)
    }
}

impl TouchedBurst for TouchedEpochs<'_, '_> {
    fn local(&mut self) -> &[Cell<u8>] {
        self.sender.as_mut().expect("an origin has a sender").buffer(self.local_buffer)
    }

    fn exposed(&mut self) -> &[Cell<u8>] {
        self.exposed
    }

    fn open(&mut self) -> Result<()> {
        let calls = self.role.sync.calls();
        if !calls.exposure.is_active() {
            self.notify(READY_TAG, self.origins(), self.targets())?;
        } else if self.makes_target_calls() {
            calls.exposure.open(&self.epochs)?;
        }
        match &self.sender {
            Some(sender) if !self.role.sends_in_turn => {
                calls.access.open(&self.epochs, self.role.lock, sender.targets())
            }
            _ => Ok(()),
        }
    }

    fn transfer(&mut self) -> Result<()> {
        let Role { sync, lock, sends_in_turn, .. } = self.role;
        let calls = sync.calls();
        let epochs = &self.epochs;
        match &mut self.sender {
            Some(sender) if sends_in_turn => {
                let open = |target| calls.access.open(epochs, lock, once(target));
                sender.send_in_turn(epochs, open, calls.completion)?;
            }
            Some(sender) => sender.send(epochs, calls.completion)?,
            None => {}
        }
        if !calls.exposure.is_active() {
            self.notify(DONE_TAG, self.targets(), self.origins())?;
        } else if self.makes_target_calls() {
            calls.exposure.close(&self.epochs)?;
        }
        Ok(())
    }
}
