//! A line for each case begun and ended, from which a killed run's results are made whole.
//!
//! Replacing the result file takes time in proportion to its cases, so it cannot follow each one.
//! The log lies beside it, and goes once the file holds everything.

use crate::output::earlier_results::{self, EarlierResults};
use crate::output::file::{CSV, JSON, OutputFile};
use crate::recovery::process::say;
use crate::{Error, Format, OutputLocks, Result, recovery::failures};
use results::{CaseRecord, Results};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::{path::Path, sync::OnceLock, time::SystemTime};

/// The log of this process's run. A signal handler reads this.
static OWN: OnceLock<CString> = OnceLock::new();

/// A run as far as it has come. It is the log's first line, and each later one changes it.
#[derive(Serialize, Deserialize)]
pub struct RunState {
    /// Tells one launch's log from another's.
    pub opened: SystemTime,
    pub format: Format,
    pub results: Results,
    /// Where the next records belong among those of `results`.
    pub place: usize,
    /// The records of the case under way, still blank.
    pub current: Vec<CaseRecord>,
    /// The first word of it from any rank.
    pub ending: Option<Ending>,
    /// The outputs that held another run's results when this run began.
    #[serde(default)]
    pub(crate) earlier_results: Vec<EarlierResults>,
}

/// Why a launch ended.
#[derive(Clone, Serialize, Deserialize)]
pub enum Ending {
    /// A crash, a time-out or an error, which fails the case under way.
    Died(Error),
    /// A user or a scheduler sent this signal.
    Stopped(u8),
    /// The run is over, with this exit status.
    Finished(u8),
}

#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// With their place.
    CaseBegins(usize, Vec<CaseRecord>),
    CaseEnded(Vec<CaseRecord>),
    /// The results with their conclusion.
    Concluded(Box<Results>),
    LaunchEnds(Ending),
}

impl Entry {
    /// It begins with a line break, so that it stands clear of a line that was cut off.
    pub(crate) fn line(&self) -> Vec<u8> {
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, self).expect("entries are plain data");
        line
    }

    pub fn append_to(&self, log: &Path) -> Result<()> {
        append(&c_path(log), &self.line())
            .map_err(|error| Error::system(format!("cannot write {}: {error}", log.display())))
    }
}

impl RunState {
    /// `None` if there is no log. A line that was cut off counts as never written.
    pub fn read(log: &Path) -> Option<Self> {
        let mut lines = BufReader::new(File::open(log).ok()?).split(b'\n').map_while(Result::ok);
        let mut state: Self = serde_json::from_slice(&lines.next()?).ok()?;
        lines.flat_map(|line| serde_json::from_slice(&line)).for_each(|entry| state.apply(entry));
        Some(state)
    }

    /// Starts the log anew.
    pub(crate) fn write(&self, log: &Path) -> Result<()> {
        Ok(results::replace_file(log, |out| Ok(serde_json::to_writer(out, self)?))?)
    }

    /// Saves the results so far. It tries every file, even if one fails.
    pub(crate) fn save(&mut self, files: &[OutputFile]) -> Result<()> {
        self.results.update_not_reached();
        let save_one = |file: &OutputFile| match self.earlier_results_in(file) {
            Some(earlier) => earlier.save(file, &self.results),
            None => earlier_results::replace(file, &self.results),
        };
        let outcomes: Vec<_> = files.iter().map(save_one).collect();
        outcomes.into_iter().collect()
    }

    /// Saves the results of a run that is over, and says where any earlier results are.
    pub fn save_at_end(&mut self, files: &[OutputFile]) -> Result<()> {
        let saved = self.save(files);
        OutputLocks::remove_stale(files);
        for note in self.earlier_results.iter().filter_map(|it| it.closing_note(&self.results)) {
            say(format_args!("{note}"));
        }
        saved
    }

    pub(crate) fn earlier_results_in(&self, file: &OutputFile) -> Option<&EarlierResults> {
        self.earlier_results.iter().find(|earlier| earlier.output() == file.path)
    }

    /// What stdout gets at the end of a run that prints no rows.
    pub fn write_document(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            Format::Json => JSON(&self.results, out),
            Format::Csv => CSV(&self.results, out),
            Format::Table | Format::Classic => Ok(()),
        }
    }

    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::CaseBegins(place, blank) => (self.place, self.current) = (place, blank),
            Entry::CaseEnded(records) => {
                let place = self.place.min(self.results.cases.len());
                self.place = place + records.len();
                self.results.cases.splice(place..place, records);
                self.current.clear();
            }
            Entry::Concluded(results) => self.results = *results,
            Entry::LaunchEnds(ending) => _ = self.ending.get_or_insert(ending),
        }
    }

    /// If the launch died in a case, records that case as failed. `place` stays before it.
    pub fn fail_current_case(&mut self) {
        let Some(Ending::Died(error)) = &self.ending else { return };
        self.current.iter_mut().for_each(|record| failures::strip(record, error));
        let place = self.place.min(self.results.cases.len());
        self.results.cases.splice(place..place, self.current.drain(..));
    }
}

/// Makes `log` the one that [`note`] writes to.
pub(crate) fn adopt(log: &Path) {
    OWN.get_or_init(|| c_path(log));
}

/// Adds a dying rank's last line, if its host can reach the log. A signal handler may call this.
pub(crate) fn note(line: &[u8]) {
    let _ = OWN.get().map(|log| append(log, line));
}

fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).expect("an argument holds no NUL")
}

/// Closing the file each time is what shows the line to other hosts under NFS.
fn append(log: &CStr, line: &[u8]) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CLOEXEC;
    File::from(rustix::fs::open(log, flags, Mode::empty())?).write_all(line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use results::CaseStatus::{Failed, Ok};

    #[test]
    fn a_log_cut_at_any_byte_gives_the_cases_that_had_ended() {
        let folder = tempfile::tempdir().unwrap();
        let log = &folder.path().join("log");
        let state = RunState {
            opened: SystemTime::now(),
            format: Format::Table,
            results: Results::default(),
            place: 0,
            current: Vec::new(),
            ending: None,
            earlier_results: Vec::new(),
        };
        state.write(log).unwrap();
        let case = |name: &str| vec![CaseRecord { name: name.into(), ..CaseRecord::default() }];
        Entry::CaseBegins(0, case("a")).append_to(log).unwrap();
        Entry::CaseEnded(case("a")).append_to(log).unwrap();
        Entry::CaseBegins(1, case("b")).append_to(log).unwrap();
        let (start, last) = (std::fs::read(log).unwrap(), Entry::CaseEnded(case("b")).line());
        for length in 0..=last.len() {
            std::fs::write(log, [&start, &last[..length]].concat()).unwrap();
            for cause in ["first", "second"] {
                Entry::LaunchEnds(Ending::Died(Error::system(cause))).append_to(log).unwrap();
            }
            let mut state = RunState::read(log).unwrap();
            state.fail_current_case();
            let [a, b] = &state.results.cases[..] else { panic!("{length}") };
            let expected = if length < last.len() { (Failed, Some("first")) } else { (Ok, None) };
            assert_eq!((a.status, (b.status, b.reason.as_deref())), (Ok, expected));
        }
    }
}
