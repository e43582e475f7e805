//! The tables of IMB-RMA and IMB-EXT, of the Intel MPI Benchmarks.

use super::log::Line;
use super::programs::{IMB_EXT, IMB_RMA};
use super::table::{self, Figure, Imported, Table};
use itertools::Itertools;
use results::MetricName::{Bandwidth, Latency, PutTime};
use results::{CaseRecord, CaseStatus};

#[derive(Default)]
pub struct Reader {
    /// From a run's banner until its closing line.
    run: Option<Run>,
    open: Option<Open>,
}

struct Run {
    version: String,
    is_on_gpus: bool,
}

/// The table that the lines belong to.
struct Open {
    title: Line,
    name: String,
    mode: Option<String>,
    /// In each group.
    ranks: Option<u64>,
    groups: u64,
    /// Made when the heading has been read.
    table: Option<Table>,
    rows: Vec<Row>,
}

struct Row {
    /// With no bandwidth yet.
    case: CaseRecord,
    megabytes: Option<Figure>,
}

impl Reader {
    pub fn read(&mut self, line: &Line, imported: &mut Imported) -> Result<(), String> {
        let (prefix, comment) = line.comment().unwrap_or_default();
        let words = comment.split_whitespace().collect_vec();
        match (&words[..], &mut self.open) {
            ([first, ..], _) if first.starts_with("Intel") && comment.contains("MPI Benchmark") => {
                self.finish(imported)?;
                let is_version =
                    |word: &&&str| word.trim_start_matches('V').starts_with(char::is_numeric);
                let version =
                    words.iter().find(is_version).map_or("", |it| it.trim_end_matches(','));
                self.run =
                    Some(Run { version: version.into(), is_on_gpus: comment.contains("(GPU)") });
            }
            (["All", "processes", "entering", ..], _) => {
                self.run = None;
                self.finish(imported)?;
            }
            (["Benchmarking", name], _) => {
                self.close(false, imported)?;
                let name = name.trim_start_matches("Multi-").to_owned();
                if !IMB_RMA.iter().chain(&IMB_EXT).contains(&&*name) {
                    imported.left_out.insert(format!("IMB {name}"));
                } else if self.run.as_ref().is_some_and(|run| run.is_on_gpus) {
                    imported.left_out.insert(format!("IMB {name} on GPUs"));
                } else {
                    let (title, (mode, ranks, table, rows)) = (line.clone(), Default::default());
                    self.open = Some(Open { title, name, mode, ranks, groups: 1, table, rows });
                }
            }
            (["#processes", "=", ranks, ..], Some(open)) => {
                open.ranks = ranks.trim_end_matches(';').parse().ok();
            }
            (["(", groups, "groups", "of", ranks, ..], Some(open)) => {
                (open.groups, open.ranks) = (groups.parse().unwrap_or(1), ranks.parse().ok());
            }
            (["MODE:", mode], Some(open)) => {
                open.mode = Some(mode.to_lowercase().replace('-', "_"))
            }
            (["bytes", "#repetitions", ..], Some(open)) if open.table.is_none() => {
                let mut table = open.new_table(words.contains(&"Mbytes/sec"), &self.run);
                let group = prefix.trim_end().strip_suffix("Group");
                table.prefix = group.unwrap_or(prefix).to_owned();
                table.columns =
                    group.map(|_| "Group").into_iter().chain(words).map_into().collect();
                open.table = Some(table);
            }
            // Its rows are those of a table whose title is lost, or of another program's.
            (["bytes", "#repetitions", ..] | ["OSU", ..], _) => self.close(false, imported)?,
            (_, Some(open)) => open.read(line),
            (_, None) => {}
        }
        Ok(())
    }

    /// A run that has a banner and no closing line has been cut short.
    pub fn finish(&mut self, imported: &mut Imported) -> Result<(), String> {
        self.close(self.run.is_some(), imported)
    }

    fn close(&mut self, is_cut_short: bool, imported: &mut Imported) -> Result<(), String> {
        let Some(mut open) = self.open.take() else { return Ok(()) };
        let mut table = open.table.take().unwrap_or_else(|| open.new_table(true, &self.run));
        if is_cut_short {
            table.cut_short();
        }
        let megabyte = open.megabyte();
        for Row { mut case, megabytes } in open.rows {
            if let Some((figure, megabyte)) = megabytes.zip(megabyte) {
                table::add_figure(&mut case, Bandwidth, figure.times(megabyte));
            }
            table.push(case)?;
        }
        table.close(imported);
        Ok(())
    }
}

