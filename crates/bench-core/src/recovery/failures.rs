//! What a case with no figure records, and what a run's failed cases come to.

use crate::{Error, ErrorKind};
use results::findings::{Finding, Symptom};
use results::{CaseRecord, CaseStatus, Verified};

/// The detail that tells a hang from a crash.
const TIMED_OUT: &str = "timed_out";

/// Strips a skipped or failed case of anything that looks like a result.
pub(crate) fn strip(record: &mut CaseRecord, error: &Error) {
    (record.status, record.verified) = match error.kind {
        ErrorKind::Unsupported => (CaseStatus::Skipped, Verified::Unchecked),
        ErrorKind::WrongData => (CaseStatus::Failed, Verified::Failed),
        _ => (CaseStatus::Failed, Verified::Unchecked),
    };
    record.reason = Some(error.message.clone());
    record.metrics.clear();
    record.workers.clear();
    record.ranks.clear();
    record.links.clear();
    record.samples.clear();
    record.distributions.clear();
    record.warnings.clear();
    if error.kind == ErrorKind::TimedOut {
        record.details.insert(TIMED_OUT.to_owned(), true.into());
    }
}

pub fn kind(failed: &CaseRecord) -> ErrorKind {
    match failed.verified {
        Verified::Failed => ErrorKind::WrongData,
        _ if failed.details.contains_key(TIMED_OUT) => ErrorKind::TimedOut,
        _ => ErrorKind::System,
    }
}

/// The most serious first.
fn order(kind: ErrorKind) -> u8 {
    match kind {
        ErrorKind::WrongData => 0,
        ErrorKind::TimedOut => 2,
        _ => 1,
    }
}

pub fn most_serious(errors: impl Iterator<Item = Error>) -> Option<Error> {
    errors.min_by_key(|error| order(error.kind))
}

/// The error of a run with these cases, which `ended_by` may have cut short. It has the most
/// serious status of them all.
pub fn of_run(cases: &[CaseRecord], ended_by: Option<Error>) -> Option<Error> {
    let failed = cases.iter().filter(|case| case.status == CaseStatus::Failed);
    let Some(worst) = failed.clone().min_by_key(|case| order(kind(case))) else { return ended_by };
    if let Some(error) = ended_by {
        let kind = std::cmp::min_by_key(error.kind, kind(worst), |&kind| order(kind));
        return Some(Error { kind, ..error });
    }
    let (count, reason) = (failed.count(), worst.reason.as_deref().unwrap_or_default());
    let case =
        if reason.contains(&worst.name) { String::new() } else { format!("{}: ", worst.name) };
    let among = if count > 1 { ", among them" } else { ":" };
    let all = results::units::plural(cases.len(), "case");
    let message = format!("{count} of {all} failed{among} {case}{reason}");
    Some(Error { kind: kind(worst), message })
}

/// The error for the findings that are not known, with the status of the most serious.
pub fn of_findings(findings: &[Finding]) -> Option<Error> {
    let new = findings.iter().filter(|finding| !finding.known);
    let (count, worst) = (new.clone().count(), new.min_by_key(|finding| finding.symptom)?);
    let among = if count > 1 { ", among them" } else { ":" };
    let message =
        format!("{}{among} {}", results::units::plural(count, "finding"), worst.headline());
    Some(match worst.symptom {
        Symptom::WrongData => Error::wrong_data(message),
        Symptom::Crash => Error::system(message),
        Symptom::Hang => Error::timed_out(message),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_data_outweighs_a_crash_and_a_crash_a_hang() {
        let [hang, crash, wrong, skip] =
            [Error::timed_out, Error::system, Error::wrong_data, Error::unsupported].map(|error| {
                let mut record = CaseRecord { name: "x".into(), ..CaseRecord::default() };
                strip(&mut record, &error("why"));
                record
            });
        let cases = [skip, hang, crash, wrong];
        let status = |count, ended_by| of_run(&cases[..count], ended_by).map(|it| it.status());
        assert_eq!([1, 2, 3, 4].map(|n| status(n, None)), [None, Some(4), Some(1), Some(3)]);
        assert_eq!(status(4, Some(Error::system("no disk"))), Some(3));
        assert_eq!(status(2, Some(Error::system("no disk"))), Some(1));
        assert_eq!(of_run(&cases[..2], None).unwrap().message, "1 of 2 cases failed: x: why");
    }
}
