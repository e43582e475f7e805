//! This module formats the outcome of a `check` as text for a terminal.
//!
//! A `check` tests a library for wrong data, crashes and hangs, and times nothing. A *finding* is a
//! group of its cases that failed for the same cause.

use crate::findings::{DRAWN_CASES, Finding, LIMIT};
use crate::records::{CaseRecord, Results, Value};
use crate::units::plural;
use crate::vocabulary::CaseStatus;
use std::collections::{BTreeMap, BTreeSet};

/// The summary lists at most this many reasons for skipping cases.
const MAX_SKIP_REASONS: usize = 8;

/// Lists one program's findings, and says how many of its other cases passed or were skipped.
pub fn check_summary(results: &Results) -> String {
    let library = results.environment.library.as_deref().unwrap_or_default();
    let ranks = plural(results.environment.ranks.len(), "rank");
    let mut text = format!("{} check on {library}, {ranks}\n", results.program);
    text += &describe_hosts_and_transports(results);
    for (index, finding) in results.findings.iter().flatten().enumerate() {
        text += &describe_finding(index + 1, finding);
    }
    if results.findings.as_ref().is_some_and(|findings| !findings.is_empty()) {
        text.push('\n');
    }
    text += &format!("{}\n", check_totals(results));
    for limit in check_limits(results) {
        text += &format!("A limit that the standard permits: {limit}.\n");
    }
    text += &describe_skips(results);
    text
}

fn describe_hosts_and_transports(results: &Results) -> String {
    let environment = &results.environment;
    let hosts: BTreeSet<String> = environment.ranks.iter().map(|rank| rank.host.clone()).collect();
    let transports: BTreeSet<String> =
        results.cases.iter().filter_map(|case| environment.transport(case)).collect();
    let or_unknown = |list: String| if list.is_empty() { "not recorded".to_owned() } else { list };
    let host_list = or_unknown(crate::hosts::describe_hosts(&hosts));
    let transport_list = or_unknown(Vec::from_iter(transports).join(", "));
    let mut text = format!("Hosts: {host_list}. Transport: {transport_list}.\n");
    if hosts.len() == 1 {
        text += "Everything ran on one host, so this says nothing about a network.\n";
    }
    text
}

fn describe_finding(number: usize, finding: &Finding) -> String {
    let mut text = format!("\n{number}. {}\n", finding.headline());
    for (label, detail) in finding.details() {
        text += &format!("   {label:<15} {detail}\n");
    }
    text
}

/// Says how many findings a check has, how many cases passed, and how many it did not reach.
pub fn check_totals(results: &Results) -> String {
    let passed = plural(count_passed_cases(results), "case");
    let Some(findings) = &results.findings else {
        let failed = results.cases.iter().filter(|case| case.status == CaseStatus::Failed).count();
        return format!("The check did not finish: {passed} passed and {failed} failed.");
    };
    let found = plural(findings.len(), "finding");
    match &results.not_reached {
        Some(untried) => {
            let untried = plural(untried.len(), "case");
            format!(
                "The check did not finish: {found} so far, {passed} passed, and {untried} not run."
            )
        }
        None if findings.is_empty() => format!("No findings: {passed} passed."),
        None => format!("{found}; {passed} passed."),
    }
}

/// One record may stand for a whole round of random cases.
fn count_passed_cases(results: &Results) -> usize {
    let passed = results.cases.iter().filter(|case| case.status == CaseStatus::Ok);
    let cases_in = |record: &CaseRecord| match record.details.get(DRAWN_CASES) {
        Some(Value::Count(count)) => *count as usize,
        _ => 1,
    };
    passed.map(cases_in).sum()
}

/// Returns the limits that the library showed, and that are not findings.
pub fn check_limits(results: &Results) -> BTreeSet<String> {
    results.cases.iter().filter_map(|case| case.details.get(LIMIT)).map(Value::to_string).collect()
}

fn describe_skips(results: &Results) -> String {
    let mut counts_by_reason = BTreeMap::<&str, usize>::new();
    for case in &results.cases {
        if case.status == CaseStatus::Skipped {
            let reason = case.reason.as_deref().unwrap_or_default();
            *counts_by_reason.entry(reason).or_default() += 1;
        }
    }
    let mut text = String::new();
    for (reason, count) in counts_by_reason.iter().take(MAX_SKIP_REASONS) {
        text += &format!("Skipped {}: {reason}\n", plural(*count, "case"));
    }
    let unlisted: usize = counts_by_reason.values().skip(MAX_SKIP_REASONS).sum();
    if unlisted > 0 {
        text += &format!("Skipped {unlisted} more; the result file says why.\n");
    }
    text
}
