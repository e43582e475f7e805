//! The commands that work on the benchmarks installed beside this program.

use crate::checked;
use bench_core::{Error, Result};
use farside::{run, say, suite};
use std::path::PathBuf;

fn own_folder() -> Result<PathBuf> {
    let mut path = std::env::current_exe()
        .map_err(|error| Error::system(format!("cannot tell where farside lies: {error}")))?;
    path.pop();
    Ok(path)
}

pub fn suite(options: &suite::Options) -> Result<()> {
    suite::run(options, &own_folder()?)
}

pub fn run(options: &run::Options) -> Result<()> {
    run::run(options, &own_folder()?)
}

pub fn check(options: &farside::check::Options) -> Result<()> {
    if farside::check::is_dry_run(options, &own_folder()?)? {
        return Ok(());
    }
    checked::try_outputs(options)?;
    let outcome = farside::check::run(options, &own_folder()?)?;
    let written = checked::write(options, &outcome);
    let interrupted = outcome.interrupted;
    let verdict = outcome.verdict.clone();
    // Exiting would leave the lock's file behind.
    drop(outcome);
    if let Some(status) = interrupted {
        farside::exit_unless_0(status);
    }
    verdict.and(written)
}

pub fn link(options: &farside::drop_ins::Options) -> Result<()> {
    farside::drop_ins::link(options, &own_folder()?)
}

pub fn doctor(options: &farside::doctor::Options) -> Result<()> {
    farside::doctor::run(options, &own_folder()?).map(say)
}
