//! `Truly_passive_put`: a put, a flush and a barrier, with and without a target that computes.

use crate::{epoch::Passive, transport::Windows};
use bench_core::measure::overlap::{Transfer, compute_for};
use bench_core::{Checked, Collective, Observations, Result, Timing, Work, Workers, Workload};
use mpi_runtime::Communicator;
use one_sided::{Burst, Bursts};

pub struct PassivePut<'a> {
    pub bursts: Bursts<Windows<'a>>,
    pub pair: Communicator<'a>,
    /// The first rank of this one's group, if it has one.
    pub origin: Option<usize>,
}

impl PassivePut<'_> {
    fn time(&mut self, workers: &Workers, repetitions: u64, computing: f64) -> Result<Timing> {
        let burst = Burst { messages: 1, ..self.bursts.burst.clone() };
        let time = |epochs: Option<Passive>| {
            workers.time_main_thread(|worker| {
                let Some(mut epochs) = epochs else {
                    let repeated =
                        worker.repeat(repetitions * u64::from(self.origin.is_some()), || {
                            if computing > 0.0 {
                                compute_for(computing);
                            }
                            self.pair.barrier()
                        });
                    return repeated.map(|()| Work::default());
                };
                worker
                    .repeat(repetitions, || epochs.run(|| ()).and_then(|()| self.pair.barrier()))?;
                Ok(Work::new(repetitions, burst.size as u64))
            })
        };
        self.bursts.transport.with_passive(&burst, time)
    }
}

impl Workload for PassivePut<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_again(workers)
    }

    /// The target computes for as long as a repetition took without that.
    fn batch(&mut self, workers: &mut Workers, repetitions: u64) -> Collective<Vec<Timing>> {
        self.bursts.begin_batch(workers)?;
        let idle = self.time(workers, repetitions, 0.0)?;
        self.bursts.confirm_batch(workers, repetitions)?;
        let seconds = workers.rank.team.exchange(&(idle.seconds() / repetitions as f64));
        self.bursts.begin_batch(workers)?;
        let busy = self.time(workers, repetitions, self.origin.map_or(0.0, |it| seconds[it]))?;
        self.bursts.confirm_batch(workers, repetitions)?;
        Ok(vec![busy.named("target_busy"), idle.named("target_idle")])
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        self.pair.free()?;
        Box::new(self.bursts).finish(workers)
    }
}
