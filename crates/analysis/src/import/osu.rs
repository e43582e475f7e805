//! Reads the tables of the OSU micro-benchmarks, from release 3 on.

use super::log::{Comment, Line};
use super::osu_columns::{atomic_row, column_metric, column_names};
use super::osu_settings::Settings;
use super::programs::{self, OsuProgram};
use super::record::{self, PrintedNumber};
use super::table::{Imported, Table};
use itertools::Itertools;
use results::{CaseRecord, MetricName};

const HEADING_STARTS: [&str; 3] = ["size ", "operation ", "avg latency"];

pub struct Reader<'a> {
    file_name: &'a str,
    /// The lines since the last title that name one of OSU's programs.
    command_lines: Vec<String>,
    current: Option<OsuTable>,
}

/// The table that is being read.
struct OsuTable {
    table: Table,
    title: String,
    command_lines: Vec<String>,
    settings: Settings,
    /// It is `None` until the heading has been read.
    program: Option<&'static OsuProgram>,
    /// The log says that the job was killed, and no row came after that.
    was_killed: bool,
}

impl<'a> Reader<'a> {
    pub fn new(file_name: &'a str) -> Self {
        Self { file_name, command_lines: Vec::new(), current: None }
    }

    pub fn read(&mut self, line: &Line, imported: &mut Imported) -> Result<(), String> {
        let Comment { prefix, text } = line.comment();
        let comment = text.split_whitespace().join(" ").to_lowercase();
        let is_title = comment.starts_with("osu ") && comment.split(' ').contains(&"test");
        if is_title {
            self.finish(imported);
            let version = programs::version_in(&comment).unwrap_or_default();
            self.current = Some(OsuTable {
                table: Table::new(line, "OSU", version),
                title: text.to_owned(),
                command_lines: std::mem::take(&mut self.command_lines),
                settings: Settings::default(),
                program: None,
                was_killed: false,
            });
            return Ok(());
        }
        if line.text.contains("osu_") {
            self.command_lines.push(line.text.clone());
        }
        let Some(current) = &mut self.current else {
            return Ok(());
        };

        let is_heading = HEADING_STARTS.iter().any(|start| comment.starts_with(start));
        let has_heading = current.program.is_some();
        // A second heading belongs to a table whose title was lost.
        let is_second_heading = has_heading && is_heading && comment.contains(['(', '/']);
        let is_imb_title = comment.starts_with("benchmarking ");
        if is_second_heading || is_imb_title {
            self.finish(imported);
        } else if is_heading && !has_heading {
            current.table.prefix = prefix.to_owned();
            current.table.columns = column_names(&comment);
            current.identify_program(self.file_name, imported);
            if current.program.is_none() {
                imported.left_out.insert(current.title.clone());
                self.current = None;
            }
        } else if !current.read_setting(prefix, &comment) {
            current.read_row(line)?;
        }
        Ok(())
    }

    /// Ends the current table, if there is one.
    pub fn finish(&mut self, imported: &mut Imported) {
        let Some(OsuTable { mut table, title, program, was_killed, .. }) = self.current.take()
        else {
            return;
        };
        if program.is_none() && programs::with_title(&title.to_lowercase(), false).is_empty() {
            imported.left_out.insert(title);
            return;
        }
        // Some libraries crash in their finalize call, after the whole table was printed.
        let is_whole = program.is_some_and(|program| has_all_rows(program, &table.launch.cases));
        if was_killed && !is_whole {
            table.mark_cut_short();
        }
        table.close(imported);
    }
}

/// Whether `cases` reach the last row that `program` prints by default.
fn has_all_rows(program: &OsuProgram, cases: &[CaseRecord]) -> bool {
    const ATOMICS_ROWS: usize = 16;
    const MIB: u64 = 1 << 20;
    let last_size = match program.benchmark {
        _ if program.is_single_word_atomic() => 0,
        "shmem/barrier" => 0,
        "shmem/atomics" => return cases.len() >= ATOMICS_ROWS,
        "shmem/rate" | "mpi-rma/latency" | "mpi-rma/bw" | "mpi-rma/bibw" => 4 * MIB,
        _ => MIB,
    };
    cases.last().is_some_and(|last| last.param_u64("size").unwrap_or(0) >= last_size)
}

