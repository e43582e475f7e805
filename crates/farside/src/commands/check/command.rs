//! This module launches each program's check, and derives the exit status from the findings.
//!
//! A *finding* is one bug in a library, with the cases that show it.

use super::args::{Args, Format};
use super::outputs::{self, ProgramResults};
use super::own_launches::{OwnLauncher, without_kill_delay};
use super::programs::{self, CheckCommand};
use super::transports;
use bench_core::{Error, Interrupts, Result, failures, own_launch};
use launch::cli::{exit_if_nonzero, print_line, print_to_stderr};
use launch::nodes::announce_launch;
use launch::series::{Lock, unwritable};
use launch::supervisor::{SupervisedCommand, SupervisedRun, Supervisor, Transcript};
use launch::{CommandLine, LaunchContext, program_folder};
use results::Results;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// What the checks of all programs and transports share.
struct Series<'a> {
    args: &'a Args,
    /// The absolute path of the output folder.
    folder: PathBuf,
    known_file: Option<&'a Path>,
    interrupts: &'a Interrupts,
    /// When `--time` is used up.
    deadline: Option<SystemTime>,
}

pub fn run(args: &Args) -> Result<()> {
    let deadline = args.time.map(|time| SystemTime::now() + time);
    if !args.launch.dry_run {
        outputs::check_writable(args)?;
    }
    let commands = programs::choose(args, &program_folder()?)?;
    announce_launch(&args.launch, &LaunchContext::current(), &[]);
    if args.launch.dry_run {
        return print_commands(&commands, args);
    }
    let mut known = None;
    if let Some(original) = &args.known {
        known = Some(programs::copy_known_findings(original, &args.output_dir, &commands)?);
    }
    let lock = Lock::folder(&args.output_dir)?;
    let folder = outputs::prepare_folder(&args.output_dir, args.resume)
        .map_err(|error| unwritable(&args.output_dir, &error))?;
    let interrupts = &Interrupts::catch()?;
    let known_file = known.as_ref().map(|copy| copy.path());
    let series = Series { args, folder, known_file, interrupts, deadline };
    let commands = series.with_transports(commands)?;

    let mut finished = Vec::new();
    let mut errors = Vec::new();
    for (index, command) in commands.iter().enumerate() {
        if interrupts.status().is_some() {
            break;
        }
        let run = series.supervise(command, commands.len() - index)?;
        if let Some(error) = usage_error(&run) {
            errors.push(error);
            continue;
        }
        if let Some(error) = error_besides_findings(&run, interrupts) {
            let log = series.file(command, "log");
            errors.push(Error { message: format!("{error}; see {}", log.display()), ..error });
        }
        if let Some(mut results) = run.results {
            if results.findings.is_none() {
                results = series.conclude_unfinished(command).unwrap_or(results);
            }
            print_results(&results, args.format);
            finished.push(ProgramResults { file: series.file(command, "json"), results });
        }
    }

    let verdict = verdict(&finished, errors);
    let written = outputs::write(args, &finished, verdict.as_ref().err());
    if interrupts.status().is_some() {
        print_to_stderr("To continue, run the same command with --resume.");
    }
    // Exiting runs no destructors, and would leave these two files behind.
    drop(known);
    drop(lock);
    exit_if_nonzero(interrupts.status().unwrap_or(0));
    verdict.and(written)
}

fn print_commands(commands: &[CheckCommand], args: &Args) -> Result<()> {
    for command in commands {
        print_line(command.line(args)?);
        if args.all_transports {
            for candidate in transports::candidates(command) {
                print_line(candidate.line(args)?);
            }
        }
    }
    Ok(())
}

