//! What a series of launches leaves for the command that reports on it.

use super::Lock;
use bench_core::Result;
use std::path::PathBuf;
use tempfile::TempDir;

/// The files stay reserved until this is dropped. A temporary folder is removed then.
pub struct Outcome {
    pub manifest: PathBuf,
    /// The exit status that stands for the signal that ended the launches early, if one did.
    pub interrupted: Option<u8>,
    /// The most serious failure.
    pub verdict: Result<()>,
    pub(crate) _locks: Vec<Lock>,
    pub(crate) _temporary_folder: Option<TempDir>,
}

impl Outcome {
    /// Releases the files and returns the verdict. After an interrupt it ends the process instead.
    pub fn finish(self) -> Result<()> {
        let interrupted = self.interrupted;
        let verdict = self.verdict.clone();
        drop(self);
        if let Some(status) = interrupted {
            crate::exit_unless_0(status);
        }
        verdict
    }
}
