//! `cargo xtask test`.

use crate::build::{Builder, LibraryOptions};
use crate::shell;
use crate::workspace::Metadata;
use bench_core::{Error, Result};
use std::ffi::OsString;

/// The arguments of `cargo xtask test`.
#[derive(clap::Args)]
pub struct Args {
    /// The crates to test [default: all]
    #[arg(value_name = "CRATE")]
    crates: Vec<String>,
    #[command(flatten)]
    libraries: LibraryOptions,
    /// More arguments for `cargo test`, such as a test's name or --features
    #[arg(last = true)]
    args: Vec<OsString>,
}

/// Tests each crate by itself, so that none leans on a feature that another turns on.
pub fn test(args: &Args) -> Result<()> {
    let known = Metadata::read()?.crates;
    if let Some(unknown) = args.crates.iter().find(|name| !known.contains(name)) {
        return Err(Error::usage(format!(
            "no crate is named '{unknown}'; try {}",
            known.join(", ")
        )));
    }
    let chosen = if args.crates.is_empty() { &known } else { &args.crates };
    let crates: Vec<&str> = chosen.iter().map(String::as_str).collect();
    // GUPS across ranks is behind a feature, and its tests with it.
    let with_mpi = |name: &str| name == "gups-bench" && args.args.is_empty();
    let features = crates.iter().any(|name| with_mpi(name)).then(|| "mpi".to_owned());
    let builder = Builder::new(&args.libraries, &crates, features.as_slice())?;
    let mut failed = Vec::new();
    for name in &crates {
        let line = builder.cargo("test").with(["--no-fail-fast", "-p", name]).with(&args.args);
        let line = line.with(with_mpi(name).then_some("--features=mpi"));
        if shell::run(&line).is_err() {
            failed.push(*name);
        }
    }
    if !failed.is_empty() {
        return Err(Error::system(format!("tests failed in {}; see above", failed.join(", "))));
    }
    eprintln!("All tests passed in {}.", crates.join(", "));
    Ok(())
}
