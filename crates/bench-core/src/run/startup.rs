//! One process, from its command line to the start of its ranks.

use crate::cli::program::{Asked, Program};
use crate::host::Launcher;
use crate::output::{Stdout, skipped, warn};
use crate::recovery::heartbeat::Heartbeat;
use crate::recovery::process::{keeping_signals, printing, survive_size_limit};
use crate::run::lifecycle::{Lifecycle, plan, refuse_unstarted, report, usable_cpus};
use crate::{Benchmark, Error, Job, Plan, Request, Result, Runtime, Team, ThreadTeam};
use crate::{plan::preflight, recovery::hydra, recovery::watchdog};
use std::{ffi::OsString, io::Write, process::ExitCode};

impl<R: Runtime> Program<R> {
    /// Runs the process's command line.
    pub fn main(&self) -> ExitCode {
        survive_size_limit();
        let arguments: Vec<_> = std::env::args_os().collect();
        self.run(&arguments, Launcher::detect()).unwrap_or_else(|error| report(&error)).into()
    }

    /// The benchmark and plan for a command line on `ranks` ranks of `cpus` CPUs, for tests.
    pub fn plan(&self, words: &[&str], ranks: usize, cpus: usize) -> Result<(&Benchmark<R>, Plan)> {
        match self.parse(&Vec::from_iter(words.iter().map(OsString::from)))? {
            Asked::Run(benchmark, request) => {
                Ok((benchmark, resolve(benchmark, *request, ranks, cpus)?))
            }
            Asked::Text(text) => Err(Error::usage(text)),
        }
    }

    /// Returns the exit status, or an error that came before the ranks could agree on one.
    fn run(&self, arguments: &[OsString], launcher: Launcher) -> Result<u8> {
        let (benchmark, request) = match self.parse(arguments) {
            Ok(Asked::Text(text)) => return Ok(print_once(launcher, &text, &[])),
            Ok(Asked::Run(benchmark, request)) => (benchmark, Ok(*request)),
            Err(error) => (&self.root, Err(error)),
        };
        let asked = request.clone().unwrap_or_default();
        let (timeout, heartbeat) = (asked.options.timeout(), Heartbeat::start(launcher.rank));
        watchdog::start(&heartbeat, timeout)?;
        let in_process = R::in_process(&asked);
        let ranks = in_process.map_or(launcher.size, |(ranks, _)| ranks);
        let plan = request.and_then(|request| expected_plan(benchmark, request, ranks, launcher));
        match &plan {
            Ok(plan) if asked.options.list => return list(benchmark, plan, launcher),
            // Under a launcher the runtime starts even so: the ranks must agree, or some would wait.
            Err(error) if !launcher.several() => return Err(error.clone()),
            _ => {}
        }

        if let Some(library) = (self.library)() {
            if let Some(cause) = library.mismatch() {
                return Ok(refuse_unstarted(launcher, &Error::usage(cause)));
            }
            hydra::connect();
        }

        let words = arguments.iter().map(|word| word.to_string_lossy().into_owned());
        let command = words.filter(|word| !word.starts_with("--under-supervisor")).collect();
        let (program, stdout) = (self.root.name, Stdout::take(asked.format())?);
        let plan = plan.as_ref().map_err(Clone::clone);
        let lifecycle = Lifecycle { program, command, launcher, benchmark, plan, stdout };
        let Some((ranks, start)) = in_process.filter(|_| lifecycle.plan.is_ok()) else {
            let runtime = keeping_signals(|| R::start(lifecycle.plan.clone().ok()));
            let runtime = runtime.map_err(|error| lifecycle.plan.clone().err().unwrap_or(error))?;
            return Ok(lifecycle.run(runtime, &heartbeat));
        };
        let statuses = ThreadTeam::run(ranks, |team| {
            let own =
                if team.rank() == 0 { heartbeat.clone() } else { Heartbeat::start(team.rank()) };
            own.adopt_thread();
            if team.rank() > 0 {
                watchdog::start(&own, timeout).unwrap_or_else(|error| watchdog::give_up(error));
            }
            lifecycle.run(start(team), &own)
        });
        Ok(statuses[0])
    }
}

fn resolve<R>(
    benchmark: &Benchmark<R>,
    mut request: Request,
    ranks: usize,
    cpus: usize,
) -> Result<Plan> {
    request.job = Job { ranks, cpus: cpus.max(1), ..Job::default() };
    request.job.backend = (benchmark.backend)(&request)?;
    plan(benchmark, request)
}

/// The plan for the job that the launcher's variables describe. It is made before the runtime
/// starts, since it says what start-up must provide, and so that a refusal needs no library.
fn expected_plan<R>(
    benchmark: &Benchmark<R>,
    request: Request,
    ranks: usize,
    launcher: Launcher,
) -> Result<Plan> {
    let (options, least) = (request.options.clone(), benchmark.ranks.least());
    let cpus = options.cpus.as_ref().map_or_else(usable_cpus, Vec::len);
    if options.list && ranks < least {
        return resolve(benchmark, request, least, cpus / least);
    }
    let plan = resolve(benchmark, request, ranks, cpus)?;
    if !options.list && !launcher.several() {
        preflight::memory(&plan, 0, &[0])?;
    }
    Ok(plan)
}

/// Names go to stdout, alone on their lines. Why a case cannot run goes to stderr.
fn list<R>(benchmark: &Benchmark<R>, plan: &Plan, launcher: Launcher) -> Result<u8> {
    if let Some(search) = benchmark.search {
        return Ok(print_once(launcher, &(search.list(plan)?.join("\n") + "\n"), &[]));
    }
    let (mut names, mut skips) = (String::new(), Vec::new());
    for case in &plan.cases {
        for record in case.blank_records() {
            skips.extend(case.skip.iter().map(|reason| skipped(&record.name, reason)));
            names += &(record.name + "\n");
        }
    }
    Ok(print_once(launcher, &names, &skips))
}

fn print_once(launcher: Launcher, text: &str, warnings: &[results::Warning]) -> u8 {
    if launcher.rank == 0 || !launcher.several() {
        // A reader that has left is no error.
        let _ = printing(|| std::io::stdout().write_all(text.as_bytes()));
        warnings.iter().for_each(warn);
    }
    0
}
