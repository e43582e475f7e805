//! One rank, from the start of its runtime to its exit status.

use crate::clock::{ClockLimits, Monotonic};
use crate::host::{Launcher, Wish, rank_record};
use crate::measure::controls::{self, Controls};
use crate::output::journal::{self, Opening};
use crate::output::{Console, Rows, Stdout, Table};
use crate::recovery::heartbeat::{Allowance, Heartbeat};
use crate::recovery::resume::{self, Earlier};
use crate::run::{Event, StoppingRule, Trials, run_cases};
use crate::search::Conclude;
use crate::{Benchmark, Conclusion, Format, Job, Plan, Rank, Request, Runtime, Topology};
use crate::{Case, Options, OutputFile, OutputLocks, recovery::process::say};
use crate::{Collective, Error, ErrorKind, FollowUp, JobError, Result, Team};
use crate::{
    plan::preflight, recovery::case_log, recovery::failures, recovery::hydra, recovery::watchdog,
    team,
};
use results::{Environment, Results, SCHEMA, Warning, WarningCode};
use std::{sync::Arc, time::SystemTime};

pub struct Lifecycle<'a, R: 'static> {
    pub program: &'static str,
    pub command: Vec<String>,
    pub launcher: Launcher,
    pub benchmark: &'a Benchmark<R>,
    /// For the job that was expected.
    pub plan: Result<&'a Plan>,
    pub stdout: Stdout,
}

/// Prints an error, and returns its status.
pub fn report(error: &Error) -> u8 {
    say(format_args!("Error: {error}"));
    error.status()
}

/// The same for ranks that cannot talk. One on each host prints, and the others give it time to.
pub fn refuse_unstarted(launcher: Launcher, error: &Error) -> u8 {
    if !launcher.several() || launcher.is_first_on_host {
        return report(error);
    }
    // SAFETY: this installs no handler. The launcher may then end this process with no more said.
    unsafe { libc::signal(libc::SIGTERM, libc::SIG_DFL) };
    std::thread::sleep(std::time::Duration::from_millis(500));
    error.status()
}

/// The CPUs in this process's mask, or fewer under a cgroup's CPU quota.
pub fn usable_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn plan<R>(benchmark: &Benchmark<R>, request: Request) -> Result<Plan> {
    benchmark.plan(request).and_then(|plan| preflight::size(&plan).map(|()| plan))
}

fn lock_outputs(options: &Options, results: &Results) -> Result<OutputLocks> {
    // Independent copies of one launch have their own warning, and must not refuse each other.
    if results.warnings.iter().any(|warning| warning.code == WarningCode::IndependentCopies) {
        return Ok(OutputLocks::default());
    }
    match OutputLocks::take(&options.output) {
        // Rank 0 of the launch that died may not have gone yet.
        Err(_) if options.relaunch => Ok(OutputLocks::default()),
        locks => locks,
    }
}

