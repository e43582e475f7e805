//! This module runs IMB's `Truly_passive_put`. Each repetition is a put, a flush and a barrier. It is
//! timed once with an idle target, and once with a target that computes before each barrier.
//!
//! A *batch* is a number of repetitions that are timed together. `bursts` is the ordinary workload
//! of puts, which supplies the windows and the data check.

use crate::transport::MpiTransport;
use bench_core::measure::overlap::{OverlappedTransfer, compute_for};
use bench_core::{Checked, Collective, Observations, Result, Timing, Work, Workers, Workload};
use mpi_runtime::Communicator;
use one_sided::{Burst, BurstWorkload};

pub struct PassivePutWorkload<'a> {
    pub bursts: BurstWorkload<MpiTransport<'a>>,
    pub pair: Communicator<'a>,
    /// Whether this rank belongs to a pair.
    pub takes_part: bool,
}

impl PassivePutWorkload<'_> {
    /// Times one batch and checks its data.
    fn run_batch(
        &mut self,
        workers: &mut Workers,
        repetitions: u64,
        compute_seconds: f64,
    ) -> Collective<Timing> {
        self.bursts.begin_batch(workers)?;
        let timing = self.time_puts(workers, repetitions, compute_seconds)?;
        self.bursts.confirm_batch(workers, repetitions)?;
        Ok(timing)
    }

    fn time_puts(
        &mut self,
        workers: &Workers,
        repetitions: u64,
        compute_seconds: f64,
    ) -> Result<Timing> {
        let burst = Burst { messages: 1, ..self.bursts.burst.clone() };
        let pair = &self.pair;
        let takes_part = self.takes_part;
        self.bursts.transport.with_passive(&burst, |epochs| {
            workers.time_main_thread(|worker| {
                if let Some(mut epochs) = epochs {
                    worker.repeat(repetitions, || {
                        epochs.run(|| ())?;
                        pair.barrier()
                    })?;
                    return Ok(Work::new(repetitions, burst.size as u64));
                }
                if takes_part {
                    worker.repeat(repetitions, || {
                        if compute_seconds > 0.0 {
                            compute_for(compute_seconds);
                        }
                        pair.barrier()
                    })?;
                }
                Ok(Work::default())
            })
        })
    }
}

impl Workload for PassivePutWorkload<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check(workers)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        self.bursts.check_after_sampling(workers)
    }

    /// The busy target computes for as long as one repetition took with an idle target.
    fn batch(&mut self, workers: &mut Workers, repetitions: u64) -> Collective<Vec<Timing>> {
        let idle = self.run_batch(workers, repetitions, 0.0)?;
        let own_seconds = idle.seconds() / repetitions as f64;
        let origin_bits = self.bursts.transport.value_of_origin(own_seconds.to_bits())?;
        let compute_seconds = origin_bits.map_or(0.0, f64::from_bits);
        let busy = self.run_batch(workers, repetitions, compute_seconds)?;
        Ok(vec![busy.named("target_busy"), idle.named("target_idle")])
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        self.pair.free()?;
        Box::new(self.bursts).finish(workers)
    }
}
