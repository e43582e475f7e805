//! `farside run` starts one benchmark. After `--launches`, it prints every case pooled over the
//! launches.

use analysis::Dataset;
use analysis::dataset::{Basis, ReadOptions, Setup};
use analysis::output::cases;
use analysis::output::table::table;
use bench_core::Result;
use bench_core::terminal::wrap;
use launch::cli::print_line;
use launch::run::Options;
use std::path::Path;

pub fn run(options: &Options) -> Result<()> {
    launch::run::run(options, &launch::program_folder()?, print_summary)
}

/// Prints the results of the launches that `manifest` lists.
fn print_summary(manifest: &Path) -> Result<()> {
    let dataset = Dataset::read(&[manifest.to_owned()], ReadOptions::default())?;
    for setup in &dataset.setups {
        let has_run = setup.cases.iter().any(|case| case.launches > 0);
        if !has_run {
            continue;
        }
        // A scheduler may have placed the launches differently, and then they are not pooled.
        if dataset.setups.len() > 1 {
            print_line(format!("\n== Summary of {}", setup.name));
        } else {
            print_line("\n== Summary");
        }
        print_line(describe(setup));
    }
    Ok(())
}

fn describe(setup: &Setup) -> String {
    let rows = setup.cases.iter().map(|case| cases::row(case).into()).collect();
    let meaning = cases::interval_meaning(setup, setup.launches.len());
    let basis = Basis::of(setup.located());
    let mut notes = format!("Each value is {meaning}. ");
    if setup.cases.iter().any(|case| case.disturbed_launches > 0) {
        notes += "Disturbed launches are left out. A case with fewer than 6 launches left shows \
                  their range. ";
    }
    notes += &basis.statement;
    format!("{}\n{}", table(&cases::HEADINGS, rows), wrap(&notes, ""))
}
