//! This module writes a long list of hosts to a temporary file for a launcher to read. Linux
//! refuses to start a command if any one argument has more than 128 KiB.

use bench_core::{Error, Result};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use tempfile::TempPath;

/// A longer list goes into a file. This is far below the kernel's limit, so that commands stay
/// readable.
pub const MOST_BYTES_IN_A_LIST: usize = 4096;

/// The files that are in use, by their content. Most steps of a suite share one.
static FILES: Mutex<BTreeMap<String, Weak<TempPath>>> = Mutex::new(BTreeMap::new());

/// A file that is removed when its last clone is dropped.
#[derive(Clone, Debug)]
pub struct HostFile(Arc<TempPath>);

impl HostFile {
    /// A file with each of `entries` on a line. If it `is_kept`, it stays after this process ends,
    /// so that a user can run the command that a dry run printed.
    pub fn new(entries: &[String], is_kept: bool) -> Result<Self> {
        let content = entries.join("\n") + "\n";
        let mut files = FILES.lock().expect("no thread panics while it has the lock");
        files.retain(|_, file| file.strong_count() > 0);
        if let Some(path) = files.get(&content).and_then(Weak::upgrade) {
            return Ok(Self(path));
        }
        let write_error = |error| {
            Error::system(format!(
                "cannot write a host file: {error}; set TMPDIR to another folder"
            ))
        };
        let mut builder = tempfile::Builder::new();
        builder.prefix("farside-hosts-").disable_cleanup(is_kept);
        let mut file = builder.tempfile().map_err(write_error)?;
        file.write_all(content.as_bytes()).map_err(write_error)?;
        let path = Arc::new(file.into_temp_path());
        files.insert(content, Arc::downgrade(&path));
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl PartialEq for HostFile {
    fn eq(&self, other: &Self) -> bool {
        self.path() == other.path()
    }
}

impl Eq for HostFile {}
