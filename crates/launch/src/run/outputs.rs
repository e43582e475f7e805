//! This module names the files of `farside run --launches`. Each launch writes a numbered file for
//! each `--output`.
//!
//! The *manifest* is the file that lists the planned launches. A *stem* is an output's path without
//! its extension.

use crate::arguments::values_of;
use crate::bail_usage;
use crate::cli::print_to_stderr;
use crate::series::{Lock, archive, names};
use bench_core::{Error, OutputFile, Result};
use itertools::Itertools;
use results::manifest::{EXTENSION, SUITE_MANIFEST};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

/// The names that the user gave, before they are numbered.
pub struct Outputs {
    /// The JSON file whose launches the manifest lists. If the user named only CSV files, it lies
    /// beside the first of them.
    pub main: PathBuf,
    others: Vec<PathBuf>,
}

impl Outputs {
    /// Returns `None` if `arguments` have no `--output`.
    pub fn of(arguments: &[OsString]) -> Result<Option<Self>> {
        let mut paths = Vec::new();
        for name in values_of("--output", arguments) {
            let refusal = |cause: &str| {
                Error::usage(format!("cannot write --output {}: {cause}", name.display()))
            };
            let file = OutputFile::named(PathBuf::from(&name)).map_err(refusal)?;
            let path =
                std::path::absolute(file.path).map_err(|error| refusal(&error.to_string()))?;
            if !folder_of(&path).is_dir() {
                return Err(refusal("its folder does not exist"));
            }
            if manifest_of(&path).ends_with(SUITE_MANIFEST) {
                bail_usage!("{SUITE_MANIFEST} is the name of a suite's manifest; rename --output");
            }
            paths.push(path);
        }
        let Some(first) = paths.first() else { return Ok(None) };
        let json = paths.iter().find(|path| results::is_json(path));
        let main = json.cloned().unwrap_or_else(|| first.with_extension("json"));
        let others = paths.into_iter().filter(|path| *path != main).unique().collect();
        Ok(Some(Self { main, others }))
    }

    pub fn in_folder(folder: &Path) -> Self {
        Self { main: folder.join("launch.json"), others: Vec::new() }
    }

    pub fn folder(&self) -> PathBuf {
        folder_of(&self.main)
    }

    pub fn manifest(&self) -> PathBuf {
        manifest_of(&self.main)
    }

    /// The `--output` options of launch `number`, whose JSON file is `main_file`.
    pub fn arguments(&self, main_file: PathBuf, number: u32) -> Vec<OsString> {
        let mut files = vec![main_file];
        files.extend(self.others.iter().map(|other| names::numbered(other, number)));
        files.into_iter().flat_map(|file| ["--output".into(), file.into()]).collect()
    }

    /// One JSON name for each stem. `x.json` and `x.csv` share a manifest, a lock and an archive.
    fn stems(&self) -> Vec<PathBuf> {
        let all = std::iter::once(&self.main).chain(&self.others);
        all.map(|path| path.with_extension("json")).unique().collect()
    }

    pub fn lock(&self) -> Result<Vec<Lock>> {
        self.stems().iter().map(|stem| Lock::output(stem)).flatten_ok().collect()
    }

    /// Moves every file of an earlier run with the same names to `earlier/N/`.
    pub fn archive_earlier_run(&self) -> Result<()> {
        for stem in self.stems() {
            let archived = archive_stem(&stem).map_err(|error| {
                Error::usage(format!(
                    "cannot move the earlier results in {} aside: {error}; choose another --output",
                    folder_of(&stem).display()
                ))
            })?;
            if let Some(archive) = archived {
                let archive = archive.display();
                print_to_stderr(format!("Moved an earlier run's files to {archive}."));
            }
        }
        Ok(())
    }
}

fn archive_stem(stem: &Path) -> io::Result<Option<PathBuf>> {
    let folder = folder_of(stem);
    let json = Path::new(stem.file_name().unwrap_or_default());
    let mut earlier = archive::entries(&folder, Path::new(""))?;
    earlier.retain(|name| {
        names::belongs_to(name, json)
            || names::belongs_to(name, &json.with_extension("csv"))
            || *name == manifest_of(json)
    });
    archive::move_files(&folder, &earlier)
}

fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}

fn manifest_of(file: &Path) -> PathBuf {
    file.with_extension(EXTENSION)
}
