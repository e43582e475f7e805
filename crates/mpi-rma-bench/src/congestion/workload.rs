//! A batch alone, and the same batch under a load that begins before it and ends after it.

use crate::transport::MpiTransport as Windows;
use bench_core::measure::overlap::Transfer;
use bench_core::{
    Checked, Collective, Observations, Result, Team, Timing, Work, Workers, Workload,
};
use bench_core::{Worker, give_up};
use mpi_runtime::Mpi;
use one_sided::{Bursts, Transport};
use results::{Better, MetricName, Unit, stats};

/// The bursts that fill the network's queues before the probes are let go.
const LEAD: usize = 4;

pub struct UnderLoad<'a> {
    mpi: &'a Mpi,
    probes: Bursts<Windows<'a>>,
    load: Bursts<Windows<'a>>,
    is_probe: bool,
    /// What this rank has sent as load, and in how many seconds.
    sent: (u64, f64),
}

impl<'a> UnderLoad<'a> {
    pub fn new(
        mpi: &'a Mpi,
        probes: Bursts<Windows<'a>>,
        load: Bursts<Windows<'a>>,
        is_probe: bool,
    ) -> Self {
        Self { mpi, probes, load, is_probe, sent: (0, 0.0) }
    }

    /// Passes four barriers. The inner two enclose the probes' batch, and it sends all through them.
    fn make_load(&mut self, workers: &Workers) -> Result<()> {
        let (Bursts { transport, burst, .. }, mpi) = (&mut self.load, self.mpi);
        let each = Work::new((burst.streams.len() * burst.messages) as u64, burst.size as u64);
        let timing = transport.with_passive(burst, |mut epochs| {
            workers.time_main_thread(|worker: &Worker| {
                let mut work = Work::default();
                let mut send = || {
                    let Some(epochs) = &mut epochs else { return };
                    epochs.run(|| work += each).unwrap_or_else(|error| give_up(error));
                };
                (0..LEAD).for_each(|_| send());
                // These bursts are no sign of life: a probe that hangs must not be waited for.
                for _ in 0..2 {
                    worker.tick();
                    mpi.barrier_while(&mut send);
                }
                Ok(work)
            })
        })?;
        self.sent = (self.sent.0 + timing.work().bytes, self.sent.1 + timing.seconds());
        Ok(())
    }
}

impl Workload for UnderLoad<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let (mut checked, load) = (self.probes.check(workers)?, self.load.check(workers)?);
        checked.work += load.work;
        checked.note(load.fault);
        Ok(checked)
    }

    fn check_again(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = self.probes.check_again(workers)?;
        let load = self.load.check_again(workers)?;
        checked.work += load.work;
        checked.note(load.fault);
        Ok(checked)
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        let alone = self.probes.batch(workers, iterations)?.remove(0);
        let mut loaded = Timing::default();
        self.load.begin_batch(workers)?;
        self.probes.begin_batch(workers)?;
        if self.is_probe {
            self.mpi.barrier();
            loaded = self.probes.transport.run(workers, &self.probes.burst, iterations)?.remove(0);
            self.mpi.barrier();
        } else {
            self.make_load(workers)?;
        }
        self.probes.confirm_batch(workers, iterations)?;
        // The load is puts or gets, which leave the same bytes however many bursts there were.
        self.load.confirm_batch(workers, LEAD as u64)?;
        Ok(vec![alone.named("alone"), loaded.named("loaded")])
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let mut observed = Box::new(self.probes).finish(workers)?;
        let load = Box::new(self.load).finish(workers)?;
        observed.warnings.extend(load.warnings);
        // Where both have a detail, the probes' is kept.
        observed.details = load.details.into_iter().chain(observed.details).collect();
        let sent = workers.rank.team.collect(&self.sent);
        let longest = sent.iter().map(|own| own.1).fold(0.0, f64::max);
        if longest > 0.0 {
            let rate = sent.iter().map(|own| own.0 as f64).sum::<f64>() / longest;
            let load = stats::summarise([rate], Unit::BytesPerSecond, Better::Higher);
            observed.metrics.insert(MetricName::Load, load);
        }
        Ok(observed)
    }
}
