//! Formats the table of results, and writes it into docs/performance.md.

use super::reading::Reading;
use super::rows::{ROWS, Row, Target};
use anyhow::{Result, bail};
use itertools::{Itertools, MinMaxResult::MinMax};
use results::{Unit, stats::median, units::format_value};

const BEGIN: &str = "<!-- begin cargo xtask bench -->\n";
const END: &str = "<!-- end cargo xtask bench -->";
const HEADINGS: &str = "| Row | Case; baseline | Runs | Farside | Baseline | Ratio | Range |\n\
                        |---|---|--:|--:|--:|--:|---|\n";

/// The values of one row, with one of each side for every round.
pub struct Measured {
    pub row: &'static Row,
    pub farside: Vec<f64>,
    pub baseline: Vec<f64>,
}

impl Measured {
    pub fn new(row: &'static Row) -> Self {
        Self { row, farside: Vec::new(), baseline: Vec::new() }
    }

    /// Farside's median and the baseline's.
    fn medians(&self) -> [f64; 2] {
        [&self.farside, &self.baseline].map(|values| median(values.iter().copied()))
    }

    /// Returns a sentence if the ratio of the medians misses the row's target.
    pub fn describe_miss(&self) -> Option<String> {
        let [farside, baseline] = self.medians();
        let ratio = farside / baseline;
        let target = match self.row.target {
            Target::AtLeast(least) if ratio < least => format!("{least} or more"),
            Target::AtMost(most) if ratio > most => format!("{most} or less"),
            Target::Between(least, most) if !(least..=most).contains(&ratio) => {
                format!("{least} to {most}")
            }
            _ => return None,
        };
        Some(format!("{} has the ratio {ratio:.3}, and its target is {target}.", self.row.name))
    }
}

fn line(measured: &Measured) -> String {
    let Measured { row, farside, baseline } = measured;
    let [farside_median, baseline_median] = measured.medians();
    let ratio = farside_median / baseline_median;
    let with_unit = |value: f64| match row.farside.reading {
        Reading::Instructions { .. } | Reading::StepInstructions | Reading::MessageInstructions => {
            format!("{value:.1}")
        }
        Reading::PeakMemory => format!("{:.0} MiB", value / f64::from(1 << 20)),
        _ => format_value(value, &Unit::PerSecond),
    };
    let ratios = farside.iter().zip(baseline).map(|(farside, baseline)| farside / baseline);
    let range = match ratios.minmax() {
        MinMax(low, high) => format!("{low:.2} to {high:.2}"),
        _ => String::new(),
    };
    let cells = [
        format!("`{}`", row.name),
        row.title.to_owned(),
        farside.len().to_string(),
        with_unit(farside_median),
        with_unit(baseline_median),
        format!("{ratio:.3}"),
        range,
    ];
    format!("| {} |", cells.join(" | "))
}

/// The machine and the table. Rows that were not measured are copied from the text `earlier`.
pub fn section(machine: &str, table: &[Measured], earlier: &str) -> String {
    let mut text = format!("{machine}\n\n{HEADINGS}");
    for row in ROWS.iter() {
        let start = format!("| `{}` |", row.name);
        if let Some(measured) = table.iter().find(|measured| measured.row.name == row.name) {
            text += &format!("{}\n", line(measured));
        } else if let Some(earlier_line) = earlier.lines().find(|line| line.starts_with(&start)) {
            text += &format!("{earlier_line}\n");
        }
    }
    text
}

/// `page` with the table of `cargo xtask bench` brought up to date. Another machine's rows are never kept.
pub fn update(page: &str, machine: &str, table: &[Measured]) -> Result<String> {
    replace_section(page, "bench", |earlier| {
        let earlier = if earlier.starts_with(&format!("{machine}\n")) { earlier } else { "" };
        section(machine, table, earlier)
    })
}

/// `page` with new text in the section that `cargo xtask TASK` writes. `new_text` gets the old text.
pub fn replace_section(
    page: &str,
    task: &str,
    new_text: impl FnOnce(&str) -> String,
) -> Result<String> {
    let begin = BEGIN.replace("bench", task);
    let end = END.replace("bench", task);
    let (before, rest) = page.split_once(&begin).unwrap_or_default();
    let Some((earlier, after)) = rest.split_once(&end) else {
        bail!("docs/performance.md lacks the lines {} and {end}", begin.trim_end());
    };
    Ok(format!("{before}{begin}{}\n{end}{after}", new_text(earlier)))
}

/// Reads docs/performance.md, and writes back what `edit` returns for it.
pub fn rewrite(edit: impl FnOnce(&str) -> Result<String>) -> Result<()> {
    let path = crate::workspace::root().join("docs/performance.md");
    let page = edit(&fs_err::read_to_string(&path)?)?;
    results::replace_file(&path, |out| out.write_all(page.as_bytes()))?;
    eprintln!("Updated {}.", path.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measured(index: usize, ours: &[f64], baseline: &[f64]) -> [Measured; 1] {
        [Measured { row: &ROWS[index], farside: ours.to_vec(), baseline: baseline.to_vec() }]
    }

    #[test]
    fn a_row_is_judged_by_the_ratio_of_its_medians() {
        let [slow] = measured(0, &[9e6, 90e6, 8e6], &[10e6, 10e6, 16e6]);
        let expected = "| 3 | 9.00 M/s | 10.0 M/s | 0.900 | 0.50 to 9.00 |";
        assert!(line(&slow).ends_with(expected), "{}", line(&slow));
        assert!(slow.describe_miss().unwrap().ends_with("0.900, and its target is 0.95 or more."));
        for (ours, is_missed) in [(203.0, false), (205.0, true), (195.0, true)] {
            assert_eq!(measured(3, &[ours], &[200.0])[0].describe_miss().is_some(), is_missed);
        }
    }

    #[test]
    fn an_update_keeps_the_prose_and_the_same_machines_other_rows() {
        let empty = format!("before\n{BEGIN}{END}\nafter\n");
        let first = update(&empty, "Here.", &measured(1, &[2.0], &[1.0])).unwrap();
        let second = update(&first, "Here.", &measured(0, &[3.0], &[1.0])).unwrap();
        assert!(second.starts_with("before\n") && second.ends_with("\nafter\n"));
        assert!(second.find("| 3.000 |").unwrap() < second.find("| 2.000 |").unwrap());
        let moved = update(&second, "There.", &measured(0, &[4.0], &[1.0])).unwrap();
        assert!(
            moved.contains("| 4.000 |")
                && !moved.contains("| 2.000 |")
                && !moved.contains("| 3.000 |")
        );
        assert!(update("no marks", "Here.", &[]).is_err());
    }
}
