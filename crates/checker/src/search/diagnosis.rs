//! This module investigates one failing test case, and describes the bug behind it.
//!
//! A case that passes takes about a millisecond, but one that crashes or hangs costs a new launch.
//! Every step is therefore ordered so that as few cases as possible fail.
//!
//! A `Point` is a test case, and a *trial* is one run of it. The *symptom* is how it fails: with
//! wrong data, a crash or a hang. A bug is *intermittent* if it recurs in only some runs of a case.
//! A failure is *flaky* if it cannot be reproduced at all.

use super::history::{Bug, CaseRunner, History, Outcome, Trial};
use crate::space::{OP, Point, TEST};
use bench_core::Collective;
use results::findings::Symptom;

/// How many runs a case that looks for a race condition must pass to count as passing.
const RUNS_IF_RACY: usize = 6;

/// A bug is *rare* if a case must pass more runs than this to count as passing.
const MAX_RUNS_UNLESS_RARE: usize = 60;

/// Once this many runs of an investigation have crashed or hung, it explores no further.
const MAX_FATAL_RUNS: usize = 14;

/// How many extra runs to spend on each kind of failure. A crash or a hang costs a new launch, so it
/// gets few failing runs, and more of the runs that are likely to pass.
pub(super) struct RunBudget {
    /// How many more times the original case must fail to count as failing every time.
    pub confirmations: usize,
    /// The size of the largest subsets of dimensions that minimisation tries exhaustively.
    pub max_subset_size: usize,
    /// After this many values of a class have failed, the rest of the class is assumed to fail.
    pub failures_per_class: usize,
    /// How many failing runs to spend on dimensions that do not seem to matter.
    pub exploring_failures: usize,
}

impl RunBudget {
    fn for_symptom(symptom: Symptom) -> Self {
        match symptom {
            Symptom::WrongData => Self {
                confirmations: 3,
                max_subset_size: 3,
                failures_per_class: 64,
                exploring_failures: 64,
            },
            Symptom::Crash | Symptom::Hang => Self {
                confirmations: 1,
                max_subset_size: 5,
                failures_per_class: 2,
                exploring_failures: 1,
            },
        }
    }

    /// For a rare bug, even a passing case takes hundreds of runs.
    const RARE: Self =
        Self { confirmations: 1, max_subset_size: 1, failures_per_class: 2, exploring_failures: 0 };
}

pub enum Diagnosis {
    NewBug(Box<Bug>),
    /// The case crashed or hung, but this simpler form of it gives wrong data. Bytes that are
    /// written to the wrong place are enough to explain a crash.
    CausedByWrongData(Point),
    /// The failure could not be reproduced.
    Flaky,
}

/// What one test case says about the bug under investigation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    Fails,
    Passes,
    /// The case was skipped, is flaky, or fails because of another bug.
    Inconclusive,
}

pub(super) struct MinimalCase {
    pub point: Point,
    /// The dimensions that must differ from their defaults for the case to fail.
    pub required_dimensions: Vec<usize>,
}

pub struct Investigation<'a, 'space> {
    pub(super) history: &'a mut History<'space>,
    runner: &'a mut dyn CaseRunner,
    pub(super) symptom: Symptom,
    pub(super) budget: RunBudget,
    /// How many runs a case must pass to count as passing.
    pub(super) runs_per_case: usize,
    /// How many of its runs have crashed or hung.
    fatal_runs: usize,
}

impl<'a, 'space> Investigation<'a, 'space> {
    pub fn new(
        history: &'a mut History<'space>,
        runner: &'a mut dyn CaseRunner,
        symptom: Symptom,
    ) -> Self {
        let budget = RunBudget::for_symptom(symptom);
        Self { history, runner, symptom, budget, runs_per_case: 1, fatal_runs: 0 }
    }

