//! One launch, from the command line to the exit status.

mod admission;

pub(crate) use admission::plan;

use crate::cli::{Asked, DEFAULT_TIMEOUT, Invocation};
use crate::clock::{Grain, Monotonic};
use crate::driver::Driver;
use crate::host::{environment, launcher::Launched};
use crate::output::journal::{self, Encoding, OutputFile};
use crate::output::{Console, keep_stdout, say};
use crate::results::{Results, SCHEMA};
use crate::signals::keeping_signals;
use crate::warning::Doubt;
use crate::watchdog::{Watch, guard_finalize};
use crate::{Conclusion, Error, Format, Plan, Program, Ranks, Result, Runtime, Site, team};
use crate::{StartThread, Team};
use std::io::Write;
use std::{ffi::OsString, fs::File, sync::Arc, time::SystemTime};

pub(crate) fn run<R: Runtime>(program: &Program<R>, arguments: Vec<OsString>) -> u8 {
    let launched = Launched::detect();
    let planned = match program.parse(&arguments) {
        Ok(Asked::Text(text)) => return print_once(launched, &text),
        Ok(Asked::Run(invocation)) => {
            first_plan(&invocation, launched).map(|plan| (*invocation, plan))
        }
        Err(error) => Err(error),
    };
    let command = arguments.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let job = Job {
        program: program.name(),
        command,
        launched,
        watch: Arc::new(Watch::new(launched.rank)),
    };
    let outcome = match planned {
        Ok((invocation, plan)) if invocation.options.list => {
            let records = plan.cases.iter().flat_map(|case| case.spec().blank_records());
            Ok(print_once(launched, &records.map(|record| record.name + "\n").collect::<String>()))
        }
        // Under a launcher the runtime starts even so: the ranks must agree, or some would wait.
        Err(error) if !launched.several() => Err(error),
        planned => job.start(planned, &|| program.parse(&arguments)),
    };
    outcome.unwrap_or_else(|error| report(&error))
}

fn report(error: &Error) -> u8 {
    say(format_args!("Error: {error}"));
    error.status()
}

fn print_once(launched: Launched, text: &str) -> u8 {
    if launched.rank == 0 || !launched.several() {
        // A reader that has left is no error.
        let _ = std::io::stdout().write_all(text.as_bytes());
    }
    0
}

/// The plan for the likeliest launch. It finds bad arguments, and what start-up must provide.
fn first_plan<R: Runtime>(invocation: &Invocation<R>, launched: Launched) -> Result<Plan<R>> {
    let cpus = invocation.options.cpus.as_ref().map_or_else(usable_cpus, |cpus| cpus.len());
    let mut plan = plan(invocation, launched.size, cpus)?;
    if invocation.options.list {
        let least = match plan.ranks {
            Ranks::Exactly(ranks) | Ranks::AtLeast(ranks) => ranks,
            Ranks::Pairs => 2,
        };
        if launched.size < least {
            plan = admission::plan(invocation, least, cpus / least)?;
        }
    } else if !launched.several() {
        admission::memory(&plan, 1)?;
    }
    Ok(plan)
}

/// The CPUs in this process's mask, or fewer under a cgroup's CPU quota.
fn usable_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[derive(Clone)]
struct Job {
    program: &'static str,
    command: Vec<String>,
    launched: Launched,
    watch: Arc<Watch>,
}

impl Job {
    /// Starts the runtime, runs, and shuts down. An error that is returned came before all that.
    fn start<R: Runtime>(
        &self,
        planned: Result<(Invocation<R>, Plan<R>)>,
        parse_again: &(dyn Fn() -> Result<Asked<R>> + Sync),
    ) -> Result<u8> {
        let invocation = planned.as_ref().ok().map(|(invocation, _)| invocation);
        self.watch.guard(invocation.and_then(|i| i.options.timeout).unwrap_or(DEFAULT_TIMEOUT))?;
        let stdout = keep_stdout(invocation.map_or(Format::Table, Invocation::format))?;
        let (runtime, invocation) = match planned {
            Ok((invocation, plan)) => match R::in_process(&plan.options) {
                Some(ranks) => return Ok(self.start_threads(ranks, parse_again, stdout)),
                None => (keeping_signals(|| R::start(&plan.options))?, Ok(invocation)),
            },
            Err(error) => match keeping_signals(|| R::start(&R::Options::default())) {
                Ok(runtime) => (runtime, Err(error)),
                Err(_) => return Err(error),
            },
        };
        Ok(self.serve(runtime, invocation, stdout))
    }

