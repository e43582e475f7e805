//! The results so far, kept where the watchdog can save them.

use crate::results::{self, CaseRecord, CaseStatus, Results};
use crate::{Error, Result};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, TryLockError};
use std::time::{Duration, Instant};

static JOURNAL: Mutex<Option<Journal>> = Mutex::new(None);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Json,
    Csv,
}

impl Encoding {
    fn write(self, results: &Results, out: &mut dyn Write) -> io::Result<()> {
        match self {
            Self::Json => results::write_json(results, out),
            Self::Csv => results::write_csv([results], out),
        }
    }
}

/// A file named with `--output`.
#[derive(Clone, Debug)]
pub(crate) struct OutputFile {
    path: PathBuf,
    encoding: Encoding,
}

impl OutputFile {
    pub fn named(path: PathBuf) -> Result<Self, String> {
        let extension = path.extension().map(|extension| extension.to_ascii_lowercase());
        match extension.as_ref().and_then(|extension| extension.to_str()) {
            Some("json") => Ok(Self { path, encoding: Encoding::Json }),
            Some("csv") => Ok(Self { path, encoding: Encoding::Csv }),
            _ => Err("the name must end in .json or .csv".to_owned()),
        }
    }

    /// Writes a little beside the file, to learn now whether saving will work.
    pub fn try_out(&self) -> Result<()> {
        let (destination, draft) = results::destination_and_draft(&self.path);
        let refusal = |cause: &dyn std::fmt::Display| {
            format!("cannot write --output {}: {cause}", self.path.display())
        };
        match fs::metadata(&destination) {
            Ok(found) if !found.is_file() => {
                return Err(Error::usage(refusal(&"it is not a file")));
            }
            Ok(_) if !is_writable(&destination) => {
                return Err(Error::usage(refusal(&"it is read-only")));
            }
            _ => {}
        }
        let written = fs::write(&draft, [b' '; 4096]);
        let _ = fs::remove_file(&draft);
        written.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::usage(refusal(&"its folder does not exist")),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Error::system(refusal(&error))
            }
            _ => Error::usage(refusal(&error)),
        })
    }
}

fn is_writable(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

pub(crate) struct Journal {
    pub results: Results,
    /// The records of the case under way, still blank.
    pub current: Vec<CaseRecord>,
    files: Vec<OutputFile>,
    /// Stdout, if it is to get the whole of the results at the end.
    stdout: Option<(File, Encoding)>,
    next_checkpoint: Instant,
}

/// Starts keeping results.
pub(crate) fn open(results: Results, files: Vec<OutputFile>, stdout: Option<(File, Encoding)>) {
    let journal =
        Journal { results, current: Vec::new(), files, stdout, next_checkpoint: Instant::now() };
    *JOURNAL.lock().unwrap_or_else(PoisonError::into_inner) = Some(journal);
}

/// Works on the journal, if this rank has one open.
pub(crate) fn with<T>(change: impl FnOnce(&mut Journal) -> T) -> Option<T> {
    JOURNAL.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(change)
}

/// Saves the results for the last time. Earlier files outlive a run that was refused outright.
pub(crate) fn close(error: Option<&Error>) -> Result<()> {
    // The lock is held while saving, so that a signal waits for the files.
    let mut slot = JOURNAL.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(journal) = slot.take() else { return Ok(()) };
    let measured = journal.results.cases.iter().any(|case| case.status != CaseStatus::Skipped);
    if error.is_some() && !measured && journal.current.is_empty() {
        return Ok(());
    }
    journal.end(error.map(|error| error.message.as_str()), true)
}

/// Saves the results from any thread, just before the process exits.
pub(crate) fn rescue(reason: &str, case_failed: bool) {
    // The main thread may be saving a checkpoint, or be stuck in one.
    for _ in 0..100 {
        let mut slot = match JOURNAL.try_lock() {
            Ok(slot) => slot,
            Err(TryLockError::Poisoned(slot)) => slot.into_inner(),
            Err(TryLockError::WouldBlock) => {
                std::thread::sleep(Duration::from_millis(20));
                continue;
            }
        };
        if let Some(Err(error)) = slot.take().map(|journal| journal.end(Some(reason), case_failed))
        {
            super::say(format_args!("Error: {error}"));
        }
        // The main thread must not run on to an ending of its own.
        std::mem::forget(slot);
        return;
    }
}

impl Journal {
    /// Saves, unless the last save was too recent for its cost.
    pub fn checkpoint(&mut self) -> Result<()> {
        let start = Instant::now();
        if start >= self.next_checkpoint {
            self.save()?;
            self.next_checkpoint =
                Instant::now() + Duration::from_secs(1).max(20 * start.elapsed());
        }
        Ok(())
    }

    /// Tries every file, even if one fails.
    fn save(&self) -> Result<()> {
        let save = |file: &OutputFile| {
            results::replace_file(&file.path, |out| file.encoding.write(&self.results, out))
        };
        self.files.iter().map(save).collect::<Vec<_>>().into_iter().collect()
    }

    fn end(mut self, error: Option<&str>, case_failed: bool) -> Result<()> {
        self.results.error = error.map(str::to_owned);
        if case_failed {
            let reason = &self.results.error;
            let fail =
                |blank| CaseRecord { status: CaseStatus::Failed, reason: reason.clone(), ..blank };
            self.results.cases.extend(self.current.drain(..).map(fail));
        }
        let saved = self.save();
        let printed = self.stdout.map_or(Ok(()), |(stdout, encoding)| {
            let mut out = BufWriter::new(stdout);
            encoding.write(&self.results, &mut out).and_then(|()| out.flush())
        });
        saved.and(super::console::reader_is_there(printed).map(drop))
    }
}
