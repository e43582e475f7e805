//! Rank 0's rows, warnings and progress.

use super::{Stdout, Table, footnotes::Footnotes, progress::ProgressLine};
use crate::{Case, Classic, Error, Result, recovery::process::say, run::Event, terminal};
use results::{CaseRecord, CaseStatus, Verified, Warning, WarningCode};
use std::collections::HashSet;

pub enum Rows {
    Table(Table),
    Classic(Box<dyn Classic>),
    /// Stdout gets the whole of the results at the end instead.
    None,
}

pub struct Console {
    pub stdout: Stdout,
    rows: Rows,
    progress: ProgressLine,
    warned: HashSet<String>,
    footnotes: Footnotes,
    /// How many more rows an earlier launch has printed, and the heading after them. The printers
    /// see those too, since a row can depend on the ones before it.
    printed: Option<usize>,
}

pub fn warn(Warning { code, message }: &Warning) {
    let word = terminal::paint(terminal::DOUBTFUL, "Warning:");
    say(format_args!("{}", terminal::message(&format!("{word} {message} [{code}]"))));
}

pub fn skipped(name: &str, reason: &str) -> Warning {
    Warning::new(WarningCode::Skipped, format!("{name}: {reason}"))
}

impl Console {
    /// Prints the warnings about the whole run, and a classic header.
    pub fn open(
        stdout: Stdout,
        rows: Rows,
        cases: usize,
        warnings: &[Warning],
        printed: Option<usize>,
    ) -> Result<Self> {
        let (progress, warned, footnotes) =
            (ProgressLine::new(cases), HashSet::new(), Footnotes::default());
        let mut console = Self { stdout, rows, progress, warned, footnotes, printed };
        console.warn(warnings);
        if let Rows::Classic(classic) = &mut console.rows {
            let header = classic.header();
            console.print(&header)?;
        }
        Ok(console)
    }

    pub fn on(&mut self, event: Event) -> Result<()> {
        match event {
            Event::CaseBegins(index, ..) => {
                self.printed = None;
                self.print_heading(index)?;
            }
            Event::CaseRecalled(index, case, records) => {
                self.print_heading(index)?;
                self.printed = self.printed.and_then(|rows| rows.checked_sub(records.len()));
                self.on(Event::CaseEnded(case, records))?;
            }
            Event::Sampled(samples) => self.progress.show(samples),
            Event::CaseEnded(case, records) => {
                records.iter().try_for_each(|record| self.print_row(case, record))?;
            }
            Event::Phase(..) => {}
        }
        Ok(())
    }

    fn print_heading(&mut self, index: usize) -> Result<()> {
        self.progress.begin(index);
        let Rows::Table(table) = &mut self.rows else { return Ok(()) };
        let heading = table.heading(index);
        self.print(&heading)
    }

    fn print_row(&mut self, case: &Case, record: &CaseRecord) -> Result<()> {
        let marks = Vec::from_iter(record.warnings.iter().map(|it| self.footnotes.add(it)));
        let mut warnings = Vec::new();
        let row = match (&mut self.rows, record.status) {
            (Rows::Table(table), _) => table.row(record, &marks),
            (Rows::Classic(classic), CaseStatus::Ok) => classic.row(&case.params, record),
            (Rows::Classic(classic), _) if record.verified == Verified::Failed => {
                classic.failed_row(&case.params, record)
            }
            (_, status) => {
                let reason = record.reason.iter().filter(|_| status == CaseStatus::Skipped);
                warnings.extend(reason.map(|reason| skipped(&record.name, reason)));
                String::new()
            }
        };
        self.print(&row).map(|()| self.warn(&warnings))
    }

    /// Prints the warnings that have not been printed.
    pub fn warn(&mut self, warnings: &[Warning]) {
        for warning in warnings {
            if self.warned.insert(warning.message.clone()) && self.printed.is_none() {
                self.progress.clear();
                warn(warning);
            }
        }
    }

    /// Prints what follows the last row. `summary` is for the default table only.
    pub fn finish(&mut self, summary: &str, error: Option<&Error>) -> Result<()> {
        self.printed = None;
        let text = match &mut self.rows {
            Rows::Table(_) => summary.to_owned(),
            Rows::Classic(classic) => classic.footer(error),
            Rows::None => String::new(),
        };
        self.print(&text)?;
        let has_marks = matches!(&self.rows, Rows::Table(table) if table.has_rows());
        let mut warnings = self.footnotes.explained(has_marks).peekable();
        if has_marks && warnings.peek().is_some() {
            // A launcher forwards the two streams in any order, unless the rows have gone first.
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        warnings.for_each(|warning| warn(&warning));
        Ok(())
    }

    fn print(&mut self, text: &str) -> Result<()> {
        if self.printed.is_some() {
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
