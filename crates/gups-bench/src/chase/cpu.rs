//! Follows chains of links on one CPU core, taking one step of each chain in turn.
//!
//! A *link* is a word of the table that holds the index of the next word to load. A *chain* is a
//! sequence of such dependent loads, and a *step* is one of them.

use super::{cycle::Cycle, workload::Chains};
use crate::memory::Table;
use crate::{placement, ranges::chunks};
use bench_core::{Observations, Result, Timing, Work, Workers};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct CpuChains {
    table: Arc<Table>,
    /// The index of the word at which each chain now stands.
    positions: Vec<u64>,
}

impl CpuChains {
    pub fn new(table: Arc<Table>, cycle: Cycle, chains: u64, workers: &Workers) -> Self {
        let store_link = |from: u64, to| table[from as usize].store(to, Relaxed);
        cycle.for_each_link(store_link, workers.rank.progress_reporter());
        Self { table, positions: cycle.positions(chains, 0).collect() }
    }
}

/// The timed loop. The processor predicts the bounds check, so a load does not wait for it.
#[inline(never)]
fn follow(table: &[AtomicU64], positions: &mut [u64], steps: u64) {
    let next = |position: u64| match table.get(position as usize) {
        Some(link) => link.load(Relaxed),
        None => out_of_bounds(),
    };
    // A single chain keeps its position in a register.
    if let [position] = positions {
        *position = (0..steps).fold(*position, |position, _| next(position));
        return;
    }
    for _ in 0..steps {
        for position in positions.iter_mut() {
            *position = next(*position);
        }
    }
}

/// The position after a corrupted link. The chain stays there, and the check then reports it.
#[cold]
#[inline(never)]
fn out_of_bounds() -> u64 {
    std::hint::black_box(u64::MAX)
}

impl Chains for CpuChains {
    fn follow(&mut self, workers: &Workers, steps: u64) -> Result<Timing> {
        workers.time_main_thread(|worker| {
            for chunk in chunks(0..steps) {
                follow(&self.table, &mut self.positions, chunk.end - chunk.start);
                worker.tick();
            }
            Ok(Work::new(steps * self.positions.len() as u64, 8))
        })
    }

    fn positions(&self) -> Result<Vec<u64>> {
        Ok(self.positions.clone())
    }

    fn observations(&self) -> Observations {
        placement::describe_pages(&self.table)
    }
}
