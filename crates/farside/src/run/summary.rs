//! The table that ends `farside run --launches`: every case, pooled over the launches.

use crate::say;
use analysis::Dataset;
use analysis::dataset::{Basis, ReadOptions, Setup};
use analysis::output::cases;
use analysis::output::table::table;
use bench_core::Result;
use bench_core::terminal::wrap;
use std::path::Path;

/// Prints the results of the launches that `manifest` lists.
pub fn print(manifest: &Path) -> Result<()> {
    let dataset = Dataset::read(&[manifest.to_owned()], ReadOptions::default())?;
    for setup in &dataset.setups {
        let has_run = setup.cases.iter().any(|case| case.launches > 0);
        if !has_run {
            continue;
        }
        // A scheduler may have placed the launches differently, and then they are not pooled.
        if dataset.setups.len() > 1 {
            say(format!("\n== Summary of {}", setup.name));
        } else {
            say("\n== Summary");
        }
        say(describe(setup));
    }
    Ok(())
}

fn describe(setup: &Setup) -> String {
    let rows = setup.cases.iter().map(|case| cases::row(case).into()).collect();
    let meaning = cases::interval_meaning(setup, setup.launches.len());
    let basis = Basis::of(setup.located());
    let mut notes = format!("Each value is {meaning}. ");
    if setup.cases.iter().any(|case| case.disturbed_launches > 0) {
        notes +=
            "Disturbed launches are left out, and a case with under 6 others shows their range. ";
    }
    notes += &basis.statement;
    format!("{}\n{}", table(&cases::HEADINGS, rows), wrap(&notes, ""))
}
