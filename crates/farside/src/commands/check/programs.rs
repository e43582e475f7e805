//! This module chooses the programs to check, and builds the command line of each.

use super::args::{Args, CheckedProgram, PROGRAMS};
use bench_core::{Error, Result, own_launch};
use itertools::Itertools;
use launch::cli::print_to_stderr;
use launch::{Binary, CommandLine, LaunchContext, Launcher, bail_usage, install_hint};
use libraries::{LinkedLibrary, Transport};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The check of one program over one transport, ready to be launched.
#[derive(Clone)]
pub struct CheckCommand {
    pub program: CheckedProgram,
    pub library: LinkedLibrary,
    /// It is `None` for the library's own choice.
    pub transport: Option<Transport>,
    path: PathBuf,
    /// The options that select the cases.
    selection: Vec<OsString>,
}

impl CheckCommand {
    /// The same check over another transport.
    pub fn over(&self, transport: Transport) -> Self {
        Self { transport: Some(transport), ..self.clone() }
    }

    /// The name of the result file and of the log, without the extension.
    pub fn file_stem(&self) -> String {
        match &self.transport {
            Some(transport) => format!("{}-{}", self.program.file_stem, transport.name),
            None => self.program.file_stem.to_owned(),
        }
    }

    /// The check with `--list` and no launcher, which runs no case.
    pub fn listing(&self) -> CommandLine {
        self.selecting_line().arg("--list")
    }

    fn selecting_line(&self) -> CommandLine {
        let line = CommandLine::new([&self.path]).arg("check").with(&self.selection);
        match &self.transport {
            Some(transport) => {
                let assignments =
                    transport.variables.iter().map(|(name, value)| format!("{name}={value}"));
                line.with([
                    "--transport",
                    &transport.name,
                    "--transport-variables",
                    &assignments.format(" ").to_string(),
                ])
            }
            None => line,
        }
    }

    /// The whole check, without a launcher.
    pub fn program_line(&self, args: &Args) -> CommandLine {
        let mut line = self.selecting_line();
        if args.full {
            line = line.arg("--full");
        }
        if let Some(folder) = &args.reproducers {
            let own_folder = self.transport.as_ref().map(|transport| folder.join(&transport.name));
            line = line.arg("--reproducers").arg(own_folder.as_ref().unwrap_or(folder));
        }
        line
    }

    /// The whole check under its launcher.
    pub fn line(&self, args: &Args) -> Result<CommandLine> {
        self.under_launcher(self.program_line(args), args, LaunchContext::current())
    }

    /// The line that runs one test of the library's start-up and exit.
    pub fn own_launch_line(&self, test: &own_launch::Test, args: &Args) -> Result<CommandLine> {
        let program =
            CommandLine::new([&self.path]).with([own_launch::RUN_OPTION, &test.case_name]);
        let exposes_known_bugs = !test.uses_workarounds;
        self.under_launcher(
            program,
            args,
            LaunchContext { exposes_known_bugs, ..LaunchContext::current() },
        )
    }

    fn under_launcher(
        &self,
        program: CommandLine,
        args: &Args,
        mut context: LaunchContext,
    ) -> Result<CommandLine> {
        let variables = self.transport.iter().flat_map(|transport| &transport.variables);
        // The launcher passes the variables of its context on to other hosts.
        for &(name, value) in variables.clone() {
            context.variables.insert(name.to_owned(), value.to_owned());
        }
        let mut line = Launcher::new(&self.library, &args.launch, &context)?.line(program.words);
        for &(name, value) in variables {
            line = line.set(name, value);
        }
        Ok(line)
    }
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

    let mut selection = Vec::<OsString>::new();
    if let Some(seeds) = &args.seed {
        selection.push(format!("--seed={seeds}").into());
    }
    if let Some(timeout) = &args.timeout {
        selection.push(format!("--timeout={timeout}").into());
    }
    selection.extend_from_slice(&args.extra);
    let library = library.clone();
    let command = CheckCommand { program, library, transport: None, path: binary.path, selection };
    if let Some(cause) = usage_error_of(&command.listing()) {
        return Err(Error::usage(cause).at(name));
    }
    // A launcher that cannot be found is reported now.
    command.line(args)?;
    Ok(command)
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
    let copy = temporary_file(folder, &text)?;
    for command in commands {
        let listing = command.listing().arg("--known").arg(copy.path());
        if let Some(cause) = usage_error_of(&listing) {
            let copy_name = copy.path().display().to_string();
            return Err(Error::usage(cause.replace(&copy_name, &original.display().to_string())));
        }
    }
    Ok(copy)
}

/// Writes a file in `folder`, where other hosts can read it. It is removed when it is dropped.
pub fn temporary_file(folder: &Path, text: &str) -> Result<NamedTempFile> {
    let write_error = |error| {
        Error::usage(format!(
            "cannot write in {}: {error}; choose another --output-dir",
            folder.display()
        ))
    };
    std::fs::create_dir_all(folder).map_err(write_error)?;
    let file = NamedTempFile::with_prefix_in(".input-", folder).map_err(write_error)?;
    std::fs::write(&file, text).map_err(write_error)?;
    Ok(file)
}
