//! This module reads the kinds of file that sysfs has.

use crate::parse;
use std::fs;
use std::path::{Path, PathBuf};

/// The name and path of each entry of a folder, sorted by name. A missing folder has no entries.
pub fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        entries.push((entry.file_name().to_string_lossy().into_owned(), entry.path()));
    }
    entries.sort();
    entries
}

pub fn number(file: &Path) -> Option<i64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

/// Reads a list such as `0-3,8`. It returns `None` if the file is missing or lists no CPU.
pub fn cpu_list(file: &Path) -> Option<Vec<usize>> {
    let text = fs::read_to_string(file).ok()?;
    parse::cpus(&text).ok()
}