impl<R: Runtime> Lifecycle<'_, R> {
    pub fn run(&self, mut runtime: R, heartbeat: &Arc<Heartbeat>) -> u8 {
        let is_root = runtime.team().rank() == 0;
        heartbeat.activity().rank = runtime.team().rank();
        heartbeat.enter("set-up");
        let (outcome, team) = (self.set_up_and_measure(&mut runtime, heartbeat), runtime.team());
        let error = outcome.err().map(|failure| match failure {
            JobError::Shared(error) => error.0,
            JobError::Local(error) if self.ends_in_order(team) => error.at(heartbeat.place()),
            JobError::Local(error) => {
                let error = error.at(heartbeat.place());
                report(&error);
                journal::rescue(&error, true);
                hydra::end_job(error.status());
                team.abort(error.status())
            }
        });
        heartbeat.activity().case = None;
        heartbeat.enter_with("save", Allowance::PRINTING);
        let saved = team.agree(if is_root { journal::close(error.as_ref()) } else { Ok(()) });
        let mut errors: Vec<_> =
            error.into_iter().chain(saved.err().map(|error| error.0)).collect();
        errors.dedup_by(|a, b| a.message == b.message);
        for error in errors.iter().filter(|_| is_root) {
            // Under another library's launcher, every process is a rank 0 with the same refusal.
            let is_twin = team.size() == 1 && error.kind == ErrorKind::Usage;
            _ = if is_twin { refuse_unstarted(self.launcher, error) } else { report(error) };
        }
        let status = errors.first().map_or(0, Error::status);
        // A launcher may kill rank 0 as soon as another rank exits, so they wait for its last word.
        team.barrier();
        // Finalize may wait for the launcher, and that for its reader. Other hosts cannot see this.
        let is_far = !is_root && !heartbeat.activity().neighbours.includes(0);
        heartbeat.enter_with("finalize", Allowance::for_work(0.0, 0, is_far));
        watchdog::guard_finalize(status);
        runtime.finish();
        status
    }

    fn is_supervised(&self) -> bool {
        self.plan.as_ref().is_ok_and(|plan| plan.request.options.under_supervisor.is_some())
    }

    /// Whether one rank's error is the end of the run, and leaves no other rank waiting.
    fn ends_in_order(&self, team: &dyn Team) -> bool {
        team.size() == 1 && !self.is_supervised()
    }

    fn set_up_and_measure(&self, runtime: &mut R, heartbeat: &Arc<Heartbeat>) -> Collective<()> {
        let team = runtime.team();
        team::conformance(team)?;
        preflight::same_arguments(team, &self.command)?;
        let expected = team.agree(self.plan.clone())?;
        let (request, options) = (&*expected.request, &expected.request.options);
        let threads = expected.runnable().map(|case| case.threads).max().unwrap_or(1);
        let is_paired = self.benchmark.ranks.least() == 2;
        let survey = |team: &dyn Team, gpu: Option<&str>| {
            let wish = Wish { threads, is_paired, placement: None };
            Topology::survey(team, options.cpus.as_deref(), gpu, wish)
        };
        let topology = &survey(team, None)?;
        heartbeat.activity().neighbours = topology.neighbours();
        heartbeat.activity().ranks = team.size();
        if topology.threads_per_rank() == 0 {
            team.share_cpus();
        }
        let (rule, library) = (self.benchmark.ranks.under(request), runtime.describe().library);
        team.agree(preflight::ranks(rule, team.size(), self.launcher, library.as_deref()))?;
        let mut files = options.output.iter().filter(|_| team.rank() == 0);
        team.agree(files.try_for_each(OutputFile::try_out))?;

        let backend = runtime.attach(request, topology)?.unwrap_or(request.job.backend.clone());
        let (team, gpu) = (runtime.team(), runtime.describe().gpu_address);
        let has_gpus = team.exchange(&gpu.is_some()).contains(&true);
        let near_gpus = has_gpus.then(|| survey(team, gpu.as_deref())).transpose()?;
        let topology = near_gpus.as_ref().unwrap_or(topology);
        let quota = if options.cpus.is_some() { usize::MAX } else { usable_cpus() };
        let cpus = team.exchange(&quota).into_iter().fold(topology.threads_per_rank(), usize::min);
        let job = Job { ranks: team.size(), cpus: cpus.max(1), is_crowded: cpus == 0, backend };
        let replan = || plan(self.benchmark, Request { job: job.clone(), ..request.clone() });
        let corrected = team.agree((job != request.job).then(replan).transpose())?;
        let plan = corrected.as_ref().unwrap_or(expected);
        preflight::same_plan(team, plan)?;
        team.agree(preflight::memory(plan, team.rank(), &Vec::from_iter(topology.local_ranks())))?;
        runtime.admit(plan)?;

        let (clock, verify) = (&Monotonic, !options.no_verify);
        let clock_limits = team.agree(ClockLimits::of(clock))?;
        self.measure(
            runtime,
            plan,
            &Rank { team, topology, clock, clock_limits, verify, heartbeat },
        )
    }

    fn measure(&self, runtime: &R, plan: &Plan, rank: &Rank) -> Collective<()> {
        let mut results = self.blank_results(runtime, plan, rank);
        results::variables::screen(&mut results);
        let is_timed = self.benchmark.search.is_none();
        let mut controls = is_timed.then(|| Controls::before_first_case(rank));
        rank.heartbeat.enter_with("set-up", Allowance::PRINTING);
        let is_root = rank.team.rank() == 0;
        let console = is_root.then(|| self.open_output(plan, results, controls.as_mut()));
        plan.request.options.case_log().inspect(|log| case_log::adopt(log));
        watchdog::guard_cases(rank.team.rank(), self.is_supervised());
        let (mut console, earlier) = rank.team.agree(console.transpose())?.unzip();
        let earlier = earlier.unwrap_or_default().cases;
        let Benchmark { conclude, search, .. } = self.benchmark;
        let outlives_reader = !plan.request.options.output.is_empty() || conclude.is_some();
        let mut emit = |event: Event| {
            watchdog::on(rank.heartbeat, event);
            let Some(console) = &mut console else { return Ok(true) };
            let saved = journal::on(event);
            let printed = if search.is_some() { Ok(()) } else { console.on(event) };
            printed.and(saved).map(|()| console.stdout.has_reader() || outlives_reader)
        };
        let prepare =
            &|case, workers: &mut crate::Workers| (self.benchmark.prepare)(case, runtime, workers);
        let mut verdict = None;
        let mut outcome = match search {
            None => {
                run_cases(rank, &plan.cases, &earlier, prepare, StoppingRule::of(plan), &mut emit)
            }
            Some(search) => {
                let earlier = Vec::from_iter(earlier.into_iter().flatten().flatten());
                emit(Event::CaseRecalled(0, &plan.cases[0], &earlier))?;
                let trials = &mut Trials { rank, earlier, emit: &mut emit };
                search.run(plan, runtime, trials).map(|own| verdict = own).map(|()| true)
            }
        };
        if let Some(controls) = &controls
            && outcome.is_ok()
        {
            let after = controls::measure(rank);
            if is_root {
                journal::with_results(|results| controls.record_end(&after, results));
            }
        }
        if let (Ok(true), Some(follow_up)) = (&outcome, self.benchmark.follow_up) {
            let job = FollowUp { plan, rank, runtime, prepare: self.benchmark.prepare };
            outcome = follow_up(&job).map(|()| true);
        }
        let outcome = match outcome {
            Err(JobError::Local(error)) if self.ends_in_order(rank.team) => {
                Err(error.at(rank.heartbeat.place()))
            }
            Err(JobError::Shared(error)) => Err(error.0),
            outcome => Ok(outcome?),
        };
        rank.heartbeat.activity().case = None;
        let concluded =
            console.map_or(Ok(()), |console| self.conclude(plan, outcome, verdict, console));
        Ok(rank.team.agree(concluded)?)
    }

    /// Collective; they are whole on rank 0 only.
    fn blank_results(&self, runtime: &R, plan: &Plan, rank: &Rank) -> Results {
        let description = runtime.describe();
        let mut warnings = [&plan.warnings[..], &description.warnings].concat();
        if cfg!(debug_assertions) && self.benchmark.search.is_none() {
            let message = "this is a debug build, so its figures are too low; build with --release";
            warnings.push(Warning::new(WarningCode::DebugBuild, message));
        }
        let is_cut_off = rank.team.size() == 1 || R::in_process(&plan.request).is_some();
        if self.launcher.several() && is_cut_off {
            let message = format!(
                "the launcher started {} copies that do not communicate, and each prints its own \
                 figures; start this run without a launcher",
                self.launcher.size
            );
            warnings.push(Warning::new(WarningCode::IndependentCopies, message));
        }
        let environment = Environment {
            library: description.library,
            runtime: description.runtime,
            variables: results::variables::recorded(),
            launcher: plan.request.options.launched_by.clone(),
            distance: (rank.team.size() > 1).then(|| rank.topology.distance()),
            clock_cost: Some(rank.clock_limits.cost),
            clock_resolution: Some(rank.clock_limits.resolution),
            page_size: Some(procfs::page_size()),
            caches: crate::host::cache_sizes(rank.topology.cpus()[0]),
            controls: Default::default(),
            ranks: rank.team.collect(&rank_record(rank.topology, description.gpu)),
        };
        Results {
            schema: SCHEMA.to_owned(),
            program: self.program.to_owned(),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command: self.command.clone(),
            label: plan.request.options.label.clone(),
            started: SystemTime::UNIX_EPOCH.elapsed().ok().map(|since| since.as_secs()),
            environment,
            warnings,
            ..Results::default()
        }
    }

    fn open_output(
        &self,
        plan: &Plan,
        mut results: Results,
        controls: Option<&mut Controls>,
    ) -> Result<(Console, Earlier)> {
        let locks = lock_outputs(&plan.request.options, &results)?;
        let is_search = self.benchmark.search.is_some();
        let earlier = resume::recall(plan, is_search, &mut results)?;
        if !is_search {
            results.not_reached = Some(plan.cases.iter().flat_map(Case::record_names).collect());
        }
        if let Some(controls) = controls {
            controls.record_start(&mut results);
        }
        let rows = match (plan.request.format(), self.benchmark.classic) {
            (Format::Json | Format::Csv, _) => Rows::None,
            (Format::Classic, Some(classic)) => Rows::Classic(classic(plan)),
            _ => Rows::Table(Table::new(&plan.cases, &results.environment)),
        };
        let (stdout, cases) = (self.stdout.clone(), plan.cases.len());
        let console = Console::open(stdout, rows, cases, &results.warnings, earlier.printed)?;
        if !plan.request.options.relaunch {
            for other_run in &earlier.other_runs {
                say(format_args!("{}", other_run.opening_note()));
            }
        }
        let earlier_results = earlier.other_runs.clone();
        let opening = Opening { results, printed: earlier.printed, earlier_results, locks };
        journal::open(opening, &plan.request, self.stdout.clone())?;
        Ok((console, earlier))
    }

    /// Rank 0's last word on a run. `outcome` says whether every case was reached, and `verdict`
    /// is a search's.
    fn conclude(
        &self,
        plan: &Plan,
        outcome: Result<bool>,
        verdict: Option<Conclude>,
        mut console: Console,
    ) -> Result<()> {
        let (is_whole, mut error) = (outcome == Ok(true), outcome.err());
        let conclusion = journal::with_results(|results| {
            error = failures::of_run(&results.cases, error.take());
            results.complete = is_whole && error.is_none();
            let conclusion = match verdict {
                Some(verdict) => {
                    error = None;
                    verdict(results)
                }
                None => self.benchmark.conclude.filter(|_| is_whole)?(&plan.request, results),
            };
            results.warnings.extend_from_slice(&conclusion.warnings);
            Some(conclusion)
        });
        let Conclusion { text, warnings, failure } = conclusion.flatten().unwrap_or_default();
        let error = error.or(failure);
        let printed = console.finish(&text, error.as_ref());
        console.warn(&warnings);
        error.map_or(printed, Err)
    }
}
