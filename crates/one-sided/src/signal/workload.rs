//! The timed loops: a ping-pong, and windows that the target acknowledges.

use super::end::{Counter, End, Signals};
use super::{Layout, check, stamps::Stamps};
use crate::Memory;
use bench_core::{
    Checked, Collective, Observations, Result, Team, Timing, Work, Workers, Workload,
};

pub struct Signalled<S> {
    end: End<S>,
    layout: Layout,
    is_origin: bool,
    /// The batches that have begun, including those of the warm-up.
    batches: usize,
    /// What was wrong after the first of them that did not deliver its data.
    fault: Option<String>,
}

impl<S: Signals> Signalled<S> {
    /// Collective. It fills the source, which keeps page faults out of the timed loop.
    pub fn new(mut signals: S, layout: Layout, team: &dyn Team) -> Result<Self> {
        signals.slots().write(0, &vec![1; layout.bytes()])?;
        team.barrier();
        let is_origin = team.rank() < team.size() / 2;
        Ok(Self {
            end: End { signals, counts: [0; 2] },
            layout,
            is_origin,
            batches: 0,
            fault: None,
        })
    }
}

impl<S: Signals> Workload for Signalled<S> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        Ok(check::before_sampling(&mut self.end, self.layout, workers.rank)?)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        // A target must have read the last batch's stamps before new messages replace them.
        workers.rank.team.barrier();
        let again = check::after_sampling(&mut self.end, self.layout, workers.rank)?;
        Ok(Checked { work: again.work, fault: self.fault.take().or(again.fault) })
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        let Layout { size, window, slots, is_ping_pong } = self.layout;
        let end = &mut self.end;
        self.batches += 1;
        let stamps = Stamps { layout: self.layout, batch: self.batches };
        if self.is_origin || is_ping_pong {
            stamps.write(&mut end.signals.slots())?;
        }
        let stride = if slots == window { size } else { 0 };
        // The origin holds the clock, and counts both directions of a ping-pong.
        let messages = usize::from(self.is_origin) * if is_ping_pong { 2 } else { window };
        let timing = workers.time_main_thread(|worker| {
            match (is_ping_pong, self.is_origin) {
                (true, true) => worker.repeat(iterations, || {
                    end.signals.send(1, 0)?;
                    end.expect(Counter::Messages, 1)
                }),
                (true, false) => worker.repeat(iterations, || {
                    end.expect(Counter::Messages, 1)?;
                    end.signals.send(1, 0)
                }),
                (false, true) => worker.repeat(iterations, || {
                    end.signals.send(window, stride)?;
                    end.expect(Counter::Acknowledgements, 1)
                }),
                (false, false) => worker.repeat(iterations, || {
                    end.expect(Counter::Messages, window)?;
                    end.signals.acknowledge()
                }),
            }
            .map(|()| Work::new(iterations * messages as u64, size as u64))
        })?;
        if self.fault.is_none() && (!self.is_origin || is_ping_pong) {
            self.fault = stamps.first_fault(&mut end.signals.slots(), check::peer(workers.rank))?;
        }
        Ok(vec![timing])
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        workers.rank.team.barrier();
        Ok(self.end.signals.close().map(|()| Observations::default())?)
    }
}
