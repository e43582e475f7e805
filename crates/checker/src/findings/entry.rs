//! This module describes one group of bugs as a finding, and prepares its reproducer.
//!
//! A `Point` is a test case, and a *trial* is one run of it. A bug is *intermittent* if it recurs in
//! only some runs of a case.

use super::command::rerun_command;
use super::group::BugGroup;
use super::known::KnownBug;
use crate::options::TRANSPORT;
use crate::reproducer::Reproducer;
use crate::runner::Runner;
use crate::search::{Certainty, History, Outcome, Trial};
use crate::space::Point;
use itertools::Itertools;
use results::Value;
use results::findings::{Finding, Rate, Symptom};
use std::collections::HashSet;

/// The bindings and the C tests put this between the name of a call and the error that it returned.
const REFUSAL_MARK: &str = " failed: ";

pub(super) struct Entry {
    pub finding: Finding,
    pub reproducer: Option<Reproducer>,
    /// Whether the smallest case ran with the variables that the result file records.
    pub uses_variables: bool,
}

impl Entry {
    pub fn new<R, C: 'static>(
        group: &BugGroup,
        history: &History,
        runner: &Runner<R, C>,
        known_bugs: &[KnownBug],
    ) -> Self {
        let bug = group.main_bug();
        let trials = &group.failed_trials;
        let failed_cases = failed_cases(group);
        let minimal_trial = trials.iter().find(|trial| trial.point == bug.minimal_case);
        let example = *minimal_trial.unwrap_or(&trials[0]);
        let record = runner.record(example);
        let space = history.space;
        let c_test = runner.checks.c_test(space, example.point).map(|test| test.description());

        let has_other_symptom =
            |&&trial: &&Trial| history.outcome(trial) != Some(Outcome::Failed(bug.symptom));
        let is_known = |&point: &Point| known_bugs.iter().any(|known| known.covers(bug, point));
        // The finding already names the case, so the reason need not repeat it.
        let location = format!(", case {}, phase check", record.name);
        let reason = record.reason.as_deref().unwrap_or_default().replace(&location, "");
        let mut title = group.title();
        if let Some(transport) = space.base.find(&TRANSPORT) {
            title += &format!(", over {transport}");
        }
        let needs_own_launch = c_test.is_some_and(|test| test.needs_own_launch);
        let rate = if bug.is_intermittent { Some(rate(group, history)) } else { None };
        let finding = Finding {
            id: group.id(runner.checks.benchmark),
            title,
            library: String::new(),
            symptom: bug.symptom,
            failed: failed_cases.len(),
            tried: count_tried_cases(group, history),
            fatal: trials.iter().filter(has_other_symptom).unique_by(|trial| trial.point).count(),
            intermittent: bug.is_intermittent,
            rate,
            refused: bug.symptom == Symptom::Crash && reason.contains(REFUSAL_MARK),
            known: failed_cases.iter().all(is_known),
            smallest: record.name.clone(),
            reason,
            expected: record.details.get("expected").map(Value::to_string),
            got: record.details.get("got").map(Value::to_string),
            command: rerun_command(&space.to_params(example.point), needs_own_launch),
            reproducer: None,
        };

        // A case that has failed only once might pass as a program of its own.
        let is_confirmed = match bug.certainty {
            Certainty::Diagnosed => true,
            Certainty::Flaky | Certainty::Merged => false,
            Certainty::Unfinished => {
                trials.iter().any(|trial| trial.point == example.point && trial.attempt > 1)
            }
        };
        let mut reproducer = None;
        if is_confirmed {
            reproducer = Reproducer::new(runner.checks, space, example.point);
        }
        if let (Some(reproducer), Some(rate)) = (&mut reproducer, rate) {
            reproducer.repeat_for(rate);
        }
        let uses_variables = !c_test.is_some_and(|test| test.forbids_workarounds);
        Self { finding, reproducer, uses_variables }
    }
}

pub(super) fn failed_cases(group: &BugGroup) -> Vec<Point> {
    group.failed_trials.iter().map(|trial| trial.point).unique().collect()
}

/// Returns the trials that passed, although the finding's title describes their cases or another trial
/// of the same case failed.
fn passed_trials<'a>(group: &'a BugGroup, history: &'a History) -> impl Iterator<Item = Trial> {
    let failed_cases = HashSet::<Point>::from_iter(failed_cases(group));
    let passed = history.outcomes.iter().filter(|&(_, &outcome)| outcome == Outcome::Passed);
    passed
        .map(|(&trial, _)| trial)
        .filter(move |trial| failed_cases.contains(&trial.point) || group.describes(trial.point))
}

fn count_tried_cases(group: &BugGroup, history: &History) -> usize {
    let passed_cases = passed_trials(group, history).map(|trial| trial.point);
    failed_cases(group).into_iter().chain(passed_cases).unique().count()
}

fn rate(group: &BugGroup, history: &History) -> Rate {
    let failed_runs = group.failed_trials.len();
    // Nothing is known about the conditions of a flaky failure, so any run could have had it.
    let runs = if group.main_bug().is_flaky() {
        history.outcomes.values().filter(|&&outcome| outcome != Outcome::Skipped).count()
    } else {
        failed_runs + passed_trials(group, history).count()
    };
    Rate { failed_runs, runs }
}
