//! Runs the batches of `chase` and checks them. A chain ends at the expected word only if every
//! one of its loads was right, so the check needs only the final positions.
//!
//! A *chain* is a sequence of loads in which each gives the index of the next. All chains follow
//! the same cycle through the table, from different starts. A *batch* is the steps that are timed
//! together for one sample, and a *step* is one load of every chain.

use super::cycle::Cycle;
use bench_core::{Collective, Observations, Result, Timing, Work, Workers, Workload};

/// The warm-up loads at most this many lines, which is enough to fill any cache.
const MAX_WARM_UP_LINES: u64 = 1 << 21;

/// Chains of links in a table, on a CPU or a GPU.
pub trait Chains {
    /// Times `steps` steps of every chain.
    fn follow(&mut self, workers: &Workers, steps: u64) -> Result<Timing>;

    /// The index of the word at which each chain now stands.
    fn positions(&self) -> Result<Vec<u64>>;

    fn observations(&self) -> Observations;
}

pub struct ChaseWorkload<C> {
    chains: C,
    cycle: Cycle,
    steps_taken: u64,
}

impl<C: Chains> ChaseWorkload<C> {
    pub fn new(chains: C, cycle: Cycle) -> Self {
        Self { chains, cycle, steps_taken: 0 }
    }

    fn first_error(&self) -> Result<Option<String>> {
        let steps = self.steps_taken;
        let positions = self.chains.positions()?;
        for (chain, expected) in self.cycle.positions(positions.len() as u64, steps).enumerate() {
            let found = positions[chain];
            if found != expected {
                return Ok(Some(format!(
                    "after {steps} loads, chain {chain} is at word {found}, not {expected}"
                )));
            }
        }
        Ok(None)
    }
}

impl<C: Chains> Workload for ChaseWorkload<C> {
    /// Goes once round the cycle, so that the samples find the caches in a steady state.
    fn tune(&mut self, workers: &mut Workers) -> Collective<Work> {
        let chains = self.chains.positions()?.len() as u64;
        let steps = self.cycle.links.min(MAX_WARM_UP_LINES).div_ceil(chains);
        Ok(self.batch(workers, steps)?[0].work())
    }

    fn batch(&mut self, workers: &mut Workers, steps: u64) -> Collective<Vec<Timing>> {
        self.steps_taken += steps;
        Ok(vec![self.chains.follow(workers, steps)?])
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let mut observed = self.chains.observations();
        if workers.rank.verify {
            observed.checked.fault = self.first_error()?;
        }
        Ok(observed)
    }
}
