//! This module times one-sided messages and verifies their data, for any transport.
//!
//! - A *burst* is a number of messages followed by one synchronisation.
//! - A *batch* is a number of bursts that are timed together. One batch gives one sample.
//! - A *round* of the data check is one untimed burst with known contents, which are then compared.
//!
//! Several rounds run before the first sample, and a few more after the last. Those cannot show that
//! the timed batches moved data too. So before each batch, a few bytes of the destination, called
//! *sentinels*, are set to a wrong value. After the batch they must hold the right value again.

use crate::check::{Check, Coverage, Extent};
use crate::sentinels::Sentinels;
use crate::touch::Touch;
use crate::{Burst, Footprint, Traffic, Transport};
use bench_core::{Checked, Collective, Observations, Timing, Work, Workers, Workload};
use std::time::Duration;

pub struct BurstWorkload<T> {
    pub transport: Box<T>,
    pub traffic: Traffic,
    /// The messages of one timed iteration.
    pub burst: Burst,
    /// What the timed loop writes. A benchmark whose batches do not repeat `burst` replaces it.
    pub footprint: Footprint,
    /// Writing this before each batch evicts as much from the caches as OSU's programs do. It is
    /// never read, and it is empty in other benchmarks.
    scratch: Vec<u8>,
    /// How far the checks could test remote completion, with this rank as the target.
    coverage: Option<Coverage>,
    /// The number of batches so far in which `--tails` timed each operation by itself. Each such
    /// batch goes to the next target.
    tail_batches: usize,
    /// The number of batches that have begun, including those of the warm-up.
    batches: u64,
    /// The outcome of the checks after those batches.
    batch_checks: Checked,
    /// The number of the check's next round.
    next_round: u64,
}

impl<T: Transport> BurstWorkload<T> {
    /// Under `--no-verify` this fills the buffers. Otherwise the check fills them when it ends.
    pub fn new(
        transport: T,
        traffic: Traffic,
        burst: Burst,
        workers: &mut Workers,
    ) -> Collective<Self> {
        let mut workload = Self {
            footprint: Footprint::of_burst(&traffic, &burst, &transport),
            scratch: vec![0; traffic.scratch_bytes()],
            transport: Box::new(transport),
            traffic,
            burst,
            coverage: None,
            tail_batches: 0,
            batches: 0,
            batch_checks: Checked::default(),
            next_round: 0,
        };
        if !workers.rank.verify {
            workload.fill_buffers(workers)?;
        }
        Ok(workload)
    }

    fn fill_buffers(&mut self, workers: &mut Workers) -> Collective<()> {
        Check { transport: &mut *self.transport, traffic: &self.traffic, workers }.fill()
    }

    /// Writes the sentinels, so that `confirm_batch` can tell whether a batch changed the memory.
    /// This call is collective.
    ///
    /// Both methods access the memory under `--no-verify` too, so that the caches are in the same
    /// state with and without the check.
    pub fn begin_batch(&mut self, workers: &mut Workers) -> Collective<()> {
        // Sentinels cannot confirm a batch that leaves all memory unchanged, so a round runs instead.
        if self.traffic.changes_no_memory() && self.batches > 0 {
            self.check_between_batches(workers)?;
        }
        if self.traffic.refill.is_some() {
            self.fill_buffers(workers)?;
        }
        // After wrong data the sentinels stay where they are, so that `finish` erases them all.
        if self.batch_checks.fault.is_none() {
            self.batches += 1;
        }
        let sentinels =
            Sentinels { traffic: &self.traffic, footprint: &self.footprint, batch: self.batches };
        sentinels.write(&mut *self.transport)?;
        std::hint::black_box(&mut self.scratch).fill(1);
        // An origin must not take a lock while the target still needs one on its own memory.
        workers.rank.team.barrier();
        Ok(())
    }

    /// Reads the sentinels after a batch in which each of this rank's origins sent `bursts` bursts.
    /// `check_after_sampling` reports the first wrong value. This call is collective.
    pub fn confirm_batch(&mut self, workers: &mut Workers, bursts: u64) -> Collective<()> {
        // An origin may complete its operations only when it releases its locks, after the batch.
        workers.rank.team.barrier();
        let should_report = workers.rank.verify && self.batch_checks.fault.is_none();
        let timeout = if should_report { self.traffic.arrival_timeout } else { Duration::ZERO };
        let sentinels =
            Sentinels { traffic: &self.traffic, footprint: &self.footprint, batch: self.batches };
        let tick = workers.rank.progress_reporter();
        let fault = sentinels.first_error(&mut *self.transport, bursts, timeout, tick)?;
        if should_report && let Some(fault) = fault {
            self.batch_checks.fault = Some(format!("after timed batch {}, {fault}", self.batches));
        }
        Ok(())
    }

