//! Warm-up, the size of a batch, and the stopping rule. Rank 0 decides; the others obey.

use super::{Driver, Sink, figures, span};
use crate::clock::{seconds, stands_still};
use crate::results::{CaseRecord, Metric};
use crate::warning::Doubt;
use crate::{Crew, Error, Figure, Result, Spec, Timing, Work, Workload, limits, stats};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// The stopping rule never takes fewer samples.
const LEAST_SAMPLES: u64 = 10;

/// The most iterations that the driver puts in a batch, whatever the clock says.
const MOST_ITERATIONS: u64 = 1 << 32;

#[derive(Serialize, Deserialize)]
enum Order {
    Run { iterations: u64, warming: bool, allowed: Duration },
    Stop(Option<Error>),
}

struct Sampler<'a, 'crew> {
    driver: &'a Driver<'a>,
    spec: &'a Spec,
    workload: &'a mut dyn Workload,
    crew: &'a mut Crew<'crew>,
    /// Seconds that an iteration took in the last batch.
    pace: Option<f64>,
    warmup: Work,
}

/// Fills rank 0's records with samples and figures, and returns the work done in warm-up.
pub(super) fn sample(
    driver: &Driver,
    spec: &Spec,
    workload: &mut dyn Workload,
    crew: &mut Crew,
    records: &mut [CaseRecord],
    sink: &mut dyn Sink,
) -> Result<Work> {
    let mut sampler = Sampler { driver, spec, workload, crew, pace: None, warmup: Work::default() };
    if driver.team.rank() > 0 {
        while sampler.carry_out(None)?.is_some() {}
    } else {
        let iterations = sampler.warm_up()?;
        let error = sampler.take_samples(iterations, records, sink)?;
        sampler.carry_out(Some(Order::Stop(error)))?;
    }
    Ok(sampler.warmup)
}

impl Sampler<'_, '_> {
    /// Carries out rank 0's order on every rank. After a batch, rank 0 has every rank's timings.
    fn carry_out(&mut self, order: Option<Order>) -> Result<Option<Vec<Vec<Timing>>>> {
        match self.driver.team.announce(order) {
            Order::Stop(None) => Ok(None),
            Order::Stop(Some(error)) => Err(Error { shared: true, ..error }),
            Order::Run { iterations, warming, allowed } => {
                let phase = if warming { "warm-up" } else { "sampling" };
                self.driver.watch.enter_batch(phase, allowed, iterations);
                let timings = self.workload.batch(self.crew, iterations)?;
                Ok(Some(self.driver.team.collect(&timings)))
            }
        }
    }

    fn batch(&mut self, iterations: u64, warming: bool) -> Result<span::Batch> {
        // A healthy batch may take three times as long as the last one suggests.
        let allowed =
            self.pace.map_or(self.spec.slowest_iteration, |pace| 3.0 * pace) * iterations as f64;
        let allowed = Duration::try_from_secs_f64(allowed).unwrap_or(Duration::MAX);
        let timings = self.carry_out(Some(Order::Run { iterations, warming, allowed }))?;
        let batch = span::combine(&timings.unwrap_or_default(), self.spec, self.driver.site);
        self.pace = Some(batch.seconds / iterations as f64);
        if warming {
            self.warmup += batch.work;
        }
        Ok(batch)
    }

    /// Warms up, and returns the iterations of a batch. Unless the user gave the count, batches
    /// grow until two in a row are long enough, so that one interruption cannot end the growth.
    fn warm_up(&mut self) -> Result<u64> {
        if let Some(iterations @ 1..) = self.spec.warmup {
            self.batch(iterations, true)?;
        }
        if let (Some(_), Some(iterations)) = (self.spec.warmup, self.spec.iterations) {
            return Ok(iterations);
        }
        let budget = self.driver.settings.budget.as_secs_f64();
        let most = self.spec.iterations.unwrap_or(MOST_ITERATIONS);
        let (mut iterations, mut long_before, mut barriers) = (1, false, f64::INFINITY);
        loop {
            let batch = self.batch(iterations, true)?;
            barriers = barriers.min(batch.barriers);
            let wanted = (budget / 50.0)
                .min(0.05)
                .max(1000.0 * self.driver.grain.floor())
                .max((100.0 * barriers).min(budget / 5.0));
            let long = batch.seconds >= wanted || iterations == most;
            if long && (long_before || iterations == most && batch.seconds > budget) {
                return Ok(self.spec.iterations.unwrap_or(iterations));
            }
            if !long {
                let growth = (1.2 * wanted / batch.seconds).min(10.0);
                iterations = ((iterations as f64 * growth).ceil() as u64).min(most);
            }
            long_before = long;
        }
    }

    /// The inner error is rank 0's alone, and must still be told to the others.
    fn take_samples(
        &mut self,
        iterations: u64,
        records: &mut [CaseRecord],
        sink: &mut dyn Sink,
    ) -> Result<Option<Error>> {
        let (settings, figure) = (self.driver.settings, self.spec.figure);
        let began = self.driver.clock.now();
        let (mut next_look, mut batches) = (LEAST_SAMPLES, Vec::new());
        let is_precise = |record: &CaseRecord| {
            within(&figures::headline(figure, &record.samples), figure, settings.precision)
        };
        let stopped = loop {
            let batch = self.batch(iterations, false)?;
            if batch.took_no_time {
                return Ok(Some(stands_still()));
            }
            batches.push((batch.seconds, batch.barriers));
            for (record, samples) in records.iter_mut().zip(batch.samples) {
                record.samples.extend(samples);
                record.details.entry("span".to_owned()).or_insert_with(|| batch.method.into());
            }
            sink.sampled(batches.len());
            let taken = batches.len() as u64;
            let spent = seconds(self.driver.clock.now() - began) >= settings.budget.as_secs_f64();
            match settings.samples {
                Some(samples) if taken >= samples => break "samples",
                None if taken >= LEAST_SAMPLES && spent => break "budget",
                None if taken >= limits::SAMPLES => break "limit",
                // Every look is a chance to stop on a lucky interval, so looks grow rarer.
                None if taken == next_look && records.iter().all(is_precise) => break "precision",
                None if taken == next_look => next_look += next_look / 2,
                _ => {}
            }
        };
        let seconds = stats::median(batches.iter().map(|batch| batch.0));
        let overhead =
            stats::median(batches.iter().map(|batch| batch.1)) + self.driver.grain.floor();
        for record in records {
            figures::derive(figure, record);
            record.details.insert("stopped".to_owned(), stopped.into());
            if overhead > 0.05 * seconds {
                record.warnings.push(Doubt::ShortBatch { seconds, overhead }.into());
            }
            if settings.samples.is_none() && !is_precise(record) {
                record.warnings.push(Doubt::Imprecise { precision: settings.precision }.into());
            }
        }
        Ok(None)
    }
}

/// Overlap can be 0, so its precision is in absolute points.
fn within(metric: &Metric, figure: Figure, precision: f64) -> bool {
    let reach = precision * if figure == Figure::Overlap { 1.0 } else { metric.value };
    let ends = [metric.low, metric.high];
    ends.iter().all(|end| end.is_some_and(|end| (end - metric.value).abs() <= reach))
}
