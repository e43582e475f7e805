//! The commands that work on the benchmarks installed beside this program.

use bench_core::{Error, Result};
use farside::{say, suite};
use std::path::PathBuf;

fn own_folder() -> Result<PathBuf> {
    let mut path = std::env::current_exe()
        .map_err(|error| Error::system(format!("cannot tell where farside lies: {error}")))?;
    path.pop();
    Ok(path)
}

/// `farside suite`.
pub fn suite(options: &suite::Options) -> Result<()> {
    let outcome = suite::run(options, &own_folder()?)?;
    if let Some(status) = outcome.interrupted {
        std::process::exit(status.into());
    }
    outcome.verdict
}

/// `farside doctor`.
pub fn doctor() -> Result<()> {
    say(farside::doctor::report(&own_folder()?));
    Ok(())
}
