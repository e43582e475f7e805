//! This module keeps all ranks in step during sampling. Rank 0 broadcasts a command, every rank
//! executes it, and rank 0 gathers the replies.
//!
//! A *batch* is a number of iterations that are timed together. It gives each rank one timing for
//! each *series*, which is one kind of timed loop. The *tails* phase times each iteration by
//! itself, for percentiles. *Lost time* is the time for which the kernel says that a thread could
//! not run.

use crate::clock::clock_stopped_error;
use crate::host::LostTime;
use crate::measure::{Batch, longest_rank_seconds};
use crate::recovery::heartbeat::Allowance;
use crate::run::workers::TimeSource;
use crate::run::{Event, Listener};
use crate::{Case, Collective, Error, Rank, SharedError, Timing, Work, Workers, Workload};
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
    ReadLostTime,
    Fail(Error),
    Stop,
}

/// A batch that all ranks have run.
pub struct TimedBatch {
    pub batch: Batch,
    /// The longest time that any rank worked.
    pub seconds: f64,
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
                Command::ReadLostTime => {
                    self.gather_lost_time();
                }
                Command::Fail(error) => return Err(SharedError(error).into()),
                Command::Stop => return Ok(()),
            }
        }
    }

    /// Runs a batch of the warm-up or of the sampling on all ranks.
    pub fn run_batch(&mut self, phase: Phase, iterations: u64) -> Collective<TimedBatch> {
        let allowance =
            Allowance::for_work(self.slowest_iteration, iterations, self.is_first_batch);
        self.broadcast(Command::RunBatch { phase, iterations, allowance });
        let timings = self.execute_batch(phase, iterations, allowance)?;

        if phase == Phase::WarmUp {
            let communicating = timings.iter().flatten().filter(|timing| calls_library(timing));
            self.warm_up_work += communicating.map(Timing::work).sum();
        } else if timings.iter().flatten().any(took_no_time) {
            self.broadcast(Command::Fail(clock_stopped_error()));
            return Err(SharedError(clock_stopped_error()).into());
        }

        let seconds = longest_rank_seconds(&timings);
        self.slowest_iteration = SLOWDOWN_ALLOWED * seconds / iterations as f64;
        self.is_first_batch = false;
        let batch = self.case.measure.combine(&timings, self.rank().topology);
        Ok(TimedBatch { batch, seconds })
    }

    /// Runs a batch of the pass for `--tails` on all ranks, and returns `timings[rank][series]`.
    pub fn run_tails_batch(&mut self, iterations: u64) -> Collective<Vec<Vec<Timing>>> {
        let allowance = Allowance::for_work(self.slowest_iteration, iterations, false);
        self.broadcast(Command::RunBatch { phase: Phase::Tails, iterations, allowance });
        self.execute_batch(Phase::Tails, iterations, allowance)
    }

    /// Reads the kernel's counters on all ranks, and returns `lost_time[rank][thread]`.
    pub fn read_lost_time(&self) -> Vec<Vec<LostTime>> {
        self.broadcast(Command::ReadLostTime);
        self.gather_lost_time()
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
    ) -> Collective<Vec<Vec<Timing>>> {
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
        Ok(self.rank().team.gather_values(&timings))
    }

    fn gather_lost_time(&self) -> Vec<Vec<LostTime>> {
        self.rank().team.gather_values(&self.workers.lost_time())
    }
}

/// A named series that moves no bytes only computes, so its operations never reach the library.
fn calls_library(timing: &Timing) -> bool {
    timing.series.is_none() || timing.work().bytes > 0
}

fn took_no_time(timing: &Timing) -> bool {
    timing.source != TimeSource::Sum && !timing.spans.is_empty() && timing.seconds() == 0.0
}
