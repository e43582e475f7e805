//! This module hands a finished *series*, which is all the launches of one `farside suite` or
//! `farside run --launches`, to the command that reports on it.

use super::Lock;
use bench_core::{Error, Result};
use std::path::PathBuf;
use tempfile::TempDir;

/// The files stay locked until this is dropped. A temporary folder is removed then.
pub struct FinishedSeries {
    pub manifest: PathBuf,
    /// The exit status for the signal that ended the launches early, if one did.
    pub signal_status: Option<u8>,
    /// The most serious failure.
    pub verdict: Result<()>,
    pub(crate) _locks: Vec<Lock>,
    pub(crate) _temporary_folder: Option<TempDir>,
}

impl FinishedSeries {
    /// Adds a further cause of failure, if there is one. An earlier cause keeps the exit status.
    pub(crate) fn fail_for(&mut self, cause: Option<Error>) {
        match (&mut self.verdict, cause) {
            (_, None) => {}
            (Ok(()), Some(cause)) => self.verdict = Err(cause),
            (Err(earlier), Some(cause)) => earlier.message += &format!(". Also, {cause}"),
        }
    }

    /// Releases the files and returns the verdict. After an interrupt it ends the process instead.
    pub fn finish(self) -> Result<()> {
        let signal_status = self.signal_status;
        let verdict = self.verdict.clone();
        drop(self);
        if let Some(status) = signal_status {
            crate::cli::exit_if_nonzero(status);
        }
        verdict
    }
}
