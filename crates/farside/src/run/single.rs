//! Running a benchmark once.

use crate::bail_usage;
use crate::launch::{Binary, CommandLine, LaunchContext, LaunchOptions, Launcher, Supervisor};
use crate::launch::{INFORMATION_OPTIONS, has_any, only_prints, outputs};
use bench_core::{Error, Interrupts, OutputFile, Result};
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use tempfile::TempDir;

/// Whether a benchmark runs as ranks. GUPS does so only on request.
pub fn has_ranks(program: &str, arguments: &[OsString], launch: &LaunchOptions) -> bool {
    let runs_alone = program == "gups-bench"
        || has_any(arguments, &INFORMATION_OPTIONS)
        || has_any(arguments, &["--in-process"]);
    launch.is_given() || !runs_alone
}

/// The launcher, if one is needed, and the program. `arguments` are not included.
pub(super) fn launch_line(
    binary: &Binary,
    arguments: &[OsString],
    launch: &LaunchOptions,
    context: &LaunchContext,
) -> Result<CommandLine> {
    let program = CommandLine::new([&binary.path]);
    match &binary.info.library {
        Some(library) if has_ranks(&binary.info.program, arguments, launch) => {
            Ok(Launcher::new(library, launch, context)?.line(program.words))
        }
        None if launch.is_given() => {
            bail_usage!("{} was built with no MPI or OpenSHMEM to run ranks", binary.info.program)
        }
        _ => Ok(program),
    }
}

/// Runs the benchmark at `path` to its last case. Returns a status that has been explained.
pub fn supervise(path: &Path, arguments: &[OsString], launch: &LaunchOptions) -> Result<u8> {
    let context = LaunchContext::current();
    let line = &launch_line(&Binary::inspect(path)?, arguments, launch, &context)?;
    let whole = line.clone().with(arguments);
    if launch.dry_run {
        crate::say(whole);
        return Ok(0);
    }
    let _ = writeln!(io::stderr(), "$ {whole}");
    if only_prints(arguments) {
        return Err(whole.unstarted(&whole.command().exec()));
    }
    let interrupts = &Interrupts::catch()?;

    // The log of cases lies beside a JSON file, where `--resume` looks for it.
    let no_place = |error: io::Error| {
        Error::system(format!("no place for the log of cases: {error}; add --output FILE.json"))
    };
    let folder;
    let log = &match outputs(arguments).iter().find_map(OutputFile::case_log) {
        Some(log) => std::path::absolute(log).map_err(no_place)?,
        None => {
            folder = temporary_folder(context.is_local(launch)).map_err(no_place)?;
            folder.path().join("log")
        }
    };
    let ended =
        Supervisor { line, arguments, log, relay: None, transcript: None, interrupts }.run()?;
    match ended.error {
        Some(error) => Err(error),
        None => Ok(ended.status),
    }
}

/// A folder that rank 0 can reach. Other hosts are more likely to share the current folder than the
/// system's temporary one.
pub(super) fn temporary_folder(is_local: bool) -> io::Result<TempDir> {
    let parent = if is_local { std::env::temp_dir() } else { std::env::current_dir()? };
    TempDir::with_prefix_in(".farside-", parent)
}
