//! One of the commands of `ab` or `rank`: running it once and collecting its result file.

use analysis::dataset::Launch;
use analysis::output::text;
use bench_core::{Error, Result};
use farside::launch::{CommandLine, ProcessTree, status_number};
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// Stands for the result file in a command that cannot take `--output FILE` at its end.
const PLACEHOLDER: &str = "{output}";

pub struct BenchmarkCommand {
    title: String,
    /// The command, with `PLACEHOLDER` in it.
    script: String,
    folder: PathBuf,
    /// Holds what the latest launch printed.
    log: PathBuf,
    warned: bool,
}

impl BenchmarkCommand {
    /// Prepares a folder for its result files in `parent`, without touching earlier ones.
    pub fn new(title: &str, command: &str, parent: &Path, scratch: &Path) -> Result<Self> {
        let script = match command.trim() {
            "" => return Err(Error::usage(format!("command {title} is empty"))),
            command if command.contains(PLACEHOLDER) => command.to_owned(),
            command => format!("{command} --output {PLACEHOLDER}"),
        };
        let folder = parent.join(title.to_lowercase());
        let unusable = |error| Error::usage(format!("cannot use {}: {error}", folder.display()));
        fs::create_dir_all(&folder).map_err(unusable)?;
        if fs::read_dir(&folder).map_err(unusable)?.next().is_some() {
            return Err(Error::usage(format!(
                "{} already holds files; give --output-dir a new folder",
                folder.display()
            )));
        }
        let folder = std::path::absolute(&folder).map_err(unusable)?;
        Ok(Self {
            title: title.to_owned(),
            script,
            folder,
            log: scratch.join("log"),
            warned: false,
        })
    }

    /// Launches the command. Gives `None`, and leaves no file, if `give_up` says so first.
    pub fn run(&mut self, round: usize, give_up: impl Fn() -> bool) -> Result<Option<Launch>> {
        if give_up() {
            return Ok(None);
        }
        let file = self.result_file(round);
        let script = self.script.replace(PLACEHOLDER, &CommandLine::new([&file]).to_string());
        let unwritable =
            |error| Error::system(format!("cannot write {}: {error}", self.log.display()));
        let log = File::create(&self.log).map_err(unwritable)?;
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).stdout(log.try_clone().map_err(unwritable)?).stderr(log);
        let mut job = ProcessTree::start(&mut shell)?;
        let Some(status) = job.wait_until(give_up).map(status_number) else {
            stop(job);
            let _ = fs::remove_file(&file);
            return Ok(None);
        };
        drop(job);
        match (status, Launch::read(&file)) {
            // A verdict of the benchmark's own takes nothing from its figures.
            (0 | 5, Ok(launch)) => Ok(Some(launch)),
            (_, Ok(launch)) if launch.results.complete && launch.results.error.is_none() => {
                if !std::mem::replace(&mut self.warned, true) {
                    text::warn(&format!(
                        "command {} measured everything and then ended with status {status}",
                        self.title
                    ));
                }
                Ok(Some(launch))
            }
            (0, Err(error)) if file.exists() => Err(error),
            (0, Err(_)) => Err(Error::usage(format!(
                "command {} wrote no result file; it must take --output FILE at its end or say \
                 {PLACEHOLDER}, and rank 0 on another host needs a shared --output-dir",
                self.title
            ))),
            _ => Err(self.failure(status, round)),
        }
    }

    fn result_file(&self, round: usize) -> PathBuf {
        self.folder.join(format!("{round:04}.json"))
    }

    /// What a launch that failed had saved by then, if anything.
    pub fn saved_launch(&self, round: usize) -> Option<Launch> {
        Launch::read(&self.result_file(round)).ok()
    }

    /// Shows the end of what the launch printed, and keeps its status where that is one of ours.
    fn failure(&self, status: i32, round: usize) -> Error {
        let printed = fs::read(&self.log).unwrap_or_default();
        let printed = String::from_utf8_lossy(&printed);
        let lines: Vec<_> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
        // A launcher follows the benchmark's one line with many of its own.
        let cause = lines.iter().find_map(|line| line.strip_prefix("Error: "));
        if cause.is_none() {
            for line in &lines[lines.len().saturating_sub(20)..] {
                eprintln!("{}> {}", self.title, text::one_line(line));
            }
        }
        let cause = cause.map(|cause| format!(": {}", text::one_line(cause))).unwrap_or_default();
        let message =
            format!("command {} ended with status {status} in round {round}{cause}", self.title);
        match status {
            2 | 126 | 127 => Error::usage(message),
            3 => Error::wrong_data(message),
            4 => Error::timed_out(message),
            _ => Error::system(message),
        }
    }
}

/// A shell passes no signal on, so the launcher under it is asked directly, and may clean up.
fn stop(job: ProcessTree) {
    if let Some(group) = i32::try_from(job.pid()).ok().and_then(Pid::from_raw) {
        let _ = kill_process_group(group, Signal::TERM);
    }
    let asked = Instant::now();
    while !job.processes().is_empty() && asked.elapsed() < Duration::from_secs(3) {
        std::thread::sleep(Duration::from_millis(10));
    }
}
