//! This module runs the halo exchange over any of the two-sided methods.

use bench_core::Result;
use mpi_runtime::{Message, MessageSet, Mpi, PreparedMessages, TwoSidedExchange};
use one_sided::halo::{COPIES, Exchange, Halo, HaloTransport, Neighbour, Step};
use std::cell::Cell;

/// The copies of the cells lie one after another, and each has its own set of messages. A message's
/// tag is the number of the sender's face.
pub fn prepare_messages<'mpi>(mpi: &'mpi Mpi, halo: &Halo) -> Result<PreparedMessages<'mpi>> {
    let set_for = |copy: usize| {
        let offset = copy * halo.words();
        let send = |&Neighbour { rank, own, own_number, .. }: &Neighbour| Message {
            rank,
            tag: own_number,
            words: own.outgoing.shifted(offset),
        };
        let receive = |&Neighbour { rank, own, remote_number, .. }: &Neighbour| Message {
            rank,
            tag: remote_number,
            words: own.incoming.shifted(offset),
        };
        MessageSet {
            sends: halo.neighbours.iter().map(send).collect(),
            receives: halo.neighbours.iter().map(receive).collect(),
        }
    };
    PreparedMessages::new(mpi, COPIES * halo.words(), &Vec::from_iter((0..COPIES).map(set_for)))
}

pub struct TwoSided<E>(pub E);

impl<E: TwoSidedExchange> HaloTransport for TwoSided<E> {
    fn memory(&self, copy: usize) -> &[Cell<u64>] {
        one_sided::halo::copy_in(self.0.memory(), copy)
    }

    fn exchange(&self) -> Result<impl Exchange> {
        Ok(self)
    }

    fn close(self, _: Step) -> Result<()> {
        self.0.free()
    }
}

impl<E: TwoSidedExchange> Exchange for &TwoSided<E> {
    #[inline(always)]
    fn start(&self, step: Step) -> Result<()> {
        self.0.start(step.copy())
    }

    #[inline(always)]
    fn finish(&self, step: Step) -> Result<()> {
        self.0.wait(step.copy())
    }
}
