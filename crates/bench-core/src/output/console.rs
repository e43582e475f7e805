//! This module prints rank 0's rows, warnings and progress while a run goes on.
//!
//! The *classic* format is the table of another tool, such as OSU's. A *relaunch* happens when the
//! supervising `farside` process starts the job again after a crash or hang.

use super::footnotes::Footnotes;
use super::progress::ProgressLine;
use super::{Stdout, Table, terminal};
use crate::recovery::process::print_to_stderr;
use crate::run::Event;
use crate::{Case, Classic, Error, Result};
use results::{CaseRecord, CaseStatus, Verified, Warning, WarningCode};
use std::collections::HashSet;
use std::time::Duration;

/// A launcher forwards stdout and stderr independently. This pause lets the last row get through
/// before the footnotes are written.
const FORWARDING_DELAY: Duration = Duration::from_millis(20);

/// How each case is printed.
pub enum Rows {
    Table(Table),
    Classic(Box<dyn Classic>),
    /// No rows are printed, because stdout gets JSON or CSV at the end.
    None,
}

pub struct Console {
    pub stdout: Stdout,
    rows: Rows,
    progress: ProgressLine,
    printed_warnings: HashSet<String>,
    footnotes: Footnotes,
    /// After a relaunch, this counts down the rows that earlier launches have already printed.
    /// Output is discarded while it is `Some`. The printers still see those rows, because a row
    /// can depend on the ones before it.
    rows_to_skip: Option<usize>,
}

/// Prints a warning on stderr.
pub fn warn(warning: &Warning) {
    let label = terminal::paint(terminal::CAUTION, "Warning:");
    let line = format!("{label} {} [{}]", warning.message, warning.code);
    print_to_stderr(format_args!("{}", terminal::message(&line)));
}

/// Makes the warning that says why a case cannot run.
pub fn skipped(name: &str, reason: &str) -> Warning {
    Warning::new(WarningCode::Skipped, format!("{name}: {reason}"))
}

impl Console {
    /// Prints the warnings about the whole run, and the header of a classic table.
    /// `rows_already_printed` is `Some` if a supervisor has relaunched the run.
    pub fn open(
        stdout: Stdout,
        rows: Rows,
        case_count: usize,
        warnings: &[Warning],
        rows_already_printed: Option<usize>,
    ) -> Result<Self> {
        let mut console = Self {
            stdout,
            rows,
            progress: ProgressLine::new(case_count),
            printed_warnings: HashSet::new(),
            footnotes: Footnotes::default(),
            rows_to_skip: rows_already_printed,
        };
        console.warn(warnings);
        if let Rows::Classic(classic) = &mut console.rows {
            let header = classic.header();
            console.print(&header)?;
        }
        Ok(console)
    }

    /// Handles an event of the run loop.
    pub fn handle_event(&mut self, event: Event) -> Result<()> {
        match event {
            Event::CaseBegins(index, ..) => {
                self.rows_to_skip = None;
                self.begin_case(index);
            }
            Event::CaseRecalled(index, case, records) => {
                self.begin_case(index);
                if let Some(rows) = self.rows_to_skip {
                    self.rows_to_skip = rows.checked_sub(records.len());
                }
                self.print_rows(case, records)?;
            }
            Event::Sampled(samples) => self.progress.show(samples),
            Event::CaseEnded(case, records) => self.print_rows(case, records)?,
            Event::Phase(..) => {}
        }
        Ok(())
    }

    fn begin_case(&mut self, index: usize) {
        self.progress.begin_case(index);
        if let Rows::Table(table) = &mut self.rows {
            table.begin_case(index);
        }
    }

    fn print_rows(&mut self, case: &Case, records: &[CaseRecord]) -> Result<()> {
        for record in records {
            self.print_row(case, record)?;
        }
        Ok(())
    }

    fn print_row(&mut self, case: &Case, record: &CaseRecord) -> Result<()> {
        let mut footnotes = Vec::new();
        for warning in &record.warnings {
            footnotes.push(self.footnotes.add(warning));
        }
        let row = match &mut self.rows {
            Rows::Table(table) => table.row(record, &footnotes),
            Rows::Classic(classic) if record.status == CaseStatus::Ok => {
                classic.row(&case.params, record)
            }
            Rows::Classic(classic) if record.verified == Verified::Failed => {
                classic.failed_row(&case.params, record)
            }
            Rows::Classic(_) | Rows::None => {
                // Only the default table has a row for a skipped case.
                if record.status == CaseStatus::Skipped
                    && let Some(reason) = &record.reason
                {
                    self.warn(&[skipped(&record.name, reason)]);
                }
                String::new()
            }
        };
        self.print(&row)
    }

    /// Prints those of the warnings that have not been printed before.
    pub fn warn(&mut self, warnings: &[Warning]) {
        for warning in warnings {
            let is_new = self.printed_warnings.insert(warning.message.clone());
            if is_new && self.rows_to_skip.is_none() {
                self.progress.clear();
                warn(warning);
            }
        }
    }

    /// Prints what follows the last row. Only the default table shows `summary`.
    pub fn finish(&mut self, summary: &str, error: Option<&Error>) -> Result<()> {
        self.rows_to_skip = None;
        let footer = match &mut self.rows {
            Rows::Table(_) => summary.to_owned(),
            Rows::Classic(classic) => classic.footer(error),
            Rows::None => String::new(),
        };
        self.print(&footer)?;
        let rows_have_marks = matches!(&self.rows, Rows::Table(table) if table.has_rows());
        let footnotes = self.footnotes.as_warnings(rows_have_marks);
        if rows_have_marks && !footnotes.is_empty() {
            std::thread::sleep(FORWARDING_DELAY);
        }
        for footnote in &footnotes {
            warn(footnote);
        }
        Ok(())
    }

    fn print(&mut self, text: &str) -> Result<()> {
        if self.rows_to_skip.is_some() {
            return Ok(());
        }
        self.progress.clear();
        if let Rows::Classic(classic) = &self.rows
            && let Some(name) = classic.file()
        {
            return Ok(results::append_whole(name.as_ref(), text)?);
        }
        self.stdout.write(|out| out.write_all(text.as_bytes()))
    }
}
