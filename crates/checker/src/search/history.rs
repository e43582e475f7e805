//! This module records which test cases have run, and which bugs they revealed.
//!
//! A `Point` is a test case. A `Region` is a set of cases, given by a set of values for each
//! dimension. A *symptom* is wrong data, a crash or a hang. Here a *known* bug is one that this
//! search has already found, and has nothing to do with `--known`.

use crate::space::{Point, Region, Space};
use bench_core::Collective;
use indexmap::{IndexMap, IndexSet};
use results::findings::Symptom;
use serde::{Deserialize, Serialize};

/// A failure is retried at least this often before it counts as flaky.
pub const MAX_RETRIES: usize = 12;

/// One run of a test case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trial {
    pub point: Point,
    /// The first run of a case is attempt 1.
    pub attempt: usize,
    /// If this is present, the trial stands for a whole round of random cases, and not for `point`.
    pub round: Option<usize>,
}

impl Trial {
    pub fn new(point: Point, attempt: usize) -> Self {
        Self { point, attempt, round: None }
    }

    pub fn first(point: Point) -> Self {
        Self::new(point, 1)
    }
}

/// How long a case may stall before it counts as hung.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Timeout {
    Usual,
    /// Several times the usual time, which rules out a machine that is only slow.
    Long,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Passed,
    Skipped,
    Failed(Symptom),
}

/// Runs test cases on the library under test. A search that is relaunched repeats its calls, and
/// must get the same answers.
pub trait CaseRunner {
    /// Returns `None` if the search must stop, because its time is up or its run was interrupted.
    fn run(&mut self, trial: Trial, timeout: Timeout) -> Collective<Option<Outcome>>;

    /// For a case of several operations, returns the cases that test each operation alone.
    fn component_cases(&self, point: Point) -> Vec<Point>;

    /// Whether the case looks for a race condition, and so may pass by luck.
    fn is_racy(&self, point: Point) -> bool;
}

pub struct Bug {
    pub symptom: Symptom,
    pub minimal_case: Point,
    /// The cases that are assumed to fail.
    pub failing_region: Region,
    /// The failing region, limited only in the dimensions that the minimal case depends on. A
    /// library often has several code paths to one bug, so any failure in here is attributed to it.
    pub minimal_conditions: Region,
    /// For each dimension, the values that were seen to pass.
    pub passing_values: Region,
    /// Whether a case that showed the bug also passed in another run.
    pub is_intermittent: bool,
    pub certainty: Certainty,
    /// Whether cases in the failing region are likely to crash or hang. If so, no more of them are run.
    pub can_end_launch: bool,
}

/// How much is known about a bug. Unless it is `Diagnosed`, its regions hold only its first case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    Diagnosed,
    /// The failure could never be reproduced.
    Flaky,
    /// The search stopped before it had investigated the failure.
    Unfinished,
    /// Another bug proved to have the same cause, and has taken over this one's cases.
    Merged,
}

impl Bug {
    pub(super) fn undiagnosed(point: Point, symptom: Symptom, certainty: Certainty) -> Self {
        Self {
            symptom,
            minimal_case: point,
            failing_region: Region::only(point),
            minimal_conditions: Region::only(point),
            passing_values: Region::EMPTY,
            is_intermittent: certainty == Certainty::Flaky,
            certainty,
            can_end_launch: false,
        }
    }

    /// Whether the bug gives wrong data in some cases, and crashes or hangs in others.
    pub(super) fn corrupts_memory(&self) -> bool {
        self.symptom == Symptom::WrongData && self.can_end_launch
    }

    pub fn is_flaky(&self) -> bool {
        self.certainty == Certainty::Flaky
    }
}

pub struct History<'a> {
    pub space: &'a Space,
    /// The outcome of every trial, in the order in which they ran.
    pub outcomes: IndexMap<Trial, Outcome>,
    pub bugs: Vec<Bug>,
    /// For each failed trial, the index of its bug in `bugs`.
    pub bug_of_trial: IndexMap<Trial, usize>,
    /// The cases that the search wanted to run after it had been stopped.
    pub untried: IndexSet<Point>,
    /// The number of trials at the start of `outcomes` whose failures have been attributed.
    pub(super) examined_trials: usize,
    /// The number of trials that had run when a hang first proved to be flaky. The machine may be
    /// slow, so all later trials get the long time-out.
    pub(super) first_flaky_hang: Option<usize>,
}

