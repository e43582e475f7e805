//! `cargo xtask agree` compares what each drop-in prints with what its original prints, size by size.

use super::{page, runner};
use crate::workspace;
use anyhow::{Result, ensure};
use itertools::Itertools;
use launch::{Binary, CommandLine, LaunchContext, LaunchOptions, Launcher};
use libraries::LinkedLibrary;
use results::stats::median;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

const HEADINGS: &str = "| Program | Launches | Values | Agree | Median ratio | Lowest | Highest |\n\
                        |---|--:|--:|--:|--:|--:|--:|\n";

/// Two values agree if their ratio is in this range.
const AGREEING_RATIOS: RangeInclusive<f64> = 0.9..=1.1;

/// The programs print two decimals, so rounding alone can make their values differ by 0.01. The
/// margin allows for the error of binary floating point.
const ROUNDING: f64 = 0.0101;

#[derive(clap::Args)]
pub struct Args {
    /// The folder of OSU's and Intel's programs, built with the same library as Farside's
    #[arg(long, value_name = "DIR")]
    originals: PathBuf,
    /// The folder of Farside's programs [default: target/release]
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,
    /// Run only the programs whose names start with one of these, and show every value
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<String>,
    /// Launches of each program
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Put the rows into docs/performance.md, and keep its rows for the other programs
    #[arg(long)]
    write: bool,
}

impl Args {
    fn selects(&self, name: &str) -> bool {
        if self.only.is_empty() {
            return name.starts_with("osu_") || name.starts_with("IMB-");
        }
        self.only.iter().any(|prefix| name.starts_with(prefix))
    }
}

/// Identifies one row of a program's output.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RowKey {
    table: String,
    /// Comparing the lengths first puts sizes in numerical order.
    label_length: usize,
    label: String,
}

/// The value of each row in every launch.
type Values = BTreeMap<RowKey, Vec<f64>>;

/// A drop-in or an original program, with what it has printed so far.
struct Side {
    program: PathBuf,
    values: Values,
}

#[derive(Debug, PartialEq)]
struct Agreement {
    /// The median over the rounds of the drop-in's value divided by the original's.
    ratio: f64,
    /// The ratio is close to 1, or rounding explains the difference.
    agrees: bool,
}

pub fn agree(args: &Args) -> Result<()> {
    let default_folder = workspace::metadata()?.target_directory.join("release");
    let folder = std::path::absolute(args.programs.as_ref().unwrap_or(&default_folder))?;
    let links = tempfile::tempdir()?;
    let mut rows = Vec::new();
    for program in ["mpi-rma-bench", "shmem-bench"].map(|name| folder.join(name)) {
        if !program.exists() {
            continue;
        }
        let info = Binary::inspect(&program)?.info;
        let Some(library) = &info.library else { continue };
        for name in info.drop_ins.iter().filter(|name| args.selects(name)) {
            let original = std::path::absolute(args.originals.join(name))?;
            if !original.exists() {
                continue;
            }
            let drop_in = links.path().join(name);
            std::os::unix::fs::symlink(&program, &drop_in)?;
            let mut drop_in = Side { program: drop_in, values: Values::new() };
            let mut original = Side { program: original, values: Values::new() };
            for round in 0..args.rounds {
                // The two take turns to go first.
                let mut order = [&mut drop_in, &mut original];
                order.rotate_left(round as usize % 2);
                for side in order {
                    let text = launch_once(&side.program, name, library)?;
                    read_values(&text, name, &mut side.values);
                }
            }
            rows.push(table_row(name, &drop_in.values, &original.values, args));
        }
    }
    ensure!(!rows.is_empty(), "{} has none of the originals", args.originals.display());
    launch::cli::print_line(merged_table("", &rows));
    if args.write {
        let new_table = |earlier: &str| merged_table(earlier, &rows);
        page::rewrite(|text| page::replace_section(text, "agree", new_table))?;
    }
    Ok(())
}

/// A table of `rows`, and of the rows for other programs in the table `earlier`, sorted by program.
fn merged_table(earlier: &str, rows: &[String]) -> String {
    let earlier_rows = earlier.lines().filter(|line| line.starts_with("| `"));
    let mut by_program = BTreeMap::new();
    for row in earlier_rows.chain(rows.iter().map(String::as_str)) {
        by_program.insert(row.split('`').nth(1), row);
    }
    format!("{HEADINGS}{}\n", by_program.values().join("\n"))
}

/// Runs `program` on two pinned ranks, and returns what it printed.
fn launch_once(program: &Path, name: &str, library: &LinkedLibrary) -> Result<String> {
    let needs_memory_argument = ["osu_oshm_put", "osu_oshm_get", "osu_oshm_atomics"]
        .iter()
        .any(|start| name.starts_with(start));
    let mut ranks = Vec::new();
    for cpu in runner::cpus()?.into_iter().take(2) {
        let mut line = CommandLine::new(["taskset", "-c", &cpu.to_string()]).arg(program);
        if needs_memory_argument {
            line = line.arg("heap");
        }
        ranks.push(line.words);
    }
    let context = LaunchContext { allocation: None, ..LaunchContext::current() };
    let launcher = Launcher::new(library, &LaunchOptions::default(), &context)?;
    runner::stdout_of(&launcher.line_by_rank(ranks.into_iter()))
}

