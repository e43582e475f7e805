//! The outcome of a `check`, as lines for a terminal.

use crate::{records::Results, units::plural, vocabulary::CaseStatus};
use std::collections::{BTreeMap, BTreeSet};

/// One program's findings and what became of its other cases.
pub fn check_summary(results: &Results) -> String {
    let Results { program, environment, cases, findings, .. } = results;
    let (library, ranks) = (environment.library.as_deref(), environment.ranks.len());
    let mut text =
        format!("{program} check on {}, {}\n", library.unwrap_or_default(), plural(ranks, "rank"));
    text += &describe_basis(results);
    let findings = findings.as_deref().unwrap_or_default();
    for (index, finding) in findings.iter().enumerate() {
        text += &format!("\n{}. {}\n", index + 1, finding.headline());
        for (label, particular) in finding.particulars() {
            text += &format!("   {label:<15} {particular}\n");
        }
    }
    let with = |status| cases.iter().filter(move |case| case.status == status);
    let passed = plural(with(CaseStatus::Ok).count(), "case");
    text += &match findings.len() {
        _ if results.findings.is_none() => {
            format!(
                "It did not finish: {passed} passed and {} failed.\n",
                with(CaseStatus::Failed).count()
            )
        }
        0 => format!("No findings: {passed} passed.\n"),
        count => format!("\n{}; all others pass ({passed}).\n", plural(count, "finding")),
    };
    let mut skips = BTreeMap::<_, usize>::new();
    with(CaseStatus::Skipped).for_each(|case| *skips.entry(&case.reason).or_default() += 1);
    for (reason, count) in skips.iter().take(4) {
        let reason = reason.as_deref().unwrap_or_default();
        text += &format!("Skipped {}: {reason}\n", plural(*count, "case"));
    }
    match skips.values().skip(4).sum() {
        0 => text,
        more => text + &format!("Skipped {more} more; the result file says why.\n"),
    }
}

/// The hosts and transports that the verdict rests on.
fn describe_basis(results: &Results) -> String {
    let environment = &results.environment;
    let hosts: BTreeSet<String> = environment.ranks.iter().map(|rank| rank.host.clone()).collect();
    let transports: BTreeSet<String> =
        results.cases.iter().filter_map(|case| environment.transport(case)).collect();
    let list = |values: &BTreeSet<String>| {
        if values.is_empty() {
            return "not recorded".to_owned();
        }
        Vec::from_iter(values.iter().map(String::as_str)).join(", ")
    };
    let mut text = format!("Hosts: {}. Transport: {}.\n", list(&hosts), list(&transports));
    if hosts.len() == 1 {
        text += "Everything ran on one host, so this says nothing about a network.\n";
    }
    text
}
