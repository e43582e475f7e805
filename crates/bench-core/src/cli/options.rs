//! This module declares the options that every benchmark takes. They have only long names, because
//! short ones would collide with the options of the drop-ins.
//!
//! A *drop-in* is a benchmark that runs under another tool's name and takes that tool's options.
//! The *supervisor* is the `farside` process that starts the launcher, and starts it again after a
//! crash or hang.

use crate::output::file::OutputFile;
use crate::parse::{self, List};
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// The format in which results are printed on stdout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
pub enum Format {
    Table,
    Classic,
    Json,
    Csv,
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Options of every benchmark", about = None, long_about = None)]
pub struct Options {
    /// Print results in this format [default: table, or classic when run under a drop-in name]
    #[arg(long, global = true, value_enum, ignore_case = true)]
    pub format: Option<Format>,
    /// Add per-rank and per-thread results, secondary values and all settings to the table
    #[arg(long, global = true)]
    pub verbose: bool,
    /// Also write results to a .json or .csv file; can be given more than once
    #[arg(long, global = true, value_name = "FILE")]
    #[arg(value_parser = PathBufValueParser::new().try_map(OutputFile::named))]
    pub output: Vec<OutputFile>,
    /// Continue the run saved in the .json file of --output, and measure only the missing cases
    #[arg(long, global = true)]
    pub resume: bool,
    /// Continue after a case fails its data check, and exit with status 3 at the end
    #[arg(long, global = true)]
    pub keep_going: bool,
    /// Use this back end to move the data; --build-info lists the choices [default: auto]
    #[arg(long, global = true, value_name = "NAME")]
    pub backend: Option<String>,
    /// Pin threads to these CPUs, such as 0-3,8; the ranks of a host divide them in order
    #[arg(long, global = true, value_name = "LIST", value_parser = parse::cpus)]
    pub cpus: Option<List<usize>>,
    /// Take exactly this many samples for each case
    #[arg(long, global = true, value_name = "N", value_parser = parse::samples)]
    pub samples: Option<u64>,
    /// Stop sampling a case after this long, once it has at least 10 samples [default: 250ms]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse::time)]
    pub budget: Option<Duration>,
    /// Stop sampling once the 95% confidence interval is within this percentage of the median
    /// [default: 2]
    #[arg(long, global = true, value_name = "PERCENT", value_parser = parse::percent)]
    pub precision: Option<f64>,
    /// Exit with status 4 if the run makes no progress for this long [default: 60s]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse::time)]
    pub(crate) timeout: Option<Duration>,
    /// Do not check that the data arrived correctly
    #[arg(long, global = true)]
    pub no_verify: bool,
    /// Store this text with the results, to identify the run
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true)]
    pub label: Option<String>,
    /// Print the names of the cases without running them
    #[arg(long, global = true)]
    pub list: bool,
    /// Print the linked library and the available back ends as JSON
    #[arg(long, global = true)]
    pub build_info: bool,
    /// Write man pages and shell completions into a folder
    #[arg(long, hide = true, value_name = "DIR")]
    pub write_docs: Option<PathBuf>,
    /// Log each case to this file, which the supervisor reads and removes
    #[arg(long, global = true, hide = true, value_name = "LOG")]
    pub under_supervisor: Option<PathBuf>,
    /// Record this launcher command line, including the variables that the supervisor set
    #[arg(long = "under-supervisor-with", global = true, hide = true, value_name = "LINE")]
    pub launched_by: Option<String>,
    /// Record that these hosts were left out, because they could not start a rank
    #[arg(long = "under-supervisor-without", global = true, hide = true, value_name = "LIST", value_parser = results::hosts::parse_hosts)]
    pub dead_hosts: Option<std::vec::Vec<String>>,
    /// Continue from the supervisor's log, after the case in which the previous launch died
    #[arg(long = "under-supervisor-again", global = true, hide = true)]
    pub relaunch: bool,
    /// Add the findings so far to this result file of an interrupted check, and run nothing
    #[arg(long = "under-supervisor-conclude", global = true, hide = true, value_name = "FILE")]
    #[arg(value_parser = PathBufValueParser::new().try_map(OutputFile::named))]
    pub conclude: Option<OutputFile>,
}

impl Options {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Returns the first JSON file given with `--output`.
    pub(crate) fn json_output(&self) -> Option<&Path> {
        self.output.iter().find_map(OutputFile::as_json)
    }

    /// Returns the path of the case log. A run with no supervisor and no JSON file has no log.
    pub(crate) fn case_log(&self) -> Option<PathBuf> {
        match &self.under_supervisor {
            Some(log) => Some(log.clone()),
            None => self.output.iter().find_map(OutputFile::case_log),
        }
    }
}
