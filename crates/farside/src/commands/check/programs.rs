//! This module chooses the programs to check, and builds the command line of each.

use super::args::{Args, CheckedProgram, PROGRAMS};
use bench_core::{Error, Result};
use launch::cli::print_to_stderr;
use launch::{Binary, CommandLine, LaunchContext, Launcher, bail_usage, install_hint};
use std::path::Path;
use tempfile::NamedTempFile;

/// The check of one program, ready to be launched.
pub struct CheckCommand {
    pub file_stem: &'static str,
    pub line: CommandLine,
    /// The same check with `--list` and no launcher, which only validates the arguments.
    listing: CommandLine,
}

/// The checks of the programs in `folder` that are selected and that accept the options after `--`.
/// A program that cannot run is left out with a warning, unless `--only` names it.
pub fn choose(args: &Args, folder: &Path) -> Result<Vec<CheckCommand>> {
    args.launch.check()?;
    if args.launch.rank_count() < 2 {
        bail_usage!("the checks need at least 2 ranks; raise --ranks");
    }
    let mut commands = Vec::new();
    let mut errors = Vec::new();
    for program in PROGRAMS {
        let is_selected = args.only.is_empty() || args.only.iter().any(|name| name == program.name);
        if !is_selected {
            continue;
        }
        match prepare(program, args, folder) {
            Ok(command) => commands.push(command),
            Err(error) => errors.push(error),
        }
    }
    if !errors.is_empty() && (commands.is_empty() || !args.only.is_empty()) {
        return Err(errors.remove(0));
    }
    for error in errors {
        print_to_stderr(format!("Warning: one library is left out: {error}"));
    }
    Ok(commands)
}

fn prepare(program: CheckedProgram, args: &Args, folder: &Path) -> Result<CheckCommand> {
    let name = program.name;
    let path = folder.join(name);
    if !path.exists() {
        let hint = install_hint(&[name]);
        return Err(Error::system(format!("{name} not found in {}; {hint}", folder.display())));
    }
    let binary = Binary::inspect(&path)?;
    let Some(library) = &binary.info.library else {
        return Err(Error::system(format!("{name} is not linked to an MPI or OpenSHMEM library")));
    };

    let mut check = CommandLine::new([&binary.path]).arg("check");
    if let Some(seeds) = &args.seed {
        check = check.arg(format!("--seed={seeds}"));
    }
    if let Some(timeout) = &args.timeout {
        check = check.arg(format!("--timeout={timeout}"));
    }
    check = check.with(&args.extra);
    let listing = check.clone().arg("--list");
    if let Some(cause) = usage_error_of(&listing) {
        return Err(Error::usage(cause).at(name));
    }

    if args.full {
        check = check.arg("--full");
    }
    if let Some(reproducer_folder) = &args.reproducers {
        check = check.arg("--reproducers").arg(reproducer_folder);
    }
    let launcher = Launcher::new(library, &args.launch, &LaunchContext::current())?;
    Ok(CheckCommand { file_stem: program.file_stem, line: launcher.line(check.words), listing })
}

/// Runs `listing`, and returns its error message if it rejects its arguments.
fn usage_error_of(listing: &CommandLine) -> Option<String> {
    let output = listing.command().output().ok()?;
    if output.status.code() != Some(2) {
        return None;
    }
    Some(String::from_utf8_lossy(&output.stderr).trim().replacen("Error: ", "", 1))
}

/// Copies the file of `--known` into `folder`, where other hosts can read it, and makes sure that
/// every program accepts it. The original may be a pipe, or a file that is about to be archived.
pub fn copy_known_findings(
    original: &Path,
    folder: &Path,
    commands: &[CheckCommand],
) -> Result<NamedTempFile> {
    let text = results::read_text(original)?;
    let write_error = |error| {
        Error::usage(format!(
            "cannot write in {}: {error}; choose another --output-dir",
            folder.display()
        ))
    };
    std::fs::create_dir_all(folder).map_err(write_error)?;
    let copy = NamedTempFile::with_prefix_in(".known-", folder).map_err(write_error)?;
    std::fs::write(&copy, text).map_err(write_error)?;

    for command in commands {
        let listing = command.listing.clone().arg("--known").arg(copy.path());
        if let Some(cause) = usage_error_of(&listing) {
            let copy_name = copy.path().display().to_string();
            return Err(Error::usage(cause.replace(&copy_name, &original.display().to_string())));
        }
    }
    Ok(copy)
}
