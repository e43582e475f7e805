//! The commands that work on the benchmarks installed beside this program.

use crate::{checked, commands::report};
use bench_core::{Error, Result};
use farside::{say, suite};
use std::path::PathBuf;

fn own_folder() -> Result<PathBuf> {
    let mut path = std::env::current_exe()
        .map_err(|error| Error::system(format!("cannot tell where farside lies: {error}")))?;
    path.pop();
    Ok(path)
}

pub fn suite(options: &suite::Options) -> Result<()> {
    let Some(outcome) = suite::run(options, &own_folder()?)? else { return Ok(()) };
    let mut reported = Ok(());
    if !outcome.files.is_empty() {
        reported = analysis::Dataset::read(&outcome.files, Default::default())
            .and_then(|it| report::write(&it, &outcome.report));
        reported.iter().for_each(|()| say(format!("Report: {}", outcome.report.display())));
    }
    if let Some(status) = outcome.interrupted {
        std::process::exit(status.into());
    }
    outcome.verdict.and(reported)
}

pub fn run(options: &farside::run::Options) -> Result<()> {
    farside::run::run(options, &own_folder()?).map(farside::exit_unless_0)
}

pub fn check(options: &farside::check::Options) -> Result<()> {
    if farside::check::is_dry_run(options, &own_folder()?)? {
        return Ok(());
    }
    checked::try_outputs(options)?;
    let outcome = farside::check::run(options, &own_folder()?)?;
    let written = checked::write(options, &outcome);
    outcome.interrupted.into_iter().for_each(farside::exit_unless_0);
    outcome.verdict.and(written)
}

pub fn link(options: &farside::drop_ins::Options) -> Result<()> {
    farside::drop_ins::link(options, &own_folder()?)
}

pub fn doctor(options: &farside::doctor::Options) -> Result<()> {
    farside::doctor::run(options, &own_folder()?).map(say)
}
