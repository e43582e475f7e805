//! This module prepares the shell commands that `ab` and `rank` launch, and reads their results.
//!
//! Each command is launched once in every *round*, and each launch writes its own result file.

use analysis::dataset::Launch;
use analysis::output::text;
use bench_core::{Error, Result};
use itertools::Itertools;
use launch::cli::print_to_stderr;
use launch::nodes::describe_job_usage;
use launch::rounds::PreparedLaunch;
use launch::supervisor::{OUTPUT_PLACEHOLDER, SupervisedCommand, SupervisedRun, Transcript};
use launch::{LaunchContext, bail_usage};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// How many lines of a failed command's output are shown, if none of them is an error message.
const FAILURE_OUTPUT_LINES: usize = 20;

/// The folder that holds a subfolder of result files for each command.
pub enum ResultFolder {
    Kept(PathBuf),
    Temporary(TempDir),
}

impl ResultFolder {
    pub fn new(output_dir: Option<&Path>) -> Result<Self> {
        if let Some(folder) = output_dir {
            return Ok(Self::Kept(folder.to_owned()));
        }
        tempfile::tempdir().map(Self::Temporary).map_err(|error| {
            Error::system(format!("cannot make a temporary folder: {error}; give --output-dir"))
        })
    }

    fn path(&self) -> &Path {
        match self {
            Self::Kept(path) => path,
            Self::Temporary(folder) => folder.path(),
        }
    }
}

/// One of the commands that are being compared.
pub struct ShellCommand {
    /// The letter by which messages refer to it.
    pub name: String,
    script: String,
    folder: PathBuf,
    /// Whether a crash after the last case has been reported. It is reported only once.
    has_warned: bool,
    /// The hosts that its launches have run on.
    hosts: BTreeSet<String>,
}

/// In a scheduler's job, says on stderr which of its nodes the `commands` have run on.
pub fn announce_nodes(commands: &[ShellCommand]) {
    let context = LaunchContext::current();
    let hosts = commands.iter().flat_map(|command| &command.hosts).unique().cloned().collect_vec();
    if context.allocation.is_some() && !hosts.is_empty() {
        text::show_progress("");
        print_to_stderr(describe_job_usage(&hosts, &context, &[]));
    }
}

/// A launch that did not succeed.
pub struct FailedLaunch {
    pub error: Error,
    /// The results that it saved, if it saved any.
    pub saved: Option<Launch>,
    /// Whether only single cases crashed or hung, and the supervisor got through all the others.
    pub reached_every_case: bool,
}

impl ShellCommand {
    /// Makes the command's subfolder. It refuses a subfolder that holds earlier results.
    pub fn new(name: &str, script: &str, parent: &ResultFolder) -> Result<Self> {
        let script = script.trim().to_owned();
        if script.is_empty() {
            bail_usage!("command {name} is empty");
        }
        let folder = parent.path().join(name.to_lowercase());
        let unusable = |error| Error::usage(format!("cannot use {}: {error}", folder.display()));
        fs::create_dir_all(&folder).map_err(unusable)?;
        if fs::read_dir(&folder).map_err(unusable)?.next().is_some() {
            bail_usage!("{} already holds files; give --output-dir a new folder", folder.display());
        }
        let folder = std::path::absolute(&folder).map_err(unusable)?;
        Ok(Self {
            name: name.to_owned(),
            script,
            folder,
            has_warned: false,
            hosts: BTreeSet::new(),
        })
    }

    /// The launch of `round`, which counts from 0. Its output is hidden unless it fails.
    pub fn prepare(&self, round: usize) -> Result<PreparedLaunch> {
        let command = SupervisedCommand::shell(&self.script, &self.result_file(round));
        let transcript = Transcript::temporary()
            .map_err(|error| Error::system(format!("cannot make a temporary file: {error}")))?;
        Ok(PreparedLaunch { command, transcript: Some(transcript) })
    }

    /// Reads the results of the launch of `round`, which ended as `run` says.
    pub fn collect(
        &mut self,
        round: usize,
        run: &SupervisedRun,
    ) -> Result<Launch, Box<FailedLaunch>> {
        let file = self.result_file(round);
        let launch = match Launch::read(&file) {
            Ok(launch) => launch,
            Err(read_error) => {
                let error = if run.status != 0 {
                    self.failure(round, run)
                } else if file.exists() {
                    read_error
                } else {
                    self.missing_file_error()
                };
                return Err(FailedLaunch { error, saved: None, reached_every_case: false }.into());
            }
        };
        self.hosts.extend(launch.results.environment.ranks.iter().map(|rank| rank.host.clone()));
        // Status 5 is a failed verdict of the benchmark's own, which leaves its values valid.
        let has_succeeded = [0, 5].contains(&run.status);
        if has_succeeded && run.error.is_none() {
            return Ok(launch);
        }
        if launch.results.complete && launch.results.error.is_none() {
            self.warn_about_late_failure(run);
            return Ok(launch);
        }
        let error = self.failure(round, run);
        // The supervisor reports an error of its own only if it gave up before the last case.
        let reached_every_case = run.relaunches > 0 && run.error.is_none() && error.is_breakdown();
        Err(FailedLaunch { error, saved: Some(launch), reached_every_case }.into())
    }

    fn result_file(&self, round: usize) -> PathBuf {
        self.folder.join(format!("{:04}.json", round + 1))
    }

    fn warn_about_late_failure(&mut self, run: &SupervisedRun) {
        if self.has_warned {
            return;
        }
        self.has_warned = true;
        let name = &self.name;
        match &run.error {
            Some(error) => text::warn(&format!("command {name}: {error}")),
            None => text::warn(&format!(
                "command {name} measured everything and then ended with status {}",
                run.status
            )),
        }
    }

    fn missing_file_error(&self) -> Error {
        Error::usage(format!(
            "command {} wrote no result file; it must accept --output FILE at its end or contain \
             {OUTPUT_PLACEHOLDER}, and rank 0 on another host needs a shared --output-dir",
            self.name
        ))
    }

    /// The error for a failed launch. It keeps the launch's exit status if that is one of Farside's.
    fn failure(&self, round: usize, run: &SupervisedRun) -> Error {
        let status = run.status;
        let mut message =
            format!("command {} ended with status {status} in round {}", self.name, round + 1);
        let lines = run.output.lines().filter(|line| !line.trim().is_empty());
        let recorded_error = run.results.as_ref().and_then(|results| results.error.as_deref());
        // A launcher follows the benchmark's error message with many lines of its own.
        let printed_error = lines.clone().find_map(|line| line.strip_prefix("Error: "));
        if let Some(cause) = recorded_error.or(printed_error) {
            message += &format!(": {}", text::one_line(cause));
        } else {
            for line in lines.tail(FAILURE_OUTPUT_LINES) {
                print_to_stderr(format!("{}> {}", self.name, text::one_line(line)));
            }
        }
        match status {
            // Farside exits with 2 for a usage error, 3 for wrong data and 4 for a time-out. A
            // shell exits with 126 or 127 if it cannot run or find the program.
            2 | 126 | 127 => Error::usage(message),
            3 => Error::wrong_data(message),
            4 => Error::timed_out(message),
            _ => Error::system(message),
        }
    }
}
