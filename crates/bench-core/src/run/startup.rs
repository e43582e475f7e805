//! This module takes a process from its command line to the start of its rank or ranks.
//!
//! The *plan* is the list of cases. It is made before the communication library starts, because it
//! says what the library must provide. The watchdog starts earlier still, so that it can report a
//! hang in the library's start-up.

use super::exit::{report_error_in_turn, report_error_of_host};
use super::invocation::Invocation;
use super::lifecycle::run_rank;
use super::planning::{expected_plan, plan_for_job};
use crate::cli::program::{ParsedCommand, Program};
use crate::host::Launcher;
use crate::output::{Stdout, skipped, warn};
use crate::recovery::heartbeat::Heartbeat;
use crate::recovery::job_place::JobPlace;
use crate::recovery::process::{
    catch_file_size_signal, preserving_signal_handlers, while_printing,
};
use crate::recovery::{hydra, turn, watchdog};
use crate::{
    Benchmark, Error, OutputFile, Plan, Request, Result, Runtime, StartThread, Team, ThreadTeam,
};
use results::Warning;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

impl<R: Runtime> Program<R> {
    /// Runs the program with the process's command line.
    pub fn main(&self) -> ExitCode {
        catch_file_size_signal();
        let arguments: Vec<_> = std::env::args_os().collect();
        let launcher = Launcher::detect();
        turn::set_place(JobPlace::according_to(launcher));
        let outcome = self.run(&arguments, launcher);
        outcome.unwrap_or_else(|error| report_error_in_turn(&error)).into()
    }

    /// Parses a command line, and plans it for `ranks` ranks that have `cpus` CPUs each. Tests use this.
    pub fn plan(&self, words: &[&str], ranks: usize, cpus: usize) -> Result<(&Benchmark<R>, Plan)> {
        let arguments: Vec<_> = words.iter().map(OsString::from).collect();
        match self.parse(&arguments)? {
            ParsedCommand::Run(benchmark, request) => {
                Ok((benchmark, plan_for_job(benchmark, *request, ranks, cpus)?))
            }
            ParsedCommand::Text(text) => Err(Error::usage(text)),
        }
    }

    /// Returns the exit status, or an error that occurred before the ranks could communicate.
    fn run(&self, arguments: &[OsString], launcher: Launcher) -> Result<u8> {
        let (benchmark, parsed) = match self.parse(arguments) {
            Ok(ParsedCommand::Text(text)) => {
                print_on_rank_0(launcher, &text, &[]);
                return Ok(0);
            }
            Ok(ParsedCommand::Run(benchmark, request)) => (benchmark, Ok(*request)),
            Err(error) => (&self.root, Err(error)),
        };
        let request = parsed.clone().unwrap_or_default();
        if let Some(file) = &request.options.conclude {
            conclude_saved_search(benchmark, request.clone(), file)?;
            return Ok(0);
        }
        let timeout = request.options.timeout();
        let heartbeat = Heartbeat::start(launcher.rank);
        watchdog::start(&heartbeat, timeout)?;

        let thread_ranks = R::in_process(&request);
        let ranks = thread_ranks.map_or(launcher.size, |(count, _)| count);
        let plan = parsed.and_then(|request| expected_plan(benchmark, request, ranks, launcher));
        match &plan {
            Ok(plan) if request.options.list => {
                list_cases(benchmark, plan, launcher)?;
                return Ok(0);
            }
            Err(error) if !launcher.started_several() => return Err(error.clone()),
            // Under a launcher the runtime starts even after an error, or other ranks would wait forever.
            _ => {}
        }

        if let Some(library) = (self.library)() {
            if let Some(cause) = library.mismatch() {
                return Ok(report_error_of_host(launcher, &Error::usage(cause)));
            }
            hydra::connect();
        }

        let invocation = Invocation {
            program: self.root.name,
            command: recorded_command(arguments),
            launcher,
            benchmark,
            expected_plan: plan.as_ref().map_err(Clone::clone),
            stdout: Stdout::take(request.format())?,
        };
        match thread_ranks {
            Some((count, start)) if plan.is_ok() => {
                Ok(run_as_threads(&invocation, count, start, &heartbeat, timeout))
            }
            _ => run_as_process(&invocation, &heartbeat),
        }
    }
}

