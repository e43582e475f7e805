//! The table that ends a suite, and the suite's exit status.

use super::{launch::Launch, plan::Step, step_line::StepLine};
use bench_core::{Error, ErrorKind, Result, terminal::wrap};
use itertools::{Itertools, MinMaxResult};
use results::{CaseRecord, CaseStatus, Verified, Warning, stats::median, units::figure};

/// A step that is ready to start, or the reason why it cannot, and its launches so far.
pub struct StepRecord {
    pub step: Step,
    /// Empty where the plan has no set-ups.
    pub setup: String,
    pub line: Result<StepLine>,
    /// How long a launch is expected to take.
    pub seconds: f64,
    pub launches: Vec<Launch>,
}

impl StepRecord {
    pub fn title(&self) -> String {
        match self.setup.as_str() {
            "" => self.step.name.clone(),
            setup => format!("{setup}/{}", self.step.name),
        }
    }

    fn cases(&self) -> impl Iterator<Item = &CaseRecord> {
        self.launches.iter().flat_map(|launch| &launch.cases)
    }

    fn measured(&self) -> impl Iterator<Item = &CaseRecord> {
        self.cases().filter(|case| case.status == CaseStatus::Ok)
    }

    fn failures(&self) -> impl Iterator<Item = &Error> {
        let launches = self.launches.iter().filter_map(|launch| launch.failure.as_ref());
        self.line.as_ref().err().into_iter().chain(launches)
    }

    /// What tells one case from the others, and its figure: the median over launches, with their range.
    fn example(&self) -> Option<(String, String)> {
        let mut cases = self.measured();
        let shown = if self.step.shows_last { cases.last() } else { cases.next() }?;
        let unit = &shown.headline_metric()?.unit;
        let same = self.measured().filter(|case| case.name == shown.name);
        let values = same.filter_map(|case| case.value(shown.headline.clone())).collect_vec();
        let mut text = figure(median(values.iter().copied()), unit);
        if let MinMaxResult::MinMax(low, high) = values.into_iter().minmax() {
            text += &format!(" ({} to {})", figure(low, unit), figure(high, unit));
        }
        let varies = |key: &str| !self.measured().map(|case| case.word(key)).all_equal();
        let parts = shown
            .name
            .split('/')
            .filter(|part| part.split_once(':').is_some_and(|it| varies(it.0)));
        Some((parts.format(" ").to_string(), text))
    }

    fn row(&self) -> Vec<String> {
        let outcome = match self.failures().next() {
            Some(_) => "see below",
            None if self.launches.is_empty() => "not run",
            None => "ok",
        };
        let measured = self.measured().unique_by(|case| &case.name).count();
        let all = self.cases().unique_by(|case| &case.name).count();
        let count = if measured == all { all.to_string() } else { format!("{measured} of {all}") };
        let data = match self.measured().next() {
            _ if self.cases().any(|case| case.verified == Verified::Failed) => "WRONG",
            None => "",
            _ if self.measured().all(|case| case.verified == Verified::Passed) => "checked",
            _ => "unchecked",
        };
        let (case, figure) = self.example().unwrap_or_default();
        [&self.title(), outcome, &count, data, &figure, &case].map(str::to_owned).into()
    }
}

/// A row for each step, then all that a reader must know about them.
pub fn text(records: &[StepRecord]) -> String {
    let headings = ["Step", "Result", "Cases", "Data", "Figure", "Of case"];
    let table =
        analysis::output::table::table(&headings, records.iter().map(StepRecord::row).collect());
    let mut text = format!("\n== Summary\n{table}");
    let remarks = remarks(records);
    for remark in remarks.iter().map(|(remark, _)| remark).unique() {
        let steps = remarks.iter().filter(|(it, _)| it == remark).map(|(_, step)| step);
        text += &format!("\n{}", wrap(&format!("{}: {remark}", steps.unique().join(", ")), "  "));
    }
    text
}

/// Back ends' notes, warnings and skips, then failures, each with the step that it concerns.
fn remarks(records: &[StepRecord]) -> Vec<(String, String)> {
    let (mut notes, mut failures) = (Vec::new(), Vec::new());
    for record in records {
        let step = || record.title();
        for case in record.measured() {
            let warning = |it: &Warning| format!("warning `{}`; its remedy is above", it.code);
            let remarks = case.note.iter().cloned().chain(case.warnings.iter().map(warning));
            notes.extend(remarks.map(|remark| (remark, step())));
        }
        let skipped = record.cases().filter(|case| case.status == CaseStatus::Skipped);
        let reasons = skipped.filter_map(|case| case.reason.as_ref());
        notes.extend(reasons.map(|reason| (format!("cases were skipped: {reason}"), step())));
        failures.extend(record.failures().map(|failure| (failure.to_string(), step())));
    }
    [notes, failures].concat()
}

/// An error with the status of wrong data if there was any, and else of the first failure.
pub fn verdict(records: &[StepRecord]) -> Result<()> {
    let failed = records.iter().filter(|record| record.failures().next().is_some());
    let names = failed.map(StepRecord::title).join(", ");
    let failures = records.iter().flat_map(StepRecord::failures).cloned();
    let gravest = failures.min_by_key(|error| error.kind != ErrorKind::WrongData);
    let Some(mut error) = gravest else { return Ok(()) };
    error.message = format!("{names} did not end well; the summary says why");
    Err(error)
}
