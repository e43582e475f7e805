//! This module investigates one failing test case, and describes the bug behind it.
//!
//! A case that passes takes about a millisecond, but one that crashes or hangs costs a new launch.
//! Every step is therefore ordered so that as few cases as possible fail.
//!
//! A `Point` is a test case, and a *trial* is one run of it. The *symptom* is how it fails: with
//! wrong data, a crash or a hang. A bug is *intermittent* if it recurs in only some runs of a case.
//! A failure is *flaky* if it cannot be reproduced at all.

use super::history::{Bug, CaseRunner, History, MAX_RETRIES, Outcome, Trial};
use crate::space::{OP, Point, TEST};
use bench_core::Collective;
use results::findings::Symptom;

/// How many runs a case must pass to count as passing, if the bug shows only in some runs.
const RUNS_IF_INTERMITTENT: usize = 6;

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
                confirmations: 0,
                max_subset_size: 5,
                failures_per_class: 2,
                exploring_failures: 1,
            },
        }
    }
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
    runs_per_case: usize,
}

impl<'a, 'space> Investigation<'a, 'space> {
    pub fn new(
        history: &'a mut History<'space>,
        runner: &'a mut dyn CaseRunner,
        symptom: Symptom,
    ) -> Self {
        let budget = RunBudget::for_symptom(symptom);
        Self { history, runner, symptom, budget, runs_per_case: 1 }
    }

    pub fn diagnose(mut self, failed: Point) -> Collective<Diagnosis> {
        if self.runner.is_racy(failed) {
            self.runs_per_case = RUNS_IF_INTERMITTENT;
        }
        if !self.reproduces(failed, self.budget.confirmations)? {
            return Ok(Diagnosis::Flaky);
        }
        // If the minimal case proves to be flaky, the next round of minimisation passes over it.
        while !self.history.is_flaky(failed) {
            let minimal = self.minimise(failed)?;
            if self.shows_same_bug_as_wrong_data(minimal.point, failed) {
                return Ok(Diagnosis::CausedByWrongData(minimal.point));
            }
            if !self.needs_confirmation(&minimal, failed) || self.reproduces(minimal.point, 1)? {
                let bug = self.find_boundary(minimal, failed)?;
                return Ok(Diagnosis::NewBug(Box::new(bug)));
            }
            if !self.history.is_flaky(minimal.point) {
                break;
            }
        }
        Ok(Diagnosis::Flaky)
    }

    /// A crash may come from memory that an earlier case corrupted. The run after a crash is the
    /// first of a new launch, so repeating the case rules that out.
    fn needs_confirmation(&self, minimal: &MinimalCase, failed: Point) -> bool {
        let failed_only_once = minimal.point == failed && self.budget.confirmations == 0;
        self.symptom == Symptom::Crash || failed_only_once
    }

    /// Reruns a failed case until it has failed `wanted_failures` more times, or the retries are used
    /// up. Returns false if failures were wanted and none occurred.
    fn reproduces(&mut self, point: Point, wanted_failures: usize) -> Collective<bool> {
        if wanted_failures == 0 {
            return Ok(true);
        }
        let mut first_retry = 1;
        while self.history.outcome(Trial { point, attempt: first_retry }).is_some() {
            first_retry += 1;
        }
        let mut failures = 0;
        let mut has_passed = false;
        for attempt in first_retry..first_retry + MAX_RETRIES {
            let outcome = self.history.run(self.runner, Trial { point, attempt })?;
            if outcome == Outcome::Failed(self.symptom) {
                failures += 1;
            } else {
                has_passed = true;
            }
            if failures == wanted_failures {
                break;
            }
        }
        if has_passed && failures > 0 {
            // The bug is intermittent, so one passing run of a related case proves little.
            self.runs_per_case = RUNS_IF_INTERMITTENT;
        }
        Ok(failures > 0)
    }

    /// Runs a case, unless it is already known to be of no use to this investigation.
    pub(super) fn test(&mut self, point: Point) -> Collective<Evidence> {
        if self.history.is_explained(point, self.symptom) || self.history.is_flaky(point) {
            return Ok(Evidence::Inconclusive);
        }
        for attempt in 1..=self.runs_per_case {
            match self.history.run(self.runner, Trial { point, attempt })? {
                Outcome::Passed => {}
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
