//! Running other programs, in full view.

use bench_core::{Error, Result};
use farside::launch::Line;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;

/// Shows `line` and runs it. Any status but 0 is an error.
pub fn run(line: &Line) -> Result<()> {
    run_with(line, Stdio::inherit())
}

/// Like [`run`], with another stdout.
pub fn run_with(line: &Line, stdout: Stdio) -> Result<()> {
    eprintln!("$ {line}");
    match line.command().stdout(stdout).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => {
            Err(Error::system(format!("{} failed ({status}); see above", line.program())))
        }
        Err(error) => Err(line.unstarted(&error)),
    }
}

/// Shows `line` and becomes it, so that its status and its signals need no passing on.
pub fn exec(line: &Line) -> Result<()> {
    eprintln!("$ {line}");
    Err(line.unstarted(&line.command().exec()))
}

/// What `line` writes to stdout, if it succeeds.
pub fn output(line: &Line) -> Option<String> {
    let output = line.command().output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Names `path` in the error of an operation on it.
pub fn on<T>(path: &Path, outcome: std::io::Result<T>) -> Result<T> {
    outcome.map_err(|error| Error::system(format!("{}: {error}", path.display())))
}

/// Removes a folder of ours, if it is there.
pub fn remove_folder(path: &Path) -> Result<()> {
    if path.exists() { on(path, std::fs::remove_dir_all(path)) } else { Ok(()) }
}
