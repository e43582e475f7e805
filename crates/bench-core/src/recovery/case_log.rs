//! This module keeps a write-ahead log with one line of JSON for each case that begins or ends. If
//! a run is killed, its results are rebuilt by replaying the log.
//!
//! The result file cannot be rewritten after every case, because that takes time in proportion to
//! the number of cases. The log lies beside the file, and is removed once the file is complete.

use super::process::print_to_stderr;
use super::{failures, log_scan};
use crate::output::earlier_results::{self, EarlierResults};
use crate::output::file::{CSV, JSON};
use crate::{Error, Format, OutputFile, OutputLocks, Result};
use results::{CaseRecord, Results};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::time::SystemTime;

/// The path of the log of this process's run. A signal handler reads it.
static OWN_LOG: OnceLock<CString> = OnceLock::new();

/// The state of a run so far. It is the log's first line, and each later [`Entry`] changes it.
#[derive(Serialize, Deserialize)]
pub struct RunState {
    /// When the log was started, which distinguishes one launch's log from another's. It must
    /// be the first field, because `log_scan` reads it from the start of the file.
    pub opened: SystemTime,
    pub format: Format,
    pub results: Results,
    /// The index in `results.cases` at which the next records are inserted.
    pub place: usize,
    /// The records of the case that is running, which are still blank.
    pub current: Vec<CaseRecord>,
    /// Why the launch ended, according to the first rank that logged a reason.
    pub ending: Option<Ending>,
    /// The outputs that held another run's results when this run began.
    pub(crate) earlier_results: Vec<EarlierResults>,
}

/// Why a launch ended.
#[derive(Clone, Serialize, Deserialize)]
pub enum Ending {
    /// It crashed, timed out or had an error. The case that was running counts as failed.
    Died(Error),
    /// A user or a scheduler sent this signal.
    Stopped(u8),
    /// The run is over, with this exit status.
    Finished(u8),
}

/// A line of the log after the first.
#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// A case begins. This has the index at which its records belong, and the blank records.
    CaseBegins(usize, Vec<CaseRecord>),
    CaseEnded(Vec<CaseRecord>),
    /// These are the final results, including the benchmark's conclusion.
    Concluded(Box<Results>),
    LaunchEnds(Ending),
}

impl Entry {
    /// Encodes the entry. It begins with a line break, in case the line before it was cut off.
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
    /// Replays a log, and ignores any line that was cut off. It returns `None` if there is no log.
    pub fn read(log: &Path) -> Option<Self> {
        let reader = BufReader::new(File::open(log).ok()?);
        let mut lines = reader.split(b'\n').map_while(Result::ok);
        let mut state: Self = serde_json::from_slice(&lines.next()?).ok()?;
        for line in lines {
            if let Ok(entry) = serde_json::from_slice(&line) {
                state.apply(entry);
            }
        }
        // An older release may have written the log.
        results::migrate(&mut state.results);
        Some(state)
    }

    /// Replaces the log by one that has only this state.
    pub(crate) fn write(&self, log: &Path) -> Result<()> {
        Ok(results::replace_file(log, |out| Ok(serde_json::to_writer(out, self)?))?)
    }

    /// Saves the results so far. It tries every file, and then returns the first error.
    pub(crate) fn save(&mut self, files: &[OutputFile]) -> Result<()> {
        self.results.update_not_reached();
        let mut outcome = Ok(());
        for file in files {
            let saved = match self.earlier_results_in(file) {
                Some(earlier) => earlier.save(file, &self.results),
                None => earlier_results::replace(file, &self.results),
            };
            outcome = outcome.and(saved);
        }
        outcome
    }

    /// Saves the results of a run that is over, and tells the user where any earlier results are.
    pub fn save_at_end(&mut self, files: &[OutputFile]) -> Result<()> {
        let saved = self.save(files);
        OutputLocks::remove_stale(files);
        for earlier in &self.earlier_results {
            if let Some(note) = earlier.closing_note(&self.results) {
                print_to_stderr(format_args!("{note}"));
            }
        }
        saved
    }

    pub(crate) fn earlier_results_in(&self, file: &OutputFile) -> Option<&EarlierResults> {
        self.earlier_results.iter().find(|earlier| earlier.output() == file.path)
    }

    /// Writes the results for `--format json` or `csv`. The other formats print rows instead.
    pub fn write_document(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            Format::Json => JSON(&self.results, out),
            Format::Csv => CSV(&self.results, out),
            Format::Table | Format::Classic => Ok(()),
        }
    }

    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::CaseBegins(index, blank_records) => {
                self.place = index;
                self.current = blank_records;
            }
            Entry::CaseEnded(records) => {
                let index = self.insertion_index();
                self.place = index + records.len();
                self.results.cases.splice(index..index, records);
                self.current.clear();
            }
            Entry::Concluded(results) => self.results = *results,
            Entry::LaunchEnds(ending) => {
                if self.ending.is_none() {
                    self.ending = Some(ending);
                }
            }
        }
    }

    /// If the launch died during a case, this records that case as failed. `place` does not move
    /// past the case, so the next launch will print its row.
    pub fn fail_current_case(&mut self) {
        let Some(Ending::Died(error)) = &self.ending else { return };
        for record in &mut self.current {
            failures::mark_unmeasured(record, error);
        }
        let index = self.insertion_index();
        self.results.cases.splice(index..index, self.current.drain(..));
    }

    fn insertion_index(&self) -> usize {
        self.place.min(self.results.cases.len())
    }
}

