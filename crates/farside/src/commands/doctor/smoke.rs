//! This module runs a smoke test: a few verified puts between two ranks, launched as the suite would
//! launch them.

use bench_core::{Error, Result};
use launch::{Binary, CommandLine, LaunchContext, LaunchOptions, Launcher, ProcessTree};
use results::Results;
use std::fs::File;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

const ARGUMENTS: &str = "latency --sizes 8 --samples 6 --budget 10ms --timeout 10s --format json";

/// The launch has its own limit, because the benchmark's watchdog cannot end a launcher that is
/// waiting for a host.
const TIMEOUT: Duration = Duration::from_secs(30);

/// Returns a description of where the ranks ran and which transport carried the puts.
pub fn run(binary: &Binary, context: &LaunchContext) -> Result<String> {
    let Some(library) = &binary.info.library else {
        return Err(Error::system("it is not linked to an MPI or OpenSHMEM library"));
    };
    let program = CommandLine::new([&binary.path]).with(ARGUMENTS.split(' '));
    let line = Launcher::new(library, &LaunchOptions::default(), context)?.line(program.words);

    let start_error = |error| line.start_error(&error);
    let folder = tempfile::tempdir().map_err(start_error)?;
    let stdout = folder.path().join("stdout");
    let stderr = folder.path().join("stderr");
    let mut command = line.command();
    command.stdout(File::create(&stdout).map_err(start_error)?);
    command.stderr(File::create(&stderr).map_err(start_error)?);

    let mut job = ProcessTree::start(&mut command)?;
    let started = Instant::now();
    let Some(status) = job.wait_until(|| started.elapsed() > TIMEOUT) else {
        return Err(Error::timed_out(format!("the launch hung; run `{line}` to see where")));
    };
    if status.success()
        && let Ok(results) = results::read(&stdout)
        && results.complete
    {
        return Ok(describe(&results));
    }
    let messages = results::read_text(&stderr).unwrap_or_default();
    Err(Error::system(explain_failure(&messages, status, &line)))
}

/// Returns a cause, a semicolon and a fix. It prefers a message of the benchmark that has both.
fn explain_failure(messages: &str, status: ExitStatus, line: &CommandLine) -> String {
    let Some(error) = messages.lines().find_map(|text| text.strip_prefix("Error: ")) else {
        return format!("the launch failed ({status}); run `{line}` to see more");
    };
    if error.contains("; ") {
        return error.to_owned();
    }
    let mut warnings = messages.lines().filter_map(|text| text.strip_prefix("Warning: "));
    if let Some(skip_reason) = warnings.find_map(|warning| warning.strip_suffix(" [skipped]"))
        && skip_reason.contains("; ")
    {
        return skip_reason.to_owned();
    }
    format!("{error}; run `{line}` to see more")
}

fn describe(results: &Results) -> String {
    let environment = &results.environment;
    let mut text = "puts arrived intact".to_owned();
    match environment.distance.as_deref() {
        Some("cross-host") => text += " between two hosts",
        Some(distance) => text += &format!(" on one host ({distance})"),
        None => {}
    }
    let mut transports = Vec::new();
    for key in ["mpi_device", "mpi_provider"] {
        transports.extend(environment.runtime.get(key).cloned());
    }
    for case in &results.cases {
        transports.extend(case.details.get("transport").map(ToString::to_string));
    }
    if !transports.is_empty() {
        text += &format!(" over {}", transports.join(", "));
    }
    text
}
