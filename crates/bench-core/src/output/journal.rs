//! The results so far, kept where the watchdog can save them.

use super::Stdout;
use crate::output::earlier_results::EarlierResults;
use crate::output::file::OutputFile;
use crate::recovery::case_log::{self, Ending, Entry, RunState};
use crate::{Error, OutputLocks, Request, Result, recovery::process::say, run::Event};
use results::{CaseStatus, Results, layout::failed_rerun_file};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant, SystemTime};

static JOURNAL: Mutex<Option<Journal>> = Mutex::new(None);

struct Journal {
    state: RunState,
    files: Vec<OutputFile>,
    /// The files that this run writes at its start, in case it is refused after all.
    overwritten: Vec<Overwritten>,
    _locks: OutputLocks,
    log: Option<PathBuf>,
    /// A supervisor depends on the log, and prints JSON or CSV itself.
    is_supervised: bool,
    stdout: Stdout,
    next_checkpoint: Instant,
}

struct Overwritten {
    path: PathBuf,
    /// The file that had this name before, if there was one.
    before: Option<File>,
}

/// What a launch starts from.
pub struct Opening {
    pub results: Results,
    /// How many of their cases a supervisor's earlier launches have printed.
    pub printed: Option<usize>,
    pub earlier_results: Vec<EarlierResults>,
    pub locks: OutputLocks,
}

fn lock() -> MutexGuard<'static, Option<Journal>> {
    JOURNAL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The run is recorded at once for each output that exists, either in it or beside it. Otherwise
/// the old file would pass for this run's if this run were killed.
pub fn open(opening: Opening, request: &Request, stdout: Stdout) -> Result<()> {
    let options = &request.options;
    let state = RunState {
        opened: SystemTime::now(),
        format: request.format(),
        results: opening.results,
        place: opening.printed.unwrap_or(0),
        current: Vec::new(),
        ending: None,
        earlier_results: opening.earlier_results,
    };
    let existing = Vec::from_iter(options.output.iter().filter(|it| it.path.is_file()).cloned());
    let mut overwritten = Vec::new();
    for file in &existing {
        if state.earlier_results_in(file).is_some() {
            let path = failed_rerun_file(&file.path);
            overwritten.push(Overwritten { before: File::open(&path).ok(), path });
        } else if let Ok(before) = File::open(&file.path) {
            overwritten.push(Overwritten { path: file.path.clone(), before: Some(before) });
        }
    }
    let mut journal = Journal {
        state,
        files: options.output.clone(),
        overwritten,
        _locks: opening.locks,
        log: options.case_log(),
        is_supervised: options.under_supervisor.is_some(),
        stdout,
        next_checkpoint: Instant::now(),
    };
    let mut slot = lock();
    journal.log(|log, state| state.write(log))?;
    journal.state.place = 0;
    slot.insert(journal).state.save(&existing)
}

pub fn on(event: Event) -> Result<()> {
    let Some(journal) = &mut *lock() else { return Ok(()) };
    match event {
        Event::CaseBegins(_, _, blank) => {
            journal.record(Entry::CaseBegins(journal.state.place, blank.to_vec()))?;
        }
        Event::CaseEnded(_, records) => {
            journal.record(Entry::CaseEnded(records.to_vec()))?;
            if records.iter().any(|record| record.status != CaseStatus::Skipped) {
                journal.checkpoint()?;
            }
        }
        Event::CaseRecalled(_, _, records) => journal.state.place += records.len(),
        _ => {}
    }
    Ok(())
}

/// Works on the results, if a journal is open.
pub fn with_results<T>(change: impl FnOnce(&mut Results) -> T) -> Option<T> {
    lock().as_mut().map(|journal| change(&mut journal.state.results))
}

/// Saves the results for the last time. Earlier files outlive a run that was refused outright.
pub fn close(error: Option<&Error>) -> Result<()> {
    // The lock is held while saving, so that a signal waits for the files.
    let mut slot = lock();
    let Some(mut journal) = slot.take() else { return Ok(()) };
    let RunState { results, current, .. } = &journal.state;
    let measured = results.cases.iter().any(|case| case.status != CaseStatus::Skipped);
    if error.is_some() && !measured && current.is_empty() {
        return journal.withdraw();
    }
    let saved = journal.end(error, true);
    if journal.is_supervised {
        let status = error.or(saved.as_ref().err()).map_or(0, Error::status);
        let results = std::mem::take(&mut journal.state.results);
        journal.record(Entry::Concluded(results.into()))?;
        journal.record(Entry::LaunchEnds(Ending::Finished(status)))?;
    }
    saved
}

/// Tells the log why this rank is about to exit. Any rank may call it.
pub fn note(ending: Ending) {
    case_log::note(&Entry::LaunchEnds(ending).line());
}

/// Saves the results from any thread, just before the process exits.
pub fn rescue(error: &Error, case_failed: bool) {
    if case_failed {
        note(Ending::Died(error.clone()));
    }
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
        if let Some(mut journal) = slot.take()
            && let Err(error) = journal.end_abruptly(error, case_failed)
        {
            say(format_args!("Error: {error}"));
        }
        // The main thread must not run on to an ending of its own.
        std::mem::forget(slot);
        return;
    }
}

impl Journal {
    /// Without a supervisor, a run does not fail for the sake of its log.
    fn log(&mut self, write: impl FnOnce(&Path, &RunState) -> Result<()>) -> Result<()> {
        match self.log.as_ref().map(|log| write(log, &self.state)) {
            Some(Err(error)) if self.is_supervised => return Err(error),
            Some(Err(_)) => self.remove_log(),
            _ => {}
        }
        Ok(())
    }

    fn remove_log(&mut self) {
        let _ = self.log.take().map(fs::remove_file);
    }

    fn record(&mut self, entry: Entry) -> Result<()> {
        let logged = self.log(|log, _| entry.append_to(log));
        self.state.apply(entry);
        logged
    }

    /// Leaves the folder as the run found it.
    fn withdraw(mut self) -> Result<()> {
        self.remove_log();
        for Overwritten { path, before } in self.overwritten {
            match before {
                Some(mut before) => {
                    results::replace_file(&path, |out| std::io::copy(&mut before, out).map(drop))?;
                }
                None => _ = fs::remove_file(path),
            }
        }
        Ok(())
    }

    /// Saves, unless the last save was too recent for its cost.
    fn checkpoint(&mut self) -> Result<()> {
        let start = Instant::now();
        if start >= self.next_checkpoint {
            self.state.save(&self.files)?;
            self.next_checkpoint =
                Instant::now() + Duration::from_secs(1).max(20 * start.elapsed());
        }
        Ok(())
    }

    fn note_ending(&mut self, error: Option<&Error>, case_failed: bool) {
        self.state.results.error = error.map(|error| error.message.clone());
        self.state.ending = if case_failed { error.cloned().map(Ending::Died) } else { None };
        self.state.fail_current_case();
    }

    /// Under a supervisor this ends only the launch, and the run may go on.
    fn end_abruptly(&mut self, error: &Error, case_failed: bool) -> Result<()> {
        if !self.is_supervised {
            return self.end(Some(error), case_failed);
        }
        self.note_ending(Some(error), case_failed);
        self.state.save(&self.files)
    }

    fn end(&mut self, error: Option<&Error>, case_failed: bool) -> Result<()> {
        self.note_ending(error, case_failed);
        let saved = self.state.save_at_end(&self.files);
        if self.is_supervised {
            return saved;
        } else if saved.is_ok() {
            self.remove_log();
        }
        saved.and(self.stdout.write(|out| self.state.write_document(out)))
    }
}
