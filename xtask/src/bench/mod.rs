//! `cargo xtask bench`: Farside against the programs that it replaces, in interleaved runs.

pub mod agreement;
mod callgrind;
mod page;
mod programs;
mod reading;
mod rows;
mod runner;

use crate::workspace;
use anyhow::{Result, ensure};
use itertools::Itertools;
use page::Measured;
use rows::{ROWS, Row};
use runner::Runner;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The folder of the built originals: mt_rma_msgrate.openmpi, mt_rma_msgrate.mpich,
    /// put_ctx_mbw_mr and gups. hpcc and valgrind come from PATH. The `pattern` rows need none
    #[arg(long, value_name = "DIR")]
    originals: Option<PathBuf>,
    /// Run only the rows whose names start with one of these; the page keeps its other rows
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<String>,
    /// Runs of each program for a timed row [default: 5 to 21, by the row]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    rounds: Option<u32>,
    /// Use the programs that `cargo xtask build` left, as they are
    #[arg(long)]
    no_build: bool,
    /// Print the table, and leave docs/performance.md alone
    #[arg(long)]
    no_write: bool,
}

fn chosen(only: &[String]) -> Result<Vec<&'static Row>> {
    let unknown = |prefix: &&String| !ROWS.iter().any(|row| row.name.starts_with(*prefix));
    if let Some(prefix) = only.iter().find(unknown) {
        let names = ROWS.iter().map(|row| row.name).join(", ");
        launch::bail_usage!("--only {prefix} fits none of {names}");
    }
    let wanted = |row: &&Row| only.is_empty() || only.iter().any(|it| row.name.starts_with(it));
    Ok(ROWS.iter().filter(wanted).collect())
}

/// Measures the rows, prints them, and puts them into the page.
pub fn bench(args: &Args) -> Result<()> {
    let rows = chosen(&args.only)?;
    let programs = rows.iter().flat_map(|row| row.sides.map(|side| side.program)).collect_vec();
    let cpus = runner::cpus()?;
    let mut runner =
        Runner::new(cpus, programs::find(&programs, args.originals.as_deref(), !args.no_build)?);
    let machine = runner.describe()?;
    let rounds = |row: &Row| args.rounds.filter(|_| row.rounds > 1).unwrap_or(row.rounds);
    let most = rows.iter().map(|row| rounds(row)).max().unwrap_or(0);
    let mut table =
        rows.iter().map(|row| Measured { row, figures: [vec![], vec![]] }).collect_vec();
    let mut failures = Vec::new();
    let started = std::time::Instant::now();
    for round in 1..=most {
        runner.next_round();
        eprintln!("Round {round} of {most}, after {} s", started.elapsed().as_secs());
        // A row that fails is dropped, and the minutes spent on the others are not lost.
        table.retain_mut(|Measured { row, figures }| {
            // A row with fewer rounds spreads them over the whole run.
            let due = (rounds(row) * round).div_ceil(most) as usize > figures[0].len();
            let Some(Err(error)) = due.then(|| add_round(row, figures, &mut runner)) else {
                return true;
            };
            eprintln!("Warning: dropping the row {}: {error}", row.name);
            failures.push(row.name);
            false
        });
    }
    launch::cli::print_line(page::section(&machine, &table, ""));
    if !args.no_write && !table.is_empty() {
        let path = workspace::root().join("docs/performance.md");
        let page = page::update(&fs_err::read_to_string(&path)?, &machine, &table)?;
        results::replace_file(&path, |out| out.write_all(page.as_bytes()))?;
        eprintln!("Updated {}.", path.display());
    }
    ensure!(failures.is_empty(), "could not measure {}; see above", failures.join(", "));
    Ok(())
}

/// Runs both programs once. They take turns to go first.
fn add_round(row: &Row, figures: &mut [Vec<f64>; 2], runner: &mut Runner) -> Result<()> {
    let first = figures[0].len() % 2;
    for side in [first, 1 - first] {
        figures[side].push(row.sides[side].take(runner)?);
    }
    Ok(())
}
