//! The tables of the OSU micro-benchmarks, from release 3 on.

use super::log::Line;
use super::programs::{self, Program};
use super::settings::Settings;
use super::table::{self, Figure, Imported, Table};
use itertools::Itertools;
use results::CaseRecord;
use results::MetricName::{self, *};

pub struct Reader<'a> {
    file_name: &'a str,
    /// The lines since the last title that name one of OSU's programs.
    commands: Vec<String>,
    open: Option<Open>,
}

/// The table that the lines belong to.
struct Open {
    table: Table,
    title: String,
    commands: Vec<String>,
    settings: Settings,
    /// Known once the heading has been read.
    program: Option<&'static Program>,
    /// The job was killed after the last row.
    has_died: bool,
}

impl<'a> Reader<'a> {
    pub fn new(file_name: &'a str) -> Self {
        Self { file_name, commands: Vec::new(), open: None }
    }

    pub fn read(&mut self, line: &Line, imported: &mut Imported) -> Result<(), String> {
        let (prefix, comment) = line.comment().unwrap_or_default();
        let lower = comment.split_whitespace().join(" ").to_lowercase();
        if lower.starts_with("osu ") && lower.split(' ').any(|word| word == "test") {
            self.finish(imported);
            let version = lower.split(' ').find(|word| programs::is_version(word));
            let table = Table::new(line, "OSU", version.unwrap_or_default());
            let (title, commands) = (comment.to_owned(), std::mem::take(&mut self.commands));
            let (settings, program, has_died) = Default::default();
            self.open = Some(Open { table, title, commands, settings, program, has_died });
            return Ok(());
        }
        if line.text.contains("osu_") {
            self.commands.push(line.text.clone());
        }
        let Some(open) = &mut self.open else { return Ok(()) };
        let is_heading =
            ["size ", "operation ", "avg latency"].iter().any(|it| lower.starts_with(it));
        match open.program {
            // Its rows are those of a table whose title is lost.
            Some(_) if is_heading && lower.contains(['(', '/']) => self.finish(imported),
            _ if lower.starts_with("benchmarking ") => self.finish(imported),
            None if is_heading => {
                (open.table.prefix, open.table.columns) = (prefix.to_owned(), columns(&lower));
                if !open.identify(self.file_name, imported) {
                    imported.left_out.extend(self.open.take().map(|open| open.title));
                }
            }
            _ if open.takes_comment(prefix, &lower)
                && open.settings.read(&lower, &open.title.to_lowercase()) => {}
            _ => open.read(line)?,
        }
        Ok(())
    }

    pub fn finish(&mut self, imported: &mut Imported) {
        let Some(Open { mut table, title, program, has_died, .. }) = self.open.take() else {
            return;
        };
        if program.is_none() && programs::with_title(&title.to_lowercase(), false).is_empty() {
            imported.left_out.insert(title);
            return;
        }
        // Some libraries crash in their finalize, after a whole table.
        if has_died && !program.is_some_and(|program| is_whole(program, &table.launch.cases)) {
            table.cut_short();
        }
        table.close(imported);
    }
}

/// Whether these are all the rows that a program prints by default.
fn is_whole(program: &Program, cases: &[CaseRecord]) -> bool {
    let largest = match program.benchmark {
        _ if matches!(program.op, "fop" | "cas") => 0,
        "shmem/barrier" => 0,
        "shmem/atomics" => return cases.len() >= 16,
        "shmem/rate" | "mpi-rma/latency" | "mpi-rma/bw" | "mpi-rma/bibw" => 4 << 20,
        _ => 1 << 20,
    };
    cases.last().is_some_and(|last| last.count("size").unwrap_or(0) >= largest)
}

/// The names in a lower-case heading, without their spaces.
fn columns(heading: &str) -> Vec<String> {
    const ENDS: [&str; 6] = [")", "/s", "size", "operation", "validation", "iterations"];
    let words = heading.split(' ').collect_vec();
    words
        .split_inclusive(|word| ENDS.iter().any(|end| word.ends_with(end)))
        .map(<[_]>::concat)
        .collect()
}

/// A column's metric, and the factor to its SI unit. OSU's megabyte is 10^6 bytes.
fn metric(column: &str) -> Option<(MetricName, f64)> {
    Some(match column.split_once("tail") {
        Some((percentile, "lat(us)")) => (format!("latency_{percentile}").into(), 1e-6),
        Some((percentile, "bw(mb/s)")) => (format!("bandwidth_{percentile}").into(), 1e6),
        _ => match column {
            "latency(us)" | "avglatency(us)" => (Latency, 1e-6),
            "bandwidth(mb/s)" | "bi-bandwidth(mb/s)" => (Bandwidth, 1e6),
            "messages/s" => (MessageRate, 1.0),
            "millionops/s" => (MessageRate, 1e6),
            "overlap(%)" => (Overlap, 0.01),
            "compute(us)" => (ComputeTime, 1e-6),
            "coll.init(us)" => (IssueTime, 1e-6),
            "mpi_wait(us)" => (WaitTime, 1e-6),
            "purecomm.(us)" => (PutTime, 1e-6),
            _ => return None,
        },
    })
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).filter(|it| !it.is_empty())
}

