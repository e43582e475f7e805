//! The table that ends a suite, and the suite's exit status.

use super::example;
use super::steps::StepRecord;
use analysis::Dataset;
use analysis::output::table::table;
use bench_core::{Error, ErrorKind, Result, terminal::wrap};
use itertools::Itertools;
use results::{CaseStatus, Verified, WarningCode};

/// A line below the table, and the title of a step that it concerns.
struct Remark {
    text: String,
    step: String,
}

impl StepRecord {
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
}

/// A row for each step, then all that a reader must know about them.
pub fn text(records: &[StepRecord], dataset: &Dataset) -> String {
    let headings = ["Step", "Result", "Cases", "Data"];
    let rows = records.iter().map(StepRecord::row).collect();
    let mut text = format!("\n== Summary\n{}", table(&headings, rows));
    if let Some(examples) = example::table(records, dataset) {
        text += &format!("\n{examples}");
    }
    let remarks = remarks(records, dataset);
    for remark in remarks.iter().map(|remark| &remark.text).unique() {
        let same = remarks.iter().filter(|other| other.text == *remark);
        let steps = same.map(|other| &other.step).unique().join(", ");
        text += &format!("\n{}", wrap(&format!("{steps}: {remark}"), "  "));
    }
    text
}

/// Back ends' notes, warnings and skips, then failures.
fn remarks(records: &[StepRecord], dataset: &Dataset) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for record in records {
        let mut texts = Vec::new();
        let mut codes = Vec::new();
        for case in record.pooled_cases(dataset) {
            texts.extend(case.note.clone());
            codes.extend(case.warnings.iter().map(|warning| &warning.code));
            if case.disturbed_launches > 0 {
                codes.push(&WarningCode::Disturbed);
            }
        }
        texts.extend(codes.into_iter().unique().map(|code| warning_text(code, records)));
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
