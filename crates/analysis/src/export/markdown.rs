//! Exports the pooled value of every case as Markdown, with a table for each set-up.

use crate::Dataset;
use crate::dataset::{Basis, ProblemKind, Setup};
use crate::output::cases;
use crate::output::text::Style;
use itertools::{Itertools, chain};

pub fn markdown(dataset: &Dataset) -> String {
    dataset.setups.iter().map(section).collect()
}

fn section(setup: &Setup) -> String {
    let style = Style::Markdown;
    let mut text = style.paragraph(&format!("### {}: {}", setup.id.program, setup.name));
    let meaning = format!("Each value is {}.", cases::interval_meaning(setup, setup.repeats()));
    let notes = setup.cases.iter().filter_map(|case| case.note.clone()).unique();
    text +=
        &style.paragraph(&chain!([Basis::of(setup.located()).statement, meaning], notes).join(" "));
    text += &style.table(cases::HEADINGS, setup.cases.iter().map(cases::row));
    for problem in setup.problems.iter().filter(|problem| problem.kind != ProblemKind::HasFindings)
    {
        text += &style.paragraph(&format!("Problem: {}", problem.message));
    }
    for warning in setup.warnings() {
        text += &style.paragraph(&format!("Warning: {}", warning.message));
    }
    text
}
