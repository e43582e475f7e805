//! This module creates the windows of the one-sided methods, and lists their transfers.

use crate::transport::require_one_host;
use bench_core::strided::{Strided, WORD_BYTES};
use bench_core::{Collective, Rank};
use mpi_runtime::{
    Communicator, Mpi, Transfer, TransferList, WindowKind, WindowMemory, WordWindow,
};
use one_sided::halo::{COPIES, Halo, Neighbour};
use std::ffi::CStr;

/// The info keys that are set for a window that is never locked.
pub const ACTIVE_HINTS: &[&CStr] =
    &[c"no_locks", c"same_size", c"same_disp_unit", c"alloc_shared_noncontig"];

/// The same for a window that is locked. `alloc_shared_noncontig` lets each rank's memory lie on its
/// own NUMA node.
pub const PASSIVE_HINTS: &[&CStr] = ACTIVE_HINTS.split_at(1).1;

/// What the one-sided methods create their windows from.
#[derive(Clone, Copy)]
pub struct WindowSetup<'a, 'mpi> {
    pub mpi: &'mpi Mpi,
    pub rank: &'a Rank<'a>,
    pub halo: &'a Halo,
    pub kind: WindowKind,
}

/// Describes one transfer between this rank and a neighbour, in the first copy of the cells.
pub type TransferOf = fn(&Neighbour) -> Transfer;

pub fn put_of(&Neighbour { rank, own, remote, .. }: &Neighbour) -> Transfer {
    Transfer { rank, local: own.outgoing, remote: remote.incoming }
}

pub fn get_of(&Neighbour { rank, own, remote, .. }: &Neighbour) -> Transfer {
    Transfer { rank, local: own.incoming, remote: remote.outgoing }
}

/// The flag that the neighbour sets for this rank, and the flag that this rank sets for it.
pub fn flags_of(&Neighbour { rank, own, remote, .. }: &Neighbour) -> Transfer {
    Transfer {
        rank,
        local: Strided::contiguous(own.flag, 1),
        remote: Strided::contiguous(remote.flag, 1),
    }
}

impl<'mpi> WindowSetup<'_, 'mpi> {
    /// Creates a window for `copies` copies of the cells, one after another. This is collective.
    pub fn create(
        &self,
        copies: usize,
        hints: &'static [&'static CStr],
    ) -> Collective<WordWindow<'mpi>> {
        let team = self.rank.team;
        team.agree(require_one_host(self.kind, self.rank, 0..team.size()))?;
        let memory =
            team.agree(WindowMemory::new(self.kind, copies * self.halo.words() * WORD_BYTES))?;
        let neighbours = self.halo.distinct_neighbours();
        let world = Communicator::world(self.mpi);
        let window = WordWindow::new(&world, memory.with_hints(hints), [&neighbours, &neighbours]);
        Ok(team.agree_after_collective(window)?)
    }

    /// One transfer for each neighbour, in one copy of the cells.
    pub fn transfers(&self, transfer_of: TransferOf, copy: usize) -> Vec<Transfer> {
        let offset = copy * self.halo.words();
        let shifted = |Transfer { rank, local, remote }| Transfer {
            rank,
            local: local.shifted(offset),
            remote: remote.shifted(offset),
        };
        self.halo.neighbours.iter().map(transfer_of).map(shifted).collect()
    }

    /// Prepares those transfers for each copy in `window`. This is collective.
    pub fn prepare(
        &self,
        window: &mut WordWindow,
        transfer_of: TransferOf,
    ) -> Collective<[TransferList; COPIES]> {
        let mut for_copy =
            |copy| self.rank.team.agree(window.prepare(self.transfers(transfer_of, copy)));
        Ok([for_copy(0)?, for_copy(1)?])
    }
}