/// The command line without the hidden options that the supervisor adds.
fn recorded_command(arguments: &[OsString]) -> Vec<String> {
    let words = arguments.iter().map(|word| word.to_string_lossy().into_owned());
    words.filter(|word| !word.starts_with("--under-supervisor")).collect()
}

/// Runs this process as one rank, and returns its exit status.
fn run_as_process<R: Runtime>(
    invocation: &Invocation<R>,
    heartbeat: &Arc<Heartbeat>,
) -> Result<u8> {
    let plan = invocation.expected_plan.clone();
    match preserving_signal_handlers(|| R::start(plan.clone().ok())) {
        Ok(runtime) => {
            // Under another library's launcher every process is a team of one, but they still share
            // the launcher's output.
            let team = runtime.team();
            if team.size() > 1 || !invocation.launcher.started_several() {
                turn::set_place(JobPlace { rank: team.rank(), ranks: team.size() });
            }
            Ok(run_rank(invocation, runtime, heartbeat))
        }
        // An error in the request came first, so it is the one to report.
        Err(start_error) => Err(plan.err().unwrap_or(start_error)),
    }
}

/// Runs `count` ranks as threads of this process, and returns the exit status of rank 0.
fn run_as_threads<R: Runtime>(
    invocation: &Invocation<R>,
    count: usize,
    start: StartThread<R>,
    root_heartbeat: &Arc<Heartbeat>,
    timeout: Duration,
) -> u8 {
    let statuses = ThreadTeam::run(count, |team| {
        let heartbeat = if team.rank() == 0 {
            root_heartbeat.attach_to_thread();
            root_heartbeat.clone()
        } else {
            let heartbeat = Heartbeat::start(team.rank());
            watchdog::start(&heartbeat, timeout)
                .unwrap_or_else(|error| watchdog::exit_with_error(error));
            heartbeat
        };
        run_rank(invocation, start(team), &heartbeat)
    });
    statuses[0]
}

/// Concludes a search from the cases in a result file, without starting the library.
fn conclude_saved_search<R>(
    benchmark: &Benchmark<R>,
    request: Request,
    file: &OutputFile,
) -> Result<()> {
    let Some(search) = benchmark.search else {
        return Err(Error::usage(format!("{} has no findings to conclude", benchmark.name)));
    };
    let mut results = results::read(&file.path)?;
    let plan = plan_for_job(benchmark, request, results.environment.ranks.len(), 1)?;
    search.conclude_saved(&plan, &mut results)?;
    file.save(&results)
}

/// Implements `--list`. Each name goes to stdout on a line of its own, and the reasons for skipping
/// cases go to stderr.
fn list_cases<R>(benchmark: &Benchmark<R>, plan: &Plan, launcher: Launcher) -> Result<()> {
    if let Some(search) = benchmark.search {
        let names = search.list(plan)?.join("\n") + "\n";
        print_on_rank_0(launcher, &names, &[]);
        return Ok(());
    }
    let mut names = String::new();
    let mut warnings = Vec::new();
    for case in &plan.cases {
        for record in case.blank_records() {
            names += &record.name;
            names.push('\n');
            if let Some(reason) = &case.skip {
                warnings.push(skipped(&record.name, reason));
            }
        }
    }
    print_on_rank_0(launcher, &names, &warnings);
    Ok(())
}

fn print_on_rank_0(launcher: Launcher, text: &str, warnings: &[Warning]) {
    if launcher.started_several() && launcher.rank != 0 {
        return;
    }
    // It is not an error if the reader has closed the pipe.
    let _ = while_printing(|| std::io::stdout().write_all(text.as_bytes()));
    for warning in warnings {
        warn(warning);
    }
}
