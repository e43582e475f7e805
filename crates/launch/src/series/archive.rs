//! This module moves an earlier run's files to `earlier/N/`, so that they are neither overwritten
//! nor read as part of the next run.

use results::layout::ARCHIVE_FOLDER;
use results::manifest;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The entries of the subfolder `part` of `folder`, relative to `folder`, in alphabetical order.
/// `part` may be empty. A subfolder that does not exist has no entries.
pub fn entries(folder: &Path, part: &Path) -> io::Result<Vec<PathBuf>> {
    if !folder.join(part).is_dir() {
        return Ok(Vec::new());
    }
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder.join(part))? {
        paths.push(part.join(entry?.file_name()));
    }
    paths.sort();
    Ok(paths)
}

/// Moves `files`, which are relative to `folder`, into a new archive folder. Returns that folder,
/// or `None` if there was nothing to move.
pub fn move_files(folder: &Path, files: &[PathBuf]) -> io::Result<Option<PathBuf>> {
    if files.is_empty() {
        return Ok(None);
    }
    let archive = create_next(&folder.join(ARCHIVE_FOLDER))?;
    // The manifest moves last. If this process is killed, it still names the files that are left.
    let mut files = files.to_vec();
    files.sort_by_key(|file| is_manifest(file));
    for file in &files {
        let part = file.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(archive.join(part))?;
        fs::rename(folder.join(file), archive.join(file))?;
        if part != Path::new("") {
            // This fails while the subfolder holds other files, and then the subfolder must stay.
            let _ = fs::remove_dir(folder.join(part));
        }
    }
    Ok(Some(archive))
}

pub fn is_manifest(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == manifest::EXTENSION)
}

/// Creates the subfolder of `parent` with the lowest free number.
fn create_next(parent: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let mut number = 1_u64;
    loop {
        let folder = parent.join(number.to_string());
        match fs::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(error),
        }
    }
}
