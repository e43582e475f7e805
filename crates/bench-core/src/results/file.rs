//! Reading a result file, and replacing a file without ever leaving half of one.

use super::{Results, SCHEMA};
use crate::{Error, Result};
use serde::Deserialize;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

/// The largest result file that is written or read.
pub const MAX_FILE_BYTES: u64 = 1 << 30;

/// Reads a result file. An error names the file and the cause.
pub fn read(path: &Path) -> Result<Results> {
    load(path)
        .and_then(|bytes| parse(&decode(bytes)))
        .map_err(|cause| Error::usage(format!("{}: {cause}", path.display())))
}

fn load(path: &Path) -> Result<Vec<u8>, String> {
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

/// Undoes what Windows editors and shells do to UTF-8: a byte-order mark, or UTF-16.
fn decode(mut bytes: Vec<u8>) -> Vec<u8> {
    let unit: fn([u8; 2]) -> u16 = match bytes[..] {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        [0xef, 0xbb, 0xbf, ..] => {
            bytes.drain(..3);
            return bytes;
        }
        _ => return bytes,
    };
    let units = bytes[2..].as_chunks().0.iter().copied().map(unit);
    let characters = char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER));
    characters.collect::<String>().into_bytes()
}

fn parse(json: &[u8]) -> Result<Results, String> {
    let results: Results = serde_json::from_slice(json).map_err(|error| explain(json, &error))?;
    check_schema(Some(&results.schema))?;
    Ok(results)
}

/// Tells a cut-off file, another version and other JSON from a damaged result file.
fn explain(json: &[u8], error: &serde_json::Error) -> String {
    #[derive(Deserialize)]
    struct Head {
        schema: Option<String>,
    }
    match serde_json::from_slice::<Head>(json) {
        _ if json.trim_ascii().is_empty() => "is empty".to_owned(),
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

/// The file that `path` stands for, and a name beside it for its next version.
pub(crate) fn destination_and_draft(path: &Path) -> (PathBuf, PathBuf) {
    let destination = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let draft = destination.with_file_name(format!(".farside-{}.tmp", std::process::id()));
    (destination, draft)
}

/// Replaces `path` with what `write` produces. If anything fails, the earlier file is untouched.
pub fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let (destination, draft) = destination_and_draft(path);
    let attempt = || {
        let mut out = BufWriter::new(File::create(&draft)?);
        write(&mut out)?;
        out.into_inner()?.sync_data()?;
        fs::rename(&draft, &destination)
    };
    attempt().map_err(|error| {
        let _ = fs::remove_file(&draft);
        Error::system(format!("cannot write {}: {error}", path.display()))
    })
}