/// Sets the log that [`append_to_own_log`] writes to.
pub(crate) fn set_own_log(log: &Path) {
    OWN_LOG.get_or_init(|| c_path(log));
}

/// Appends the last line of a rank that is about to exit, if its host can reach the log. A signal
/// handler may call this.
pub(crate) fn append_to_own_log(line: &[u8]) {
    if let Some(log) = OWN_LOG.get() {
        let _ = append(log, line);
    }
}

/// Whether some rank has logged that this launch died. A signal handler may call this.
pub(super) fn own_log_reports_death() -> bool {
    let Some(log) = OWN_LOG.get() else { return false };
    let opened = rustix::fs::open(log, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
    opened.is_ok_and(|descriptor| log_scan::has_recent_death(&descriptor.into()))
}

fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).expect("an argument holds no NUL")
}

/// The file is closed after each line, because NFS shows a write to other hosts only then.
fn append(log: &CStr, line: &[u8]) -> io::Result<()> {
    let flags = OFlags::WRONLY | OFlags::APPEND | OFlags::CLOEXEC;
    File::from(rustix::fs::open(log, flags, Mode::empty())?).write_all(line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recovery::setup_difference::setup_difference;
    use results::CaseStatus;

    fn new_state(results: Results) -> RunState {
        RunState {
            opened: SystemTime::now(),
            format: Format::Table,
            results,
            place: 0,
            current: Vec::new(),
            ending: None,
            earlier_results: Vec::new(),
        }
    }

    #[test]
    fn a_secret_in_an_older_log_is_neither_a_difference_nor_printed() {
        let with_variable = |value: &str| {
            let mut results = Results::default();
            results.environment.variables.insert("OMPI_MCA_x".into(), value.into());
            results
        };
        let folder = tempfile::tempdir().unwrap();
        let log = &folder.path().join("log");
        new_state(with_variable("A=1;DB_PASSWORD=hunter2")).write(log).unwrap();
        let logged = RunState::read(log).unwrap().results;
        assert_eq!(setup_difference(&logged, &with_variable("A=1;DB_PASSWORD=<hidden>")), None);
        assert!(!setup_difference(&logged, &with_variable("A=2")).unwrap().contains("hunter2"));
    }

    /// The number of bytes that this thread has read from files.
    fn bytes_read() -> u64 {
        let counters = std::fs::read_to_string("/proc/thread-self/io").unwrap();
        counters.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
    }

    #[test]
    fn following_a_log_reads_only_what_is_new_and_finds_a_death_however_it_was_split() {
        let folder = tempfile::tempdir().unwrap();
        let log = &folder.path().join("log");
        let death = Entry::LaunchEnds(Ending::Died(Error::system("why"))).line();
        let has_recent_death = || log_scan::has_recent_death(&File::open(log).unwrap());
        // A name cannot pass for a report.
        let name = String::from_utf8(death.repeat(2000)).unwrap();
        let large_entry = Entry::CaseEnded(vec![CaseRecord { name, ..CaseRecord::default() }]);
        let mut follower = log_scan::LogFollower::new(log);
        for split in 0..20 {
            let state = new_state(Results::default());
            state.write(log).unwrap();
            large_entry.append_to(log).unwrap();
            append(&c_path(log), &death[..split]).unwrap();
            assert_eq!(follower.launch_that_died(), None);
            assert!(!has_recent_death());

            append(&c_path(log), &death[split..]).unwrap();
            let before = bytes_read();
            assert_eq!(follower.launch_that_died(), Some(state.opened));
            assert_eq!(log_scan::opening_time(log), Some(state.opened));
            assert!(bytes_read() - before < 1000);
            assert!(has_recent_death());
        }
    }

    #[test]
    fn a_log_cut_at_any_byte_gives_the_cases_that_had_ended() {
        let folder = tempfile::tempdir().unwrap();
        let log = &folder.path().join("log");
        new_state(Results::default()).write(log).unwrap();
        let case = |name: &str| vec![CaseRecord { name: name.into(), ..CaseRecord::default() }];
        Entry::CaseBegins(0, case("a")).append_to(log).unwrap();
        Entry::CaseEnded(case("a")).append_to(log).unwrap();
        Entry::CaseBegins(1, case("b")).append_to(log).unwrap();
        let earlier_lines = std::fs::read(log).unwrap();
        let last_line = Entry::CaseEnded(case("b")).line();
        for length in 0..=last_line.len() {
            std::fs::write(log, [&earlier_lines, &last_line[..length]].concat()).unwrap();
            for cause in ["first", "second"] {
                Entry::LaunchEnds(Ending::Died(Error::system(cause))).append_to(log).unwrap();
            }
            let mut state = RunState::read(log).unwrap();
            state.fail_current_case();
            let [first, second] = &state.results.cases[..] else { panic!("{length}") };
            assert_eq!(first.status, CaseStatus::Ok);
            if length < last_line.len() {
                assert_eq!(second.status, CaseStatus::Failed);
                assert_eq!(second.reason.as_deref(), Some("first"));
            } else {
                assert_eq!(second.status, CaseStatus::Ok);
                assert_eq!(second.reason, None);
            }
        }
    }
}
