//! This module keeps all ranks in step during sampling. Rank 0 broadcasts a command, and every rank
//! executes it. A batch costs one broadcast and two reductions, besides the barriers of its timing.
//! Each rank keeps its own measurements until the sampling is over.
//!
//! A *batch* is a number of iterations that are timed together. It gives each rank one timing for
//! each *series*, which is one kind of timed loop. The *tails* phase times each iteration by
//! itself, for percentiles. *Lost time* is the time for which the kernel says that a thread could
//! not run.

use super::disturbance::{WorstLosses, disturbing_seconds};
use super::precision::relative_error;
use crate::clock::clock_stopped_error;
use crate::host::LostTime;
use crate::measure::{Batch, JobBatch, JobTiming, LapCounts, own_part};
use crate::recovery::heartbeat::Allowance;
use crate::run::{Event, Listener};
use crate::{Case, Collective, Rank, SharedError, Timing, Work, Workers, Workload};
use results::Sample;
use serde::{Deserialize, Serialize};

/// The watchdog allows an iteration to take this many times as long as it did in the previous batch.
const SLOWDOWN_ALLOWED: f64 = 3.0;

/// The purpose of a batch.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Phase {
    WarmUp,
    Sampling,
    Tails,
}

#[derive(Serialize, Deserialize)]
enum Command {
    RunBatch { phase: Phase, iterations: u64, allowance: Allowance },
    BeginLostTime,
    EndLostTime { limit_seconds: f64 },
    ReportPrecision,
    Stop,
}

/// A batch that all ranks have run.
pub struct TimedBatch {
    pub batch: Batch,
    /// The longest time that any rank worked.
    pub seconds: f64,
}

/// What one rank has measured in a case so far.
#[derive(Default)]
pub struct OwnMeasurements {
    /// This rank's part of every sample.
    pub sample_parts: Vec<Sample>,
    pub laps: LapCounts,
    /// The kernel's counters for each thread, from before the first sample.
    lost_before: Vec<LostTime>,
}

/// Runs the batches of one case. Ranks other than 0 call only [`Self::follow_rank_0`].
pub struct BatchRunner<'a, 'rank, 'listener> {
    pub case: &'a Case,
    pub workload: &'a mut dyn Workload,
    pub workers: &'a mut Workers<'rank>,
    pub emit: &'a mut Listener<'listener>,
    /// The seconds that an iteration of the next batch may take.
    pub slowest_iteration: f64,
    /// Whether `slowest_iteration` is only an estimate, because no batch has been timed yet.
    pub is_first_batch: bool,
    /// The work of all ranks in the warm-up batches so far.
    pub warm_up_work: Work,
    pub own: OwnMeasurements,
}

impl<'rank> BatchRunner<'_, 'rank, '_> {
    pub fn rank(&self) -> &'rank Rank<'rank> {
        self.workers.rank
    }

    /// Executes the commands of rank 0 until it ends the sampling.
    pub fn follow_rank_0(&mut self) -> Collective<()> {
        loop {
            match self.rank().team.broadcast_value(None) {
                Command::RunBatch { phase, iterations, allowance } => {
                    self.execute_batch(phase, iterations, allowance)?;
                }
                Command::BeginLostTime => self.own.lost_before = self.workers.lost_time(),
                Command::EndLostTime { limit_seconds } => {
                    self.reduce_lost_time(limit_seconds);
                }
                Command::ReportPrecision => {
                    self.reduce_own_error();
                }
                Command::Stop => return Ok(()),
            }
        }
    }

    /// Runs a batch of the warm-up or of the sampling on all ranks.
    pub fn run_batch(&mut self, phase: Phase, iterations: u64) -> Collective<TimedBatch> {
        let allowance =
            Allowance::for_work(self.slowest_iteration, iterations, self.is_first_batch);
        self.broadcast(Command::RunBatch { phase, iterations, allowance });
        let job = self.execute_batch(phase, iterations, allowance)?;

        if phase == Phase::WarmUp {
            let communicating = job.series.iter().filter(|timing| calls_library(timing));
            self.warm_up_work += communicating.map(|timing| timing.work).sum();
        }
        let seconds = job.longest_rank_seconds;
        self.slowest_iteration = SLOWDOWN_ALLOWED * seconds / iterations as f64;
        self.is_first_batch = false;
        Ok(TimedBatch { batch: Batch::new(self.case.measure.sample_time(), &job.series), seconds })
    }

