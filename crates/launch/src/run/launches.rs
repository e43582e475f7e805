//! This module launches a benchmark several times, for `farside run --launches`.
//!
//! The launches form a *series* with a single *step*, which is the benchmark's command. A
//! *manifest* file lists them, so that a launch that leaves no result file is noticed.

use super::outputs::Outputs;
use super::request::Request;
use super::single::{announce_nodes, launch_line, temporary_folder};
use crate::arguments::{has_any, last_value, without_option};
use crate::cli::{print_line, print_to_stderr};
use crate::nodes::dead_hosts_error;
use crate::rounds::{self, LaunchIndex, PreparedLaunch, Schedule};
use crate::series::resume::{self, EarlierStep};
use crate::series::{Checksums, FinishedSeries, LaunchSummary, ManifestWriter, StepLine};
use crate::series::{list_cases, names, planned_step};
use crate::supervisor::{SupervisedCommand, SupervisedRun, Transcript};
use crate::{CommandLine, LaunchOptions, Variables, bail_usage};
use bench_core::{Error, ErrorKind, Interrupts, Result, failures};
use itertools::Itertools;
use results::manifest::{Manifest, PlannedStep};
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::path::Path;

/// A benchmark's command, as every launch repeats it.
struct Benchmark {
    line: StepLine,
    /// The launcher and the program.
    start: CommandLine,
    /// The user's arguments without `--output` and `--resume`, which differ between launches.
    arguments: Vec<OsString>,
}

/// Launches the benchmark at `path` `count` times. Returns `None` after a dry run.
pub fn run(
    path: &Path,
    arguments: &[OsString],
    launch: &LaunchOptions,
    count: u32,
) -> Result<Option<FinishedSeries>> {
    let mut request = Request::new(path, arguments, launch)?;
    loop {
        let Some(mut series) = run_series(&request, count)? else { return Ok(None) };
        let has_broken_down = series.signal_status.is_none()
            && series.verdict.as_ref().is_err_and(Error::is_breakdown);
        if !has_broken_down || !request.recover()? {
            series.fail_for(dead_hosts_error(&request.dead_hosts));
            return Ok(Some(series));
        }
    }
}

fn run_series(request: &Request, count: u32) -> Result<Option<FinishedSeries>> {
    let Request { arguments, launch, .. } = request;
    let benchmark = Benchmark::new(request)?;
    let named_outputs = Outputs::of(arguments)?;
    let resumes = has_any(arguments, &["--resume"]);
    if resumes && named_outputs.is_none() {
        bail_usage!("--resume continues from a file; add --output FILE.json");
    }
    announce_nodes(request, &benchmark.start);
    if launch.dry_run {
        benchmark.print_lines(named_outputs.as_ref(), count);
        return Ok(None);
    }
    let cases = match list_cases(&benchmark.line) {
        Ok(cases) => cases,
        Err(error) if benchmark.line.is_local() => return Err(error),
        // The ranks' hosts may have a device that this host lacks.
        Err(_) => Vec::new(),
    };

    let interrupts = Interrupts::catch()?;
    let mut own_folder = None;
    let outputs = match named_outputs {
        Some(outputs) => outputs,
        None => {
            let folder = temporary_folder(benchmark.line.is_local()).map_err(|error| {
                Error::system(format!(
                    "cannot create a folder for the results: {error}; add --output FILE.json"
                ))
            })?;
            Outputs::in_folder(own_folder.insert(folder).path())
        }
    };
    let locks = outputs.lock()?;
    let step = plan_launches(&benchmark.line, cases, &outputs, count, resumes)?;
    let has_results =
        step.launches.iter().any(|launch| outputs.folder().join(&launch.file).exists());
    if !(resumes && has_results) {
        outputs.archive_earlier_run()?;
    }
    let manifest = Manifest { dead_hosts: request.dead_hosts.clone(), ..Manifest::new(vec![step]) };
    let mut schedule = Repetitions {
        benchmark: &benchmark,
        outputs: &outputs,
        count,
        manifest: ManifestWriter::create(manifest, outputs.manifest())?,
        launches: Vec::new(),
        hidden_line: None,
    };
    rounds::run(&mut schedule, &interrupts)?;
    let Repetitions { manifest, launches, .. } = schedule;
    let last_signal = launches.last().and_then(|launch| launch.signal_status);
    Ok(Some(FinishedSeries {
        manifest: outputs.manifest(),
        signal_status: interrupts.status().or(last_signal),
        verdict: verdict(&launches, count).and(manifest.check_saved()),
        _locks: locks,
        _temporary_folder: own_folder,
    }))
}

