//! This module holds the loop that repeats launches for `suite`, `run --launches`, `ab` and `rank`.
//!
//! A *step* is one benchmark command, and a *round* launches each step once. Interleaving the steps
//! in this way makes any drift in the machine affect all of them alike. Each command supplies a
//! [`Schedule`], which chooses the order and keeps the results. The loop runs every launch under
//! the supervisor, and stops at a signal or at the deadline.

use crate::supervisor::{SupervisedCommand, SupervisedRun, Supervisor, Transcript};
use bench_core::{Interrupts, Result};
use std::ops::ControlFlow;
use std::time::Instant;

/// The position of one launch in a schedule. Both indices count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchIndex {
    pub round: usize,
    pub step: usize,
}

/// A launch that is about to start.
pub struct PreparedLaunch {
    pub command: SupervisedCommand,
    /// Where its output goes. With `None`, it goes to the stdout and stderr of this process.
    pub transcript: Option<Transcript>,
}

pub trait Schedule {
    /// The steps to launch in `round`, in order. Returns `None` when no more rounds are needed.
    fn steps_in_round(&mut self, round: usize) -> Option<Vec<usize>>;

    /// Builds the command of a launch. An error ends the loop.
    fn prepare(&mut self, index: LaunchIndex) -> Result<PreparedLaunch>;

    /// Takes the outcome of a launch, and decides whether the loop goes on. An error ends the loop.
    fn record(&mut self, index: LaunchIndex, run: SupervisedRun) -> Result<ControlFlow<()>>;

    /// A launch that is still running at this time is stopped, and is not recorded.
    fn deadline(&self) -> Option<Instant> {
        None
    }

    /// Whether a launch that a signal interrupts is recorded, so that `--resume` can continue it.
    /// Otherwise its files are removed.
    fn keeps_interrupted_launch(&self) -> bool {
        true
    }
}

/// Launches rounds until the schedule ends, its deadline passes, or a signal arrives.
pub fn run(schedule: &mut impl Schedule, interrupts: &Interrupts) -> Result<()> {
    let deadline = schedule.deadline();
    let mut round = 0;
    while let Some(steps) = schedule.steps_in_round(round) {
        for step in steps {
            let is_past_deadline = deadline.is_some_and(|deadline| Instant::now() >= deadline);
            if is_past_deadline || interrupts.status().is_some() {
                return Ok(());
            }
            let index = LaunchIndex { round, step };
            let launch = schedule.prepare(index)?;
            let run = supervise(&launch, interrupts, deadline);
            if run.missed_deadline {
                return Ok(());
            }
            if interrupts.status() == Some(run.status) && !schedule.keeps_interrupted_launch() {
                launch.command.remove_files();
                return Ok(());
            }
            if schedule.record(index, run)?.is_break() {
                return Ok(());
            }
        }
        round += 1;
    }
    Ok(())
}

/// A command that cannot be started counts as one failed launch, and does not end the loop.
fn supervise(
    launch: &PreparedLaunch,
    interrupts: &Interrupts,
    deadline: Option<Instant>,
) -> SupervisedRun {
    let transcript = launch.transcript.as_ref();
    let supervisor = Supervisor { command: &launch.command, transcript, interrupts, deadline };
    supervisor.run().unwrap_or_else(|error| SupervisedRun {
        status: error.status(),
        error: Some(error),
        ..SupervisedRun::default()
    })
}
