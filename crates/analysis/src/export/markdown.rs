//! Exports the pooled value of every case as Markdown, with a table for each set-up. For a
//! `check`, it lists the findings in place of the cases.

use crate::Dataset;
use crate::dataset::{Basis, ProblemKind, Setup, case_id};
use crate::output::cases;
use crate::output::text::Style;
use itertools::{Itertools, chain};

pub fn markdown(dataset: &Dataset) -> String {
    dataset.setups.iter().map(section).collect()
}

fn section(setup: &Setup) -> String {
    let style = Style::Markdown;
    let mut text = style.paragraph(&format!("### {}: {}", setup.id.program, setup.name));
    let is_check = setup.cases.iter().all(|case| case_id::is_check(case.benchmark()));
    text += &if is_check && !setup.cases.is_empty() { findings(setup) } else { values(setup) };
    for problem in setup.problems.iter().filter(|problem| problem.kind != ProblemKind::HasFindings)
    {
        text += &style.paragraph(&format!("Problem: {}", problem.message));
    }
    for warning in setup.warnings() {
        text += &style.paragraph(&format!("Warning: {}", warning.message));
    }
    text
}

fn values(setup: &Setup) -> String {
    let style = Style::Markdown;
    let meaning = format!("Each value is {}.", cases::interval_meaning(setup, setup.repeats()));
    let notes = setup.cases.iter().filter_map(|case| case.note.clone()).unique();
    let basis = chain!([Basis::of(setup.located()).statement, meaning], notes).join(" ");
    style.paragraph(&basis) + &style.table(cases::HEADINGS, setup.cases.iter().map(cases::row))
}

fn findings(setup: &Setup) -> String {
    let style = Style::Markdown;
    let checks = || setup.launches.iter().filter_map(|launch| launch.check.as_ref());
    let totals = checks().map(|check| check.totals.clone());
    let mut text =
        style.paragraph(&chain!([Basis::of(setup.located()).statement], totals).join(" "));
    for (index, finding) in setup.findings().enumerate() {
        let details = finding.details().into_iter().map(|(label, text)| format!("{label}: {text}"));
        text += &style.list(&format!("#### {}. {}", index + 1, finding.headline()), details);
    }
    let limits = checks().flat_map(|check| check.limits.clone()).unique().collect_vec();
    if !limits.is_empty() {
        text += &style.list("#### Limits that the standard permits", limits);
    }
    text
}