/// The words of a command line. Of a path, only the last part counts, because the name of a folder
/// is not an argument.
fn argument_words(command_line: &str) -> Vec<&str> {
    let is_separator = |character: char| !character.is_alphanumeric() && !"_-".contains(character);
    let mut words = Vec::new();
    for argument in command_line.split(' ') {
        let last_part = argument.rsplit('/').next().unwrap_or_default();
        words.extend(last_part.split(is_separator).filter(|word| !word.is_empty()));
    }
    words
}

impl OsuTable {
    /// Reads a comment that states a setting. Returns false if it is some other line.
    fn read_setting(&mut self, prefix: &str, comment: &str) -> bool {
        // Below the heading, a `#` in the middle of some message does not start a comment.
        let is_comment = self.program.is_none() || prefix == self.table.prefix;
        is_comment && !comment.is_empty() && self.settings.read(comment, &self.title.to_lowercase())
    }

    /// The main metric: the overlap if the table has that column, and otherwise the first metric.
    fn headline(&self) -> Option<MetricName> {
        let metrics = self.table.columns.iter().filter_map(|column| column_metric(column));
        metrics.map(|metric| metric.name).find_or_first(|name| *name == MetricName::Overlap)
    }

    /// Finds the program that printed the table, if Farside has its benchmark. Then it fills in the
    /// settings that this program does not print.
    fn identify_program(&mut self, file_name: &str, imported: &mut Imported) {
        let Some(headline) = self.headline() else {
            return;
        };
        let title = self.title.to_lowercase();
        let candidates = programs::with_title(&title, headline == MetricName::Overlap);
        let candidate_in = |line: &str| {
            let name = programs::name_in(line)?;
            candidates.iter().copied().find(|candidate| candidate.name == name)
        };
        let mut lines = self.command_lines.iter().map(String::as_str).collect_vec();
        lines.retain(|line| candidate_in(line).is_some());

        // The file's name is used only if the command lines do not name exactly one program.
        let in_lines = lines.iter().filter_map(|line| candidate_in(line));
        let in_lines = in_lines.unique_by(|program| program.name).exactly_one().ok();
        let named = in_lines.or(candidate_in(file_name));
        let Some(program) = named.or(candidates.first().copied()) else {
            return;
        };
        if named.is_none() && candidates.len() > 1 {
            imported.assumed.insert(format!("op:{}", program.op));
        }
        if lines.is_empty() {
            lines.push(file_name);
        }
        let words = lines.into_iter().flat_map(argument_words).collect_vec();
        self.settings.fill_in(program, &title, &words, &mut imported.assumed);
        self.program = Some(program);
    }

    fn read_row(&mut self, line: &Line) -> Result<(), String> {
        if let Some(case) = self.parse_row(&line.cells(&self.table.prefix)) {
            self.was_killed = false;
            return self.table.push(case);
        }
        // For the atomics, the target validates the data and reports below the table.
        if line.text.contains("FAILED: ") && line.text.ends_with("fail data validation.") {
            self.table.launch.error = Some("is followed by a failed validation".to_owned());
        }
        if line.says_job_was_killed() {
            self.was_killed = true;
        }
        self.table.skip_line(line);
        Ok(())
    }

    /// Returns `None` if the cells are not a whole row.
    fn parse_row(&self, cells: &[&str]) -> Option<CaseRecord> {
        let program = self.program?;
        if cells.len() != self.table.columns.len() {
            return None;
        }
        let mut settings = self.settings.clone();
        let mut metrics = Vec::new();
        let mut has_wrong_data = false;
        for (column, &cell) in self.table.columns.iter().zip(cells) {
            match column.as_str() {
                "size" => settings.set("size", &cell.parse::<u64>().ok()?.to_string()),
                "operation" => {
                    let atomic = atomic_row(cell)?;
                    settings.set("size", atomic.size);
                    settings.set("op", atomic.op);
                }
                "validation" => match cell.to_lowercase().as_str() {
                    "fail" | "failed" => has_wrong_data = true,
                    "pass" | "passed" | "skipped" => {}
                    _ => return None,
                },
                _ => metrics.extend(column_metric(column).map(|metric| (metric, cell))),
            }
        }

        let mut case = record::new_case(program.benchmark, settings.in_name(), self.headline()?);
        if has_wrong_data {
            record::mark_wrong_data(&mut case);
            return Some(case);
        }
        for (metric, cell) in metrics {
            if let Some(number) = PrintedNumber::parse(cell) {
                record::add_metric(&mut case, metric.name, number.times(metric.factor));
            } else if metric.name == case.headline {
                return None;
            }
        }
        Some(case)
    }
}
