//! A prepared case: launches on a link, each followed by a count of the signals that arrived.

use crate::backend::{Link, stalled};
use crate::check;
use crate::setting::Setting;
use bench_core::{Checked, Crew, Findings, Result, Timing, Work, Workload};
use gpu_kernels::gin::{Loop, Op, Plan, Side};

pub struct Traffic<'a> {
    pub link: Box<dyn Link + 'a>,
    pub setting: Setting,
    /// One iteration of the timed launch.
    pub timed: Plan,
    /// The put that tried a new link out.
    trial: Work,
}

impl<'a> Traffic<'a> {
    pub fn new(
        link: Box<dyn Link + 'a>,
        setting: Setting,
        timed: Plan,
        crew: &mut Crew,
    ) -> Result<Self> {
        let trial = if link.is_untried() {
            check::first_put(&*link, &timed, crew)?
        } else {
            Work::default()
        };
        Ok(Self { link, setting, timed, trial })
    }

    pub fn sends(&self, rank: u32) -> bool {
        rank == 0 || self.setting.is_two_way()
    }

    /// Runs `plan` on the ranks that send. Collective. `phase` is for the error if a signal is lost.
    pub fn launch(&self, plan: &Plan, phase: &str, crew: &mut Crew) -> Result<Timing> {
        let each_block = plan.iterations * u64::from(plan.lanes);
        // Rank 0 holds a ping-pong's clock, and answers for the messages in both directions.
        let counted = match (plan.kind, plan.rank) {
            (Loop::PingPong, 0) => 2 * each_block,
            (Loop::PingPong, _) => 0,
            _ => each_block,
        };
        let sends = self.sends(plan.rank);
        let timing = self.link.time(sends.then_some(plan), Work::new(counted, plan.size), crew)?;

        if !matches!(plan.op, Op::Put | Op::Get) {
            let receives = plan.op != Op::PutCounter && self.sends(1 - plan.rank);
            let settle = Plan {
                kind: Loop::Settle,
                op: Op::Signal,
                lanes: 1,
                signals: each_block * u64::from(receives),
                counts: each_block * u64::from(plan.op == Op::PutCounter && sends),
                ..*plan
            };
            let settled = self.link.settle(&settle).and_then(|stall| {
                stall.map_or(Ok(()), |stall| Err(stalled(stall, &settle, &*self.link)))
            });
            check::agree(crew, phase, settled)?;
        }
        Ok(timing)
    }
}

impl Workload for Traffic<'_> {
    fn check(&mut self, crew: &mut Crew) -> Result<Checked> {
        check::run(self, crew)
    }

    fn tune(&mut self, _: &mut Crew) -> Result<Work> {
        Ok(self.trial)
    }

    fn batch(&mut self, crew: &mut Crew, iterations: u64) -> Result<Vec<Timing>> {
        if (self.timed.kind, self.timed.op) == (Loop::PingPong, Op::Put) {
            // Whatever was there must not pass for the first marker.
            self.link.write(Side::Local, self.timed.size - 4, &[0; 4])?;
        }
        Ok(vec![self.launch(&Plan { iterations, ..self.timed }, "batch", crew)?])
    }

    fn finish(self: Box<Self>, _: &mut Crew) -> Result<Findings> {
        let details = self.link.details();
        self.link.close()?;
        Ok(Findings { details, ..Findings::default() })
    }
}
