//! `cargo xtask bench`: Farside against the programs that it replaces, in interleaved runs.

mod callgrind;
mod page;
mod probe;
mod rows;
mod stage;

use crate::{shell, workspace};
use bench_core::{Error, Result};
use rows::{ROWS, Row};
use stage::Stage;
use std::path::PathBuf;

/// The arguments of `cargo xtask bench`.
#[derive(clap::Args)]
pub struct Args {
    /// The folder of the built originals: mt_rma_msgrate.openmpi, mt_rma_msgrate.mpich,
    /// put_ctx_mbw_mr and gups. hpcc and valgrind come from PATH
    #[arg(long, value_name = "DIR")]
    originals: PathBuf,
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

/// A row's figures, one from each round.
struct Measured {
    row: &'static Row,
    ours: Vec<f64>,
    baseline: Vec<f64>,
}

fn chosen(only: &[String]) -> Result<Vec<&'static Row>> {
    let unknown = |prefix: &&String| !ROWS.iter().any(|row| row.name.starts_with(*prefix));
    if let Some(prefix) = only.iter().find(unknown) {
        let names: Vec<_> = ROWS.iter().map(|row| row.name).collect();
        return Err(Error::usage(format!("--only {prefix} fits none of {}", names.join(", "))));
    }
    let wanted = |row: &&Row| only.is_empty() || only.iter().any(|it| row.name.starts_with(it));
    Ok(ROWS.iter().filter(wanted).collect())
}

/// Measures the rows, prints them, and puts them into the page.
pub fn bench(args: &Args) -> Result<()> {
    let rows = chosen(&args.only)?;
    let programs: Vec<_> = rows.iter().flat_map(|row| row.programs()).collect();
    let mut stage = Stage::prepare(&programs, &args.originals, !args.no_build)?;
    let rounds = |row: &Row| args.rounds.filter(|_| row.rounds > 1).unwrap_or(row.rounds);
    let most = rows.iter().map(|row| rounds(row)).max().unwrap_or(0);
    let mut table: Vec<_> =
        rows.iter().map(|row| Measured { row, ours: Vec::new(), baseline: Vec::new() }).collect();
    let mut failures = Vec::new();
    let started = std::time::Instant::now();
    for round in 1..=most {
        stage.next_round();
        eprintln!("Round {round} of {most}, after {} s", started.elapsed().as_secs());
        // A row that fails is dropped, and the minutes spent on the others are not lost.
        table.retain_mut(|measured| {
            // A row with fewer rounds spreads them over the whole run.
            let due = (rounds(measured.row) * round).div_ceil(most) as usize > measured.ours.len();
            let Some(Err(error)) = due.then(|| measured.add_round(&mut stage)) else { return true };
            eprintln!("Warning: dropping the row {}: {error}", measured.row.name);
            failures.push(measured.row.name);
            false
        });
    }
    let machine = stage.describe();
    farside::say(page::section(&machine, &table, ""));
    if !args.no_write && !table.is_empty() {
        let path = workspace::root().join("docs/performance.md");
        let page =
            page::update(&shell::on(&path, std::fs::read_to_string(&path))?, &machine, &table)?;
        bench_core::results::replace_file(&path, |out| out.write_all(page.as_bytes()))?;
        eprintln!("Updated {}.", path.display());
    }
    match failures[..] {
        [] => Ok(()),
        _ => Err(Error::system(format!("could not measure {}; see above", failures.join(", ")))),
    }
}

impl Measured {
    /// Runs both programs once. They take turns to go first.
    fn add_round(&mut self, stage: &mut Stage) -> Result<()> {
        let ours_first = self.ours.len().is_multiple_of(2);
        let mut turns =
            [(&self.row.ours, &mut self.ours), (&self.row.baseline, &mut self.baseline)];
        turns.rotate_left(usize::from(!ours_first));
        for (probe, figures) in turns {
            figures.push(probe.measure(stage)?);
        }
        Ok(())
    }
}