/// The manifest's only step. If the run `resumes`, the step includes the earlier launches.
fn plan_launches(
    line: &StepLine,
    cases: Vec<String>,
    outputs: &Outputs,
    count: u32,
    resumes: bool,
) -> Result<PlannedStep> {
    let file = Path::new(outputs.main.file_name().unwrap_or_default());
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    let mut step = planned_step(&name, line, cases, &Variables::new(), &mut Checksums::default())?;
    resume::add_launches(&mut step.launches, file, count);
    if resumes {
        let folder = outputs.folder();
        let manifest = resume::read_manifest(&outputs.manifest())?;
        let entry = manifest.as_ref().and_then(|manifest| manifest.steps.first());
        let earlier = EarlierStep::find(&folder, file, entry, &[])?;
        earlier.continue_as(&mut step, line, &folder, file, count)?;
    }
    Ok(step)
}

impl Benchmark {
    fn new(request: &Request) -> Result<Self> {
        let binary = request.binary.clone();
        let context = request.context.clone();
        let mut arguments = without_option("--output", &request.arguments);
        arguments.retain(|word| word != "--resume");
        let start = launch_line(request)?;
        let mut options = request.launch.clone();
        if start.launcher.is_none() && !has_any(&arguments, &["--in-process"]) {
            options.ranks = Some(1);
        }
        let whole = start.clone().with(&arguments);
        let program = CommandLine::new([&binary.path]).with(&arguments);
        Ok(Self { line: StepLine { whole, program, binary, options, context }, start, arguments })
    }

    fn print_lines(&self, outputs: Option<&Outputs>, count: u32) {
        for number in 1..=count {
            let mut line = self.line.whole.clone();
            if let Some(outputs) = outputs {
                line = line.with(outputs.arguments(names::numbered(&outputs.main, number), number));
            }
            print_line(line);
        }
    }

    /// Whether it prints in the format of the program that it replaces, such as OSU's. Scripts read
    /// that output from every launch, so it is never hidden.
    fn is_classic(&self) -> bool {
        if let Some(format) = last_value("--format", &self.arguments) {
            return format.eq_ignore_ascii_case("classic");
        }
        let binary = &self.line.binary;
        binary.info.drop_ins.iter().any(|name| binary.path.ends_with(name))
    }
}

/// The schedule of `farside run --launches`. Each round has one launch.
struct Repetitions<'a> {
    benchmark: &'a Benchmark,
    outputs: &'a Outputs,
    count: u32,
    manifest: ManifestWriter,
    launches: Vec<LaunchSummary>,
    /// The command of the running launch, if its output is hidden unless something goes wrong.
    hidden_line: Option<CommandLine>,
}

impl Schedule for Repetitions<'_> {
    fn steps_in_round(&mut self, round: usize) -> Option<Vec<usize>> {
        if round >= self.count as usize {
            return None;
        }
        // A single launch always runs, because stdout may need the document that it prints.
        if self.count > 1
            && let Some(finished) = self.manifest.adopt_finished(LaunchIndex { round, step: 0 })
        {
            self.launches.push(finished);
            return Some(Vec::new());
        }
        Some(vec![0])
    }

    fn prepare(&mut self, index: LaunchIndex) -> Result<PreparedLaunch> {
        let file = self.manifest.result_file(index);
        let mut arguments = self.benchmark.arguments.clone();
        if file.exists() {
            arguments.push("--resume".into());
        }
        arguments.extend(self.outputs.arguments(file, index.round as u32 + 1));
        let command = SupervisedCommand::new(self.benchmark.start.clone(), arguments);

        let mut transcript = None;
        if index.round > 0 && !self.benchmark.is_classic() {
            // If no temporary file can be made, the output is shown after all.
            transcript = Transcript::temporary().ok();
        }
        if transcript.is_some() {
            self.hidden_line = Some(command.user_line());
        } else {
            print_to_stderr(format!("$ {}", command.user_line()));
        }
        Ok(PreparedLaunch { command, transcript })
    }

    fn record(&mut self, index: LaunchIndex, mut run: SupervisedRun) -> Result<ControlFlow<()>> {
        let output = std::mem::take(&mut run.output);
        let was_relaunched = run.relaunches > 0;
        let launch = LaunchSummary::new(run);
        if let Some(line) = self.hidden_line.take()
            && (launch.failure.is_some() || was_relaunched)
        {
            print_to_stderr(format!("$ {line}\n{}", output.trim_end()));
        }
        self.manifest.record(index, &launch);
        let number = index.round + 1;
        print_to_stderr(format!("Launch {number} of {}: {}", self.count, launch.status_text()));

        // Every later launch would only repeat a usage error.
        let was_refused =
            launch.failure.as_ref().is_some_and(|error| error.kind == ErrorKind::Usage);
        let must_stop = was_refused || launch.signal_status.is_some();
        self.launches.push(launch);
        Ok(if must_stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

/// An error with the status of the most serious failure, if any launch failed.
fn verdict(launches: &[LaunchSummary], count: u32) -> Result<()> {
    let errors = launches.iter().filter_map(|launch| launch.failure.clone()).collect_vec();
    let failed = errors.len();
    match failures::most_serious(errors.into_iter()) {
        Some(error) => Err(error.at(format!("{failed} of {count} launches failed"))),
        None => Ok(()),
    }
}
