//! Describes what went wrong with a whole launch.

use super::launch::Launch;
use super::plans::MissingLaunch;
use results::Verified;
use results::findings::Symptom;

/// Errors that report wrong data outside any case contain one of these phrases. Such data is found
/// at start-up, in the retest of `links`, or below an imported table.
const WRONG_DATA_PHRASES: [&str; 2] = ["wrong data", "failed validation"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// The launch ended before its last case, or one of its cases failed.
    Incomplete,
    /// The launch was planned and left no file.
    NoFile,
    /// The launch measured everything and then failed, for example in the library's finalize.
    EndedBadly,
    /// A `check` came to its end and has findings, which describe its failures.
    HasFindings,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub kind: ProblemKind,
    pub is_wrong_data: bool,
    /// A sentence that names the file or step, and the cause.
    pub message: String,
}

impl Problem {
    /// Whether results are missing or wrong. A crash after the last case leaves them valid.
    pub fn affects_results(&self) -> bool {
        self.kind != ProblemKind::EndedBadly || self.is_wrong_data
    }

    /// The problem of a launch that left a file, if it had one.
    pub(super) fn of_launch(launch: &Launch) -> Option<Self> {
        let results = &launch.results;
        let wrong_case = results.cases.iter().find(|case| case.verified == Verified::Failed);
        let has_error = results.error.is_some() || launch.supervisor_error.is_some();
        if results.complete && !has_error && wrong_case.is_none() {
            return None;
        }
        let mut findings = results.findings.iter().flatten();
        let errors = results.error.iter().chain(&launch.supervisor_error);
        let is_wrong_data = wrong_case.is_some()
            || findings.any(|finding| finding.symptom == Symptom::WrongData)
            || errors.into_iter().any(|error| reports_wrong_data(error));
        let cause = match wrong_case {
            Some(case) if !reports_wrong_data(launch.cause()) => {
                format!("{} had wrong data", case.name)
            }
            _ => launch.cause().to_owned(),
        };
        let (kind, what) = if results.findings.is_some() && results.not_reached.is_none() {
            (ProblemKind::HasFindings, "is from a check that has findings")
        } else if results.complete && wrong_case.is_none() {
            (ProblemKind::EndedBadly, "is from a run that ended with an error")
        } else {
            (ProblemKind::Incomplete, "is from a run that did not complete")
        };
        Some(Self { kind, is_wrong_data, message: format!("{} {what}: {cause}", launch.name) })
    }

    /// One problem for all the missing launches of one step.
    pub(super) fn of_missing(missing: &[MissingLaunch]) -> Self {
        let step = &missing[0].step;
        let which = match step.launches.len() {
            1 => String::new(),
            planned => format!(" in {} of its {planned} launches", missing.len()),
        };
        let errors = || missing.iter().filter_map(|launch| launch.error.as_deref());
        let absent = format!("{} did not run, or was removed", missing[0].origin.file.display());
        let cause = errors().next().unwrap_or(&absent);
        Self {
            kind: ProblemKind::NoFile,
            is_wrong_data: errors().any(reports_wrong_data),
            message: format!("step {} left no result file{which}: {cause}", step.title()),
        }
    }
}

fn reports_wrong_data(error: &str) -> bool {
    WRONG_DATA_PHRASES.iter().any(|phrase| error.contains(phrase))
}
