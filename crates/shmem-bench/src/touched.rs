//! This module makes the OpenSHMEM calls of one iteration under `--touch`.
//!
//! Puts and gets tell their target nothing. So a target increments a counter at each origin when it
//! is ready, and an origin increments one at each target when its operations are complete.

use bench_core::{Collective, Result, Runtime};
use one_sided::Routes;
use one_sided::touch::TouchedBurst;
use shmem_runtime::{OpenShmem, PreparedBurst, SymmetricWords, TransferOp, with_sender};
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// The two counters are in different cache lines.
const READY_WORD: usize = 0;
const DONE_WORD: usize = 16;

/// The symmetric memory that the counters may take, with their alignment.
pub const HANDSHAKE_BYTES: usize = 8 << 10;

pub struct Handshake<'a> {
    pub openshmem: OpenShmem<'a>,
    counters: SymmetricWords<'a>,
    routes: Arc<Routes>,
    /// The iterations that have begun, in all batches.
    iterations: u64,
}

impl<'a> Handshake<'a> {
    /// This is collective.
    pub fn new(openshmem: OpenShmem<'a>, routes: Arc<Routes>) -> Collective<Self> {
        let counters = SymmetricWords::new(openshmem.shmem(), DONE_WORD + 1)?;
        counters.own().iter().for_each(|word| word.store(0, Ordering::Relaxed));
        openshmem.team().barrier();
        Ok(Self { openshmem, counters, routes, iterations: 0 })
    }

    /// This is collective.
    pub fn free(self) {
        self.counters.free();
    }
}

pub struct TouchedTransfers<'a, 'shmem> {
    pub handshake: &'a mut Handshake<'shmem>,
    pub op: TransferOp,
    pub in_turn: bool,
    pub burst: PreparedBurst<'a>,
    pub local: &'a [Cell<u8>],
    pub exposed: &'a [Cell<u8>],
}

impl TouchedBurst for TouchedTransfers<'_, '_> {
    fn local(&mut self) -> &[Cell<u8>] {
        self.local
    }

    fn exposed(&mut self) -> &[Cell<u8>] {
        self.exposed
    }

    fn open(&mut self) -> Result<()> {
        let Handshake { counters, routes, iterations, .. } = self.handshake;
        *iterations += 1;
        routes.origins.iter().for_each(|&origin| counters.add(origin, READY_WORD, 1));
        if !routes.targets.is_empty() {
            counters.wait_for(READY_WORD, *iterations * routes.targets.len() as u64);
        }
        Ok(())
    }

    fn transfer(&mut self) -> Result<()> {
        let Handshake { counters, routes, iterations, .. } = self.handshake;
        let op = self.op;
        if !routes.targets.is_empty() {
            with_sender!(self.burst.sender(), |sender| if self.in_turn {
                sender.per_destination().for_each(|one_target| one_target.transfer(op));
            } else {
                sender.transfer(op);
            });
        }
        routes.targets.iter().for_each(|&(target, _)| counters.add(target, DONE_WORD, 1));
        if !routes.origins.is_empty() {
            counters.wait_for(DONE_WORD, *iterations * routes.origins.len() as u64);
        }
        Ok(())
    }
}
