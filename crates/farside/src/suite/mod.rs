//! `farside suite`: every benchmark that lies beside this program, one launch after another.

mod ending;
mod folder;
mod options;
mod steps;
mod summary;

pub use options::Options;

use crate::launch::{Binary, Job, Line, Site, status_number};
use crate::{BENCHMARKS, install_hint, say};
use bench_core::{Error, Interrupts, Result};
use ending::Launch;
use std::path::{Path, PathBuf};
use steps::Step;

/// What a suite left.
pub struct Outcome {
    /// The result files that could be read.
    pub files: Vec<PathBuf>,
    /// Where the report belongs.
    pub report: PathBuf,
    /// The exit status that stands for the signal that ended the suite early, if one did.
    pub interrupted: Option<u8>,
    /// The gravest failure.
    pub verdict: Result<()>,
}

/// A step that is ready to start, or the reason why it cannot, and its launches so far.
struct Task {
    step: &'static Step,
    line: Result<Line>,
    launches: Vec<Launch>,
}

/// Runs the benchmarks that lie in `programs`, and prints a summary.
pub fn run(options: &Options, programs: &Path) -> Result<Outcome> {
    options.check()?;
    let (mut tasks, absent) = plan(options, programs)?;
    let folder = folder::prepare(&options.output_dir)?;
    let interrupts = Interrupts::catch()?;
    // Rounds, not repeats: what drifts during the suite then touches every benchmark alike.
    for round in 1..=options.launches {
        for task in &mut tasks {
            let (Ok(line), None) = (&task.line, interrupts.status()) else { continue };
            let name = task.step.name;
            match options.launches {
                1 => say(format!("\n== {name}")),
                all => say(format!("\n== {name}, launch {round} of {all}")),
            }
            let file = folder::result_file(&folder, name, round, options.launches);
            task.launches.push(launch(line, file, &interrupts));
        }
    }
    say(summary::text(&tasks, &absent, &options.output_dir));
    let launches = tasks.iter().flat_map(|task| &task.launches);
    Ok(Outcome {
        files: launches.filter_map(|launch| launch.file.clone()).collect(),
        report: options.output_dir.join(folder::REPORT),
        interrupted: interrupts.status(),
        verdict: summary::verdict(&tasks),
    })
}

/// The tasks, and the programs that are wanted but not installed.
fn plan(options: &Options, programs: &Path) -> Result<(Vec<Task>, Vec<&'static str>)> {
    let (present, mut absent): (Vec<_>, Vec<_>) =
        BENCHMARKS.into_iter().partition(|name| programs.join(name).exists());
    let binaries: Vec<_> =
        present.iter().map(|name| (*name, Binary::inspect(&programs.join(name)))).collect();
    let usable: Vec<_> = binaries.iter().filter_map(|(_, binary)| binary.as_ref().ok()).collect();
    let site = Site::current();
    let task = |step: &'static Step| {
        let (_, binary) = binaries.iter().find(|(name, _)| *name == step.program)?;
        let line = binary.clone().and_then(|binary| step.line(&binary, &usable, options, &site));
        Some(Task { step, line, launches: Vec::new() })
    };
    let tasks: Vec<_> = options.steps().filter_map(task).collect();
    absent.retain(|name| options.steps().any(|step| step.program == *name));
    if tasks.is_empty() || !(options.only.is_empty() || absent.is_empty()) {
        return Err(Error::system(format!(
            "{} not found in {}; {}",
            absent.join(", "),
            programs.display(),
            install_hint(&absent)
        )));
    }
    Ok((tasks, absent))
}

fn launch(line: &Line, file: PathBuf, interrupts: &Interrupts) -> Launch {
    let line = line.clone().with(["--output".as_ref(), file.as_os_str()]);
    say(format!("$ {line}"));
    match Job::start(&mut line.command()) {
        Ok(mut job) => {
            let status = job.wait_until(|| interrupts.status().is_some());
            job.end();
            Launch::judge(status.map(status_number), file)
        }
        Err(error) => Launch::unstarted(error),
    }
}
