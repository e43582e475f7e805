//! Windows of puts or gets, each followed by its completion.

use super::Session;
use crate::backend::{Context, Layout, Shmem, Transfer};
use crate::case::Choice;
use bench_core::pattern::Stamp;
use bench_core::{Checked, Crew, Findings, Result, Timing, Work, Workload};

pub struct Transfers<'a, S: Shmem, C> {
    pub session: Session<'a, S, C>,
    pub transfer: Transfer,
}

impl<S: Shmem, C: Context> Transfers<'_, S, C> {
    fn run(
        &self,
        crew: &mut Crew,
        iterations: u64,
        layout: fn(&Choice, usize) -> Layout,
    ) -> Result<Timing> {
        let Layout { size, messages, .. } = layout(self.session.choice, 0);
        let (transfer, work) =
            (self.transfer, Work::new(iterations * messages as u64, size as u64));
        crew.time(&mut self.session.bursts(layout), |worker, burst| {
            // Each arm is a loop of its own, so the choice of call costs no branch inside one.
            macro_rules! repeat {
                ($transfer:ident $(, $complete:ident)?) => {
                    worker.repeat(iterations, || {
                        burst.issue(Transfer::$transfer);
                        $(burst.$complete();)?
                        Ok(())
                    })
                };
            }
            match transfer {
                Transfer::Put => repeat!(Put, quiet),
                Transfer::PutNbi => repeat!(PutNbi, quiet),
                Transfer::Get => repeat!(Get),
                Transfer::GetNbi => repeat!(GetNbi, quiet),
            }
            .map(|()| work)
        })
    }
}

impl<S: Shmem, C: Context> Workload for Transfers<'_, S, C> {
    fn check(&mut self, crew: &mut Crew) -> Result<Checked> {
        let (session, slots) = (&self.session, self.session.choice.slots());
        let has_data = session.pair.is_first == self.transfer.is_put();
        let source = if has_data { crew.team().rank() } else { session.pair.peer };
        let (mut checked, mut copy) = (Checked::default(), vec![0; slots.bytes() as usize]);
        for round in slots.rounds() {
            let lanes = (0..session.choice.threads).map(|thread| {
                (Stamp { rank: source, thread, round }, session.choice.check_layout(thread).offset)
            });
            for (stamp, offset) in lanes.clone() {
                stamp.flipped(if has_data { 0 } else { 0xff }).fill(&mut copy);
                session.shmem.write(session.local(), offset, &copy)?;
                crew.tick();
            }
            // The barriers around the batch order it after the filling and before the reading.
            checked.work += self.run(crew, 1, Choice::check_layout)?.work();
            for (stamp, offset) in lanes.filter(|_| !has_data) {
                session.shmem.read(session.local(), offset, &mut copy)?;
                let fault = stamp.first_fault(&copy, slots.size);
                let fault =
                    fault.map(|fault| format!("in what came from rank {source}, the {fault}"));
                checked.fault = checked.fault.or(fault);
                crew.tick();
            }
        }
        Ok(checked)
    }

    fn batch(&mut self, crew: &mut Crew, iterations: u64) -> Result<Vec<Timing>> {
        Ok(vec![self.run(crew, iterations, Choice::timed_layout)?])
    }

    fn finish(self: Box<Self>, crew: &mut Crew) -> Result<Findings> {
        self.session.close(crew)
    }
}
