//! Reading a result file, and telling one from other files.

use crate::json::MAX_FILE_BYTES;
use crate::records::{Results, SCHEMA};
use serde::Deserialize;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// One line that names the file and the cause.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    #[error("{}: {}", .0.display(), .1)]
    Read(PathBuf, String),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Write(PathBuf, String),
}

pub fn read(path: &Path) -> Result<Results, FileError> {
    read_with(path, parse)
}

/// What `interpret` makes of a file's text, however it was encoded.
pub fn read_with<T>(
    path: &Path,
    interpret: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, FileError> {
    load(path)
        .and_then(|bytes| interpret(&decode(&bytes)))
        .map_err(|cause| FileError::Read(path.to_owned(), cause))
}

/// Any text file of a user's.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    let text = load(path).map(|bytes| decode(&bytes).into_owned());
    text.map_err(|cause| FileError::Read(path.to_owned(), cause))
}

/// The bytes of a file, for a caller that needs both its text and its checksum.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, FileError> {
    load(path).map_err(|cause| FileError::Read(path.to_owned(), cause))
}

/// Windows editors and shells add a byte-order mark, or save as UTF-16.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub(crate) fn load(path: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error: io::Error| format!("cannot be read: {error}");
    let too_large =
        |size: u64| format!("has {size} bytes; a result file has at most {MAX_FILE_BYTES}");
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    if size > MAX_FILE_BYTES {
        return Err(too_large(size));
    }
    // A pipe has no size, so the read is bounded as well.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    match bytes.len() as u64 {
        size if size > MAX_FILE_BYTES => Err(too_large(size)),
        _ => Ok(bytes),
    }
}

pub fn parse(json: &str) -> Result<Results, String> {
    let results: Results = serde_json::from_str(json).map_err(|error| explain(json, &error))?;
    check_schema(Some(&results.schema))?;
    Ok(results)
}

/// Tells a cut-off file, another version and other JSON from a damaged result file.
fn explain(json: &str, error: &serde_json::Error) -> String {
    #[derive(Deserialize)]
    struct Head {
        schema: Option<String>,
    }
    match serde_json::from_str::<Head>(json) {
        _ if json.trim().is_empty() => "is empty".to_owned(),
        Err(error) if error.is_eof() => {
            format!(
                "is truncated: it ends in line {}, inside the JSON; copy it again",
                error.line()
            )
        }
        Err(error) if error.is_syntax() => format!("is not valid JSON: {error}"),
        head => check_schema(head.ok().and_then(|head| head.schema).as_deref())
            .err()
            .unwrap_or_else(|| format!("is a damaged result file: {error}")),
    }
}

fn check_schema(schema: Option<&str>) -> Result<(), String> {
    match schema {
        Some(SCHEMA) => Ok(()),
        Some(other) if other.starts_with("farside-results/") => {
            Err(format!("has schema {other}, and this release reads {SCHEMA}; use a newer Farside"))
        }
        _ => Err(format!("is JSON, but not a Farside result file (no \"schema\": \"{SCHEMA}\")")),
    }
}

/// The forms in which benchmarks save results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Json,
    Csv,
}

impl FileFormat {
    /// The form of the results in `text`, even if they are damaged or from a later release.
    pub fn of(text: &str) -> Option<Self> {
        if text.trim_start().starts_with('{') && text.contains("\"farside-results/") {
            return Some(Self::Json);
        }
        crate::csv::has_heading(text).then_some(Self::Csv)
    }

    /// Whether `text` in this form has a case that was measured or had wrong data. Text that cannot
    /// be read may have one, and so counts.
    pub fn has_results(self, text: &str) -> bool {
        match self {
            Self::Json => parse(text).map_or(true, |results| results.has_results()),
            Self::Csv => crate::csv::has_results(text),
        }
    }
}
