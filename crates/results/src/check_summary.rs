//! This module formats the outcome of a `check` as text for a terminal.
//!
//! A `check` tests a library for wrong data, crashes and hangs, and times nothing. A *finding* is a
//! group of its cases that failed for the same cause.

use crate::findings::Finding;
use crate::records::Results;
use crate::units::plural;
use crate::vocabulary::CaseStatus;
use std::collections::{BTreeMap, BTreeSet};

/// The summary lists at most this many reasons for skipping cases.
const MAX_SKIP_REASONS: usize = 4;

/// Lists one program's findings, and says how many of its other cases passed or were skipped.
pub fn check_summary(results: &Results) -> String {
    let library = results.environment.library.as_deref().unwrap_or_default();
    let ranks = plural(results.environment.ranks.len(), "rank");
    let mut text = format!("{} check on {library}, {ranks}\n", results.program);
    text += &describe_hosts_and_transports(results);
    for (index, finding) in results.findings.iter().flatten().enumerate() {
        text += &describe_finding(index + 1, finding);
    }
    text += &describe_totals(results);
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

fn describe_totals(results: &Results) -> String {
    let count = |status| results.cases.iter().filter(|case| case.status == status).count();
    let passed = plural(count(CaseStatus::Ok), "case");
    let Some(findings) = &results.findings else {
        let failed = count(CaseStatus::Failed);
        return format!("The check did not finish: {passed} passed and {failed} failed.\n");
    };
    if findings.is_empty() {
        return format!("No findings: {passed} passed.\n");
    }
    format!("\n{}; {passed} passed.\n", plural(findings.len(), "finding"))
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