    /// Runs each rank on a thread, with its own reading of the arguments and its own watchdog.
    fn start_threads<R: Runtime>(
        &self,
        (ranks, start): (usize, StartThread<R>),
        parse_again: &(dyn Fn() -> Result<Asked<R>> + Sync),
        stdout: File,
    ) -> u8 {
        let statuses = team::Threads::run(ranks, |team| {
            let Ok(Asked::Run(invocation)) = parse_again() else {
                unreachable!("these arguments have been read before")
            };
            let mut job = self.clone();
            if team.rank() > 0 {
                job.watch = Arc::new(Watch::new(team.rank()));
                let timeout = invocation.options.timeout.unwrap_or(DEFAULT_TIMEOUT);
                job.watch.guard(timeout).unwrap_or_else(|error| team.abort(report(&error)));
            }
            let stdout = stdout.try_clone().expect("a process that has just begun has descriptors");
            job.serve(start(team), Ok(*invocation), stdout)
        });
        statuses[0]
    }

    /// One rank's life, from its runtime's start to its exit status.
    fn serve<R: Runtime>(
        &self,
        mut runtime: R,
        invocation: Result<Invocation<R>>,
        stdout: File,
    ) -> u8 {
        let rank = runtime.team().rank();
        self.watch.set_rank(rank);
        self.watch.enter("set-up");

        let outcome = self.run(&mut runtime, invocation, stdout);
        let team = runtime.team();
        if let Err(error) = &outcome
            && !error.shared
            && team.size() > 1
        {
            report(error);
            journal::rescue(&error.message, true);
            team.abort(error.status());
        }
        self.watch.set_case(None);
        self.watch.enter("save");
        let saved =
            team.agree(if rank == 0 { journal::close(outcome.as_ref().err()) } else { Ok(()) });
        let mut errors: Vec<_> = [outcome.err(), saved.err()].into_iter().flatten().collect();
        errors.dedup_by(|a, b| a.message == b.message);
        for error in errors.iter().filter(|_| rank == 0) {
            report(error);
        }
        let status = errors.first().map_or(0, Error::status);
        // A launcher may kill rank 0 as soon as another rank exits, so they wait for its last word.
        team.barrier();
        self.watch.enter("finalize");
        guard_finalize(status);
        runtime.finish();
        status
    }

    fn run<R: Runtime>(
        &self,
        runtime: &mut R,
        invocation: Result<Invocation<R>>,
        stdout: File,
    ) -> Result<()> {
        let team = runtime.team();
        team::conformance(team)?;
        admission::same_arguments(team, &self.command)?;
        let mut invocation = team.agree(invocation)?;
        let options = &invocation.options;
        let site = Site::survey(team, options.cpus.as_deref())?;
        self.watch.set_site(&site);
        if site.capacity() == 0 {
            team.share_cpus();
        }
        let quota = if options.cpus.is_some() { usize::MAX } else { usable_cpus() };
        let cpus = team.exchange(&quota).into_iter().fold(site.capacity(), usize::min);
        let mut plan = team.agree(plan(&invocation, team.size(), cpus))?;
        let library = runtime.describe().library;
        team.agree(admission::ranks(plan.ranks, team.size(), self.launched, library.as_deref()))?;
        admission::same_plan(team, &plan)?;
        team.agree(admission::memory(&plan, site.local_ranks().count()))?;
        let files = if team.rank() == 0 { &options.output[..] } else { &[] };
        team.agree(files.iter().try_for_each(OutputFile::try_out))?;

        let attached = runtime.attach(&plan.options, &site);
        runtime.team().agree(attached)?;
        if let Some(backend) = runtime.chosen_backend() {
            let team = runtime.team();
            invocation.options.backend = Some(backend.to_owned());
            plan = team.agree(admission::plan(&invocation, team.size(), cpus))?;
            team.agree(admission::memory(&plan, site.local_ranks().count()))?;
        }
        runtime.team().agree(admission::runtime(&plan, runtime))?;
        self.measure(runtime, &invocation, plan, &site, stdout)
    }

