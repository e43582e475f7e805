//! This module reads result files, and recognises whether a file holds results.

use crate::json::MAX_FILE_BYTES;
use crate::migration::migrate;
use crate::records::{Results, SCHEMA};
use serde::Deserialize;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// The start of the `schema` field in every version of the format.
const SCHEMA_PREFIX: &str = "farside-results/";

/// An error that displays as one line, which names the file and the cause.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    #[error("{}: {}", .0.display(), .1)]
    Read(PathBuf, String),
    #[error("cannot write {}: {}", .0.display(), .1)]
    Write(PathBuf, String),
}

/// Whether the file's name ends in `.json`, in any letter case.
pub fn is_json(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// Reads a result file of this release or of any older one.
pub fn read(path: &Path) -> Result<Results, FileError> {
    read_with(path, parse)
}

/// Reads a text file and passes its text to `parse_text`. An error from it is given the file's name.
pub fn read_with<T>(
    path: &Path,
    parse_text: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, FileError> {
    let bytes = read_bytes(path)?;
    parse_text(&decode(&bytes)).map_err(|cause| FileError::Read(path.to_owned(), cause))
}

/// Reads any text file that a user supplied.
pub fn read_text(path: &Path) -> Result<String, FileError> {
    let bytes = read_bytes(path)?;
    Ok(decode(&bytes).into_owned())
}

/// Reads the bytes of a file, for a caller that needs both its text and its checksum.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, FileError> {
    read_within_limit(path).map_err(|cause| FileError::Read(path.to_owned(), cause))
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. Windows editors and shells write both.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    text
}

fn read_within_limit(path: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error: io::Error| format!("cannot be read: {error}");
    let file = File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    check_size(size)?;
    // A pipe reports no size, so the read itself must be limited too.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    check_size(bytes.len() as u64)?;
    Ok(bytes)
}

fn check_size(size: u64) -> Result<(), String> {
    if size > MAX_FILE_BYTES {
        return Err(format!("has {size} bytes; a result file has at most {MAX_FILE_BYTES}"));
    }
    Ok(())
}

/// Parses the text of a result file, and upgrades the results if an older release wrote them.
pub fn parse(json: &str) -> Result<Results, String> {
    let mut results: Results =
        serde_json::from_str(json).map_err(|error| explain_parse_error(json, &error))?;
    check_schema(Some(&results.schema))?;
    migrate(&mut results);
    Ok(results)
}

/// Says whether `json` is empty, truncated, not JSON, some other JSON, or a damaged result file.
fn explain_parse_error(json: &str, parse_error: &serde_json::Error) -> String {
    #[derive(Deserialize)]
    struct Header {
        schema: Option<String>,
    }
    if json.trim().is_empty() {
        return "is empty".to_owned();
    }
    let schema = match serde_json::from_str::<Header>(json) {
        Ok(header) => header.schema,
        Err(error) if error.is_eof() => {
            let line = error.line();
            return format!("is truncated: it ends in line {line}, inside the JSON; copy it again");
        }
        Err(error) if error.is_syntax() => return format!("is not valid JSON: {error}"),
        Err(_) => None,
    };
    match check_schema(schema.as_deref()) {
        Ok(()) => format!("is a damaged result file: {parse_error}"),
        Err(cause) => cause,
    }
}

fn check_schema(schema: Option<&str>) -> Result<(), String> {
    match schema {
        Some(SCHEMA) => Ok(()),
        Some(other) if other.starts_with(SCHEMA_PREFIX) => {
            Err(format!("has schema {other}, and this release reads {SCHEMA}; use a newer Farside"))
        }
        _ => Err(format!("is JSON, but not a Farside result file (no \"schema\": \"{SCHEMA}\")")),
    }
}

/// The formats in which benchmarks save results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Json,
    Csv,
}

impl FileFormat {
    /// Detects the format of the results in `text`, even if they are damaged or from a later release.
    pub fn of(text: &str) -> Option<Self> {
        if text.trim_start().starts_with('{') && text.contains(&format!("\"{SCHEMA_PREFIX}")) {
            Some(Self::Json)
        } else if crate::csv::has_header(text) {
            Some(Self::Csv)
        } else {
            None
        }
    }

    /// Whether `text`, which is in this format, has a case that was measured or had wrong data.
    /// Text that cannot be parsed may have such a case, so the answer for it is yes.
    pub fn has_results(self, text: &str) -> bool {
        match self {
            Self::Json => parse(text).map_or(true, |results| results.has_results()),
            Self::Csv => crate::csv::has_results(text),
        }
    }
}
