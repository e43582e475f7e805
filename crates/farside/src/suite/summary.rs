//! The table that ends a suite, and the suite's exit status.

use super::Task;
use crate::install_hint;
use bench_core::results::{CaseRecord, CaseStatus, Verified};
use bench_core::units::{figure, plural};
use bench_core::{Error, ErrorKind, Result};
use std::collections::BTreeSet;
use std::path::Path;

impl Task {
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

    /// One case's name, and its figure: the median over launches, with their range.
    fn example(&self) -> Option<(&str, String)> {
        let mut cases = self.measured();
        let shown = if self.step.shows_last { cases.last() } else { cases.next() }?;
        let unit = &shown.headline_metric()?.unit;
        let same = self.measured().filter(|case| case.name == shown.name);
        let mut values: Vec<f64> = same.filter_map(|case| case.value(&shown.headline)).collect();
        values.sort_by(f64::total_cmp);
        let median = values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]);
        let range = match values[..] {
            [low, .., high] => format!(" ({} to {})", figure(low, unit), figure(high, unit)),
            _ => String::new(),
        };
        Some((&shown.name, format!("{}{range}", figure(median, unit))))
    }

    fn row(&self) -> [String; 6] {
        let outcome = match self.failures().next() {
            Some(_) => "see below",
            None if self.launches.is_empty() => "not run",
            None => "ok",
        };
        let names = |cases: &mut dyn Iterator<Item = &CaseRecord>| {
            cases.map(|case| &case.name).collect::<BTreeSet<_>>().len()
        };
        let count = match (names(&mut self.measured()), names(&mut self.cases())) {
            (measured, all) if measured == all => all.to_string(),
            (measured, all) => format!("{measured} of {all}"),
        };
        let data = match self.measured().next() {
            _ if self.cases().any(|case| case.verified == Verified::Failed) => "WRONG",
            None => "",
            _ if self.measured().all(|case| case.verified == Verified::Passed) => "checked",
            _ => "unchecked",
        };
        let (case, figure) = self.example().unwrap_or_default();
        [self.step.name, outcome, &count, data, &figure, case].map(str::to_owned)
    }
}

/// The summary: a row for each step, then all that a reader must know about them.
pub fn text(tasks: &[Task], absent: &[&str], folder: &Path) -> String {
    let heading = ["Step", "Result", "Cases", "Data", "Figure", "Of case"].map(str::to_owned);
    let rows: Vec<_> = [heading].into_iter().chain(tasks.iter().map(Task::row)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let mut lines = vec!["\n== Summary".to_owned()];
    for row in &rows {
        let cells =
            row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}  ", width(column)));
        lines.push(cells.collect::<String>().trim_end().to_owned());
    }
    lines.push(String::new());
    lines.extend(remarks(tasks));
    if !absent.is_empty() {
        lines.push(format!("Not installed: {}; {}.", absent.join(", "), install_hint(absent)));
    }
    let files = tasks.iter().flat_map(|task| &task.launches).filter(|launch| launch.file.is_some());
    lines.push(format!("Results: {} in {}", plural(files.count(), "file"), folder.display()));
    lines.join("\n")
}

/// Back ends' notes, warnings and failures, each once, after the steps that it concerns.
fn remarks(tasks: &[Task]) -> Vec<String> {
    let mut remarks: Vec<(String, Vec<&str>)> = Vec::new();
    let mut add =
        |remark: String, step| match remarks.iter_mut().find(|(known, _)| *known == remark) {
            Some((_, steps)) if steps.contains(&step) => {}
            Some((_, steps)) => steps.push(step),
            None => remarks.push((remark, vec![step])),
        };
    for task in tasks {
        for case in task.measured() {
            case.note.iter().for_each(|note| add(note.clone(), task.step.name));
            for warning in &case.warnings {
                add(format!("warning `{}`; its remedy is above", warning.code), task.step.name);
            }
        }
    }
    for task in tasks {
        task.failures().for_each(|failure| add(failure.to_string(), task.step.name));
    }
    remarks.iter().map(|(remark, steps)| format!("{}: {remark}", steps.join(", "))).collect()
}

/// An error with the status of wrong data if there was any, and else of the first failure.
pub fn verdict(tasks: &[Task]) -> Result<()> {
    let failed = tasks.iter().filter(|task| task.failures().next().is_some());
    let names: Vec<_> = failed.map(|task| task.step.name).collect();
    let failures = tasks.iter().flat_map(Task::failures);
    let Some(gravest) = failures.min_by_key(|error| error.kind != ErrorKind::WrongData) else {
        return Ok(());
    };
    let mut error = gravest.clone();
    error.message = format!("{} did not end well; the summary says why", names.join(", "));
    Err(error)
}
