//! This module writes the summary of a suite: one row for each step, and then any problems.
//!
//! A *step* is one benchmark command of the suite. A case's *pooled* value is its median over the
//! step's launches.

use super::example::{Example, is_gin_without_gpu};
use analysis::Dataset;
use analysis::dataset::{CaseResults, Setup};
use analysis::output::table::table;
use bench_core::terminal::wrap;
use itertools::Itertools;
use launch::suite::StepRecord;
use results::hosts::{describe_hosts, fold_hosts};
use results::manifest::SUITE_MANIFEST;
use results::{CaseStatus, Verified, WarningCode};
use std::path::Path;

/// A line below the table, and the title of a step that it concerns.
struct Remark {
    text: String,
    step: String,
}

pub fn text(records: &[StepRecord], dataset: &Dataset) -> String {
    let mut rows = Vec::new();
    let mut remarks = Vec::new();
    for record in records {
        let pooled = pooled_cases(record, dataset);
        rows.push(row(record, &pooled));
        for text in notes_and_warnings(record, &pooled) {
            remarks.push(Remark { text, step: record.title() });
        }
    }
    // The line on all nodes comes later. Here are the steps that ran on only some of them.
    let most_hosts = records.iter().map(|record| record.hosts().len()).max().unwrap_or(0);
    for record in records.iter().filter(|record| (1..most_hosts).contains(&record.hosts().len())) {
        let text = format!("ran on {}", describe_hosts(record.hosts()));
        remarks.push(Remark { text, step: record.title() });
    }
    // Failures come last, where they are most easily seen.
    for record in records {
        for failure in record.failures() {
            remarks.push(Remark { text: failure.to_string(), step: record.title() });
        }
    }

    let has_several_launches = records.iter().any(|record| record.launches.len() > 1);
    let interval = if has_several_launches { "Across launches" } else { "95% interval" };
    let headings = ["Step", "Status", ">Cases", ">Median", interval, "Case shown"];
    let mut text = format!("\n== Summary\n{}", table(&headings, rows));
    for remark in remarks.iter().map(|remark| &remark.text).unique() {
        let same = remarks.iter().filter(|other| other.text == *remark);
        let steps = same.map(|other| &other.step).unique().join(", ");
        text += &format!("\n{}", wrap(&format!("{steps}: {remark}"), "  "));
    }
    text
}

/// What `links` found slow, if it found anything.
pub fn slow_parts(dataset: &Dataset) -> Option<String> {
    let slow_hosts = dataset.slow_hosts();
    if !slow_hosts.is_empty() {
        let hosts = fold_hosts(&slow_hosts);
        return Some(format!("Slow: {hosts}. Check the load, network adapter and cable there."));
    }
    let mut warnings = dataset.setups.iter().flat_map(Setup::warnings);
    let slow = [WarningCode::SlowRank, WarningCode::SlowLink];
    let first = warnings.find(|warning| slow.contains(&warning.code))?;
    Some(format!("In at least one launch, {} [{}]", first.message, first.code))
}

/// The cases that the step measured, pooled over its launches, in the order in which they ran.
fn pooled_cases<'a>(record: &StepRecord, dataset: &'a Dataset) -> Vec<&'a CaseResults> {
    let step_in_manifest = Path::new(SUITE_MANIFEST).join(record.title());
    let has_step = |setup: &&Setup| {
        let origins = setup.launches.iter().map(|launch| &launch.origin);
        let mut steps = origins.filter_map(|origin| origin.planned_step.as_ref());
        steps.any(|step| step.ends_with(&step_in_manifest))
    };
    let cases = dataset.setups.iter().filter(has_step).flat_map(|setup| &setup.cases);
    let cases_by_name = cases.into_group_map_by(|case| case.id.name.as_str());
    let names = record.measured().map(|case| case.name.as_str()).unique();
    names.filter_map(|name| cases_by_name.get(name)).flatten().copied().collect()
}

fn row(record: &StepRecord, pooled: &[&CaseResults]) -> Vec<String> {
    let measured = record.measured().unique_by(|case| &case.name).count();
    let all = record.cases().unique_by(|case| &case.name).count();
    let case_count = if measured == all { all.to_string() } else { format!("{measured} of {all}") };
    let Example { median, interval, description } = Example::of(record, pooled);
    vec![record.title(), status(record).to_owned(), case_count, median, interval, description]
}

/// The status is `ok` only if every launch succeeded and the data of every case was checked in full.
fn status(record: &StepRecord) -> &'static str {
    let mut warnings = record.measured().flat_map(|case| &case.warnings);
    if record.cases().any(|case| case.verified == Verified::Failed) {
        "WRONG DATA"
    } else if record.has_failed() {
        "failed"
    } else if record.launches.is_empty() {
        "not run"
    } else if record.measured().next().is_none() {
        "skipped"
    } else if record.measured().any(|case| case.verified != Verified::Passed) {
        "unchecked"
    } else if warnings.any(|warning| warning.code == WarningCode::CompletionUntested) {
        "data only"
    } else {
        "ok"
    }
}

/// The step's notes on its back end, its warnings, and its reasons for skipping cases.
fn notes_and_warnings(record: &StepRecord, pooled: &[&CaseResults]) -> Vec<String> {
    let mut texts = Vec::new();
    // The row of such a step already says that it is not GIN, and shows no value to qualify.
    if !is_gin_without_gpu(record) {
        texts.extend(pooled.iter().filter_map(|case| case.note.clone()));
    }

    let mut codes = Vec::new();
    for case in pooled {
        codes.extend(case.warnings.iter().map(|warning| &warning.code));
        // A disturbed launch is left out of the median, so it matters only if there are many.
        if 2 * case.disturbed_launches > case.launches {
            codes.push(&WarningCode::Disturbed);
        }
    }
    codes.retain(|code| !record.step.expected_warnings.contains(code));
    for code in codes.into_iter().unique() {
        texts.push(warning_text(record, code));
    }

    let skipped = record.cases().filter(|case| case.status == CaseStatus::Skipped);
    let reasons = skipped.filter_map(|case| case.reason.as_ref());
    texts.extend(reasons.map(|reason| format!("cases were skipped: {reason}")));
    texts
}

fn warning_text(record: &StepRecord, code: &WarningCode) -> String {
    // Each case words this warning differently, so its own text would take a line for each step.
    if *code == WarningCode::Disturbed {
        return format!(
            "other processes took CPU time from most launches of some cases, and those launches \
             are left out; run again on an idle machine [{code}]"
        );
    }
    let mut warnings = record.cases().flat_map(|case| &case.warnings);
    let message = warnings.find(|warning| warning.code == *code).map(|warning| &*warning.message);
    format!("{} [{code}]", message.unwrap_or("warning"))
}
