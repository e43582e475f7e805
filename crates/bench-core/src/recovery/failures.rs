//! This module records why a case was skipped or failed, and derives a run's error and exit status
//! from its failed cases.

use crate::{Error, ErrorKind};
use results::findings::{Finding, Symptom};
use results::units::plural;
use results::{CaseRecord, CaseStatus, Verified};

/// The key in a record's `details` that distinguishes a hang from a crash.
const TIMED_OUT: &str = "timed_out";

/// Marks a record as skipped or failed, and removes anything that could be taken for a result.
pub(crate) fn mark_unmeasured(record: &mut CaseRecord, error: &Error) {
    record.status = match error.kind {
        ErrorKind::Unsupported => CaseStatus::Skipped,
        _ => CaseStatus::Failed,
    };
    record.verified = match error.kind {
        ErrorKind::WrongData => Verified::Failed,
        _ => Verified::Unchecked,
    };
    record.reason = Some(error.message.clone());
    record.metrics.clear();
    record.workers.clear();
    record.ranks.clear();
    record.rank_rates = None;
    record.links.clear();
    record.samples.clear();
    record.distributions.clear();
    record.warnings.clear();
    if error.kind == ErrorKind::TimedOut {
        record.details.insert(TIMED_OUT.to_owned(), true.into());
    }
}

/// Returns the kind of error with which a case failed.
pub fn kind(failed: &CaseRecord) -> ErrorKind {
    if failed.verified == Verified::Failed {
        ErrorKind::WrongData
    } else if failed.details.contains_key(TIMED_OUT) {
        ErrorKind::TimedOut
    } else {
        ErrorKind::System
    }
}

/// Returns a key that sorts the most serious kind first: wrong data, then a crash, then a hang.
fn priority(kind: ErrorKind) -> u8 {
    match kind {
        ErrorKind::WrongData => 0,
        ErrorKind::TimedOut => 2,
        _ => 1,
    }
}

pub fn most_serious(errors: impl Iterator<Item = Error>) -> Option<Error> {
    errors.min_by_key(|error| priority(error.kind))
}

/// Returns the error of a run that has these cases, and that `ended_by` may have cut short. The
/// error has the most serious kind among all of them.
pub fn of_run(cases: &[CaseRecord], ended_by: Option<Error>) -> Option<Error> {
    let failed: Vec<_> = cases.iter().filter(|case| case.status == CaseStatus::Failed).collect();
    let Some(worst) = failed.iter().min_by_key(|case| priority(kind(case))) else {
        return ended_by;
    };
    if let Some(mut error) = ended_by {
        if priority(kind(worst)) < priority(error.kind) {
            error.kind = kind(worst);
        }
        return Some(error);
    }
    let mut example = worst.reason.clone().unwrap_or_default();
    if !example.contains(&worst.name) {
        example = format!("{}: {example}", worst.name);
    }
    let summary = format!("{} of {} failed", failed.len(), plural(cases.len(), "case"));
    Some(Error { kind: kind(worst), message: with_example(&summary, failed.len(), &example) })
}

/// Returns the error for the findings that are not marked as known. It has the kind of the most
/// serious one.
pub fn of_findings(findings: &[Finding]) -> Option<Error> {
    let new: Vec<_> = findings.iter().filter(|finding| !finding.known).collect();
    let worst = new.iter().min_by_key(|finding| finding.symptom)?;
    let message = with_example(&plural(new.len(), "finding"), new.len(), &worst.headline());
    Some(match worst.symptom {
        Symptom::WrongData => Error::wrong_data(message),
        Symptom::Crash => Error::system(message),
        Symptom::Hang => Error::timed_out(message),
    })
}

fn with_example(summary: &str, count: usize, example: &str) -> String {
    if count > 1 {
        format!("{summary}, among them {example}")
    } else {
        format!("{summary}: {example}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn case_with(error: Error) -> CaseRecord {
        let mut record = CaseRecord { name: "x".into(), ..CaseRecord::default() };
        mark_unmeasured(&mut record, &error);
        record
    }

    #[test]
    fn wrong_data_is_more_serious_than_a_crash_and_a_crash_than_a_hang() {
        let cases = [
            case_with(Error::unsupported("why")),
            case_with(Error::timed_out("why")),
            case_with(Error::system("why")),
            case_with(Error::wrong_data("why")),
        ];
        let status = |count, ended_by| Some(of_run(&cases[..count], ended_by)?.status());
        let statuses = [1, 2, 3, 4].map(|count| status(count, None));
        assert_eq!(statuses, [None, Some(4), Some(1), Some(3)]);
        assert_eq!(status(4, Some(Error::system("no disk"))), Some(3));
        assert_eq!(status(2, Some(Error::system("no disk"))), Some(1));
        assert_eq!(of_run(&cases[..2], None).unwrap().message, "1 of 2 cases failed: x: why");
    }
}
