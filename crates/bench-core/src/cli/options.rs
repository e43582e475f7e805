//! The options of every benchmark. They have long names only: the originals' short ones collide.

use crate::output::file::OutputFile;
use crate::parse::{self, List};
use clap::builder::{PathBufValueParser, TypedValueParser};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What goes to stdout.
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
    /// What goes to stdout [default: table; classic under an original's name]
    #[arg(long, global = true, value_enum, ignore_case = true)]
    pub format: Option<Format>,
    /// Also write results to a .json or .csv file; may repeat
    #[arg(long, global = true, value_name = "FILE")]
    #[arg(value_parser = PathBufValueParser::new().try_map(OutputFile::named))]
    pub output: Vec<OutputFile>,
    /// Continue the run in the .json file of --output, measuring only what it lacks
    #[arg(long, global = true)]
    pub resume: bool,
    /// Go on after a case with wrong data, and end with status 3
    #[arg(long, global = true)]
    pub keep_going: bool,
    /// What moves the data; --build-info lists the choices [default: auto]
    #[arg(long, global = true, value_name = "NAME")]
    pub backend: Option<String>,
    /// CPUs to pin to, such as 0-3,8; a host's ranks divide them in order
    #[arg(long, global = true, value_name = "LIST", value_parser = parse::cpus)]
    pub cpus: Option<List<usize>>,
    /// Take exactly this many samples a case
    #[arg(long, global = true, value_name = "N", value_parser = parse::samples)]
    pub samples: Option<u64>,
    /// Stop sampling a case after this long, and 10 samples [default: 250ms]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse::time)]
    pub budget: Option<Duration>,
    /// Stop sampling once the 95% interval is this close to the median [default: 2]
    #[arg(long, global = true, value_name = "PERCENT", value_parser = parse::percent)]
    pub precision: Option<f64>,
    /// Give up when nothing advances for this long [default: 60s]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse::time)]
    pub(crate) timeout: Option<Duration>,
    /// Skip the data check
    #[arg(long, global = true)]
    pub no_verify: bool,
    /// A tag to store with the results
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true)]
    pub label: Option<String>,
    /// Print the cases and exit
    #[arg(long, global = true)]
    pub list: bool,
    /// Print the linked library and the back ends as JSON
    #[arg(long, global = true)]
    pub build_info: bool,
    /// Write man pages and shell completions into a folder
    #[arg(long, hide = true, value_name = "DIR")]
    pub write_docs: Option<PathBuf>,
    /// The log of cases that a supervisor reads, and removes
    #[arg(long, global = true, hide = true, value_name = "LOG")]
    pub under_supervisor: Option<PathBuf>,
    /// The launcher, with all that the supervisor set for it
    #[arg(long = "under-supervisor-with", global = true, hide = true, value_name = "LINE")]
    pub launched_by: Option<String>,
    /// Continue from that log, after the case that the last launch died in
    #[arg(long = "under-supervisor-again", global = true, hide = true)]
    pub relaunch: bool,
}

impl Options {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_secs(60))
    }

    pub(crate) fn json_output(&self) -> Option<&Path> {
        self.output.iter().find_map(OutputFile::as_json)
    }

    pub(crate) fn case_log(&self) -> Option<PathBuf> {
        self.under_supervisor.clone().or(self.output.iter().find_map(OutputFile::case_log))
    }
}