/// Adds the main value of each row that the program `name` printed.
fn read_values(text: &str, name: &str, values: &mut Values) {
    let mut table = String::new();
    for line in text.lines() {
        let cells = line.split_whitespace().collect_vec();
        match cells[..] {
            ["#", "Benchmarking", benchmark] => table = benchmark.to_owned(),
            ["#", "MODE:", mode] => table = format!("{table} {mode}"),
            [first, ..] if first.starts_with("shmem_") || first.parse::<f64>().is_ok() => {
                let cell = cells.get(main_column(name, cells.len()));
                let Some(value) = cell.and_then(|cell| cell.parse::<f64>().ok()) else { continue };
                let label = if cells.len() > 1 { first.to_owned() } else { String::new() };
                let key = RowKey { table: table.clone(), label_length: label.len(), label };
                values.entry(key).or_default().push(value);
            }
            _ => {}
        }
    }
}

/// The index of the main value in a row of the program `name` that has so many `cells`.
fn main_column(name: &str, cells: usize) -> usize {
    if name.starts_with("IMB") {
        // A row of five has the minimum, maximum and mean over the ranks. The maximum is used.
        if cells == 5 { 3 } else { 2 }
    } else if name.ends_with("overlap") {
        // This is the time of the transfer without computation.
        4
    } else if cells > 1 {
        1
    } else {
        0
    }
}

/// Compares the two launches of each round with each other, because a machine's speed changes less
/// within a round than between rounds.
fn agreement(drop_in: &[f64], original: &[f64]) -> Agreement {
    let rounds = drop_in.iter().zip(original);
    // Both values may have been printed as 0.
    let ratio_of = |(ours, theirs): (&f64, &f64)| if ours == theirs { 1.0 } else { ours / theirs };
    let ratio = median(rounds.clone().map(ratio_of));
    let difference = median(rounds.map(|(ours, theirs)| ours - theirs));
    Agreement { ratio, agrees: AGREEING_RATIOS.contains(&ratio) || difference.abs() <= ROUNDING }
}

fn table_row(name: &str, drop_in: &Values, original: &Values, args: &Args) -> String {
    let mut ratios = Vec::new();
    let mut agreeing = 0;
    for (key, original_values) in original {
        let Some(drop_in_values) = drop_in.get(key) else { continue };
        let Agreement { ratio, agrees } = agreement(drop_in_values, original_values);
        ratios.push(ratio);
        agreeing += usize::from(agrees);
        if !args.only.is_empty() {
            let ours = median(drop_in_values.iter().copied());
            let theirs = median(original_values.iter().copied());
            let remark = if agrees { "" } else { ", which disagrees" };
            let RowKey { table, label, .. } = key;
            eprintln!("{name} {table} {label}: {ours} against {theirs}, ratio {ratio:.2}{remark}");
        }
    }
    let count = ratios.len();
    let (low, high) = ratios.iter().copied().minmax().into_option().unwrap_or_default();
    let middle = median(ratios);
    let rounds = args.rounds;
    format!("| `{name}` | {rounds} | {count} | {agreeing} | {middle:.2} | {low:.2} | {high:.2} |")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_told_apart_by_their_table() {
        let mut values = Values::new();
        let text = "# Benchmarking A\n#  MODE: X\n #bytes #repetitions t\n 8 100 1.5 9\n# Benchmarking B\n 8 100 1 2.5 2\n";
        read_values(text, "IMB-RMA", &mut values);
        assert_eq!(values.into_values().collect_vec(), [[1.5], [2.5]]);
    }

    #[test]
    fn values_agree_within_a_tenth_or_within_their_rounding() {
        assert_eq!(agreement(&[1.05], &[1.0]), Agreement { ratio: 1.05, agrees: true });
        assert_eq!(agreement(&[0.04], &[0.02]), Agreement { ratio: 2.0, agrees: false });
        assert_eq!(agreement(&[0.02], &[0.01]), Agreement { ratio: 2.0, agrees: true });
        // One slow launch of the original does not excuse a drop-in that is usually slower.
        let slower = agreement(&[2.0, 2.0, 2.0], &[1.0, 1.0, 3.0]);
        assert_eq!(slower, Agreement { ratio: 2.0, agrees: false });
    }

    #[test]
    fn a_new_row_replaces_only_the_row_of_its_program() {
        let earlier = format!("{HEADINGS}| `a` | 1 |\n| `b` | 1 |\n");
        let table = merged_table(&earlier, &["| `a` | 2 |".to_owned()]);
        assert_eq!(table, format!("{HEADINGS}| `a` | 2 |\n| `b` | 1 |\n"));
    }
}
