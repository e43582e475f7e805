//! This module asks a benchmark program which library and back ends it was built with.

use crate::Variables;
use bench_core::{Error, Result};
use libraries::BuildInfo;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A benchmark program, with its answer to `--build-info`.
#[derive(Clone, Debug)]
pub struct Binary {
    /// The path is absolute, so that it is valid on other hosts too.
    pub path: PathBuf,
    pub info: BuildInfo,
}

impl Binary {
    /// Runs the program at `path` with `--build-info`, which initialises no library.
    pub fn inspect(path: &Path) -> Result<Self> {
        Self::inspect_with(path, &Variables::new())
    }

    /// Does the same with more variables, which may make the dynamic loader choose another library.
    pub fn inspect_with(path: &Path, variables: &Variables) -> Result<Self> {
        let failure = |cause: String| Error::system(format!("{} {cause}", path.display()));
        let start_error = |error| failure(format!("cannot be started: {error}"));

        let absolute_path = std::path::absolute(path).map_err(start_error)?;
        let mut command = Command::new(&absolute_path);
        let output = command.arg("--build-info").envs(variables).output().map_err(start_error)?;
        if !output.status.success() {
            let messages = String::from_utf8_lossy(&output.stderr);
            let cause = messages.lines().next().map_or(output.status.to_string(), str::to_owned);
            return Err(failure(format!(
                "cannot run here ({cause}); load the library that it was built with, or rebuild it"
            )));
        }
        let info = serde_json::from_slice(&output.stdout).map_err(|error| {
            failure(format!("is not a Farside benchmark (--build-info: {error})"))
        })?;
        Ok(Self { path: absolute_path, info })
    }

    pub fn has_backend(&self, name: &str) -> bool {
        self.info.backends.iter().any(|backend| backend == name)
    }
}