impl<'a> History<'a> {
    pub fn new(space: &'a Space) -> Self {
        Self {
            space,
            outcomes: IndexMap::new(),
            bugs: Vec::new(),
            bug_of_trial: IndexMap::new(),
            untried: IndexSet::new(),
            examined_trials: 0,
            first_flaky_hang: None,
        }
    }

    pub fn is_stopped(&self) -> bool {
        !self.untried.is_empty()
    }

    /// Returns the time-out that a trial had, or that it would get if it ran now.
    pub fn timeout(&self, trial: Trial) -> Timeout {
        let position = self.outcomes.get_index_of(&trial).unwrap_or(self.outcomes.len());
        let follows_flaky_hang = self.first_flaky_hang.is_some_and(|first| position >= first);
        if trial.attempt > 1 || follows_flaky_hang { Timeout::Long } else { Timeout::Usual }
    }

    pub fn outcome(&self, trial: Trial) -> Option<Outcome> {
        self.outcomes.get(&trial).copied()
    }

    /// Returns a trial's outcome, and runs the trial first if it has not run yet.
    pub(super) fn run(&mut self, runner: &mut dyn CaseRunner, trial: Trial) -> Collective<Outcome> {
        if let Some(outcome) = self.outcome(trial) {
            return Ok(outcome);
        }
        // A retry is wanted in spite of any known bug, since the case itself was.
        if trial.attempt == 1 && self.should_skip(runner, trial.point) {
            return Ok(Outcome::Skipped);
        }
        let Some(outcome) = runner.run(trial, self.timeout(trial))? else {
            self.untried.insert(trial.point);
            return Ok(Outcome::Skipped);
        };
        self.outcomes.insert(trial, outcome);
        Ok(outcome)
    }

    /// Whether a case would only hit a known bug again, at the cost of a crash, a hang, or a second
    /// finding for the same bug.
    pub fn should_skip(&self, runner: &dyn CaseRunner, point: Point) -> bool {
        if self.bugs.is_empty() {
            return false;
        }
        let components = runner.component_cases(point);
        self.reproducible_bugs().any(|bug| {
            let would_end_launch = bug.can_end_launch && bug.failing_region.contains(point);
            let has_failing_component =
                components.iter().any(|&component| bug.minimal_conditions.contains(component));
            would_end_launch || has_failing_component
        })
    }

    pub(super) fn crashed_or_hung(&self, point: Point) -> bool {
        let outcome = self.outcome(Trial::first(point));
        matches!(outcome, Some(Outcome::Failed(Symptom::Crash | Symptom::Hang)))
    }

    /// Whether a case passed every retry after its first run failed.
    pub(super) fn is_flaky(&self, point: Point) -> bool {
        if !matches!(self.outcome(Trial::first(point)), Some(Outcome::Failed(_))) {
            return false;
        }
        // Attempt 1 is the first run, so the retries start at 2.
        let retries = (2..).map_while(|attempt| self.outcome(Trial::new(point, attempt)));
        let retries = Vec::from_iter(retries);
        retries.len() >= MAX_RETRIES
            && !retries.iter().any(|outcome| matches!(outcome, Outcome::Failed(_)))
    }

    pub fn reproducible_bugs(&self) -> impl Iterator<Item = &Bug> {
        self.bugs.iter().filter(|bug| bug.certainty == Certainty::Diagnosed)
    }

    /// Whether a known bug already predicts that a case fails with this symptom.
    pub(super) fn is_explained(&self, point: Point, symptom: Symptom) -> bool {
        let explains = |bug: &Bug| bug.symptom == symptom && bug.failing_region.contains(point);
        self.reproducible_bugs().any(explains)
    }
}
