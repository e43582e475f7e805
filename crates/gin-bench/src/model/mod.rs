//! For tests: a back end that runs the real loops over a strict model of two NICs.

mod network;
mod tests;

use crate::backend::{Backend, Link, time_blocks};
use crate::runtime::Ranks;
use bench_core::{Crew, Result, Timing, Work};
use gpu_kernels::gin::foreign::{self, Call};
use gpu_kernels::gin::{Plan, Shape, Side, Stall};
use network::Network;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

/// Both ranks hold a clone.
#[derive(Clone, Default)]
struct Model(Arc<(Mutex<Network>, Condvar)>);

impl Model {
    fn network(&self) -> MutexGuard<'_, Network> {
        self.0.0.lock().unwrap()
    }

    fn run(&self, plan: &Plan, block: u32) -> Option<Stall> {
        let (context, changed) = ((plan.first_context + block) as usize, &self.0.1);
        let stall = foreign::run(plan, block, &mut |request| {
            let deadline = Instant::now() + Duration::from_nanos(plan.patience);
            let waits_for_peer = matches!(request.call, Call::WaitSignal | Call::WaitMarker);
            let mut network = self.network();
            loop {
                let answer = network.serve(plan, context, request);
                let left = deadline.saturating_duration_since(Instant::now());
                if answer.is_ok() || !waits_for_peer || left.is_zero() {
                    changed.notify_all();
                    return answer;
                }
                network = changed.wait_timeout(network, left).unwrap().0;
            }
        });
        if stall.is_none() {
            self.network().kernel_ended(plan, context);
        }
        stall
    }
}

impl Backend for Model {
    fn link<'a>(&'a self, ranks: &'a Ranks, shape: &Shape) -> Result<Box<dyn Link + 'a>> {
        let team = ranks.team();
        if team.rank() == 0 {
            self.network().connect(shape);
        }
        team.barrier();
        Ok(Box::new(End { model: self, rank: team.rank() }))
    }
}

struct End<'a> {
    model: &'a Model,
    rank: usize,
}

impl Link for End<'_> {
    fn write(&self, side: Side, offset: u64, data: &[u8]) -> Result<()> {
        self.model
            .network()
            .bytes(self.rank, side, offset, data.len() as u64)
            .copy_from_slice(data);
        Ok(())
    }

    /// Puts that nothing has waited for land only after the host has looked once.
    fn read(&self, side: Side, offset: u64, data: &mut [u8]) -> Result<()> {
        let mut network = self.model.network();
        data.copy_from_slice(network.bytes(self.rank, side, offset, data.len() as u64));
        network.land_plain_puts(self.rank);
        Ok(())
    }

    fn time(&self, plan: Option<&Plan>, work: Work, crew: &mut Crew) -> Result<Timing> {
        time_blocks(self, plan, work, crew, |plan, block, _| self.model.run(plan, block))
    }

    fn settle(&self, plan: &Plan) -> Result<Option<Stall>> {
        Ok((0..plan.blocks).find_map(|block| self.model.run(plan, block)))
    }

    fn is_untried(&self) -> bool {
        true
    }

    fn advice(&self) -> String {
        "back end model".into()
    }
}
