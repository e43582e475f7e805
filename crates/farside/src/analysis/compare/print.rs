//! A comparison as a table or as Markdown.

use super::verdict::{Comparison, Row, Source, Verdict};
use crate::analysis::text::{self, Style};
use bench_core::units::{figure, plural, significant};
use itertools::Itertools;
use std::io::{self, Write};

/// Writes the sides, the cases, what differs, and last the conclusion.
/// `more` says how to get more launches.
pub fn write(
    comparison: &Comparison,
    style: Style,
    more: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Comparison { old, new, cases, differences, .. } = comparison;
    style.table(out, ["Side", ">Launches", "From"], &[old, new].map(side))?;

    let [old_column, new_column] = [old, new].map(|side| format!(">{}", side.title));
    let ratio = format!(">{}/{}", new.title, old.title);
    let headings = ["Case", &old_column, &new_column, &ratio, "99% interval", "Verdict"];
    style.table(out, headings, &cases.iter().map(case).collect_vec())?;

    if differences.is_empty() {
        style.paragraph(out, "The recorded set-ups do not differ.")?;
    } else {
        let values = |values: &[String], others: &[String]| match values {
            [] => "(none)".to_owned(),
            // What only this side has comes first, so that it is never the part left out.
            _ => text::abridged(values.iter().sorted_by_key(|value| others.contains(value)), 3),
        };
        let rows = differences.iter().map(|difference| {
            let setting = match difference.programs.len() {
                count if count == 0 || count == old.launches.len() => difference.setting.clone(),
                _ => format!("{} ({})", difference.setting, difference.programs.join(", ")),
            };
            [
                setting,
                values(&difference.old, &difference.new),
                values(&difference.new, &difference.old),
            ]
        });
        style.table(out, ["Set-up differs in", old.title, new.title], &rows.collect_vec())?;
    }

    let counts = comparison.summary.iter().filter(|(_, count)| **count > 0);
    let counts = counts.map(|(verdict, count)| format!("{count} {}", verdict.words())).join(", ");
    let total = plural(cases.len(), "case");
    let mut conclusion = format!("{total}, {} against {}: {counts}.", new.title, old.title);
    let unbounded = |row: &&Row| row.low.is_none() && row.ratio.or(row.difference).is_some();
    let unbounded = cases.iter().filter(unbounded).count();
    let percent = comparison.threshold.map(|share| (share * 100.0) as f32);
    if unbounded > 0 {
        let (had, needed) = (plural(unbounded, "case"), comparison.launches_needed);
        conclusion += &match percent {
            Some(percent) => format!(
                " The {percent}% threshold alone judged {had}; telling a change from noise \
                 needs {needed} launches a side."
            ),
            None => {
                format!(" There are {}; {more}, or give --threshold PERCENT.", comparison.too_few())
            }
        };
    } else if let Some(percent) = percent {
        conclusion += &format!(" Changes within {percent}% do not count.");
    }
    writeln!(out, "{conclusion}")
}

fn side(side: &Source) -> [String; 3] {
    let launches = match side.launches.values().minmax().into_option() {
        Some((fewest, most)) if fewest < most => format!("{fewest} to {most}"),
        Some((each, _)) if side.launches.len() > 1 => format!("{each} each"),
        _ => side.launches.values().sum::<usize>().to_string(),
    };
    [side.title.to_owned(), launches, side.source.to_owned()]
}

fn case(row: &Row) -> [String; 6] {
    let dash = || "-".to_owned();
    let value =
        |value: Option<f64>| value.zip(row.unit).map_or_else(dash, |(v, unit)| figure(v, unit));
    let number = |value: f64| match row.difference {
        Some(_) => format!("{:+.1}", value * 100.0),
        None => significant(value),
    };
    let change = row.ratio.map(number).or(row.difference.map(|points| number(points) + " points"));
    let interval =
        row.low.zip(row.high).map(|(low, high)| format!("{} to {}", number(low), number(high)));
    let verdict = match (row.verdict, &row.reason) {
        (verdict, Some(reason)) => format!("{} ({reason})", verdict.words()),
        (Verdict::Slower, _) if row.difference.is_some() => "slower (less overlap)".to_owned(),
        (Verdict::Faster, _) if row.difference.is_some() => "faster (more overlap)".to_owned(),
        (verdict, None) => verdict.words().to_owned(),
    };
    let [change, interval] = [change, interval].map(|cell| cell.unwrap_or_else(dash));
    [row.name.to_owned(), value(row.old), value(row.new), change, interval, verdict]
}
