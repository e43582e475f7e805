//! Rank 0's rows, warnings and progress, as the driver delivers records.

use super::{journal, progress::Progress, say, table::Table};
use crate::driver::Sink;
use crate::results::{CaseRecord, CaseStatus, Environment, Verified};
use crate::warning::IMPRECISE;
use crate::{Classic, Error, Format, Result, Spec, Warning};
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};

/// Takes stdout for our own output. Under JSON and CSV, whatever libraries print goes to stderr.
pub(crate) fn keep_stdout(format: Format) -> Result<File> {
    let keep = || {
        let ours = rustix::io::fcntl_dupfd_cloexec(io::stdout(), 3)?;
        if matches!(format, Format::Json | Format::Csv) {
            rustix::stdio::dup2_stdout(io::stderr())?;
        }
        rustix::io::Result::Ok(File::from(ours))
    };
    keep().map_err(|error| Error::system(format!("cannot use stdout: {error}")))
}

/// Judges a write to stdout. A reader such as `head` may leave; that is no error.
pub(crate) fn reader_is_there(written: io::Result<()>) -> Result<bool> {
    match written {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        Err(error) => Err(Error::system(format!("cannot write to stdout: {error}"))),
    }
}

enum Rows {
    Table(Table),
    Classic(Box<dyn Classic>),
    None,
}

pub(crate) struct Console {
    stdout: File,
    rows: Rows,
    progress: Progress,
    /// Whether the run has a purpose once nobody reads stdout.
    outlives_reader: bool,
    has_reader: bool,
    warned: HashSet<String>,
    imprecise: Vec<Warning>,
}

impl Console {
    pub fn new(stdout: File, cases: usize, outlives_reader: bool) -> Self {
        Self {
            stdout,
            rows: Rows::None,
            progress: Progress::new(cases),
            outlives_reader,
            has_reader: true,
            warned: HashSet::new(),
            imprecise: Vec::new(),
        }
    }

    pub fn start_table(&mut self, specs: &[&Spec], environment: &Environment) {
        self.rows = Rows::Table(Table::new(specs, environment));
    }

    pub fn start_classic(&mut self, mut classic: Box<dyn Classic>) -> Result<()> {
        self.print(&classic.header())?;
        self.rows = Rows::Classic(classic);
        Ok(())
    }

    /// Prints a warning unless it has been printed. Imprecise cases are counted for the end.
    pub fn warn(&mut self, warning: &Warning) {
        if warning.code == IMPRECISE {
            self.imprecise.push(warning.clone());
        } else if self.warned.insert(warning.message.clone()) {
            self.progress.clear();
            say(format_args!("Warning: {} [{}]", warning.message, warning.code));
        }
    }

    /// Prints what follows the last row. `summary` is for the default table only.
    pub fn finish(&mut self, summary: &str, error: Option<&Error>) -> Result<()> {
        let text = match &mut self.rows {
            Rows::Table(_) => summary.to_owned(),
            Rows::Classic(classic) => classic.footer(error),
            Rows::None => String::new(),
        };
        self.print(&text)?;
        if let Some(first) = self.imprecise.first() {
            let cases = crate::units::plural(self.imprecise.len(), "case");
            say(format_args!("Warning: in {cases} {} [{IMPRECISE}]", first.message));
        }
        Ok(())
    }

    fn print(&mut self, text: &str) -> Result<()> {
        self.progress.clear();
        if self.has_reader {
            // A failed stdout is reported once.
            self.has_reader = false;
            self.has_reader = reader_is_there(self.stdout.write_all(text.as_bytes()))?;
        }
        Ok(())
    }
}

impl Sink for Console {
    fn begin(&mut self, index: usize, blank: &[CaseRecord]) -> Result<()> {
        journal::with(|journal| journal.current = blank.to_vec());
        self.progress.begin(index);
        let heading =
            if let Rows::Table(table) = &mut self.rows { table.begin(index) } else { None };
        self.print(&heading.unwrap_or_default())
    }

    fn sampled(&mut self, samples: usize) {
        self.progress.show(samples);
    }

    fn record(&mut self, records: Vec<CaseRecord>) -> Result<bool> {
        let (mut text, mut warnings) = (String::new(), Vec::new());
        for record in &records {
            warnings.extend_from_slice(&record.warnings);
            match (&mut self.rows, record.status) {
                (Rows::Table(table), _) => text += &table.row(record),
                (Rows::Classic(classic), CaseStatus::Ok) => text += &classic.row(record),
                (Rows::Classic(classic), _) if record.verified == Verified::Failed => {
                    text += &classic.failed_row(record);
                }
                (_, CaseStatus::Skipped) => {
                    let reason = record.reason.as_deref().unwrap_or_default();
                    warnings.push(Warning::new("skipped", format!("{}: {reason}", record.name)));
                }
                _ => {}
            }
        }
        let saved = journal::with(|journal| {
            journal.current.clear();
            let measured = records.iter().any(|record| record.status == CaseStatus::Ok);
            journal.results.cases.extend(records);
            if measured { journal.checkpoint() } else { Ok(()) }
        });
        self.print(&text)?;
        warnings.iter().for_each(|warning| self.warn(warning));
        saved.transpose()?;
        Ok(self.has_reader || self.outlives_reader)
    }
}
