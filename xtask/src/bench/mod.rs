//! `cargo xtask bench` times Farside against the programs that it replaces, in interleaved runs.

pub mod agreement;
mod callgrind;
mod page;
mod programs;
mod reading;
mod rows;
mod runner;

use anyhow::{Result, ensure};
use itertools::Itertools;
use page::Measured;
use rows::{ROWS, Row};
use runner::Runner;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Args {
    /// The folder of the built originals: mt_rma_msgrate.openmpi, mt_rma_msgrate.mpich,
    /// put_ctx_mbw_mr, gups, gups.openmp, hpcc, histo and ig. valgrind and ucx_perftest come from PATH.
    /// The `pattern`, `halo`, `ucx` and `libfabric` rows need no folder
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

fn selected_rows(only: &[String]) -> Result<Vec<&'static Row>> {
    let unknown = |prefix: &&String| !ROWS.iter().any(|row| row.name.starts_with(*prefix));
    if let Some(prefix) = only.iter().find(unknown) {
        let names = ROWS.iter().map(|row| row.name).join(", ");
        launch::bail_usage!("--only {prefix} matches none of {names}");
    }
    let wanted =
        |row: &&Row| only.is_empty() || only.iter().any(|prefix| row.name.starts_with(prefix));
    Ok(ROWS.iter().filter(wanted).collect())
}

/// Measures the rows, prints them, and puts them into the page.
pub fn bench(args: &Args) -> Result<()> {
    let rows = selected_rows(&args.only)?;
    let wanted = rows.iter().flat_map(|row| [row.farside.program, row.baseline.program]);
    let cpus = runner::cpus()?;
    let programs =
        programs::find(&wanted.collect_vec(), args.originals.as_deref(), !args.no_build)?;
    let mut runner = Runner::new(cpus, programs);
    let machine = runner.describe()?;
    // A row of one round holds a count, which needs no repeating.
    let rounds_of = |row: &Row| if row.rounds > 1 { args.rounds.unwrap_or(row.rounds) } else { 1 };
    let total_rounds = rows.iter().map(|row| rounds_of(row)).max().unwrap_or(0);

    let mut table = rows.into_iter().map(Measured::new).collect_vec();
    let mut failures = Vec::new();
    let started = std::time::Instant::now();
    for round in 1..=total_rounds {
        runner.next_round();
        eprintln!("Round {round} of {total_rounds}, after {} s", started.elapsed().as_secs());
        for measured in &mut table {
            // A row with fewer rounds spreads them over the whole run.
            let rounds_due = (rounds_of(measured.row) * round).div_ceil(total_rounds);
            if measured.farside.len() >= rounds_due as usize {
                continue;
            }
            if let Err(error) = add_round(measured, &mut runner) {
                eprintln!("Warning: dropping the row {}: {error}", measured.row.name);
                failures.push(measured.row.name);
            }
        }
        // Only the row that failed is dropped, so the time spent on the others is not lost.
        table.retain(|measured| !failures.contains(&measured.row.name));
    }
    launch::cli::print_line(page::section(&machine, &table, ""));
    for miss in table.iter().filter_map(Measured::describe_miss) {
        launch::cli::print_line(miss);
    }
    if !args.no_write && !table.is_empty() {
        page::rewrite(|text| page::update(text, &machine, &table))?;
    }
    ensure!(failures.is_empty(), "could not measure {}; see above", failures.join(", "));
    Ok(())
}

/// Runs both programs once. They take turns to go first.
fn add_round(
    Measured { row, farside, baseline }: &mut Measured,
    runner: &mut Runner,
) -> Result<()> {
    if farside.len().is_multiple_of(2) {
        farside.push(row.farside.take(runner)?);
        baseline.push(row.baseline.take(runner)?);
    } else {
        baseline.push(row.baseline.take(runner)?);
        farside.push(row.farside.take(runner)?);
    }
    Ok(())
}
