//! `cargo xtask test`.

use crate::setup::LibraryOptions;
use crate::{build::Builder, shell, workspace};
use anyhow::{Result, ensure};
use launch::bail_usage;
use std::ffi::OsString;

/// Parts of the names of the tests that wait out real time-outs, or compile many C programs.
const SLOW: [&str; 5] = ["endings::", "stress::", "time_out", "times_out", "passes_as_c"];

#[derive(clap::Args)]
pub struct Args {
    /// The crates to test [default: all]
    #[arg(value_name = "CRATE")]
    crates: Vec<String>,
    #[command(flatten)]
    libraries: LibraryOptions,
    /// Run only the slow tests, such as those that wait out time-outs. They are otherwise left out,
    /// unless there are arguments for Cargo
    #[arg(long, conflicts_with = "args")]
    slow: bool,
    /// More arguments for `cargo test`, such as a test's name or --features
    #[arg(last = true)]
    args: Vec<OsString>,
}

/// Tests each crate by itself, so that none leans on a feature that another turns on.
pub fn test(args: &Args) -> Result<()> {
    let known: Vec<_> = workspace::metadata()?.packages.into_iter().map(|it| it.name).collect();
    if let Some(unknown) = args.crates.iter().find(|name| !known.contains(name)) {
        bail_usage!("no crate is named '{unknown}'; try {}", known.join(", "));
    }
    let chosen = if args.crates.is_empty() { &known } else { &args.crates };
    let crates: Vec<&str> = chosen.iter().map(String::as_str).collect();
    // GUPS across ranks is behind a feature, and its tests with it.
    let with_mpi = |name: &str| name == "gups-bench" && args.args.is_empty();
    let features = crates.iter().any(|name| with_mpi(name)).then(|| "shmem".to_owned());
    let builder = Builder::new(&args.libraries, &crates, features.as_slice())?;
    let fails = |name: &&str| {
        let line = builder.cargo("test").with(["--no-fail-fast", "-p", name]).with(&args.args);
        let line =
            line.with(with_mpi(name).then(|| format!("--features={}", builder.gups_feature())));
        let filter = |name| if args.slow { String::from(name) } else { format!("--skip={name}") };
        shell::run(&if args.args.is_empty() { line.arg("--").with(SLOW.map(filter)) } else { line })
            .is_err()
    };
    let failed: Vec<_> = crates.iter().copied().filter(fails).collect();
    ensure!(failed.is_empty(), "tests failed in {}; see above", failed.join(", "));
    let rest = if args.slow || !args.args.is_empty() { "" } else { " --slow runs the slow ones." };
    eprintln!("The tests passed in {}.{rest}", crates.join(", "));
    Ok(())
}
