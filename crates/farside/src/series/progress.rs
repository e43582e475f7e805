//! Keeping the manifest up to date while launches run.

use super::Launch;
use bench_core::{Error, Result};
use results::manifest::Manifest;
use std::collections::HashSet;
use std::path::PathBuf;

/// A manifest and its file. Steps and launches are given by their places in it, from 0.
pub struct Progress {
    manifest: Manifest,
    path: PathBuf,
    /// Why the file lacks the latest changes, if it does.
    write_error: Option<Error>,
}

impl Progress {
    /// Writes the manifest for the first time. `path` is absolute, so that it holds on other hosts.
    pub fn start(manifest: Manifest, path: PathBuf) -> Result<Self> {
        manifest.write(&path)?;
        Ok(Self { manifest, path, write_error: None })
    }

    /// The result file of a launch.
    pub fn file(&self, step: usize, launch: usize) -> PathBuf {
        self.path.with_file_name("").join(&self.manifest.steps[step].launches[launch].file)
    }

    /// The launch, if an earlier run finished it.
    pub fn finished(&mut self, step: usize, launch: usize) -> Option<Launch> {
        let error = self.manifest.steps[step].launches[launch].error.clone();
        let finished = Launch::finished(&self.file(step, launch), error)?;
        self.record(step, launch, &finished);
        Some(finished)
    }

    /// Notes how a launch ended. A failure to write does not stop the launches that follow.
    pub fn record(&mut self, step: usize, launch: usize, ended: &Launch) {
        let entry = &mut self.manifest.steps[step];
        let before = entry.clone();
        entry.launches[launch].error = ended.failure.as_ref().map(|error| error.message.clone());
        // `--list` ran on this host. Ranks on a host with other CPUs or GPUs may plan other cases.
        if let Some(planned) = &ended.planned_cases {
            let names: HashSet<_> = planned.iter().collect();
            if entry.cases.is_empty() || !entry.cases.iter().all(|name| names.contains(name)) {
                entry.cases = planned.clone();
            }
        }
        if *entry != before || self.write_error.is_some() {
            self.write_error = self.manifest.write(&self.path).err().map(Error::from);
        }
    }

    /// The number of planned launches that have left a result file.
    pub fn existing_file_count(&self) -> usize {
        let folder = self.path.with_file_name("");
        let launches = self.manifest.steps.iter().flat_map(|step| &step.launches);
        launches.filter(|launch| folder.join(&launch.file).is_file()).count()
    }

    /// An error if the file lacks the latest changes.
    pub fn written(&self) -> Result<()> {
        self.write_error.clone().map_or(Ok(()), Err)
    }
}
