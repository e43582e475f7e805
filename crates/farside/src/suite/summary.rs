//! The table that ends a suite, and the suite's exit status.

use super::example;
use super::steps::StepRecord;
use analysis::Dataset;
use analysis::output::table::table;
use bench_core::{Error, ErrorKind, Result, terminal::wrap};
use itertools::Itertools;
use results::{CaseRecord, CaseStatus, Verified, Warning, WarningCode};

/// A line below the table, and the title of a step that it concerns.
struct Remark {
    text: String,
    step: String,
}

impl StepRecord {
    fn cases(&self) -> impl Iterator<Item = &CaseRecord> {
        self.launches.iter().flat_map(|launch| &launch.cases)
    }

    pub(super) fn measured(&self) -> impl Iterator<Item = &CaseRecord> {
        self.cases().filter(|case| case.status == CaseStatus::Ok)
    }

    fn failures(&self) -> impl Iterator<Item = &Error> {
        let launches = self.launches.iter().filter_map(|launch| launch.failure.as_ref());
        self.line.as_ref().err().into_iter().chain(launches)
    }

    fn row(&self) -> Vec<String> {
        let outcome = if self.failures().next().is_some() {
            "see below"
        } else if self.launches.is_empty() {
            "not run"
        } else {
            "ok"
        };
        let measured = self.measured().unique_by(|case| &case.name).count();
        let all = self.cases().unique_by(|case| &case.name).count();
        let count = if measured == all { all.to_string() } else { format!("{measured} of {all}") };
        vec![self.title(), outcome.to_owned(), count, self.data_check().to_owned()]
    }

    /// The weakest data check among the step's cases.
    fn data_check(&self) -> &'static str {
        let mut warnings = self.measured().flat_map(|case| &case.warnings);
        if self.cases().any(|case| case.verified == Verified::Failed) {
            "WRONG"
        } else if self.measured().next().is_none() {
            ""
        } else if self.measured().any(|case| case.verified != Verified::Passed) {
            "unchecked"
        } else if warnings.any(|warning| warning.code == WarningCode::CompletionUntested) {
            "data only"
        } else {
            "checked"
        }
    }

    /// Whether a warning on `case` affects the median of several short launches. Too little
    /// sampling in a minority of the launches does not.
    fn affects_median(&self, case: &CaseRecord, warning: &Warning) -> bool {
        if ![WarningCode::Imprecise, WarningCode::ShortBatch].contains(&warning.code) {
            return true;
        }
        let launches = self.measured().filter(|other| other.name == case.name).collect_vec();
        let has_warning =
            |other: &CaseRecord| other.warnings.iter().any(|own| own.code == warning.code);
        2 * launches.iter().filter(|other| has_warning(other)).count() > launches.len()
    }
}

/// A row for each step, then all that a reader must know about them.
pub fn text(records: &[StepRecord], dataset: &Dataset, has_short_launches: bool) -> String {
    let headings = ["Step", "Result", "Cases", "Data"];
    let rows = records.iter().map(StepRecord::row).collect();
    let mut text = format!("\n== Summary\n{}", table(&headings, rows));
    if let Some(examples) = example::table(records, dataset) {
        text += &format!("\n{examples}");
    }
    let remarks = remarks(records, has_short_launches);
    for remark in remarks.iter().map(|remark| &remark.text).unique() {
        let same = remarks.iter().filter(|other| other.text == *remark);
        let steps = same.map(|other| &other.step).unique().join(", ");
        text += &format!("\n{}", wrap(&format!("{steps}: {remark}"), "  "));
    }
    text
}

/// Back ends' notes, warnings and skips, then failures.
fn remarks(records: &[StepRecord], has_short_launches: bool) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for record in records {
        let mut texts = Vec::new();
        let mut codes = Vec::new();
        for case in record.measured() {
            texts.extend(case.note.clone());
            for warning in &case.warnings {
                let matters = !has_short_launches || record.affects_median(case, warning);
                if matters && !codes.contains(&&warning.code) {
                    codes.push(&warning.code);
                    texts.push(warning_text(&warning.code, records));
                }
            }
        }
        let skipped = record.cases().filter(|case| case.status == CaseStatus::Skipped);
        let reasons = skipped.filter_map(|case| case.reason.as_ref());
        texts.extend(reasons.map(|reason| format!("cases were skipped: {reason}")));
        remarks.extend(texts.into_iter().map(|text| Remark { text, step: record.title() }));
    }
    for record in records {
        for failure in record.failures() {
            remarks.push(Remark { text: failure.to_string(), step: record.title() });
        }
    }
    remarks
}

/// The warning is spelt out unless a launch has already printed it.
fn warning_text(code: &WarningCode, records: &[StepRecord]) -> String {
    let mut first_message = None;
    for launch in records.iter().flat_map(|record| &record.launches) {
        let mut warnings = launch.cases.iter().flat_map(|case| &case.warnings);
        let Some(warning) = warnings.find(|warning| warning.code == *code) else { continue };
        if launch.was_shown {
            return format!("warning `{code}`; its remedy is above");
        }
        first_message.get_or_insert(warning.message.as_str());
    }
    format!("warning `{code}`: {}", first_message.unwrap_or_default())
}

/// An error with the status of wrong data if there was any, and else of the first failure.
pub fn verdict(records: &[StepRecord]) -> Result<()> {
    let failures = records.iter().flat_map(StepRecord::failures);
    let Some(most_serious) = failures.min_by_key(|error| error.kind != ErrorKind::WrongData) else {
        return Ok(());
    };
    let failed = records.iter().filter(|record| record.failures().next().is_some());
    let names = failed.map(StepRecord::title).join(", ");
    let message = format!("{names} did not end well; the summary says why");
    Err(Error { kind: most_serious.kind, message })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::series::Launch;
    use crate::suite::plan::{Plan, SetUp};

    /// A step with five launches that printed nothing. The first `warned` of them are imprecise.
    fn step(warned: usize) -> StepRecord {
        let step = Plan::built_in().steps.remove(0);
        let launch = |index| {
            let mut case = CaseRecord { status: CaseStatus::Ok, ..CaseRecord::default() };
            if index < warned {
                case.warnings.push(Warning::new(WarningCode::Imprecise, "raise --budget"));
            }
            Launch { cases: vec![case], ..Launch::default() }
        };
        StepRecord {
            entry: step.entry(&SetUp::default()),
            step,
            line: Err(Error::system("no line")),
            seconds: 0.0,
            launches: (0..5).map(launch).collect(),
        }
    }

    #[test]
    fn short_launches_are_called_imprecise_only_if_most_of_them_are() {
        let remark = "warning `imprecise`: raise --budget";
        assert!(!text(&[step(2)], &Dataset::default(), true).contains(remark));
        assert!(text(&[step(3)], &Dataset::default(), true).contains(remark));
        assert!(text(&[step(1)], &Dataset::default(), false).contains(remark));
    }
}
