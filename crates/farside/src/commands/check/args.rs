//! This module defines the options of `farside check`.

use bench_core::parse;
use launch::LaunchOptions;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

/// A benchmark program that has a `check` command.
#[derive(Clone, Copy)]
pub struct CheckedProgram {
    pub name: &'static str,
    /// The name of its result file and its log, without the extension.
    pub file_stem: &'static str,
}

pub const PROGRAMS: [CheckedProgram; 2] = [
    CheckedProgram { name: "mpi-rma-bench", file_stem: "mpi-rma-check" },
    CheckedProgram { name: "shmem-bench", file_stem: "shmem-check" },
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Markdown,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// Test every combination of parameters, up to the limit on cases in one run
    #[arg(long)]
    pub full: bool,
    /// Add 64 random test programs for each of these seeds
    #[arg(long, value_name = "LIST", value_parser = valid_seeds)]
    pub seed: Option<String>,
    /// Stop after this long. Time that the selected cases leave is spent on new random cases
    #[arg(long, value_name = "TIME", value_parser = parse::time)]
    pub time: Option<Duration>,
    /// Also check each one-sided component or provider that the library can start with
    #[arg(long)]
    pub all_transports: bool,
    /// Continue the check that is saved in the output folder
    #[arg(long)]
    pub resume: bool,
    /// Do not fail for the findings in this file. It has one id on each line, or is an earlier
    /// result file
    #[arg(long, value_name = "FILE")]
    pub known: Option<PathBuf>,
    /// Write a C program that reproduces each finding into this folder
    #[arg(long, value_name = "DIR")]
    pub reproducers: Option<PathBuf>,
    /// Check only the libraries of these programs
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = PROGRAMS.map(|program| program.name))]
    pub only: Vec<String>,
    /// Report a hang if a case makes no progress for this long [default: 1s; 5s across hosts]
    #[arg(long, value_name = "TIME", value_parser = valid_time)]
    pub timeout: Option<String>,
    /// Format of standard output
    #[arg(long, value_enum, default_value = "table", ignore_case = true)]
    pub format: Format,
    /// Also write all results to one .json, .csv, .xml (JUnit), .md or .html file. May be repeated
    #[arg(long, value_name = "FILE")]
    pub output: Vec<PathBuf>,
    /// Folder for each program's results and log, the report and junit.xml
    #[arg(long, value_name = "DIR", default_value = "check-results")]
    pub output_dir: PathBuf,
    #[command(flatten)]
    pub launch: LaunchOptions,
    /// Options to pass to each program's check, such as --op or --label
    #[arg(last = true, value_name = "OPTIONS")]
    pub extra: Vec<OsString>,
}

/// Checks the value and keeps its text, which is passed on to the programs.
fn valid_seeds(text: &str) -> Result<String, String> {
    parse::wholes(text).map_err(|cause| cause.to_string())?;
    Ok(text.to_owned())
}

/// Checks the value and keeps its text, which is passed on to the programs.
fn valid_time(text: &str) -> Result<String, String> {
    parse::time(text).map_err(|cause| cause.to_string())?;
    Ok(text.to_owned())
}
