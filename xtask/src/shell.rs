//! Running other programs. Each line is shown first, and any status but 0 is an error.

use anyhow::{Result, ensure};
use launch::CommandLine;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};

/// For a tool whose output is the point, such as a test.
pub fn run(line: &CommandLine) -> Result<()> {
    run_by(line, |mut command| command.status())
}

/// For a compiler or an installer. It leaves stdout alone, which may be a benchmark's JSON.
pub fn run_quietly(line: &CommandLine) -> Result<()> {
    run_by(line, xtask_start::run_quietly)
}

/// Becomes `line`, so that its status and its signals need no passing on.
pub fn exec(line: &CommandLine) -> Result<()> {
    run_by(line, |mut command| Err(command.exec()))
}

fn run_by(line: &CommandLine, start: fn(Command) -> std::io::Result<ExitStatus>) -> Result<()> {
    eprintln!("$ {line}");
    let status = start(line.command()).map_err(|error| line.start_error(&error))?;
    ensure!(status.success(), "{} failed ({status}); see above", line.program());
    Ok(())
}

/// What `line` writes to stdout, if it succeeds. Nothing is shown.
pub fn output(line: &CommandLine) -> Option<String> {
    let output = line.command().output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
