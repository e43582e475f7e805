//! `farside`: runs the benchmarks, and compares and draws their results.

mod checked;
mod commands;
mod installed;

use bench_core::Result;
use clap::{CommandFactory, Parser, Subcommand};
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
    /// Run one benchmark under its launcher, and go on past any case that crashes or hangs
    Run(farside::run::Options),
    /// Search the MPI and OpenSHMEM libraries for wrong data, crashes and hangs
    Check(farside::check::Options),
    /// Say which cases are faster or slower in NEW than in OLD
    Compare(commands::compare::Args),
    /// Run two launch lines in random order until it is clear whether they differ
    Ab(commands::ab::Args),
    /// Judge results against floors and ceilings, or derive such limits from a good run
    Accept(commands::accept::Args),
    /// Order set-ups, or the values of one axis, for each range of sizes
    Rank(commands::rank::Args),
    /// Draw each case over dated runs, and find where it shifted and what changed there
    Trend(commands::trend::Args),
    /// Draw results as one HTML page that works offline
    Report(commands::report::Args),
    /// Convert results to CSV, Markdown, JUnit, Bencher or github-action-benchmark
    Export(commands::export::Args),
    /// Fill a folder with links that bear the originals' names, such as osu_put_bw and IMB-RMA
    Link(farside::drop_ins::Options),
    /// Say what is installed, try it with two ranks, and say how to close each gap
    Doctor(farside::doctor::Options),
    /// Write man pages and shell completions into a folder
    #[command(hide = true, long_flag = "write-docs")]
    WriteDocs { folder: std::path::PathBuf },
}

fn run(command: Command) -> Result<()> {
    match command {
        Command::Suite(options) => installed::suite(&options),
        Command::Run(options) => installed::run(&options),
        Command::Check(options) => installed::check(&options),
        Command::Compare(args) => commands::compare::run(&args),
        Command::Ab(args) => commands::ab::run(&args),
        Command::Accept(args) => commands::accept::run(&args),
        Command::Rank(args) => commands::rank::run(&args),
        Command::Trend(args) => commands::trend::run(&args),
        Command::Report(args) => commands::report::run(&args),
        Command::Export(args) => commands::export::run(&args),
        Command::Link(options) => installed::link(&options),
        Command::Doctor(options) => installed::doctor(&options),
        Command::WriteDocs { folder } => bench_core::write_manual(Cli::command(), &folder),
    }
}

fn main() -> ExitCode {
    bench_core::survive_size_limit();
    farside::exit_code(farside::parse::<Cli>().and_then(|cli| run(cli.command)))
}
