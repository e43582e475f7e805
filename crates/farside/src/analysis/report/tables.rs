//! The sections for looking things up: warnings, every case, and the set-up.

use super::html::{Html, html, table};
use crate::analysis::runs::{self, Run};
use crate::analysis::text::{abridged, launches};
use bench_core::results::CaseStatus;
use bench_core::units::plural;
use indexmap::IndexMap;
use itertools::Itertools;

fn title(run: &Run) -> String {
    format!("{} ({})", run.program, run.name)
}

/// Failures first, then each kind of warning once, with the cases that it concerns.
pub fn warnings(runs: &[Run]) -> Html {
    let mut failures = Vec::new();
    let mut doubts = Vec::new();
    for run in runs {
        failures.extend(
            run.errors.iter().map(|error| ["ended badly".to_owned(), error.clone(), title(run)]),
        );
        for warning in run.warnings.iter().unique_by(|warning| &warning.message) {
            doubts.push([warning.code.clone(), warning.message.clone(), title(run)]);
        }
        // Messages of one kind differ only in their numbers, so the first stands for them all.
        let mut kinds = IndexMap::<_, (&str, Vec<&str>)>::new();
        for case in &run.cases {
            let reason = case.reason.as_deref().unwrap_or_default();
            let mut note =
                |key, message| kinds.entry(key).or_insert((message, Vec::new())).1.push(&case.name);
            if case.status != CaseStatus::Ok {
                note((case.status.as_str(), reason), reason);
            }
            case.warnings.iter().for_each(|warning| note((&warning.code, ""), &warning.message));
        }
        for ((code, _), (message, cases)) in kinds {
            let row = [
                code.to_owned(),
                message.to_owned(),
                format!("{} ({})", abridged(cases, 1), run.name),
            ];
            if code == CaseStatus::Failed.as_str() { &mut failures } else { &mut doubts }.push(row);
        }
    }
    if failures.is_empty() && doubts.is_empty() {
        return html!("<p>None.</p>\n");
    }
    table("warnings", ["Kind", "Cause and remedy", "Where"], failures.into_iter().chain(doubts))
}

/// A folded table for each run.
pub fn cases(runs: &[Run]) -> Html {
    let folded = |run: &Run| {
        let headings = ["Case", "Figure", "Interval", "Check", "Remarks"];
        let rows = table("cases", headings, run.cases.iter().map(runs::row));
        let (count, launches) = (plural(run.cases.len(), "case"), launches(run.launches));
        html!(
            "<details><summary>{}: {}, {}</summary>\n{}</details>\n",
            title(run),
            count,
            launches,
            rows
        )
    };
    runs.iter().map(folded).collect()
}

/// Each run's machines, libraries and settings.
pub fn setup(runs: &[Run]) -> Html {
    let described = |run: &Run| {
        let facts = run.setup.programs().flat_map(|(_, facts)| facts);
        let fact = |(name, values): (&String, &std::collections::BTreeSet<String>)| {
            html!("<dt>{}</dt><dd>{}</dd>\n", name, values.iter().join("; "))
        };
        html!(
            "<div class=\"card\"><h3>{}</h3><dl>\n{}</dl></div>\n",
            title(run),
            facts.map(fact).collect::<Html>()
        )
    };
    html!("<div class=\"grid\">\n{}</div>\n", runs.iter().map(described).collect::<Html>())
}
