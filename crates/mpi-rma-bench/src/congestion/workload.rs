//! This module runs each batch of the probes twice: on an idle network, and under a load that starts
//! before the batch and ends after it.
//!
//! The *probes* are the pairs of ranks that are measured, and the *load* is the traffic of all
//! other ranks. A *burst* is a number of messages followed by one synchronisation. A *batch* is a
//! number of bursts that are timed together. A *stream* is the messages of a burst that go to one
//! target.

use crate::transport::MpiTransport;
use bench_core::measure::overlap::OverlappedTransfer;
use bench_core::{
    Checked, Collective, Observations, Result, Team, Timing, Work, Worker, Workers, Workload,
    exit_with_error,
};
use mpi_runtime::Mpi;
use one_sided::{BurstWorkload, Transport};
use results::{Better, Metric, MetricName, Unit, stats};

/// The load sends this many bursts to fill the network's queues before the probes start.
const WARM_UP_BURSTS: usize = 4;

type MpiWorkload<'a> = BurstWorkload<MpiTransport<'a>>;

/// How much load one rank has generated.
#[derive(Default)]
struct SentLoad {
    bytes: u64,
    seconds: f64,
}

pub struct CongestionWorkload<'a> {
    mpi: &'a Mpi,
    probes: MpiWorkload<'a>,
    load: MpiWorkload<'a>,
    is_probe: bool,
    sent: SentLoad,
}

impl<'a> CongestionWorkload<'a> {
    pub fn new(
        mpi: &'a Mpi,
        probes: MpiWorkload<'a>,
        load: MpiWorkload<'a>,
        is_probe: bool,
    ) -> Self {
        Self { mpi, probes, load, is_probe, sent: SentLoad::default() }
    }

    /// Times the probes' batch between two barriers, which `generate_load` also passes.
    fn probe_under_load(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Timing> {
        self.mpi.barrier();
        let mut timings = self.probes.transport.run(workers, &self.probes.burst, iterations)?;
        self.mpi.barrier();
        Ok(timings.remove(0))
    }

    /// Sends bursts until the probes have passed the barriers before and after their batch.
    fn generate_load(&mut self, workers: &Workers) -> Result<()> {
        let mpi = self.mpi;
        let BurstWorkload { transport, burst, .. } = &mut self.load;
        let messages = burst.streams.len() * burst.messages;
        let work_per_burst = Work::new(messages as u64, burst.size as u64);
        let timing = transport.with_passive(burst, |mut epochs| {
            workers.time_main_thread(|worker: &Worker| {
                let mut work = Work::default();
                let mut send_burst = || {
                    // A rank that only receives the load has no epochs.
                    if let Some(epochs) = &mut epochs {
                        epochs
                            .run(|| work += work_per_burst)
                            .unwrap_or_else(|error| exit_with_error(error));
                    }
                };
                for _ in 0..WARM_UP_BURSTS {
                    send_burst();
                }
                // Only the barriers count as progress for the watchdog. If the bursts counted too, a
                // probe that hangs would be waited for indefinitely.
                for _ in 0..2 {
                    worker.tick();
                    mpi.barrier_while(&mut send_burst);
                }
                Ok(work)
            })
        })?;
        self.sent.bytes += timing.work().bytes;
        self.sent.seconds += timing.seconds();
        Ok(())
    }
}

impl Workload for CongestionWorkload<'_> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let probes = self.probes.check(workers)?;
        let load = self.load.check(workers)?;
        Ok(merge_checks(probes, load))
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let probes = self.probes.check_after_sampling(workers)?;
        let load = self.load.check_after_sampling(workers)?;
        Ok(merge_checks(probes, load))
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        let alone = self.probes.batch(workers, iterations)?.remove(0);
        self.load.begin_batch(workers)?;
        self.probes.begin_batch(workers)?;
        let loaded = if self.is_probe {
            self.probe_under_load(workers, iterations)?
        } else {
            self.generate_load(workers)?;
            Timing::default()
        };
        self.probes.confirm_batch(workers, iterations)?;
        // Puts and gets leave the same bytes in memory, however many bursts there were.
        self.load.confirm_batch(workers, WARM_UP_BURSTS as u64)?;
        Ok(vec![alone.named("alone"), loaded.named("loaded")])
    }

    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        let mut observations = Box::new(self.probes).finish(workers)?;
        let load = Box::new(self.load).finish(workers)?;
        observations.warnings.extend(load.warnings);
        // If both have a detail with the same key, that of the probes is kept.
        observations.details = load.details.into_iter().chain(observations.details).collect();
        if let Some(bandwidth) = load_bandwidth(workers.rank.team, &self.sent) {
            observations.metrics.insert(MetricName::Load, bandwidth);
        }
        Ok(observations)
    }
}

fn merge_checks(mut probes: Checked, load: Checked) -> Checked {
    probes.work += load.work;
    probes.keep_first_fault(load.fault);
    probes
}

/// Returns the bytes of all ranks divided by the longest time, or `None` if no load was timed.
/// This is collective.
fn load_bandwidth(team: &dyn Team, sent: &SentLoad) -> Option<Metric> {
    let seconds = team.max(sent.seconds);
    if seconds <= 0.0 {
        return None;
    }
    let bytes = team.sum(sent.bytes) as f64;
    Some(stats::summarise([bytes / seconds], Unit::BytesPerSecond, Better::Higher))
}
