//! This module records which test cases have run, and which bugs they revealed.
//!
//! A `Point` is a test case. A `Region` is a set of cases, given by a set of values for each
//! dimension. A *symptom* is wrong data, a crash or a hang. Here a *known* bug is one that this
//! search has already found, and has nothing to do with `--known`.

use crate::space::{Point, Region, Space};
use bench_core::Collective;
use indexmap::IndexMap;
use results::findings::Symptom;
use serde::{Deserialize, Serialize};

/// The most extra runs that are spent on reproducing one failure.
pub const MAX_RETRIES: usize = 12;

/// One run of a test case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Trial {
    pub point: Point,
    /// The first run of a case is attempt 1.
    pub attempt: usize,
}

impl Trial {
    pub fn first(point: Point) -> Self {
        Self { point, attempt: 1 }
    }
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
    fn run(&mut self, trial: Trial) -> Collective<Outcome>;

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
    /// Whether the failure could never be reproduced. The regions then hold only that one case.
    pub is_flaky: bool,
    /// Whether cases in the failing region can crash or hang. If so, no more of them are run.
    pub can_end_launch: bool,
}

impl Bug {
    pub(super) fn flaky(point: Point, symptom: Symptom) -> Self {
        Self {
            symptom,
            minimal_case: point,
            failing_region: Region::only(point),
            minimal_conditions: Region::only(point),
            passing_values: Region::EMPTY,
            is_intermittent: true,
            is_flaky: true,
            can_end_launch: false,
        }
    }
}

pub struct History<'a> {
    pub space: &'a Space,
    /// The outcome of every trial, in the order in which they ran.
    pub outcomes: IndexMap<Trial, Outcome>,
    pub bugs: Vec<Bug>,
    /// For each failed trial, the index of its bug in `bugs`.
    pub bug_of_trial: IndexMap<Trial, usize>,
}

impl<'a> History<'a> {
    pub fn new(space: &'a Space) -> Self {
        Self { space, outcomes: IndexMap::new(), bugs: Vec::new(), bug_of_trial: IndexMap::new() }
    }

    pub fn outcome(&self, trial: Trial) -> Option<Outcome> {
        self.outcomes.get(&trial).copied()
    }

    /// Returns a trial's outcome, and runs the trial first if it has not run yet.
    pub(super) fn run(&mut self, runner: &mut dyn CaseRunner, trial: Trial) -> Collective<Outcome> {
        if let Some(outcome) = self.outcome(trial) {
            return Ok(outcome);
        }
        if self.should_skip(runner, trial.point) {
            return Ok(Outcome::Skipped);
        }
        let outcome = runner.run(trial)?;
        self.outcomes.insert(trial, outcome);
        Ok(outcome)
    }

    /// Whether a case would only hit a known bug again, at the cost of a crash, a hang, or a second
    /// finding for the same bug.
    fn should_skip(&self, runner: &dyn CaseRunner, point: Point) -> bool {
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
        let passed = |attempt| self.outcome(Trial { point, attempt }) == Some(Outcome::Passed);
        // Attempt 1 is the first run, so the retries start at 2.
        (2..=MAX_RETRIES + 1).all(passed)
    }

    pub(super) fn reproducible_bugs(&self) -> impl Iterator<Item = &Bug> {
        self.bugs.iter().filter(|bug| !bug.is_flaky)
    }

    /// Whether a known bug already predicts that a case fails with this symptom.
    pub(super) fn is_explained(&self, point: Point, symptom: Symptom) -> bool {
        let explains = |bug: &Bug| bug.symptom == symptom && bug.failing_region.contains(point);
        self.reproducible_bugs().any(explains)
    }
}
