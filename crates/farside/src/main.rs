//! `farside`: runs the benchmarks, and compares and draws their results.

use bench_core::Result;
use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Runs Farside's benchmarks, and compares and draws their results.
#[derive(Parser)]
#[command(name = "farside", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

fn run(command: Command) -> Result<()> {
    match command {}
}

fn main() -> ExitCode {
    match Cli::try_parse().map_or_else(|error| error.exit(), |cli| run(cli.command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("Error: {error}");
            ExitCode::from(error.status())
        }
    }
}
