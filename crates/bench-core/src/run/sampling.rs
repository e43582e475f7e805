//! Warm-up, the size of a batch, and the stopping rule. Rank 0 decides; the others obey.

use super::{Event, Listener, disturbance::Disturbance};
use crate::clock::{real_seconds, seconds, stands_still};
use crate::host::LostTime;
use crate::measure::tails::{Tails, add_percentiles};
use crate::measure::{Batch, DEVICE_EVENTS};
use crate::recovery::heartbeat::Allowance;
use crate::run::workers::TimeSource;
use crate::{Case, Collective, Error, Plan, SharedError, Timing, Work, Workers, Workload, limits};
use results::units::figure;
use results::{CaseRecord, Unit, Warning, WarningCode, stats};
use serde::{Deserialize, Serialize};

/// The stopping rule never takes fewer samples.
pub const LEAST_SAMPLES: u64 = 10;

/// The most iterations that the harness puts in a batch, whatever the clock says.
const MOST_ITERATIONS: u64 = 1 << 32;

/// When a case has enough samples.
#[derive(Clone, Copy, Debug)]
pub struct StoppingRule {
    /// An exact number, in place of the other two.
    pub samples: Option<u64>,
    /// Seconds to sample one case for.
    pub budget: f64,
    /// How close to the median both ends of its interval must come, as a fraction.
    pub precision: f64,
    /// The same for a figure that does not mislead. It is `precision` if the user gave that.
    pub tolerance: f64,
    /// Seconds that cases have given up, for those that need more. `None` keeps each to its budget.
    pub spare: Option<f64>,
}

/// The most budgets that one case may spend.
const MOST_BUDGETS: f64 = 4.0;

impl StoppingRule {
    pub const DEFAULT: Self =
        Self { samples: None, budget: 0.25, precision: 0.02, tolerance: 0.1, spare: Some(0.0) };

    pub fn of(plan: &Plan) -> Self {
        let options = &plan.request.options;
        Self {
            samples: plan.samples,
            budget: options.budget.map_or(Self::DEFAULT.budget, |budget| budget.as_secs_f64()),
            precision: options.precision.unwrap_or(Self::DEFAULT.precision),
            tolerance: options.precision.unwrap_or(Self::DEFAULT.tolerance),
            spare: (options.budget.is_none() && options.precision.is_none()).then_some(0.0),
        }
    }

    /// Gives up the rest of a budget, if the interval is sound and would not reach the precision
    /// even with all of it.
    fn yields(&mut self, spent: f64, reach: f64) -> bool {
        let is_futile = reach * (spent / self.budget).sqrt() > self.precision;
        let may = spent >= self.budget / 4.0 && reach <= self.tolerance / 2.0 && is_futile;
        let rest = (self.budget - spent).max(0.0);
        self.spare.as_mut().filter(|_| may).map(|spare| *spare += rest).is_some()
    }

    /// Seconds more for a case that has had `allowed`, if its interval would mislead.
    fn lend(&mut self, allowed: f64, reach: f64) -> Option<f64> {
        let (more, is_needed) = (self.budget / 2.0, reach > self.tolerance);
        let may = is_needed && allowed < MOST_BUDGETS * self.budget;
        *self.spare.as_mut().filter(|spare| may && **spare >= more)? -= more;
        Some(more)
    }
}

#[derive(Serialize, Deserialize)]
enum Order {
    Run {
        iterations: u64,
        warming: bool,
        allowance: Allowance,
    },
    RunSingly(u64, Allowance),
    /// Sampling begins, or has ended.
    ReadLostTime,
    Stop(Option<Error>),
}

struct Sampler<'a, 'rank, 'listener> {
    case: &'a Case,
    rule: &'a mut StoppingRule,
    workload: &'a mut dyn Workload,
    workers: &'a mut Workers<'rank>,
    emit: &'a mut Listener<'listener>,
    /// Seconds that an iteration may take in the next batch, and whether none has been timed.
    slowest: f64,
    is_guess: bool,
    warmup: Work,
    /// On rank 0: the last reading of each thread of each rank.
    lost: Vec<Vec<LostTime>>,
}

/// Fills rank 0's records with samples and figures, and returns the work done in warm-up.
/// An iteration of the first batch may take `slowest` seconds.
pub fn sample(
    case: &Case,
    rule: &mut StoppingRule,
    slowest: f64,
    workload: &mut dyn Workload,
    workers: &mut Workers,
    records: &mut [CaseRecord],
    emit: &mut Listener,
) -> Collective<Work> {
    let (is_guess, warmup, lost) = (true, Work::default(), Vec::new());
    let mut sampler =
        Sampler { case, rule, workload, workers, emit, slowest, is_guess, warmup, lost };
    if sampler.workers.rank.team.rank() > 0 {
        while sampler.carry_out(None)?.is_some() {}
    } else {
        let iterations = sampler.warm_up()?;
        sampler.take_samples(iterations, records)?;
        sampler.carry_out(Some(Order::Stop(None)))?;
    }
    Ok(sampler.warmup)
}