impl Series<'_> {
    fn file(&self, command: &CheckCommand, extension: &str) -> PathBuf {
        self.folder.join(command.file_stem()).with_extension(extension)
    }

    /// The output of the ranks goes to a log, because it is full of backtraces.
    fn open_log(&self, command: &CheckCommand) -> Result<Transcript> {
        let log = self.file(command, "log");
        Transcript::append_to(&log)
            .map_err(|error| Error::system(format!("cannot write {}: {error}", log.display())))
    }

    /// Adds the checks that `--all-transports` asks for. They follow those of the default transports.
    fn with_transports(&self, mut commands: Vec<CheckCommand>) -> Result<Vec<CheckCommand>> {
        if self.args.all_transports {
            for command in commands.clone() {
                let log = self.open_log(&command)?;
                commands.extend(transports::working(&command, self.args, &log, self.interrupts)?);
            }
        }
        Ok(commands)
    }

    /// Runs one check. It gets an equal share of the time that is left for `remaining_checks`.
    fn supervise(&self, command: &CheckCommand, remaining_checks: usize) -> Result<SupervisedRun> {
        let Self { args, interrupts, .. } = *self;
        let deadline = self.deadline.map(|end| {
            let now = SystemTime::now();
            now + end.duration_since(now).unwrap_or_default() / remaining_checks as u32
        });
        let line = command.line(args)?;
        print_to_stderr(format!("$ {line}"));
        let transcript = &self.open_log(command)?;
        let launches =
            OwnLauncher { command, args, transcript, interrupts }.launch_all(deadline)?;
        if interrupts.status().is_some() {
            return Ok(SupervisedRun::default());
        }
        let launches = serde_json::to_string(&launches).expect("launches are plain data");
        let launches_file = programs::temporary_file(&self.folder, &launches)?;

        let mut arguments = self
            .known_option()
            .with(["--keep-going", "--output"])
            .arg(self.file(command, "json"))
            .arg(format!("--{}", own_launch::OUTCOMES_OPTION))
            .arg(launches_file.path());
        if let Some(deadline) = deadline {
            let since_1970 = deadline.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            arguments = arguments.arg(format!("--deadline={}", since_1970.as_millis()));
        }
        if args.resume {
            arguments = arguments.arg("--resume");
        }
        let command = &SupervisedCommand::new(without_kill_delay(line), arguments.words);
        Supervisor { command, transcript: Some(transcript), interrupts, deadline: None }.run()
    }

    fn known_option(&self) -> CommandLine {
        match self.known_file {
            Some(file) => CommandLine::new(["--known"]).arg(file),
            None => CommandLine::default(),
        }
    }

    /// Has the program derive the findings so far from the saved cases of a check that ended early. That
    /// needs no launch. Returns `None` if it fails.
    fn conclude_unfinished(&self, command: &CheckCommand) -> Option<Results> {
        let file = self.file(command, "json");
        let line = command.program_line(self.args).with(self.known_option().words);
        let output = line.arg("--under-supervisor-conclude").arg(&file).command().output().ok()?;
        if !output.status.success() {
            print_to_stderr(String::from_utf8_lossy(&output.stderr).trim_end());
            return None;
        }
        results::read(&file).ok()
    }
}

fn last_error_message(run: &SupervisedRun) -> Option<&str> {
    run.output.lines().rev().find_map(|line| line.strip_prefix("Error: "))
}

/// The error of a check that the program refused to run.
fn usage_error(run: &SupervisedRun) -> Option<Error> {
    if run.status != 2 || run.error.is_some() {
        return None;
    }
    last_error_message(run).map(Error::usage)
}

/// What went wrong in a check, if its findings or a signal do not explain its exit status.
fn error_besides_findings(run: &SupervisedRun, interrupts: &Interrupts) -> Option<Error> {
    if run.error.is_some() {
        return run.error.clone();
    }
    let findings = run.results.as_ref().and_then(|results| results.findings.as_deref());
    let is_explained = findings
        .is_some_and(|findings| run.status == 0 || failures::of_findings(findings).is_some());
    if is_explained || interrupts.status().is_some() {
        return None;
    }
    Some(Error::system(last_error_message(run).unwrap_or("the checks left no results")))
}

fn print_results(results: &Results, format: Format) {
    if format == Format::Table {
        print_line(results::check_summary(results));
    }
    for warning in &results.warnings {
        print_to_stderr(format!("Warning: {} [{}]", warning.message, warning.code));
    }
}

/// The most serious among the new findings and the other `errors`.
fn verdict(finished: &[ProgramResults], errors: Vec<Error>) -> Result<()> {
    let mut findings = Vec::new();
    for program in finished {
        findings.extend(program.results.findings.iter().flatten().cloned());
    }
    let all_errors = failures::of_findings(&findings).into_iter().chain(errors);
    match failures::most_serious(all_errors) {
        Some(error) => Err(error),
        None => Ok(()),
    }
}
