//! Lays out a table for a terminal, with one line for each row and with coloured verdicts.

use anstyle::Style;
use bench_core::terminal::{BAD, CAUTION, GOOD};
use bench_core::text_table::{self, TextColumn};

/// A column whose heading starts with `>` is aligned to the right.
pub fn table(headings: &[&str], rows: Vec<Vec<String>>) -> String {
    let column = |heading: &&str| match heading.strip_prefix('>') {
        Some(heading) => TextColumn::right(heading),
        None => TextColumn::left(heading),
    };
    let columns: Vec<TextColumn> = headings.iter().map(column).collect();
    text_table::render(&columns, rows, verdict_colour)
}

/// A cell is coloured if its first word is a verdict.
fn verdict_colour(cell: &str) -> Option<Style> {
    match cell.split([' ', ':']).next()? {
        "ok" | "checked" | "passed" | "faster" | "better" => Some(GOOD),
        "undecided" | "unchecked" | "data" | "untrusted" | "missing" | "tie" => Some(CAUTION),
        "failed" | "slower" | "worse" | "WRONG" => Some(BAD),
        _ => None,
    }
}