impl Sampler<'_, '_, '_> {
    /// Carries out rank 0's order on every rank. After a batch, rank 0 has every rank's timings.
    fn carry_out(&mut self, order: Option<Order>) -> Collective<Option<Vec<Vec<Timing>>>> {
        let team = self.workers.rank.team;
        match team.announce(order) {
            Order::Stop(None) => Ok(None),
            Order::Stop(Some(error)) => Err(SharedError(error).into()),
            Order::ReadLostTime => {
                self.lost = team.collect(&self.workers.lost_time());
                Ok(Some(Vec::new()))
            }
            Order::Run { iterations, warming, allowance } => {
                let phase = if warming { "warm-up" } else { "sampling" };
                (self.emit)(Event::Phase(phase, allowance))?;
                Ok(Some(team.collect(&self.workload.batch(self.workers, iterations)?)))
            }
            Order::RunSingly(iterations, allowance) => {
                (self.emit)(Event::Phase("tails", allowance))?;
                self.workers.times_singly = true;
                let timings = self.workload.singles(self.workers, iterations);
                self.workers.times_singly = false;
                Ok(Some(team.collect(&timings?)))
            }
        }
    }

    /// Also returns the longest that any rank worked.
    fn batch(&mut self, iterations: u64, warming: bool) -> Collective<(Batch, f64)> {
        let allowance = Allowance::for_work(self.slowest, iterations, self.is_guess);
        let timings = self.carry_out(Some(Order::Run { iterations, warming, allowance }))?;
        let timings = timings.unwrap_or_default();
        let took_no_time = |timing: &Timing| {
            timing.source != TimeSource::Sum && !timing.spans.is_empty() && timing.seconds() == 0.0
        };
        if warming {
            // A series that moves no bytes only computes, and its operations reach no library.
            let moves = |timing: &&Timing| timing.series.is_none() || timing.work().bytes > 0;
            self.warmup += timings.iter().flatten().filter(moves).map(Timing::work).sum();
        } else if timings.iter().flatten().any(took_no_time) {
            self.carry_out(Some(Order::Stop(Some(stands_still()))))?;
        }
        let worked = timings.iter().map(|own| own.iter().map(Timing::seconds).sum());
        let longest = worked.fold(0.0, f64::max);
        // A healthy batch may take three times as long as the last one suggests.
        (self.slowest, self.is_guess) = (3.0 * longest / iterations as f64, false);
        Ok((self.case.measure.combine(&timings, self.workers.rank.topology), longest))
    }

    /// Warms up, and returns the iterations of a batch. Unless the user gave the count, batches
    /// grow until two in a row are long enough, so that one interruption cannot end the growth.
    fn warm_up(&mut self) -> Collective<u64> {
        let (&Case { warmup, iterations: fixed, .. }, budget) = (self.case, self.rule.budget);
        if let Some(iterations @ 1..) = warmup {
            self.batch(iterations, true)?;
        }
        if let (Some(_), Some(iterations)) = (warmup, fixed) {
            return Ok(iterations);
        }
        let most = fixed.unwrap_or(MOST_ITERATIONS);
        let (mut iterations, mut long_before, mut barriers) = (1, false, f64::INFINITY);
        loop {
            let (batch, seconds) = self.batch(iterations, true)?;
            barriers = barriers.min(batch.barriers);
            let wanted = (budget / 50.0)
                .min(0.05)
                .max(1000.0 * self.workers.rank.clock_limits.floor())
                .max((100.0 * barriers).min(budget / 5.0));
            let long = seconds >= wanted || iterations == most;
            if long && (long_before || iterations == most && seconds > budget) {
                return Ok(fixed.unwrap_or(iterations));
            }
            if !long {
                let growth = (1.2 * wanted / seconds).min(10.0);
                iterations = ((iterations as f64 * growth).ceil() as u64).min(most);
            }
            long_before = long;
        }
    }

    fn take_samples(&mut self, iterations: u64, records: &mut [CaseRecord]) -> Collective<()> {
        let (rank, rule, measure) = (self.workers.rank, *self.rule, &self.case.measure);
        let (began, mut next_look, mut batches) = (rank.clock.now(), LEAST_SAMPLES, Vec::new());
        // How far the interval's further end is from the figure, as a fraction.
        let reach_of = |record: &CaseRecord| {
            let figure = measure.figure(&record.samples);
            let away = |end: Option<f64>| end.map_or(f64::INFINITY, |it| (it - figure.value).abs());
            let base = measure.precision_base(&figure).max(f64::MIN_POSITIVE);
            away(figure.low).max(away(figure.high)) / base
        };
        let mut allowed = rule.budget;
        self.carry_out(Some(Order::ReadLostTime))?;
        let mut starts = vec![real_seconds()];
        let stopped = loop {
            let (batch, longest) = self.batch(iterations, false)?;
            starts.push(real_seconds());
            batches.push((longest, batch.barriers));
            for (record, samples) in records.iter_mut().zip(batch.samples) {
                record.samples.extend(samples);
                record.details.entry("span".to_owned()).or_insert_with(|| batch.method.into());
            }
            (self.emit)(Event::Sampled(batches.len()))?;
            let taken = batches.len() as u64;
            let spent = seconds(rank.clock.now() - began);
            let reach = || records.iter().map(reach_of).fold(0.0, f64::max);
            match rule.samples {
                Some(samples) if taken >= samples => break "samples",
                None if taken >= limits::SAMPLES => break "limit",
                None if taken >= LEAST_SAMPLES && spent >= allowed => {
                    let Some(more) = self.rule.lend(allowed, reach()) else { break "budget" };
                    allowed += more;
                }
                // Every look is a chance to stop on a lucky interval, so looks grow rarer.
                None if taken >= next_look => match reach() {
                    reach if reach <= rule.precision => break "precision",
                    reach if self.rule.yields(spent, reach) => break "yielded",
                    _ => next_look += next_look / 2,
                },
                _ => {}
            }
        };
        let disturbance = self.disturbance(&starts)?;
        let seconds = stats::median(batches.iter().map(|batch| batch.0));
        let overhead = stats::median(batches.iter().map(|it| it.1)) + rank.clock_limits.floor();
        let tails = self.case.has_tails.then(|| self.time_singly()).transpose()?;
        for record in records {
            tails.iter().for_each(|tails| tails.store(record));
            measure.add_figures(record);
            add_percentiles(record);
            record.metrics.insert(measure.headline(), measure.figure(&record.samples));
            record.details.insert("stopped".to_owned(), stopped.into());
            record.details.extend(disturbance.details());
            // A device times its own work, whatever happens to the thread that waits for it.
            if record.details["span"] != DEVICE_EVENTS.into() {
                record.warnings.extend(disturbance.warning(rank.topology));
            }
            record.warnings.extend((overhead > 0.05 * seconds).then(|| short(seconds, overhead)));
            if rule.samples.is_none() && reach_of(record) > rule.tolerance {
                record.warnings.push(imprecise(rule.tolerance));
            }
        }
        Ok(())
    }

    fn time_singly(&mut self) -> Collective<Tails> {
        let mut tails = Tails::new(self.rule.budget);
        while let Some(iterations) = tails.next_batch() {
            let allowance = Allowance::for_work(self.slowest, iterations, false);
            let timings = self.carry_out(Some(Order::RunSingly(iterations, allowance)))?;
            tails.add(iterations, &timings.unwrap_or_default());
        }
        Ok(tails)
    }

    /// What was lost since the last reading, in batches that began and ended at `starts`.
    fn disturbance(&mut self, starts: &[f64]) -> Collective<Disturbance> {
        let earlier = std::mem::take(&mut self.lost);
        self.carry_out(Some(Order::ReadLostTime))?;
        let mut lost = std::mem::take(&mut self.lost);
        for (now, &then) in lost.iter_mut().flatten().zip(earlier.iter().flatten()) {
            *now = now.since(then);
        }
        Ok(Disturbance {
            lost,
            batches: starts.windows(2).map(|pair| pair[1] - pair[0]).collect(),
            is_oversubscribed: self.case.threads > self.workers.rank.topology.threads_per_rank(),
        })
    }
}

fn short(seconds: f64, overhead: f64) -> Warning {
    let [batch, cost] = [seconds, overhead].map(|time| figure(time, &Unit::Seconds));
    let message =
        format!("a batch takes {batch}, and timing it costs {cost}; raise the count or --budget");
    Warning::new(WarningCode::ShortBatch, message)
}

fn imprecise(precision: f64) -> Warning {
    let message = format!(
        "the interval reaches over {} from the figure; raise --budget, or quiet the machine",
        figure(precision, &Unit::Fraction)
    );
    Warning::new(WarningCode::Imprecise, message)
}
