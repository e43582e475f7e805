//! This module finds the launches that a folder already holds, so that `--resume` can continue them.
//!
//! A *step* is one benchmark command, which may be launched several times. The *manifest* is the
//! file that lists each step's settings and planned launches.

use super::{StepLine, archive, names, recorded_settings, settings};
use bench_core::{Error, Result};
use results::manifest::{Manifest, PlannedLaunch, PlannedStep};
use std::path::{Path, PathBuf};

/// The error for a `--resume` that would mix or lose results.
pub fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::usage(format!("cannot resume: {cause}; leave out --resume to start again"))
}

/// The manifest at `path`, or `None` if there is none.
pub fn read_manifest(path: &Path) -> Result<Option<Manifest>> {
    if !path.exists() {
        return Ok(None);
    }
    Manifest::read(path).map(Some).map_err(refusal)
}

/// What an earlier run planned and wrote for one step.
#[derive(Default)]
pub struct EarlierStep {
    /// Its entry in the earlier manifest, or an empty one if there is none.
    pub entry: PlannedStep,
    /// The entry's launches, and any further result files that have the step's name.
    pub launches: Vec<PlannedLaunch>,
}

impl EarlierStep {
    /// Finds the launches of `file`, such as `sm/put.json`, in `folder`. `other_files` are those of
    /// all steps: a step `put.8` writes `put.8.json`, which is then no launch of `put`.
    pub fn find(
        folder: &Path,
        file: &Path,
        entry: Option<&PlannedStep>,
        other_files: &[PathBuf],
    ) -> Result<Self> {
        let entry = entry.cloned().unwrap_or_default();
        let part = file.parent().unwrap_or(Path::new(""));
        let mut paths = archive::entries(folder, part)
            .map_err(|error| refusal(format!("{}: {error}", folder.join(part).display())))?;
        paths.retain(|path| path == file || !other_files.contains(path));
        paths.retain(|path| entry.launches.iter().all(|launch| launch.file != *path));
        paths.sort_by_key(|path| names::launch_number(path, file));

        let mut launches = entry.launches.clone();
        for path in paths {
            let Some(number) = names::launch_number(&path, file) else { continue };
            add_launches(&mut launches, file, number);
            let found = PlannedLaunch { file: path, error: None };
            let place = &mut launches[number as usize - 1];
            if place.file != found.file && folder.join(&place.file).exists() {
                // Two files have the same number, such as `bw.1.json` and `bw.01.json`. Both count.
                launches.push(found);
            } else {
                *place = found;
            }
        }
        Ok(Self { entry, launches })
    }

    /// Gives `step` these launches, and new ones up to `count`. It refuses if the earlier results
    /// were measured in another way than `line` would, or if some would be left over.
    pub fn continue_as(
        &self,
        step: &mut PlannedStep,
        line: &StepLine,
        folder: &Path,
        file: &Path,
        count: u32,
    ) -> Result<()> {
        let title = step.title();
        if let Some(difference) = self.difference(step, line, folder)? {
            return Err(refusal(format!(
                "{title} differs from its earlier launches in {difference}"
            )));
        }
        let has_file = |launch: &PlannedLaunch| folder.join(&launch.file).exists();
        let held = self.launches.iter().rposition(has_file).map_or(0, |index| index + 1);
        if held > count as usize {
            return Err(Error::usage(format!(
                "cannot resume: {title} already has {held} launches, and this command asks for \
                 {count}; give --launches {held} or more, or leave out --resume to start again"
            )));
        }
        if !self.launches.is_empty() {
            step.launches = self.launches.clone();
            step.launches.truncate(count as usize);
            add_launches(&mut step.launches, file, count);
        }
        Ok(())
    }

    /// A file that the manifest lists is compared by the manifest's settings. Any other file is
    /// compared by what it records itself.
    fn difference(
        &self,
        step: &PlannedStep,
        line: &StepLine,
        folder: &Path,
    ) -> Result<Option<String>> {
        for launch in &self.launches {
            let path = folder.join(&launch.file);
            if !path.exists() {
                continue;
            }
            let results = results::read(&path).map_err(refusal)?;
            let is_listed = self.entry.launches.iter().any(|listed| listed.file == launch.file);
            let difference = if is_listed && !self.entry.settings.is_empty() {
                settings::difference(&self.entry.settings, &step.settings)
            } else {
                recorded_settings::difference(&results, line)
            };
            if difference.is_some() {
                return Ok(difference);
            }
        }
        Ok(None)
    }
}

/// Adds numbered launches of `file` until there are `count`.
pub fn add_launches(launches: &mut Vec<PlannedLaunch>, file: &Path, count: u32) {
    for number in launches.len() as u32 + 1..=count {
        launches.push(PlannedLaunch { file: names::numbered(file, number), error: None });
    }
}