    pub fn diagnose(mut self, failed: Point) -> Collective<Diagnosis> {
        if self.runner.is_racy(failed) {
            self.runs_per_case = RUNS_IF_RACY;
        }
        if !self.reproduces(failed, self.budget.confirmations)? {
            return Ok(Diagnosis::Flaky);
        }
        if self.is_rare() {
            self.budget = RunBudget::RARE;
        }
        // If the minimal case proves to be flaky, the next round of minimisation passes over it.
        loop {
            let minimal = self.minimise(failed)?;
            if self.shows_same_bug_as_wrong_data(minimal.point, failed) {
                return Ok(Diagnosis::CausedByWrongData(minimal.point));
            }
            if !self.needs_confirmation(&minimal, failed) || self.reproduces(minimal.point, 1)? {
                let bug = self.find_boundary(minimal, failed)?;
                return Ok(Diagnosis::NewBug(Box::new(bug)));
            }
            if !self.history.is_flaky(minimal.point) {
                return Ok(Diagnosis::Flaky);
            }
        }
    }

    pub(super) fn is_rare(&self) -> bool {
        self.runs_per_case > MAX_RUNS_UNLESS_RARE
    }

    /// A crash may come from memory that an earlier case corrupted. The run after a crash is the
    /// first of a new launch, so repeating the case rules that out.
    fn needs_confirmation(&self, minimal: &MinimalCase, failed: Point) -> bool {
        self.symptom == Symptom::Crash && minimal.point != failed && !self.is_rare()
    }

    pub(super) fn run(&mut self, trial: Trial) -> Collective<Outcome> {
        let is_new = self.history.outcome(trial).is_none();
        let outcome = self.history.run(self.runner, trial)?;
        if is_new && matches!(outcome, Outcome::Failed(Symptom::Crash | Symptom::Hang)) {
            self.fatal_runs += 1;
        }
        Ok(outcome)
    }

    pub(super) fn has_cost_many_launches(&self) -> bool {
        self.fatal_runs >= MAX_FATAL_RUNS
    }

    /// Runs a case, unless it is already known to be of no use to this investigation.
    pub(super) fn test(&mut self, point: Point) -> Collective<Evidence> {
        if self.history.is_explained(point, self.symptom) || self.history.is_flaky(point) {
            return Ok(Evidence::Inconclusive);
        }
        for attempt in 1..=self.runs_per_case {
            match self.run(Trial::new(point, attempt))? {
                Outcome::Passed => {}
                // The time for repeating this case has run out.
                Outcome::Skipped if attempt > 1 => break,
                Outcome::Failed(symptom) if symptom == self.symptom => return Ok(Evidence::Fails),
                Outcome::Failed(_) | Outcome::Skipped => return Ok(Evidence::Inconclusive),
            }
        }
        Ok(Evidence::Passes)
    }

    /// Whether `failed` crashed or hung, while its simpler form only gave wrong data because of a bug
    /// that may affect `failed` too.
    pub(super) fn shows_same_bug_as_wrong_data(&self, simpler: Point, failed: Point) -> bool {
        let gave_wrong_data = self.history.outcome(Trial::first(simpler))
            == Some(Outcome::Failed(Symptom::WrongData));
        let affects_only_simpler = |bug: &Bug| {
            bug.minimal_conditions.contains(simpler) && !bug.minimal_conditions.contains(failed)
        };
        self.symptom != Symptom::WrongData
            && gave_wrong_data
            && simpler[OP] == failed[OP]
            && !self.history.reproducible_bugs().any(affects_only_simpler)
    }

    /// Returns the dimensions, other than the test, in which two cases differ.
    pub(super) fn differences(&self, first: Point, second: Point) -> Vec<usize> {
        let differs = |&index: &usize| index != TEST && first[index] != second[index];
        self.history.space.indices().filter(differs).collect()
    }

    /// Finds a legal case that takes its test and the `kept` dimensions from `source`, and as much as
    /// possible of the rest from `background`.
    pub(super) fn combine(
        &self,
        source: Point,
        kept: &[usize],
        background: Point,
    ) -> Option<Point> {
        let kept = [&[TEST], kept].concat();
        self.history.space.nearest_legal(source, &kept, background)
    }
}
