//! This module launches each program's check, and derives the exit status from the findings.
//!
//! A *finding* is one bug in a library, with the cases that show it.

use super::args::{Args, Format};
use super::outputs::{self, ProgramResults};
use super::programs::{self, CheckCommand};
use bench_core::{Error, Interrupts, Result, failures};
use launch::cli::{exit_if_nonzero, print_line, print_to_stderr};
use launch::nodes::announce_launch;
use launch::series::{Lock, unwritable};
use launch::supervisor::{SupervisedCommand, SupervisedRun, Supervisor, Transcript};
use launch::{CommandLine, LaunchContext, program_folder};
use results::Results;
use std::path::Path;

/// By default, Open MPI waits for a second after every crash before it kills the other ranks.
const OPEN_MPI_KILL_DELAY: &str = "OMPI_MCA_odls_base_sigkill_timeout";

pub fn run(args: &Args) -> Result<()> {
    if !args.launch.dry_run {
        outputs::check_writable(args)?;
    }
    let commands = programs::choose(args, &program_folder()?)?;
    announce_launch(&args.launch, &LaunchContext::current(), &[]);
    if args.launch.dry_run {
        for command in &commands {
            print_line(&command.line);
        }
        return Ok(());
    }
    let mut known = None;
    if let Some(original) = &args.known {
        known = Some(programs::copy_known_findings(original, &args.output_dir, &commands)?);
    }
    let lock = Lock::folder(&args.output_dir)?;
    let folder = outputs::prepare_folder(&args.output_dir)
        .map_err(|error| unwritable(&args.output_dir, &error))?;
    let interrupts = Interrupts::catch()?;

    let mut finished = Vec::new();
    let mut errors = Vec::new();
    for command in &commands {
        if interrupts.status().is_some() {
            break;
        }
        let file = folder.join(command.file_stem).with_extension("json");
        let log = file.with_extension("log");
        let known_file = known.as_ref().map(|copy| copy.path());
        let run = supervise(command, &file, &log, known_file, &interrupts)?;
        if let Some(error) = usage_error(&run) {
            errors.push(error);
            continue;
        }
        if let Some(error) = error_besides_findings(&run, &interrupts) {
            errors.push(Error { message: format!("{error}; see {}", log.display()), ..error });
        }
        if let Some(results) = run.results {
            print_results(&results, args.format);
            finished.push(ProgramResults { file, results });
        }
    }

    let verdict = verdict(&finished, errors);
    let written = outputs::write(args, &finished, verdict.as_ref().err());
    // Exiting runs no destructors, and would leave these two files behind.
    drop(known);
    drop(lock);
    exit_if_nonzero(interrupts.status().unwrap_or(0));
    verdict.and(written)
}

/// Runs one check. The output of the ranks goes to `log`, because it is full of backtraces.
fn supervise(
    check: &CheckCommand,
    result_file: &Path,
    log: &Path,
    known_file: Option<&Path>,
    interrupts: &Interrupts,
) -> Result<SupervisedRun> {
    print_to_stderr(format!("$ {}", check.line));
    let kill_delay = std::env::var_os(OPEN_MPI_KILL_DELAY).unwrap_or("0".into());
    let line = check.line.clone().set(OPEN_MPI_KILL_DELAY, kill_delay);
    let mut arguments = CommandLine::new(["--keep-going", "--output"]).arg(result_file);
    if let Some(file) = known_file {
        arguments = arguments.arg("--known").arg(file);
    }
    let transcript = Transcript::append_to(log)
        .map_err(|error| Error::system(format!("cannot write {}: {error}", log.display())))?;
    let command = &SupervisedCommand::new(line, arguments.words);
    Supervisor { command, transcript: Some(&transcript), interrupts, deadline: None }.run()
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
