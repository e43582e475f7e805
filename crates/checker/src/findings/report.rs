//! This module turns a finished search into findings, warnings, reproducer files and an exit status.
//!
//! A *finding* is the report of one bug, or of a group of related bugs. A `Point` is a test case,
//! and a *trial* is one run of it. A bug is *intermittent* if it recurs in only some runs of a
//! case. A failure is *flaky* if it could not be reproduced at all.

use super::entry::{Entry, failed_cases};
use super::group::BugGroup;
use super::known::KnownBug;
use crate::runner::Runner;
use crate::search::{Certainty, History, Timeout, Trial};
use crate::space::Point;
use bench_core::{Conclusion, Error, failures};
use indexmap::IndexSet;
use itertools::Itertools;
use libraries::selects_transport;
use results::findings::{FINDING, Symptom};
use results::variables::OPEN_MPI_KILL_DELAY;
use results::{Results, Warning, WarningCode, units::plural};
use std::collections::HashMap;
use std::path::Path;

/// Takes the place of a finding's id in a failed case that only caused a warning.
const NO_FINDING: &str = "none";

#[derive(Default)]
pub struct Report {
    entries: Vec<Entry>,
    /// The id of each failed case's finding, by the case's name.
    finding_of_case: HashMap<String, String>,
    /// The names of the cases that the search had no time for, or `None` if it finished.
    untried_cases: Option<Vec<String>>,
    pub warnings: Vec<Warning>,
}

impl Report {
    /// `untried` are the cases that the search wanted to run before it would have drawn random ones.
    pub fn new<R, C: 'static>(
        history: &History,
        runner: &Runner<R, C>,
        known_bugs: &[KnownBug],
        untried: &IndexSet<Point>,
    ) -> Self {
        let mut report = Self::default();
        let mut unseen_known_bugs = Vec::from_iter(known_bugs);
        for group in BugGroup::all(history) {
            let bug = group.main_bug();
            let failed_cases = failed_cases(&group);
            let id;
            if let Some(explanation) = harmless_explanation(&group, history) {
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
            for &trial in group.failed_trials.iter().chain(&group.consequences) {
                report.finding_of_case.insert(runner.case_name(trial), id.clone());
            }
        }
        report.entries.sort_by_key(|entry| (entry.finding.known, entry.finding.symptom));

        if untried.is_empty() {
            report.warnings.extend(unseen_known_bugs.into_iter().map(unseen_bug_warning));
        } else {
            let first_trials = untried.iter().map(|&point| Trial::first(point));
            let never_run = first_trials.filter(|&trial| history.outcome(trial).is_none());
            let names = never_run.map(|trial| runner.case_name(trial)).collect_vec();
            if runner.job.is_some() {
                report.warnings.push(out_of_time_warning(names.len()));
            }
            report.untried_cases = Some(names);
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
        results.complete &= self.untried_cases.is_none();
        results.not_reached = self.untried_cases;

        let mut findings = Vec::new();
        let mut first_write_error = None;
        for Entry { mut finding, reproducer, uses_variables } in self.entries {
            finding.library = results.environment.library.clone().unwrap_or_default();
            if let Some(folder) = folder
                && let Some(reproducer) = reproducer
            {
                let mut comment =
                    vec![finding.title.clone(), format!("{}: {}", finding.library, finding.reason)];
                comment.extend(describe_variables(results, uses_variables));
                match reproducer.save(folder, findings.len() + 1, &comment) {
                    Ok(path) => finding.reproducer = Some(path.display().to_string()),
                    Err(error) => first_write_error = first_write_error.or(Some(error)),
                }
            }
            findings.push(finding);
        }
        let mut failure = failures::of_findings(&findings).or(first_write_error);
        if results.cases.is_empty() && results.not_reached.is_some() {
            failure =
                Some(Error::usage("--time was used up before the first case; give more time"));
        }
        results.findings = Some(findings);
        Conclusion { text: results::check_summary(results), warnings: self.warnings, failure }
    }
}

/// Lists the run's tuning variables, which a reproducer may need in order to fail in the same way.
/// A case that ran without Farside's workarounds does not have `all` of them, but it did run on the
/// same transport.
fn describe_variables(results: &Results, all: bool) -> Option<String> {
    let variables = results.environment.variables.iter();
    let relevant = variables
        .filter(|(name, _)| *name != OPEN_MPI_KILL_DELAY && (all || selects_transport(name)));
    let settings = relevant.map(|(name, value)| format!("{name}={value}")).join(" ");
    if settings.is_empty() {
        None
    } else {
        Some(format!("The run had these variables: {settings}"))
    }
}

/// Returns the likely cause of a flaky failure that deserves only a warning, and not a finding.
fn harmless_explanation(group: &BugGroup, history: &History) -> Option<&'static str> {
    let bug = group.main_bug();
    if !bug.is_flaky() {
        return None;
    }
    let had_long_timeout =
        |&trial: &Trial| trial.round.is_some() || history.timeout(trial) == Timeout::Long;
    let may_corrupt_memory = history
        .bugs
        .iter()
        .any(|other| other.certainty != Certainty::Flaky && other.symptom != Symptom::Hang);
    match bug.symptom {
        Symptom::Hang if !group.failed_trials.iter().any(had_long_timeout) => Some(
            "no case hung with a longer time-out, so the system was probably slow for a moment",
        ),
        Symptom::Crash if may_corrupt_memory => {
            Some("one of the reported bugs probably corrupted memory")
        }
        Symptom::Hang | Symptom::Crash | Symptom::WrongData => None,
    }
}

fn flaky_warning(case_count: usize, example: &str, explanation: &str) -> Warning {
    let cases = plural(case_count, "flaky case");
    let message = format!("{cases}, such as {example}, failed once and then passed; {explanation}");
    Warning::new(WarningCode::Disturbed, message)
}

fn unseen_bug_warning(known: &KnownBug) -> Warning {
    let id = &known.id;
    let message =
        format!("--known lists {id}, which did not occur; remove it if the bug has been fixed");
    Warning::new(WarningCode::NoEffect, message)
}

fn out_of_time_warning(untried_count: usize) -> Warning {
    let message = format!(
        "the search reached its --time, or the limit on cases, with {} still to run; continue with --resume",
        plural(untried_count, "case")
    );
    Warning::new(WarningCode::OutOfTime, message)
}
