//! Collects the rows of one printed table as the cases of one launch.

use super::log::Line;
use super::record;
use bench_core::parse::is_digits;
use indexmap::IndexSet;
use results::{CaseRecord, CaseStatus, Results};
use std::collections::HashSet;

/// In a launch's `environment.runtime`, this key holds the program and version that printed it.
pub const SOURCE_KEY: &str = "imported from";

/// Everything that was found in one file.
#[derive(Default)]
pub struct Imported {
    /// Each launch comes with the line number of its table's title.
    pub launches: Vec<(usize, Results)>,
    /// The titles of the tables for which Farside has no benchmark.
    pub left_out: IndexSet<String>,
    /// The settings that some table did not give, as `key:value` with the value that was assumed.
    pub assumed: IndexSet<String>,
}

pub struct Table {
    title_line: usize,
    pub launch: Results,
    /// What a launcher put before the heading. The rows have a prefix of the same shape.
    pub prefix: String,
    /// The list is empty until the heading has been read.
    pub columns: Vec<String>,
    case_names: HashSet<String>,
    is_cut_short: bool,
}

impl Table {
    pub fn new(title: &Line, program: &str, version: &str) -> Self {
        let mut launch = Results { program: program.to_owned(), ..Results::default() };
        let source = format!("{program} {version}").trim_end().to_owned();
        launch.environment.runtime.insert(SOURCE_KEY.to_owned(), source);
        Self {
            title_line: title.number,
            launch,
            prefix: String::new(),
            columns: Vec::new(),
            case_names: HashSet::new(),
            is_cut_short: false,
        }
    }

    pub fn push(&mut self, mut case: CaseRecord) -> Result<(), String> {
        if !self.case_names.insert(case.name.clone()) {
            return Err(format!(
                "the table from line {} has {} twice; if runs printed at once, give each one's \
                 lines a file of their own",
                self.title_line, case.name
            ));
        }
        if case.status == CaseStatus::Ok && case.headline_metric().is_none() {
            record::mark_skipped(&mut case, "too small for the printed digits");
        }
        self.launch.cases.push(case);
        Ok(())
    }

    /// Handles a line that is not a whole row. If the file ends after the start of a row, the table
    /// was cut short.
    pub fn skip_line(&mut self, line: &Line) {
        let cells = line.cells(&self.prefix);
        let starts_row = |cell: &&str| is_digits(cell) || cell.starts_with("shmem_");
        if line.is_unfinished && cells.first().is_some_and(starts_row) {
            self.mark_cut_short();
        }
    }

    pub fn mark_cut_short(&mut self) {
        self.is_cut_short = true;
    }

    /// Adds the launch to `imported`. A launch that has any problem is marked incomplete.
    pub fn close(mut self, imported: &mut Imported) {
        let problem = self.problem();
        self.launch.complete = problem.is_none();
        self.launch.error =
            problem.map(|problem| format!("the table from line {} {problem}", self.title_line));
        imported.launches.push((self.title_line, self.launch));
    }

    fn problem(&self) -> Option<String> {
        let cases = &self.launch.cases;
        if self.is_cut_short || cases.is_empty() {
            Some("is cut short".to_owned())
        } else if self.launch.error.is_some() {
            self.launch.error.clone()
        } else if cases.iter().any(|case| case.status == CaseStatus::Failed) {
            Some("has a row that failed".to_owned())
        } else {
            None
        }
    }
}
