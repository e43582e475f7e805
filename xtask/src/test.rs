//! `cargo xtask test` installs what the tests need, and runs them.

use crate::build::{Builder, repeat_flag};
use crate::setup::{Libraries, LibraryOptions};
use crate::{shell, workspace};
use anyhow::{Result, ensure};
use launch::{CommandLine, bail_usage};
use std::ffi::OsString;

/// Parts of the names of the tests that take several seconds each.
const SLOW: [&str; 14] = [
    // These wait out real time-outs.
    "endings::",
    "many_failures::",
    "time_out",
    "times_out",
    "dropped_message",
    // These compile many C programs.
    "passes_as_c",
    "and_as_c",
    // These simulate large jobs or many runs.
    "simulation::",
    "links_at_scale::",
    "large_job::",
    "65_536",
    "the_most_cases",
    // These start more busy threads than a small machine has cores.
    "stress::",
    "with_and_without_threads",
];

#[derive(clap::Args)]
pub struct Args {
    /// The crates to test [default: all]
    #[arg(value_name = "CRATE")]
    crates: Vec<String>,
    #[command(flatten)]
    libraries: LibraryOptions,
    /// Run only the slow tests, such as those that wait out time-outs or need a release build. They
    /// are otherwise left out, unless there are arguments for Cargo
    #[arg(long, conflicts_with = "args")]
    slow: bool,
    /// More arguments for `cargo test`, such as a test's name or --features
    #[arg(last = true)]
    args: Vec<OsString>,
}

/// Tests each crate by itself, so that no crate relies on a feature that another one turns on.
pub fn test(args: &Args) -> Result<()> {
    let packages = workspace::metadata()?.packages;
    let known: Vec<String> = packages.into_iter().map(|package| package.name).collect();
    if let Some(unknown) = args.crates.iter().find(|name| !known.contains(name)) {
        bail_usage!("no crate is named '{unknown}'; try {}", known.join(", "));
    }
    let chosen = if args.crates.is_empty() { &known } else { &args.crates };
    let crates: Vec<&str> = chosen.iter().map(String::as_str).collect();
    let mut features = Vec::new();
    if crates.contains(&"gups-bench") {
        features.push("shmem".to_owned());
    }
    if crates.iter().any(|name| name.starts_with("fabric-") || *name == "xtask") {
        Libraries::install_fabrics(&args.libraries)?;
    }
    let builder = Builder::new(&args.libraries, &crates, &features)?;

    let mut failed = Vec::new();
    for &name in &crates {
        if shell::run(&test_command(&builder, name, args)).is_err() {
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "tests failed in {}; see above", failed.join(", "));
    let skipped_slow_tests = !args.slow && args.args.is_empty();
    let hint = if skipped_slow_tests { " --slow runs the slow ones." } else { "" };
    eprintln!("The tests passed in {}.{hint}", crates.join(", "));
    Ok(())
}

fn test_command(builder: &Builder, name: &str, args: &Args) -> CommandLine {
    let mut line = builder.cargo("test").with(["--no-fail-fast", "-p", name]);
    line = line.with(repeat_flag("--features", &builder.fabric_features(name)));
    if !args.args.is_empty() {
        return line.with(&args.args);
    }
    // The tests of GUPS across ranks are compiled only with this feature.
    if name == "gups-bench" {
        line = line.arg(format!("--features={}", builder.gups_feature()));
    }
    // These tests need a release build of every program, which alone takes minutes.
    if name == "xtask" {
        return line.with(if args.slow {
            &["--test=tasks"][..]
        } else {
            &["--bins", "--test=layers"]
        });
    }
    line = line.arg("--");
    if args.slow { line.with(SLOW) } else { line.with(SLOW.map(|part| format!("--skip={part}"))) }
}
