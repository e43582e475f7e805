//! Finding and reading the result files that a command line names.

use bench_core::results::{self, Results};
use bench_core::{Error, Result};
use itertools::Itertools;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// One argument, and the result files that it stands for.
pub struct Source {
    pub path: PathBuf,
    pub files: Vec<PathBuf>,
}

impl Source {
    /// A file, or a folder's `.json` files by name.
    pub fn find(path: &Path) -> Result<Self> {
        let refuse = |cause: String| Error::usage(format!("{}: {cause}", path.display()));
        let files = match path.is_dir() {
            true => search(path).map_err(|error| refuse(format!("cannot be read: {error}")))?,
            false => vec![path.to_owned()],
        };
        if files.is_empty() {
            return Err(refuse("holds no .json file; benchmarks write them with --output".into()));
        }
        Ok(Self { path: path.to_owned(), files })
    }

    /// Each of `paths`, once.
    pub fn find_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        paths.iter().unique().map(|path| Self::find(path)).collect()
    }
}

/// Looks into subfolders only if the folder has no file of its own: a suite's folder holds earlier
/// suites below it, which are other set-ups.
fn search(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        // Editors and macOS leave hidden companions such as `._rate.json`.
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        // `file_type` does not follow links, so a link to a parent cannot make this endless.
        if entry.file_type()?.is_dir() {
            folders.push(path);
        } else if is_json(&path) {
            files.push(path);
        }
    }
    if files.is_empty() {
        files = folders.iter().map(|folder| search(folder)).flatten_ok().try_collect()?;
    }
    files.sort();
    Ok(files)
}

/// Whether the name ends in `.json`, in either case.
pub fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"))
}

/// Reads one launch. Everything here finds cases by name, so a name that repeats is refused.
pub fn read(path: &Path) -> Result<Results> {
    let results = results::read(path)?;
    let mut names = HashSet::with_capacity(results.cases.len());
    if let Some(case) = results.cases.iter().find(|case| !names.insert(&case.name)) {
        return Err(Error::usage(format!(
            "{}: has the case {} twice; keep each launch in a file of its own",
            path.display(),
            case.name
        )));
    }
    Ok(results)
}

/// Refuses an output that would replace a file which is being read.
pub fn protect(sources: &[Source], output: &Path) -> Result<()> {
    let Ok(target) = fs::canonicalize(output) else { return Ok(()) };
    let mut files = sources.iter().flat_map(|source| &source.files);
    if files.any(|file| fs::canonicalize(file).is_ok_and(|file| file == target)) {
        return Err(Error::usage(format!(
            "{} is one of the files being read; give --output another name",
            output.display()
        )));
    }
    Ok(())
}
