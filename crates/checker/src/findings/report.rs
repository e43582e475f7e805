//! This module turns a finished search into findings, warnings, reproducer files and an exit status.
//!
//! A *finding* is the report of one bug, or of a group of related bugs. A `Point` is a test case,
//! and a *trial* is one run of it. A bug is *intermittent* if it recurs in only some runs of a
//! case. A failure is *flaky* if it could not be reproduced at all.

use super::command::rerun_command;
use super::group::BugGroup;
use super::known::KnownBug;
use crate::reproducer::Reproducer;
use crate::runner::JobRunner;
use crate::search::{Bug, History, Outcome, Trial};
use crate::space::Point;
use bench_core::{Conclusion, failures};
use itertools::Itertools;
use results::findings::{FINDING, Finding, Symptom};
use results::{Results, Value, Warning, WarningCode, units::plural};
use std::collections::{HashMap, HashSet};
use std::path::Path;

/// Takes the place of a finding's id in a failed case that only caused a warning.
const NO_FINDING: &str = "none";

#[derive(Default)]
pub struct Report {
    entries: Vec<Entry>,
    /// The id of each failed case's finding, by the case's name.
    finding_of_case: HashMap<String, String>,
    pub warnings: Vec<Warning>,
}

struct Entry {
    finding: Finding,
    reproducer: Option<Reproducer>,
}

impl Report {
    pub fn new<R, C: 'static>(
        history: &History,
        runner: &JobRunner<R, C>,
        known_bugs: &[KnownBug],
    ) -> Self {
        let mut report = Self::default();
        let mut unseen_known_bugs = Vec::from_iter(known_bugs);
        for group in BugGroup::all(history) {
            let bug = group.main_bug();
            let failed_cases = failed_cases(&group);
            let id;
            if let Some(explanation) = harmless_explanation(bug, history) {
                let example = &runner.record(group.failed_trials[0]).name;
                report.warnings.push(flaky_warning(failed_cases.len(), example, explanation));
                id = NO_FINDING.to_owned();
            } else {
                unseen_known_bugs
                    .retain(|known| !failed_cases.iter().any(|&point| known.covers(bug, point)));
                let entry = Entry::new(&group, history, runner, known_bugs);
                id = entry.finding.id.clone();
                report.entries.push(entry);
            }
            for &trial in &group.failed_trials {
                report.finding_of_case.insert(runner.record(trial).name.clone(), id.clone());
            }
        }
        report.entries.sort_by_key(|entry| (entry.finding.known, entry.finding.symptom));
        for known in unseen_known_bugs {
            let id = &known.id;
            let message = format!(
                "--known lists {id}, which did not occur; remove it if the bug has been fixed"
            );
            report.warnings.push(Warning::new(WarningCode::NoEffect, message));
        }
        report
    }

    /// Adds the findings to the results, and writes their reproducers into `folder`.
    pub fn conclude(self, results: &mut Results, folder: Option<&Path>) -> Conclusion {
        for case in &mut results.cases {
            if let Some(id) = self.finding_of_case.get(&case.name) {
                case.details.insert(FINDING.into(), id.clone().into());
            }
        }
        let mut findings = Vec::new();
        let mut first_write_error = None;
        for Entry { mut finding, reproducer } in self.entries {
            finding.library = results.environment.library.clone().unwrap_or_default();
            if let Some(folder) = folder
                && let Some(reproducer) = reproducer
            {
                let comment =
                    [finding.title.clone(), format!("{}: {}", finding.library, finding.reason)];
                match reproducer.save(folder, findings.len() + 1, &comment) {
                    Ok(path) => finding.reproducer = Some(path.display().to_string()),
                    Err(error) => first_write_error = first_write_error.or(Some(error)),
                }
            }
            findings.push(finding);
        }
        let failure = failures::of_findings(&findings).or(first_write_error);
        results.findings = Some(findings);
        Conclusion { text: results::check_summary(results), warnings: self.warnings, failure }
    }
}

impl Entry {
    fn new<R, C: 'static>(
        group: &BugGroup,
        history: &History,
        runner: &JobRunner<R, C>,
        known_bugs: &[KnownBug],
    ) -> Self {
        let bug = group.main_bug();
        let trials = &group.failed_trials;
        let failed_cases = failed_cases(group);
        let minimal_trial = trials.iter().find(|trial| trial.point == bug.minimal_case);
        let example = *minimal_trial.unwrap_or(&trials[0]);
        let record = runner.record(example);
        let params = history.space.to_params(example.point);

        let has_other_symptom =
            |&&trial: &&Trial| history.outcome(trial) != Some(Outcome::Failed(bug.symptom));
        let is_known = |&point: &Point| known_bugs.iter().any(|known| known.covers(bug, point));
        // The finding already names the case, so the reason need not repeat it.
        let location = format!(", case {}, phase check", record.name);
        let finding = Finding {
            id: group.id(runner.checks.benchmark),
            title: group.title(),
            library: String::new(),
            symptom: bug.symptom,
            failed: failed_cases.len(),
            tried: count_tried_cases(group, history),
            fatal: trials.iter().filter(has_other_symptom).count(),
            intermittent: bug.is_intermittent,
            known: failed_cases.iter().all(is_known),
            smallest: record.name.clone(),
            reason: record.reason.as_deref().unwrap_or_default().replace(&location, ""),
            expected: record.details.get("expected").map(Value::to_string),
            got: record.details.get("got").map(Value::to_string),
            command: rerun_command(&params),
            reproducer: None,
        };

        let mut reproducer =
            if bug.is_flaky { None } else { Reproducer::new(runner.checks, &params) };
        if let Some(reproducer) = &mut reproducer {
            reproducer.is_intermittent |= bug.is_intermittent;
        }
        Self { finding, reproducer }
    }
}

fn failed_cases(group: &BugGroup) -> Vec<Point> {
    group.failed_trials.iter().map(|trial| trial.point).unique().collect()
}

/// Counts the cases that failed, and those that passed although the title describes them.
fn count_tried_cases(group: &BugGroup, history: &History) -> usize {
    let mut cases = HashSet::<Point>::from_iter(failed_cases(group));
    for (trial, &outcome) in &history.outcomes {
        if outcome == Outcome::Passed && group.describes(trial.point) {
            cases.insert(trial.point);
        }
    }
    cases.len()
}

/// Returns the likely cause of a flaky failure that deserves only a warning, and not a finding.
fn harmless_explanation(bug: &Bug, history: &History) -> Option<&'static str> {
    if !bug.is_flaky {
        return None;
    }
    let may_corrupt_memory = |other: &Bug| !other.is_flaky && other.symptom != Symptom::Hang;
    match bug.symptom {
        Symptom::Hang => Some("if the system is only slow, raise --timeout"),
        Symptom::Crash if history.bugs.iter().any(may_corrupt_memory) => {
            Some("one of the reported bugs probably corrupted memory")
        }
        Symptom::Crash | Symptom::WrongData => None,
    }
}

fn flaky_warning(case_count: usize, example: &str, explanation: &str) -> Warning {
    let cases = plural(case_count, "flaky case");
    let message = format!("{cases}, such as {example}, failed once and then passed; {explanation}");
    Warning::new(WarningCode::Disturbed, message)
}
