//! `farside check`: each library's checks under the supervisor, and what they found.

use crate::install_hint;
use crate::launch::{Binary, CommandLine, LaunchContext, LaunchOptions, Launcher, Supervisor};
use crate::series::{Lock, archive, names, unwritable};
use bench_core::{Error, Interrupts, OutputFile, Result, failures, parse};
use itertools::Itertools;
use results::Results;
use results::layout::REPORT_FILE;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The programs that have checks, with the names of their files.
const PROGRAMS: [(&str, &str); 2] =
    [("mpi-rma-bench", "mpi-rma-check"), ("shmem-bench", "shmem-check")];

pub const JUNIT: &str = "junit.xml";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Try the product of the axes, as far as it fits in a run
    #[arg(long)]
    full: bool,
    /// Add 64 random programs for each of these seeds
    #[arg(long, value_name = "LIST", value_parser = |text: &str| parse::wholes(text).map(|_| text.to_owned()))]
    seed: Option<String>,
    /// Accept the findings in this file: their ids, one to a line, or an earlier result file
    #[arg(long, value_name = "FILE")]
    known: Option<PathBuf>,
    /// Write a C program for each finding into this folder
    #[arg(long, value_name = "DIR")]
    reproducers: Option<PathBuf>,
    /// Check only these programs' libraries
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = PROGRAMS.map(|it| it.0))]
    only: Vec<String>,
    /// Take a case for hung when nothing advances for this long [default: 1s; 5s across hosts]
    #[arg(long, value_name = "TIME", value_parser = |text: &str| parse::time(text).map(|_| text.to_owned()))]
    timeout: Option<String>,
    /// What goes to stdout
    #[arg(long, value_enum, default_value = "table", ignore_case = true)]
    pub format: Format,
    /// Also write all results to one .json, .csv, .xml (JUnit) or .html file; may repeat
    #[arg(long, value_name = "FILE")]
    pub output: Vec<PathBuf>,
    /// Where each program's results and log, the report and junit.xml go
    #[arg(long, value_name = "DIR", default_value = "check-results")]
    pub output_dir: PathBuf,
    #[command(flatten)]
    launch: LaunchOptions,
    /// Options for each program's check, such as --op or --label
    #[arg(last = true, value_name = "OPTIONS")]
    extra: Vec<OsString>,
}

pub struct Outcome {
    /// Each program's results, and their file.
    pub runs: Vec<(PathBuf, Results)>,
    /// The exit status that stands for the signal that ended the checks early, if one did.
    pub interrupted: Option<u8>,
    pub verdict: Result<()>,
    /// The output folder stays reserved until the outcome is dropped.
    _lock: Lock,
}

/// Whether a check writes a file of this name.
fn is_ours(name: &Path) -> bool {
    let owner = names::owner(name);
    let is_of_program = |stem: &str| {
        owner == Path::new(stem).with_extension("json")
            || name == Path::new(stem).with_extension("log")
    };
    PROGRAMS.iter().any(|(_, stem)| is_of_program(stem))
        || name == Path::new(JUNIT)
        || name == Path::new(REPORT_FILE)
}

/// Archives an earlier check's files. Returns the folder's absolute path, which holds on other
/// hosts too.
fn prepare_folder(folder: &Path) -> io::Result<PathBuf> {
    let mut earlier = archive::entries(folder, Path::new(""))?;
    earlier.retain(|name| is_ours(name));
    if let Some(archive) = archive::move_files(folder, &earlier)? {
        // Stdout may be JSON.
        let _ = writeln!(io::stderr(), "Moved an earlier check's files to {}.", archive.display());
    }
    std::path::absolute(folder)
}

/// Prints the launch lines, if that is all that is asked for.
pub fn is_dry_run(options: &Options, programs: &Path) -> Result<bool> {
    if options.launch.dry_run {
        chosen(options, programs)?.iter().for_each(|program| crate::say(&program.line));
    }
    Ok(options.launch.dry_run)
}

/// Runs the checks of the programs that lie in `programs`.
pub fn run(options: &Options, programs: &Path) -> Result<Outcome> {
    let programs = chosen(options, programs)?;
    // The file may be a pipe, or an earlier check's, which is about to be moved.
    let known = options.known.as_deref().map(|name| copy_of_known(name, options, &programs));
    let known = known.transpose()?;
    let lock = Lock::folder(&options.output_dir)?;
    let folder = prepare_folder(&options.output_dir)
        .map_err(|error| unwritable(&options.output_dir, &error))?;
    let (interrupts, mut runs, mut errors) = (Interrupts::catch()?, Vec::new(), Vec::new());
    for program in programs.iter().take_while(|_| interrupts.status().is_none()) {
        let [file, log] = ["json", "log"].map(|it| folder.join(program.stem).with_extension(it));
        let _ = writeln!(io::stderr(), "$ {}", program.line);
        let arguments = CommandLine::new(["--keep-going", "--output"]).arg(&file);
        let arguments = arguments.with(known.iter().flat_map(|it| ["--known".as_ref(), it.path()]));
        let (results, error) =
            supervise(&program.line, &arguments.words, (&file, &log), &interrupts)?;
        errors.extend(error);
        let Some(results) = results else { continue };
        if options.format == Format::Table {
            crate::say(results::check_summary(&results));
        }
        results.warnings.iter().for_each(|it| warn(format!("{} [{}]", it.message, it.code)));
        runs.push((file, results));
    }
    let findings =
        runs.iter().flat_map(|(_, results)| results.findings.clone().unwrap_or_default());
    let errors = failures::of_findings(&Vec::from_iter(findings)).into_iter().chain(errors);
    let verdict = failures::most_serious(errors).map_or(Ok(()), Err);
    Ok(Outcome { runs, interrupted: interrupts.status(), verdict, _lock: lock })
}

