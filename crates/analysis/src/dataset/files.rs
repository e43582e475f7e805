//! Finds the result files and manifests that a command-line argument stands for.
//!
//! A *manifest* lists the launches that `farside suite` or `farside run --launches` planned. An
//! *archive* is a folder called `earlier`, which holds the files of previous runs.

use crate::import;
use crate::output::text;
use bench_core::{Error, Result};
use itertools::Itertools;
use results::layout::{ARCHIVE_FOLDER, failed_rerun_file};
use results::manifest;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

pub const NO_TABLE: &str = "no table of OSU's one-sided or OpenSHMEM programs, IMB-RMA or IMB-EXT";
pub const HOW_TO_GET_RESULTS: &str = "benchmarks write result files with --output FILE.json";

/// What one argument stands for.
#[derive(Default)]
pub struct Found {
    pub result_files: Vec<PathBuf>,
    pub manifests: Vec<PathBuf>,
}

/// Finds the files for `argument`, which is a file or a folder.
///
/// A folder stands for all `.json` files below it. If it has none, it stands for the files below
/// it that hold tables of OSU or IMB.
pub fn find(argument: &Path, include_archives: bool) -> Result<Found> {
    if !argument.is_dir() {
        return Ok(find_for_file(argument));
    }
    let mut found = Found::default();
    let mut other_files = Vec::new();
    for file in files_below(argument, include_archives)? {
        if results::is_json(&file) {
            found.result_files.push(file);
        } else if is_manifest(&file) {
            found.manifests.push(file);
        } else {
            other_files.push(file);
        }
    }
    if found.result_files.is_empty() && found.manifests.is_empty() {
        found.result_files = other_files.into_iter().filter(|file| holds_tables(file)).collect();
    }
    found.manifests.extend(manifest_above(argument));
    Ok(found)
}

/// The manifests that may describe the files directly in `folder`.
pub fn manifests_for(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.join(".").read_dir().into_iter().flatten().flatten();
    let files = entries.map(|entry| folder.join(entry.file_name()));
    let own = files.filter(|file| file.is_file() && is_manifest(file)).sorted();
    own.chain(manifest_above(folder)).collect()
}

/// The folder of one of a plan's set-ups has its manifest one level up.
fn manifest_above(folder: &Path) -> Option<PathBuf> {
    Some(folder.join("..").join(manifest::SUITE_MANIFEST)).filter(|file| file.is_file())
}

fn find_for_file(file: &Path) -> Found {
    if is_manifest(file) {
        return Found { result_files: Vec::new(), manifests: vec![file.to_owned()] };
    }
    let mut result_files = vec![file.to_owned()];
    // A rerun that failed at once leaves the file as it was. The file must not pass for that rerun.
    let failed_rerun = failed_rerun_file(file);
    if failed_rerun.is_file() {
        result_files.push(failed_rerun);
    }
    Found { result_files, manifests: Vec::new() }
}

/// The regular files below `folder`, in the order of their paths.
fn files_below(folder: &Path, include_archives: bool) -> Result<Vec<PathBuf>> {
    let is_wanted = |entry: &DirEntry| {
        // Editors and macOS leave hidden companions such as `._rate.json`.
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_archive = entry.file_type().is_dir() && entry.file_name() == ARCHIVE_FOLDER;
        entry.depth() == 0 || !is_hidden && (include_archives || !is_archive)
    };
    let mut files = Vec::new();
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(is_wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
            Ok(entry) if entry.file_type().is_dir() => {}
            // Opening a FIFO would wait for a writer.
            Ok(entry) => warn_if_named_like_results(entry.path()),
            // A link to a parent folder leads to files that the walk finds anyway.
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                let is_dangling_link = path.is_symlink() && !path.exists();
                if !is_dangling_link {
                    let cause = std::io::Error::from(error).kind();
                    return Err(Error::usage(format!("cannot be read: {cause}")).at(path.display()));
                }
                warn_if_named_like_results(&path);
            }
        }
    }
    Ok(files)
}

fn warn_if_named_like_results(path: &Path) {
    if results::is_json(path) {
        text::warn(&format!("{} is not a file, and is left out", path.display()));
    }
}

fn is_manifest(path: &Path) -> bool {
    // Other tools use this ending too, for example for the list of a container's packages.
    let is_ours = |text: String| text.contains("\"farside-manifest/");
    text::ending(path) == manifest::EXTENSION && results::read_text(path).is_ok_and(is_ours)
        || path.ends_with(manifest::SUITE_MANIFEST)
}

/// Tells job logs that have tables from job scripts and other logs. A file with a damaged table
/// counts as having one, so that reading it reports the damage.
fn holds_tables(path: &Path) -> bool {
    let Ok(text) = results::read_text(path) else { return false };
    match import::read(&text, path) {
        Ok(imported) => !imported.launches.is_empty(),
        Err(_) => true,
    }
}

/// The name of a folder, or the name of a file without its ending.
pub fn short_name(path: &Path) -> String {
    let path = if path.as_os_str().is_empty() { Path::new(".") } else { path };
    let short = if path.is_dir() { path.file_name() } else { path.file_stem() };
    short.unwrap_or(path.as_os_str()).display().to_string()
}