    fn measure<R: Runtime>(
        &self,
        runtime: &R,
        invocation: &Invocation<R>,
        mut plan: Plan<R>,
        site: &Site,
        stdout: File,
    ) -> Result<()> {
        let (team, options) = (runtime.team(), &invocation.options);
        let grain = team.agree(Grain::of(&Monotonic))?;
        let mut description = runtime.describe();
        let environment = environment::capture(team, site, grain, &description);
        let mut warnings = std::mem::take(&mut plan.warnings);
        warnings.append(&mut description.warnings);
        warnings.extend(cfg!(debug_assertions).then(|| Doubt::DebugBuild.into()));
        if self.launched.several() && (team.size() == 1 || R::in_process(&plan.options).is_some()) {
            warnings.push(Doubt::IndependentCopies { copies: self.launched.size }.into());
        }
        let results = Results {
            schema: SCHEMA.to_owned(),
            program: self.program.to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command: self.command.clone(),
            label: options.label.clone(),
            started: SystemTime::UNIX_EPOCH.elapsed().ok().map(|since| since.as_secs()),
            environment,
            warnings,
            ..Results::default()
        };
        let console =
            (team.rank() == 0).then(|| open_output(invocation, &mut plan, results, stdout));
        let mut console = team.agree(console.transpose())?;

        let settings = options.settings(plan.samples, invocation.drop_in.is_some());
        let driver = Driver { team, site, clock: &Monotonic, grain, watch: &self.watch, settings };
        let outcome = match &mut console {
            Some(console) => driver.run(runtime, &plan.cases, console),
            None => driver.run(runtime, &plan.cases, &mut Vec::new()),
        };
        match (outcome, &mut console) {
            (Err(error), _) if !error.shared && team.size() > 1 => Err(error),
            (outcome, Some(console)) => team.agree(conclude(&plan, outcome, console)),
            (_, None) => team.agree(Ok(())),
        }
    }
}

/// Opens rank 0's journal and console.
fn open_output<R: Runtime>(
    invocation: &Invocation<R>,
    plan: &mut Plan<R>,
    results: Results,
    stdout: File,
) -> Result<Console> {
    let (format, files) = (invocation.format(), invocation.options.output.clone());
    let copy =
        stdout.try_clone().map_err(|error| Error::system(format!("cannot use stdout: {error}")))?;
    let mut console =
        Console::new(copy, plan.cases.len(), !files.is_empty() || plan.conclude.is_some());
    results.warnings.iter().for_each(|warning| console.warn(warning));
    let mut at_the_end = None;
    match (format, plan.classic.take()) {
        (Format::Json, _) => at_the_end = Some((stdout, Encoding::Json)),
        (Format::Csv, _) => at_the_end = Some((stdout, Encoding::Csv)),
        (Format::Classic, Some(classic)) => console.start_classic(classic)?,
        _ => {
            let specs: Vec<_> = plan.cases.iter().map(|case| case.spec()).collect();
            console.start_table(&specs, &results.environment);
        }
    }
    journal::open(results, files, at_the_end);
    Ok(console)
}

/// Rank 0's last word on a run. `outcome` says whether every case was reached.
fn conclude<R: Runtime>(
    plan: &Plan<R>,
    outcome: Result<bool>,
    console: &mut Console,
) -> Result<()> {
    let conclusion = journal::with(|journal| {
        journal.results.complete = outcome == Ok(true);
        let conclude = plan.conclude.as_ref().filter(|_| journal.results.complete)?;
        let conclusion = conclude(&journal.results);
        journal.results.warnings.extend_from_slice(&conclusion.warnings);
        Some(conclusion)
    });
    let Conclusion { text, warnings, failure } = conclusion.flatten().unwrap_or_default();
    let error = outcome.err().or(failure);
    let printed = console.finish(&text, error.as_ref());
    warnings.iter().for_each(|warning| console.warn(warning));
    error.map_or(printed, Err)
}