fn warn(message: String) {
    let _ = writeln!(io::stderr(), "Warning: {message}");
}

struct Program {
    /// The name of its files.
    stem: &'static str,
    line: CommandLine,
    /// The line that only lists its cases.
    listing: CommandLine,
}

/// What a line that only lists cases finds wrong with its arguments.
fn refusal(listing: &CommandLine) -> Option<String> {
    let output = listing.command().output().ok().filter(|it| it.status.code() == Some(2))?;
    Some(String::from_utf8_lossy(&output.stderr).trim().replacen("Error: ", "", 1))
}

/// A copy that other hosts can read, which every program has accepted.
fn copy_of_known(name: &Path, options: &Options, programs: &[Program]) -> Result<NamedTempFile> {
    let (text, folder) = (results::read_text(name)?, &options.output_dir);
    let copy = std::fs::create_dir_all(folder)
        .and_then(|()| NamedTempFile::with_prefix_in(".known-", folder));
    let copy = copy.and_then(|copy| std::fs::write(&copy, text).map(|()| copy));
    let copy =
        copy.map_err(|it| Error::usage(format!("cannot write in {}: {it}", folder.display())))?;
    let [own, users] = [copy.path(), name].map(|it| it.display().to_string());
    match programs.iter().find_map(|it| refusal(&it.listing.clone().with(["--known", &own]))) {
        Some(cause) => Err(Error::usage(cause.replace(&own, &users))),
        None => Ok(copy),
    }
}

/// The programs that are wanted, are installed, and take the options after `--`.
fn chosen(options: &Options, folder: &Path) -> Result<Vec<Program>> {
    options.launch.check()?;
    if options.launch.rank_count() < 2 {
        crate::bail_usage!("the checks need 2 ranks at least; raise --ranks");
    }
    let flags = [("--seed", &options.seed), ("--timeout", &options.timeout)];
    let flags =
        flags.into_iter().filter_map(|(flag, value)| Some(format!("{flag}={}", value.as_ref()?)));
    let arguments = CommandLine::new(["check"]).with(flags).with(&options.extra).words;
    let program = |(name, stem): (&str, &'static str)| {
        if !folder.join(name).exists() {
            let (folder, hint) = (folder.display(), install_hint(&[name]));
            return Err(Error::system(format!("{name} not found in {folder}; {hint}")));
        }
        let Binary { path, info } = Binary::inspect(&folder.join(name))?;
        let library =
            info.library.ok_or_else(|| Error::system(format!("{name} has no library")))?;
        let words = CommandLine::new([path]).with(&arguments);
        let listing = words.clone().arg("--list");
        refusal(&listing).map_or(Ok(()), |cause| Err(Error::usage(cause).at(name)))?;
        let into =
            options.reproducers.iter().flat_map(|it| ["--reproducers".as_ref(), it.as_os_str()]);
        let words = words.with(options.full.then_some("--full")).with(into).words;
        let line = Launcher::new(&library, &options.launch, &LaunchContext::current())?.line(words);
        Ok(Program { stem, line, listing })
    };
    let wanted = PROGRAMS
        .into_iter()
        .filter(|it| options.only.is_empty() || options.only.contains(&it.0.into()));
    let (ready, mut left_out): (Vec<_>, Vec<_>) = wanted.map(program).partition_result();
    if !left_out.is_empty() && (ready.is_empty() || !options.only.is_empty()) {
        return Err(left_out.remove(0));
    }
    left_out.iter().for_each(|error| warn(format!("one library is left out: {error}")));
    Ok(ready)
}

/// The results, and what went wrong apart from their findings. The ranks' own output, which is full of
/// the backtraces of crashes, goes to `log`.
fn supervise(
    line: &CommandLine,
    arguments: &[OsString],
    (file, log): (&Path, &Path),
    interrupts: &Interrupts,
) -> Result<(Option<Results>, Option<Error>)> {
    // Open MPI would wait for a second after every crash.
    const KILL_DELAY: &str = "OMPI_MCA_odls_base_sigkill_timeout";
    let line = &line.clone().set(KILL_DELAY, std::env::var_os(KILL_DELAY).unwrap_or("0".into()));
    let transcript = File::create(log).map_err(|error| line.unstarted(&error))?;
    let cases = OutputFile::named(file.to_owned()).ok().and_then(|file| file.case_log());
    let (cases, transcript) = (&cases.expect("the file is JSON"), Some(&transcript));
    let ended =
        Supervisor { line, arguments, log: cases, relay: None, transcript, interrupts }.run()?;
    let said = results::read_text(log).unwrap_or_default();
    let last_error = said.lines().rev().find_map(|line| line.strip_prefix("Error: "));
    let findings = ended.results.as_ref().and_then(|results| results.findings.as_deref());
    let is_explained =
        findings.is_some_and(|it| ended.status == 0 || failures::of_findings(it).is_some());
    let error = match (ended.error, last_error) {
        (None, Some(cause)) if ended.status == 2 => return Ok((None, Some(Error::usage(cause)))),
        (None, _) if is_explained || interrupts.status().is_some() => None,
        (None, cause) => Some(Error::system(cause.unwrap_or("the checks left no results"))),
        (Some(error), _) => Some(error),
    };
    let pointed = |error: Error| {
        let message = error.message.replace("; see their output above", "");
        Error { message: format!("{message}; see {}", log.display()), ..error }
    };
    Ok((ended.results, error.map(pointed)))
}
