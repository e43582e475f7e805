//! `farside`: runs the benchmarks, and compares and draws their results.

mod installed;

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
enum Command {
    /// Run every benchmark that lies beside this program, and write the results and a report
    Suite(farside::suite::Options),
    /// Say what is installed, which back ends can run, and how to close each gap
    Doctor,
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Suite(options) => installed::suite(&options),
        Command::Doctor => installed::doctor(),
    }
}

fn main() -> ExitCode {
    farside::exit_code(run(Cli::parse().command))
}
