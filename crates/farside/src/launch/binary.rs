//! A benchmark program on disk, and what it says about itself.

use super::Variables;
use bench_core::{Error, Result};
use libraries::BuildInfo;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A benchmark program that has answered `--build-info`.
#[derive(Clone, Debug)]
pub struct Binary {
    /// An absolute path, so that it holds on other hosts too.
    pub path: PathBuf,
    pub info: BuildInfo,
}

impl Binary {
    /// Asks the program at `path`. This starts no runtime.
    pub fn inspect(path: &Path) -> Result<Self> {
        Self::inspect_with(path, &Variables::new())
    }

    /// The same with more variables, which may lead the loader to another library.
    pub fn inspect_with(path: &Path, variables: &Variables) -> Result<Self> {
        let fail = |cause: String| Error::system(format!("{} {cause}", path.display()));
        let unstarted = |error| fail(format!("cannot be started: {error}"));
        let path = std::path::absolute(path).map_err(unstarted)?;
        let output =
            Command::new(&path).arg("--build-info").envs(variables).output().map_err(unstarted)?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let cause = said.lines().next().map_or(output.status.to_string(), str::to_owned);
            return Err(fail(format!(
                "cannot run here ({cause}); load the library that it was built with, or rebuild it"
            )));
        }
        let info = serde_json::from_slice(&output.stdout)
            .map_err(|error| fail(format!("is not a Farside benchmark (--build-info: {error})")))?;
        Ok(Self { path, info })
    }

    pub fn has_backend(&self, name: &str) -> bool {
        self.info.backends.iter().any(|backend| backend == name)
    }
}
