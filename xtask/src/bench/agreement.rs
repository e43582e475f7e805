//! `cargo xtask agree`: each drop-in's printed figures against its original's, size by size.

use super::{page, runner};
use crate::workspace;
use anyhow::{Result, ensure};
use farside::launch::{Binary, CommandLine, LaunchContext, LaunchOptions, Launcher};
use itertools::Itertools;
use libraries::Library;
use results::stats::median;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const HEADINGS: &str =
    "| Program | Figures | Agree | Median ratio | Lowest | Highest |\n|---|--:|--:|--:|--:|--:|\n";

#[derive(clap::Args)]
pub struct Args {
    /// The folder of OSU's and Intel's programs, built with the same library as Farside's
    #[arg(long, value_name = "DIR")]
    originals: PathBuf,
    /// The folder of Farside's programs [default: target/release]
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,
    /// Run only the programs whose names start with one of these, and show every figure
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<String>,
    /// Launches of each program
    #[arg(long, value_name = "N", default_value_t = 9, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Put the table into docs/performance.md
    #[arg(long, conflicts_with = "only")]
    write: bool,
}

/// Each row's figure in each launch, by its table, and the length and text of its label.
type Figures = BTreeMap<(String, usize, String), Vec<f64>>;

/// Adds the main figure of each row of a program's output.
fn read(text: &str, name: &str, figures: &mut Figures) {
    let mut table = String::new();
    for line in text.lines() {
        let cells = line.split_whitespace().collect_vec();
        let column = match cells[..] {
            ["#", "Benchmarking", benchmark] => Err(benchmark.to_owned()),
            ["#", "MODE:", mode] => Err(format!("{table} {mode}")),
            // The slowest rank's time; an overlap's transfer alone.
            [_, _, _, _, _] if name.starts_with("IMB") => Ok(3),
            _ if name.starts_with("IMB") => Ok(2),
            _ if name.ends_with("overlap") => Ok(4),
            _ => Ok(usize::from(cells.len() > 1)),
        };
        let is_row =
            cells.first().is_some_and(|it| it.starts_with("shmem_") || it.parse::<f64>().is_ok());
        match column.map(|column| cells.get(column)?.parse::<f64>().ok().filter(|_| is_row)) {
            Err(title) => table = title,
            Ok(None) => {}
            Ok(Some(figure)) => {
                let label = if cells.len() > 1 { cells[0] } else { "" };
                figures
                    .entry((table.clone(), label.len(), label.to_owned()))
                    .or_default()
                    .push(figure);
            }
        }
    }
}

/// Our median over theirs, and whether it is within a tenth or ours lies within their range.
fn judge(ours: &[f64], theirs: &[f64]) -> (f64, bool) {
    let [own, other] = [ours, theirs].map(|figures| median(figures.iter().copied()));
    let is_within = theirs.iter().any(|&it| it <= own) && theirs.iter().any(|&it| it >= own);
    let ratio = if own == other { 1.0 } else { own / other };
    (ratio, is_within || (0.9..=1.1).contains(&ratio))
}

fn launch(program: &Path, name: &str, library: &Library, cpus: &[usize]) -> Result<String> {
    let takes_memory =
        ["put", "get", "atomics"].iter().any(|it| name.starts_with(&format!("osu_oshm_{it}")));
    let ranks = cpus.iter().take(2).map(|cpu| {
        let pinned = CommandLine::new(["taskset", "-c", &cpu.to_string()]);
        pinned.arg(program).with(takes_memory.then_some("heap")).words
    });
    let here = LaunchContext { allocation: None, ..LaunchContext::current() };
    runner::printed(&Launcher::new(library, &LaunchOptions::default(), &here)?.line_by_rank(ranks))
}

pub fn agree(args: &Args) -> Result<()> {
    let usual = workspace::metadata()?.target_directory.join("release");
    let (programs, links) =
        (std::path::absolute(args.programs.as_ref().unwrap_or(&usual))?, tempfile::tempdir()?);
    let (cpus, mut table) = (runner::cpus()?, HEADINGS.to_owned());
    for program in
        ["mpi-rma-bench", "shmem-bench"].map(|it| programs.join(it)).iter().filter(|it| it.exists())
    {
        let info = Binary::inspect(program)?.info;
        let is_wanted = |name: &&String| match &args.only[..] {
            [] => name.starts_with("osu_") || name.starts_with("IMB-"),
            only => only.iter().any(|it| name.starts_with(it)),
        };
        for (name, library) in
            info.drop_ins.iter().filter(is_wanted).cartesian_product(&info.library)
        {
            let sides = [links.path().join(name), std::path::absolute(args.originals.join(name))?];
            if !sides[1].exists() {
                continue;
            }
            std::os::unix::fs::symlink(program, &sides[0])?;
            let mut figures = [Figures::new(), Figures::new()];
            // They take turns to go first.
            for side in (0..2 * args.rounds as usize).map(|turn| turn.div_ceil(2) % 2) {
                read(&launch(&sides[side], name, library, &cpus)?, name, &mut figures[side]);
            }
            table += &lines(name, &figures, !args.only.is_empty());
        }
    }
    ensure!(table != HEADINGS, "{} has none of the originals", args.originals.display());
    farside::say(&table);
    if args.write { page::write_section("agree", &table) } else { Ok(()) }
}

fn lines(name: &str, [ours, theirs]: &[Figures; 2], shows_each: bool) -> String {
    let both =
        theirs.iter().filter_map(|(key, theirs)| Some((key, ours.get(key)?, theirs))).collect_vec();
    for ((table, _, size), ours, theirs) in both.iter().filter(|_| shows_each) {
        let ([own, other], (ratio, agrees)) =
            ([ours, theirs].map(|it| median(it.iter().copied())), judge(ours, theirs));
        eprintln!(
            "{name} {table} {size}: {own} / {other} = {ratio:.2}{}",
            if agrees { "" } else { ", apart" }
        );
    }
    let (ratios, agree): (Vec<_>, Vec<_>) =
        both.iter().map(|(_, ours, theirs)| judge(ours, theirs)).unzip();
    let (low, high) = ratios.iter().copied().minmax().into_option().unwrap_or_default();
    let (agree, middle) = (agree.into_iter().filter(|it| *it).count(), median(ratios));
    format!("| `{name}` | {} | {agree} | {middle:.2} | {low:.2} | {high:.2} |\n", both.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_told_apart_by_table_and_judged_by_ratio_or_range() {
        let mut figures = Figures::new();
        let text = "# Benchmarking A\n#  MODE: X\n #bytes #repetitions t\n 8 100 1.5 9\n# Benchmarking B\n 8 100 1 2.5 2\n";
        read(text, "IMB-RMA", &mut figures);
        assert_eq!(figures.into_values().collect_vec(), [[1.5], [2.5]]);
        assert_eq!(judge(&[2.0], &[1.0, 1.0, 3.0]), (2.0, true));
        assert_eq!(judge(&[2.0], &[1.0, 1.0, 1.9]), (2.0, false));
        assert_eq!(judge(&[1.05], &[1.0]), (1.05, true));
    }
}
