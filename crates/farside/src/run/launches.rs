//! Running a benchmark several times, for `farside run --launches`.

use super::outputs::Outputs;
use super::single::{launch_line, temporary_folder};
use crate::bail_usage;
use crate::launch::{Binary, CommandLine, LaunchContext, LaunchOptions, Variables};
use crate::launch::{has_any, last_value, without_option};
use crate::series::resume::{self, EarlierStep};
use crate::series::{
    Checksums, Launch, Outcome, Progress, Show, StepLine, list_cases, names, planned_step,
};
use bench_core::{Error, ErrorKind, Interrupts, Result, failures};
use itertools::Itertools;
use results::manifest::{Manifest, PlannedStep};
use std::ffi::OsString;
use std::io::{self, Write};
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
) -> Result<Option<Outcome>> {
    let benchmark = Benchmark::new(path, arguments, launch)?;
    let named_outputs = Outputs::of(arguments)?;
    let resumes = has_any(arguments, &["--resume"]);
    if resumes && named_outputs.is_none() {
        bail_usage!("--resume continues from a file; add --output FILE.json");
    }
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
                Error::system(format!("no place for the results: {error}; add --output FILE.json"))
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
    let mut progress = Progress::start(Manifest::new(vec![step]), outputs.manifest())?;
    let launches = benchmark.launch_all(&outputs, count, &mut progress, &interrupts);
    Ok(Some(Outcome {
        manifest: outputs.manifest(),
        interrupted: interrupts.status().or(launches.last().and_then(|last| last.interrupted)),
        verdict: verdict(&launches, count).and(progress.written()),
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
    fn new(path: &Path, arguments: &[OsString], launch: &LaunchOptions) -> Result<Self> {
        let binary = Binary::inspect(path)?;
        let context = LaunchContext::current();
        let mut arguments = without_option("--output", arguments);
        arguments.retain(|word| word != "--resume");
        let start = launch_line(&binary, &arguments, launch, &context)?;
        let mut options = launch.clone();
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
            crate::say(line);
        }
    }

    /// Whether it prints an original's table, which scripts read from every launch.
    fn is_classic(&self) -> bool {
        if let Some(format) = last_value("--format", &self.arguments) {
            return format.eq_ignore_ascii_case("classic");
        }
        let binary = &self.line.binary;
        binary.info.drop_ins.iter().any(|name| binary.path.ends_with(name))
    }

    /// Stops early after a signal or a refusal, which every later launch would only repeat.
    fn launch_all(
        &self,
        outputs: &Outputs,
        count: u32,
        progress: &mut Progress,
        interrupts: &Interrupts,
    ) -> Vec<Launch> {
        let mut launches = Vec::new();
        for number in 1..=count {
            let index = number as usize - 1;
            if interrupts.status().is_some() {
                break;
            }
            // With one launch, stdout may need its document, which only the benchmark prints.
            if count > 1
                && let Some(finished) = progress.finished(0, index)
            {
                launches.push(finished);
                continue;
            }
            let file = progress.file(0, index);
            let mut arguments = self.arguments.clone();
            if file.exists() {
                arguments.push("--resume".into());
            }
            arguments.extend(outputs.arguments(file, number));

            let mut show = Show::OnlyFailures;
            if number == 1 || self.is_classic() {
                show = Show::Everything;
                let _ = writeln!(io::stderr(), "$ {}", self.start.clone().with(&arguments));
            }
            let launch = Launch::run(&self.start, &arguments, show, interrupts);
            progress.record(0, index, &launch);
            let _ = writeln!(io::stderr(), "Launch {number} of {count}: {}", launch.ending());
            let was_refused =
                launch.failure.as_ref().is_some_and(|error| error.kind == ErrorKind::Usage);
            let must_stop = was_refused || launch.interrupted.is_some();
            launches.push(launch);
            if must_stop {
                break;
            }
        }
        launches
    }
}

/// An error with the status of the most serious failure, if any launch failed.
fn verdict(launches: &[Launch], count: u32) -> Result<()> {
    let errors = launches.iter().filter_map(|launch| launch.failure.clone()).collect_vec();
    let failed = errors.len();
    match failures::most_serious(errors.into_iter()) {
        Some(error) => Err(error.at(format!("{failed} of {count} launches failed"))),
        None => Ok(()),
    }
}