/// The program whose name is the longest in `line`: `osu_oshm_get` begins `osu_oshm_get_nb`.
fn named_in(line: &str) -> Option<&'static str> {
    let names = programs::OSU.iter().map(|program| program.name);
    names.filter(|name| line.contains(&name["osu_".len()..])).max_by_key(|name| name.len())
}

impl Open {
    /// Below the heading, a `#` within some message is no comment.
    fn takes_comment(&self, prefix: &str, comment: &str) -> bool {
        !comment.is_empty() && (self.program.is_none() || prefix == self.table.prefix)
    }

    fn headline(&self) -> Option<MetricName> {
        let metrics = || self.table.columns.iter().filter_map(|column| Some(metric(column)?.0));
        metrics().find(|metric| *metric == Overlap).or(metrics().next())
    }

    /// Finds the table's program, and the settings that it does not print. False if there is none.
    fn identify(&mut self, file_name: &str, imported: &mut Imported) -> bool {
        let (title, Some(headline)) = (self.title.to_lowercase(), self.headline()) else {
            return false;
        };
        let possible = programs::with_title(&title, headline == Overlap);
        let program_in = |line: &str| {
            named_in(line).and_then(|name| possible.iter().copied().find(|it| it.name == name))
        };
        let mut lines = self.commands.iter().map(String::as_str).collect_vec();
        lines.retain(|line| program_in(line).is_some());
        // The file's name speaks where the command lines do not.
        let programs = lines.iter().filter_map(|line| program_in(line));
        let named = programs.unique_by(|it| it.name).exactly_one().ok().or(program_in(file_name));
        let Some(program) = named.or(possible.first().copied()) else { return false };
        if named.is_none() && possible.len() > 1 {
            imported.assumed.insert(format!("op:{}", program.op));
        }
        if lines.is_empty() {
            lines.push(file_name);
        }
        // A folder's name in a command line is no argument.
        let last_part = |word| str::rsplit(word, '/').take(1).flat_map(words);
        let words = lines.iter().flat_map(|line| line.split(' ')).flat_map(last_part).collect_vec();
        self.settings.complete((program, &title), &words, &mut imported.assumed);
        self.program = Some(program);
        true
    }

    fn read(&mut self, line: &Line) -> Result<(), String> {
        if let Some(case) = self.row(&line.cells(&self.table.prefix)) {
            self.has_died = false;
            return self.table.push(case);
        }
        // The target validates the atomics, and reports below the table.
        if line.text.contains("FAILED: ") && line.text.ends_with("fail data validation.") {
            self.table.launch.error = Some("is followed by a failed validation".to_owned());
        }
        self.has_died |= line.tells_of_death();
        self.table.pass_over(line);
        Ok(())
    }

    fn row(&self, cells: &[&str]) -> Option<CaseRecord> {
        let program = self.program.filter(|_| cells.len() == self.table.columns.len())?;
        let (mut settings, mut figures, mut is_wrong) = (self.settings.clone(), Vec::new(), false);
        for (column, &cell) in self.table.columns.iter().zip(cells) {
            match &**column {
                "size" => settings.set("size", &cell.parse::<u64>().ok()?.to_string()),
                "operation" => {
                    let (size, op) = atomic(cell)?;
                    settings.set("size", size);
                    settings.set("op", op);
                }
                "validation" => match &*cell.to_lowercase() {
                    "fail" | "failed" => is_wrong = true,
                    "pass" | "passed" | "skipped" => {}
                    _ => return None,
                },
                _ => figures.extend(metric(column).map(|metric| (metric, Figure::parse(cell)))),
            }
        }
        let mut case = table::case(program.benchmark, settings.parts(), self.headline()?);
        if is_wrong {
            table::wrong_data(&mut case);
            return Some(case);
        }
        for ((name, factor), figure) in figures {
            match figure {
                Some(figure) => table::add_figure(&mut case, name, figure.times(factor)),
                None if name == case.headline => return None,
                None => {}
            }
        }
        Some(case)
    }
}

/// The size and operation of a row such as `shmem_longlong_fadd`.
fn atomic(cell: &str) -> Option<(&'static str, &str)> {
    let (integer, op) = cell.strip_prefix("shmem_")?.split_once('_')?;
    let size = [("int", "4"), ("longlong", "8")].into_iter().find(|it| it.0 == integer)?.1;
    let op = match op {
        "fadd" => "fetch_add",
        "finc" => "fetch_inc",
        "cswap" => "compare_swap",
        other => other,
    };
    Some((size, op))
}