impl Open {
    /// Only IMB-RMA gives a bandwidth for `Accumulate`.
    fn new_table(&self, has_bandwidth: bool, run: &Option<Run>) -> Table {
        let is_rma = IMB_RMA.contains(&&*self.name) && (has_bandwidth || self.name != "Accumulate");
        let version = run.as_ref().map_or("", |run| &run.version);
        Table::new(&self.title, if is_rma { "IMB-RMA" } else { "IMB-EXT" }, version)
    }

    fn read(&mut self, line: &Line) {
        let Some(row) = self.row(line) else {
            self.table.iter_mut().for_each(|table| table.pass_over(line));
            return;
        };
        // `-multi 1` has a row for each group. The slowest stands for them, as with `-multi 0`.
        let has_groups = self.table.as_ref().is_some_and(|table| table.columns[0] == "Group");
        let badness = |Row { case, .. }: &Row| {
            (case.status == CaseStatus::Failed, case.status != CaseStatus::Ok, case.value(Latency))
        };
        match self.rows.last_mut().filter(|last| has_groups && last.case.name == row.case.name) {
            Some(last) if badness(&row) > badness(last) => *last = row,
            Some(_) => {}
            None => self.rows.push(row),
        }
    }

    fn row(&self, line: &Line) -> Option<Row> {
        let (table, ranks) = (self.table.as_ref()?, self.ranks?.to_string());
        let cells = line.cells(&table.prefix);
        let cell = |name| cells.get(table.columns.iter().position(|it| it == name)?).copied();
        let (size, groups) =
            (cell("bytes")?.parse::<u64>().ok()?.to_string(), self.groups.to_string());
        let parts = self.mode.as_deref().map(|mode| ("mode", mode)).into_iter();
        let parts = parts.chain([("ranks", &*ranks), ("size", &*size)]);
        let parts = parts.chain((self.groups > 1).then_some(("groups", &*groups)));
        let benchmark = format!("{}/{}", table.launch.program, self.name).to_lowercase();
        let mut case = table::case(&benchmark, parts, Latency);

        let repetitions = cell("#repetitions")?;
        let excuses = ["time-out", "out-of-mem", "int-overflow"];
        if let Some(excuse) = excuses.iter().find(|it| repetitions.starts_with(**it)) {
            table::without_figure(&mut case, CaseStatus::Skipped, &format!("IMB says {excuse}"));
            return Some(Row { case, megabytes: None });
        }
        let is_whole = cells.len() == table.columns.len() && Figure::parse(cells.last()?).is_some();
        repetitions.parse::<u64>().ok().filter(|_| is_whole)?;
        let figure = |name| cell(name).and_then(Figure::parse);
        if figure("defects").is_some_and(|defects| defects.value > 0.0) {
            table::wrong_data(&mut case);
            return Some(Row { case, megabytes: None });
        }
        let time = ["t[usec]", "t_max[usec]", "t_ovrl[usec]"].into_iter().find_map(figure)?;
        table::add_figure(&mut case, Latency, time.times(1e-6));
        if let Some(pure) = figure("t_pure[usec]") {
            table::add_figure(&mut case, PutTime, pure.times(1e-6));
        }
        Some(Row { case, megabytes: figure("Mbytes/sec").filter(|_| time.value > 0.0) })
    }

    /// IMB's megabyte was once 2^20 bytes and is now 10^6. The row with the most digits tells which,
    /// if it has enough.
    fn megabyte(&self) -> Option<f64> {
        let rows = self.rows.iter().filter_map(|Row { case, megabytes }| {
            let (seconds, megabytes) = (case.value(Latency)?, megabytes.as_ref()?.value);
            let bytes = case.count("size")? as f64;
            Some((megabytes.min(seconds * 1e6), bytes / seconds / megabytes))
        });
        let (_, found) = rows.filter(|row| row.0 >= 0.25).max_by(|a, b| a.0.total_cmp(&b.0))?;
        [1e6, 1_048_576.0].into_iter().find(|megabyte| (found / megabyte - 1.0).abs() < 0.023)
    }
}
