//! This module runs a benchmark once under the supervisor, for `farside run` without `--launches`.
//!
//! The *supervisor* launches the benchmark again if a case crashes or hangs. It learns which case
//! that was from the *case log*, a file to which the benchmark appends its progress.

use super::request::Request;
use crate::arguments::{INFORMATION_OPTIONS, has_any, only_prints, outputs};
use crate::cli::{print_line, print_to_stderr};
use crate::machine::host_name;
use crate::nodes::{announce_launch, dead_hosts_error, dead_hosts_option, describe_job_usage};
use crate::supervisor::{SupervisedCommand, Supervisor};
use crate::{CommandLine, LaunchOptions, Launcher, bail_usage};
use bench_core::{Error, Interrupts, OutputFile, Result};
use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use tempfile::TempDir;

/// The exit statuses of a benchmark whose cases crashed or hung.
const BREAKDOWN_STATUSES: [u8; 2] = [1, 4];

/// Whether a benchmark needs a launcher. GUPS runs as one process unless the user asks for ranks.
pub fn has_ranks(program: &str, arguments: &[OsString], launch: &LaunchOptions) -> bool {
    let runs_alone = program == "gups-bench"
        || has_any(arguments, &INFORMATION_OPTIONS)
        || has_any(arguments, &["--in-process"]);
    launch.is_given() || !runs_alone
}

/// The launcher, if one is needed, and the program. `arguments` are not included.
pub(super) fn launch_line(request: &Request) -> Result<CommandLine> {
    let Request { binary, arguments, launch, context, dead_hosts, .. } = request;
    let program = CommandLine::new([&binary.path]).with(dead_hosts_option(dead_hosts));
    match &binary.info.library {
        Some(library) if has_ranks(&binary.info.program, arguments, launch) => {
            Ok(Launcher::new(library, launch, context)?.line(program.words))
        }
        None if launch.is_given() => {
            bail_usage!(
                "{} was built without MPI or OpenSHMEM, so it cannot start ranks; leave out --ranks, \
                 --hosts and --launcher",
                binary.info.program
            )
        }
        _ => Ok(program),
    }
}

/// Says on stderr which nodes `line` runs on.
pub(super) fn announce_nodes(request: &Request, line: &CommandLine) {
    if only_prints(&request.arguments) {
        return;
    }
    if line.launcher.is_some() {
        announce_launch(&request.launch, &request.context, &request.dead_hosts);
    } else if request.context.allocation.is_some() {
        print_to_stderr(describe_job_usage(&[host_name()], &request.context, &[]));
    }
}

/// Runs the benchmark at `path` to its last case. Returns an exit status whose cause the benchmark
/// has already printed.
pub fn supervise(path: &Path, arguments: &[OsString], launch: &LaunchOptions) -> Result<u8> {
    let mut request = Request::new(path, arguments, launch)?;
    let status = loop {
        let outcome = supervise_once(&request);
        let has_broken_down = match &outcome {
            Ok(status) => BREAKDOWN_STATUSES.contains(status),
            Err(error) => error.is_breakdown(),
        };
        if !has_broken_down || !request.recover()? {
            break outcome?;
        }
    };
    match dead_hosts_error(&request.dead_hosts) {
        Some(error) if status == 0 => Err(error),
        Some(error) => {
            print_to_stderr(format!("Error: {error}"));
            Ok(status)
        }
        None => Ok(status),
    }
}

fn supervise_once(request: &Request) -> Result<u8> {
    let Request { arguments, launch, context, .. } = request;
    let line = launch_line(request)?;
    announce_nodes(request, &line);
    let whole_line = line.clone().with(arguments);
    if launch.dry_run {
        print_line(whole_line);
        return Ok(0);
    }
    print_to_stderr(format!("$ {whole_line}"));
    if only_prints(arguments) {
        // `exec` returns only if it fails.
        let error = whole_line.command().exec();
        return Err(whole_line.start_error(&error));
    }
    let interrupts = &Interrupts::catch()?;

    // The case log goes beside a JSON file if there is one, because `--resume` looks for it there.
    let log_error = |error: io::Error| {
        Error::system(format!("cannot create the case log: {error}; add --output FILE.json"))
    };
    let log_folder;
    let case_log = match outputs(arguments).iter().find_map(OutputFile::case_log) {
        Some(log) => std::path::absolute(log).map_err(log_error)?,
        None => {
            log_folder = temporary_folder(context.is_local(launch)).map_err(log_error)?;
            log_folder.path().join("log")
        }
    };
    let command = &SupervisedCommand::with_case_log(line, arguments.to_vec(), case_log);
    let run = Supervisor { command, transcript: None, interrupts, deadline: None }.run()?;
    match run.error {
        Some(error) => Err(error),
        None => Ok(run.status),
    }
}

/// A folder that rank 0 can reach. Other hosts are more likely to share the current folder than the
/// system's temporary one.
pub(super) fn temporary_folder(is_local: bool) -> io::Result<TempDir> {
    let parent = if is_local { std::env::temp_dir() } else { std::env::current_dir()? };
    TempDir::with_prefix_in(".farside-", parent)
}