    /// Runs a batch of the pass for `--tails` on all ranks.
    pub fn run_tails_batch(&mut self, iterations: u64) -> Collective<JobBatch> {
        let allowance = Allowance::for_work(self.slowest_iteration, iterations, false);
        self.broadcast(Command::RunBatch { phase: Phase::Tails, iterations, allowance });
        self.execute_batch(Phase::Tails, iterations, allowance)
    }

    /// Makes all ranks read the kernel's counters of lost time.
    pub fn begin_lost_time(&mut self) {
        self.broadcast(Command::BeginLostTime);
        self.own.lost_before = self.workers.lost_time();
    }

    /// Returns the most time that any thread has lost since [`Self::begin_lost_time`].
    pub fn end_lost_time(&self, batch_seconds: &[f64]) -> WorstLosses {
        let limit_seconds = disturbing_seconds(batch_seconds);
        self.broadcast(Command::EndLostTime { limit_seconds });
        self.reduce_lost_time(limit_seconds)
    }

    /// Returns the largest relative error of any rank's own samples.
    pub fn largest_error_of_a_rank(&self) -> f64 {
        self.broadcast(Command::ReportPrecision);
        self.reduce_own_error()
    }

    /// Tells the other ranks that the sampling is over.
    pub fn stop(&self) {
        self.broadcast(Command::Stop);
    }

    fn broadcast(&self, command: Command) {
        self.rank().team.broadcast_value(Some(command));
    }

    fn execute_batch(
        &mut self,
        phase: Phase,
        iterations: u64,
        allowance: Allowance,
    ) -> Collective<JobBatch> {
        let phase_name = match phase {
            Phase::WarmUp => "warm-up",
            Phase::Sampling => "sampling",
            Phase::Tails => "tails",
        };
        (self.emit)(Event::Phase(phase_name, allowance))?;
        let timings = if phase == Phase::Tails {
            self.workers.times_laps = true;
            let outcome = self.workload.batch_for_tails(self.workers, iterations);
            self.workers.times_laps = false;
            outcome?
        } else {
            self.workload.batch(self.workers, iterations)?
        };

        let job = JobBatch::reduce(self.rank(), &timings);
        match phase {
            Phase::WarmUp => {}
            Phase::Sampling if job.has_stopped_clock => {
                return Err(SharedError(clock_stopped_error()).into());
            }
            Phase::Sampling => self.keep_own_parts(&timings, &job),
            Phase::Tails => self.own.laps.add_batch(&timings),
        }
        Ok(job)
    }

    fn keep_own_parts(&mut self, timings: &[Timing], job: &JobBatch) {
        let sample_time = self.case.measure.sample_time();
        let rank = self.rank().team.rank();
        for (own, job) in timings.iter().zip(&job.series) {
            self.own.sample_parts.push(own_part(sample_time, rank, own, job));
        }
    }

    fn reduce_lost_time(&self, limit_seconds: f64) -> WorstLosses {
        let rank = self.rank();
        let totals = self.workers.lost_time().into_iter().zip(&self.own.lost_before);
        let lost: Vec<_> = totals.map(|(after, &before)| after.since(before)).collect();
        let is_oversubscribed = self.case.threads > rank.topology.threads_per_rank();
        WorstLosses::of_threads(rank.team.rank(), &lost, is_oversubscribed)
            .over_all_ranks(rank.team, limit_seconds)
    }

    fn reduce_own_error(&self) -> f64 {
        let parts = self.own.sample_parts.iter().filter(|part| part.operations > 0);
        let timed_parts: Vec<_> = parts.cloned().collect();
        let own_error = if timed_parts.is_empty() {
            0.0
        } else {
            relative_error(&timed_parts, &*self.case.measure)
        };
        self.rank().team.max(own_error)
    }
}

/// A named series that moves no bytes only computes, so its operations never reach the library.
fn calls_library(timing: &JobTiming) -> bool {
    timing.series.is_none() || timing.work.bytes > 0
}
