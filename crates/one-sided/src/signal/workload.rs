//! Runs the timed loops of `signal`: a ping-pong for the latency, and acknowledged windows of
//! messages for the rate.
//!
//! A *window* is the messages before each acknowledgement, and a *batch* is the timed iterations of
//! one sample. `Stamps` marks a few bytes before each batch, to confirm that the batch delivered
//! them.

use super::endpoint::{Counter, Endpoint, SignalTransport};
use super::{SignalLayout, check, stamps::Stamps};
use crate::Memory;
use bench_core::{
    Checked, Collective, Observations, Result, Team, Timing, Work, Workers, Workload,
};

pub struct SignalWorkload<T> {
    endpoint: Endpoint<T>,
    layout: SignalLayout,
    is_origin: bool,
    /// The batches that have begun, including those of the warm-up.
    batches: usize,
    /// The error of the first batch that did not deliver its data.
    batch_error: Option<String>,
}

impl<T: SignalTransport> SignalWorkload<T> {
    /// Collective. It fills the source, which keeps page faults out of the timed loop.
    pub fn new(mut transport: T, layout: SignalLayout, team: &dyn Team) -> Result<Self> {
        transport.slots().write(0, &vec![1; layout.bytes()])?;
        team.barrier();
        let is_origin = team.rank() < team.size() / 2;
        Ok(Self {
            endpoint: Endpoint::new(transport),
            layout,
            is_origin,
            batches: 0,
            batch_error: None,
        })
    }
}

impl<T: SignalTransport> Workload for SignalWorkload<T> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        Ok(check::before_sampling(&mut self.endpoint, self.layout, workers.rank)?)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        // A target must have read the last batch's stamps before new messages replace them.
        workers.rank.team.barrier();
        let again = check::after_sampling(&mut self.endpoint, self.layout, workers.rank)?;
        Ok(Checked { work: again.work, fault: self.batch_error.take().or(again.fault) })
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        let SignalLayout { size, window, slots, is_ping_pong } = self.layout;
        let endpoint = &mut self.endpoint;
        self.batches += 1;
        let stamps = Stamps { layout: self.layout, batch: self.batches };
        if self.is_origin || is_ping_pong {
            stamps.write(&mut endpoint.transport.slots())?;
        }
        // If the buffer has no room for a whole window, every message uses the same bytes.
        let stride = if slots == window { size } else { 0 };
        // Only the origin reports work, and it counts both directions of a ping-pong.
        let messages = if !self.is_origin {
            0
        } else if is_ping_pong {
            2
        } else {
            window
        };
        let timing = workers.time_main_thread(|worker| {
            match (is_ping_pong, self.is_origin) {
                (true, true) => worker.repeat(iterations, || {
                    endpoint.transport.send(1, 0)?;
                    endpoint.wait_for(Counter::Messages, 1)
                }),
                (true, false) => worker.repeat(iterations, || {
                    endpoint.wait_for(Counter::Messages, 1)?;
                    endpoint.transport.send(1, 0)
                }),
                (false, true) => worker.repeat(iterations, || {
                    endpoint.transport.send(window, stride)?;
                    endpoint.wait_for(Counter::Acknowledgements, 1)
                }),
                (false, false) => worker.repeat(iterations, || {
                    endpoint.wait_for(Counter::Messages, window)?;
                    endpoint.transport.acknowledge()
                }),
            }?;
            Ok(Work::new(iterations * messages as u64, size as u64))
        })?;
        if self.batch_error.is_none() && (!self.is_origin || is_ping_pong) {
            self.batch_error =
                stamps.first_error(&mut endpoint.transport.slots(), check::peer(workers.rank))?;
        }
        Ok(vec![timing])
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        workers.rank.team.barrier();
        self.endpoint.transport.close()?;
        Ok(Observations::default())
    }
}
