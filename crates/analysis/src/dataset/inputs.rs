//! Collects the launches that the command-line arguments stand for, including the missing ones.
//!
//! A launch is *missing* if a manifest planned it and it left no file. A manifest is written by
//! `farside suite` or `farside run --launches`, and each of its *steps* is one benchmark command.

use super::files::{self, Found, HOW_TO_GET_RESULTS, NO_TABLE};
use super::launch::{self, FileChecksum, Launch, Origin};
use super::plans::{self, MissingLaunch};
use super::problem::Problem;
use crate::output::text;
use bench_core::{Error, Result};
use itertools::Itertools;
use results::manifest::Manifest;
use results::units::plural;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Default)]
pub struct ReadOptions {
    /// Also read the folders to which earlier runs were moved.
    pub include_archives: bool,
    /// Warn about a file that cannot be read or has no date, and go on without it.
    pub is_history: bool,
    pub keep_samples: bool,
    pub compute_checksums: bool,
}

#[derive(Default)]
pub struct Inputs {
    pub launches: Vec<Launch>,
    pub missing: Vec<MissingLaunch>,
    /// Every result file and manifest that was read.
    pub files: Vec<PathBuf>,
    /// Their checksums, if those were asked for.
    pub checksums: Vec<FileChecksum>,
}

/// What one file held.
struct FileContent {
    launches: Vec<Launch>,
    checksum: Option<FileChecksum>,
}

impl Inputs {
    pub fn read(arguments: &[PathBuf], options: ReadOptions) -> Result<Self> {
        let mut inputs = Self::default();
        for argument in arguments.iter().unique() {
            inputs.add_argument(argument, options)?;
        }
        let named_files = arguments.iter().filter(|argument| argument.is_file());
        for folder in named_files.filter_map(|file| file.parent()).unique() {
            inputs.apply_manifests_to_files(folder, options)?;
        }
        Ok(inputs)
    }

    /// Sets the source of every launch. Launches with different sources are never pooled.
    pub fn set_sources(&mut self, source: impl Fn(&Origin) -> String) {
        let present = self.launches.iter_mut().map(|launch| &mut launch.origin);
        let missing = self.missing.iter_mut().map(|launch| &mut launch.origin);
        for origin in present.chain(missing) {
            origin.source = source(origin);
        }
    }

    /// One problem for each step that has launches without a file.
    pub fn missing_steps(&self) -> impl Iterator<Item = Problem> {
        let steps =
            self.missing.chunk_by(|one, next| one.origin.planned_step == next.origin.planned_step);
        steps.map(Problem::of_missing)
    }

    /// Refuses an output that would replace one of the files that were read.
    pub fn refuse_as_output(&self, output: &Path) -> Result<()> {
        let Ok(target) = output.canonicalize() else { return Ok(()) };
        if self.files.iter().flat_map(|file| file.canonicalize()).contains(&target) {
            return Err(Error::usage(format!(
                "{} is one of the files being read; give --output another name",
                output.display()
            )));
        }
        Ok(())
    }

    fn add_argument(&mut self, argument: &Path, options: ReadOptions) -> Result<()> {
        let Found { mut result_files, manifests } =
            files::find(argument, options.include_archives)?;
        let mut plans = Vec::new();
        for manifest in &manifests {
            plans.extend(self.read_manifest(manifest, argument, options)?);
        }
        if manifests == [argument] {
            let planned_files = plans.iter().map(|plan| plan.origin.file.clone());
            result_files.extend(planned_files.filter(|file| file.is_file()));
        }

        let mut launches = Vec::new();
        for content in read_files(&result_files, argument, options)? {
            launches.extend(content.launches);
            self.checksums.extend(content.checksum);
        }
        if launches.is_empty() && plans.is_empty() {
            let cause = format!("holds no .json file of results, and {NO_TABLE}");
            let message = format!("{}: {cause}; {HOW_TO_GET_RESULTS}", argument.display());
            return Err(Error::usage(message));
        }
        self.missing.extend(plans::join(launches.iter_mut(), plans));
        self.launches.extend(launches);
        self.files.extend(result_files);
        Ok(())
    }

    /// The launches that a manifest planned within `argument`.
    fn read_manifest(
        &mut self,
        file: &Path,
        argument: &Path,
        options: ReadOptions,
    ) -> Result<Vec<MissingLaunch>> {
        let bytes = results::read_bytes(file)?;
        let manifest = Manifest::parse(&results::decode(&bytes));
        let manifest = manifest.map_err(|cause| Error::usage(cause).at(file.display()))?;
        let planned = plans::planned_launches(file, manifest, argument);
        if !planned.is_empty() {
            if options.compute_checksums {
                self.checksums.push(FileChecksum::new(file, &bytes));
            }
            self.files.push(file.to_owned());
        }
        Ok(planned)
    }

    /// Applies the manifests of `folder` to its files that were named one by one, as by `*.json`.
    ///
    /// Several files of one manifest count as if their folder had been named. The launches that left
    /// no file are reported only if every existing file was named, since the user may want a part.
    fn apply_manifests_to_files(&mut self, folder: &Path, options: ReadOptions) -> Result<()> {
        for manifest in files::manifests_for(folder) {
            let plans = self.read_manifest(&manifest, folder, options)?;
            let planned: HashSet<PathBuf> =
                plans.iter().map(|plan| plan.origin.file.clone()).collect();
            let is_named_alone =
                |origin: &Origin| origin.argument == origin.file && planned.contains(&origin.file);
            let mut named = self
                .launches
                .iter_mut()
                .filter(|launch| is_named_alone(&launch.origin))
                .collect_vec();
            let not_named = plans::join(named.iter_mut().map(|launch| &mut **launch), plans);
            if let [only] = &mut named[..] {
                only.origin.argument = only.origin.file.clone();
            }
            if !named.is_empty() && not_named.iter().all(|plan| !plan.origin.file.exists()) {
                self.missing.extend(not_named);
            }
        }
        Ok(())
    }
}

/// Reads files in several threads, because parsing takes most of a command's time.
fn read_files(
    files: &[PathBuf],
    argument: &Path,
    options: ReadOptions,
) -> Result<Vec<FileContent>> {
    let outcomes = crate::parallel::map(files, |file| read_file(file, argument, options));
    let (contents, mut errors): (Vec<_>, Vec<_>) = outcomes.into_iter().partition_result();
    if errors.is_empty() {
        return Ok(contents);
    }
    if !options.is_history || contents.is_empty() {
        return Err(errors.remove(0));
    }
    let count = plural(errors.len(), "file");
    text::warn(&format!("{count} left out: {}", text::abridged(&errors, 3)));
    Ok(contents)
}

fn read_file(file: &Path, argument: &Path, options: ReadOptions) -> Result<FileContent> {
    let bytes = results::read_bytes(file)?;
    let text = results::decode(&bytes);
    let mut launches = match launch::parse_launches(file, &text) {
        Ok(launches) => launches,
        Err(_) if file != argument && launch::is_other_json(&text) => {
            text::warn(&format!("{} is not a result file, and is left out", file.display()));
            return Ok(FileContent { launches: Vec::new(), checksum: None });
        }
        Err(error) => return Err(error),
    };
    for launch in &mut launches {
        if options.is_history && launch.results.started.is_none() {
            return Err(Error::usage("has no date").at(file.display()));
        }
        if !options.keep_samples {
            launch.drop_samples();
        }
        launch.origin.argument = argument.to_owned();
    }
    let checksum = options.compute_checksums.then(|| FileChecksum::new(file, &bytes));
    Ok(FileContent { launches, checksum })
}