    /// Runs one round of the data check between two batches.
    fn check_between_batches(&mut self, workers: &mut Workers) -> Collective<()> {
        if workers.rank.verify {
            let had_passed = self.batch_checks.fault.is_none();
            let mut check =
                Check { transport: &mut *self.transport, traffic: &self.traffic, workers };
            check.run_one_round(self.next_round, &mut self.batch_checks)?;
            self.next_round += 1;
            if had_passed && let Some(fault) = &mut self.batch_checks.fault {
                *fault = format!("after timed batch {}, {fault}", self.batches);
            }
        }
        self.fill_buffers(workers)
    }

    /// A case with non-contiguous datatypes is checked twice: with the library's datatypes, and
    /// with manual packing.
    fn run_check(&mut self, workers: &mut Workers, extent: Extent) -> Collective<Checked> {
        let mut traffic = self.traffic.clone();
        let mut combined = Checked::default();
        let first_round = self.next_round;
        let packing_modes: &[bool] =
            if traffic.spacings.is_some() { &[false, true] } else { &[false] };
        for &manual_pack in packing_modes {
            traffic.manual_pack = manual_pack;
            let mut check = Check { transport: &mut *self.transport, traffic: &traffic, workers };
            let outcome = check.run(extent, first_round)?;
            let prefix = if manual_pack { "with manual packing, " } else { "" };
            combined
                .keep_first_fault(outcome.checked.fault.map(|fault| format!("{prefix}{fault}")));
            combined.work += outcome.checked.work;
            self.coverage = Coverage::worst(self.coverage, outcome.coverage);
            self.next_round = outcome.next_round;
        }
        Ok(combined)
    }

    fn run_batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        self.begin_batch(workers)?;
        let timings = if self.traffic.touches {
            vec![self.run_touched(workers, iterations)?]
        } else {
            self.transport.run(workers, &self.burst, iterations)?
        };
        self.confirm_batch(workers, iterations)?;
        Ok(timings)
    }

    fn run_touched(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Timing> {
        let mut touch = Touch::new(&self.traffic, &self.burst);
        let timing = self.transport.run_touched(workers, &self.burst, iterations, &mut touch)?;
        let batch = self.batches;
        self.batch_checks
            .keep_first_fault(touch.error.map(|error| format!("in timed batch {batch}, {error}")));
        Ok(timing)
    }
}

impl<T: Transport> Workload for BurstWorkload<T> {
    fn check(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let checked = self.run_check(workers, Extent::Full)?;
        self.fill_buffers(workers)?;
        Ok(checked)
    }

    fn check_after_sampling(&mut self, workers: &mut Workers) -> Collective<Checked> {
        let mut checked = std::mem::take(&mut self.batch_checks);
        if workers.rank.team.any(checked.fault.is_some()) {
            return Ok(checked);
        }
        let repeated = self.run_check(workers, Extent::Short)?;
        checked.work += repeated.work;
        checked.keep_first_fault(repeated.fault);
        Ok(checked)
    }

    /// Nothing is tuned here. This reports the messages that setting up the transport sent.
    fn tune(&mut self, _: &mut Workers) -> Collective<Work> {
        Ok(self.transport.set_up_work())
    }

    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>> {
        // Strided data is timed twice: with the library's datatypes, and with manual packing.
        if self.traffic.spacings.is_none() {
            return self.run_batch(workers, iterations);
        }
        let mut timings = Vec::new();
        for (manual_pack, series) in [(false, "by_library"), (true, "by_hand")] {
            self.burst.manual_pack = manual_pack;
            for timing in self.run_batch(workers, iterations)? {
                timings.push(timing.named(series));
            }
        }
        Ok(timings)
    }

    fn batch_for_tails(
        &mut self,
        workers: &mut Workers,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        // A stream holds the messages to one target.
        let next_stream = self.burst.streams.iter().cycle().nth(self.tail_batches);
        let streams = Vec::from_iter(next_stream.copied());
        self.tail_batches += 1;
        let burst = Burst { messages: 1, manual_pack: false, streams, ..self.burst.clone() };
        self.transport.run_one_way(workers, &burst, iterations)
    }

    fn finish(mut self: Box<Self>, workers: &mut Workers) -> Collective<Observations> {
        workers.rank.team.barrier();
        if self.transport.memory_outlasts_case() {
            let sentinels = Sentinels {
                traffic: &self.traffic,
                footprint: &self.footprint,
                batch: self.batches,
            };
            sentinels.erase(&mut *self.transport)?;
            self.fill_buffers(workers)?;
        }
        let mut observations = self.transport.close(workers)?;
        if let Some(areas) = self.traffic.shared_timed_areas() {
            observations.details.insert("shared_buffers".to_owned(), areas.into());
        }
        Coverage::report(self.coverage, &self.traffic.routes, workers.rank.team, &mut observations);
        Ok(observations)
    }
}
