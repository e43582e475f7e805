//! Reads the tables of IMB-RMA and IMB-EXT, from the Intel MPI Benchmarks.

use super::log::{Comment, Line};
use super::programs::{IMB_EXT, IMB_RMA};
use super::record::{self, PrintedNumber};
use super::table::{Imported, Table};
use itertools::Itertools;
use results::MetricName::{Bandwidth, Latency, PutTime};
use results::{CaseRecord, CaseStatus};

/// IMB prints one of these in place of the repetitions of a size that it did not run.
const SKIP_REASONS: [&str; 3] = ["time-out", "out-of-mem", "int-overflow"];
/// The first of these columns that a table has gives the case's main metric.
const TIME_COLUMNS: [&str; 3] = ["t[usec]", "t_max[usec]", "t_ovrl[usec]"];
const MICROSECOND: f64 = 1e-6;

#[derive(Default)]
pub struct Reader {
    /// It is set from the banner of a run until its closing line.
    banner: Option<Banner>,
    benchmark: Option<Benchmark>,
}

struct Banner {
    version: String,
    is_on_gpus: bool,
}

/// The benchmark whose output is being read.
struct Benchmark {
    title: Line,
    name: String,
    version: String,
    mode: Option<String>,
    ranks_per_group: Option<u64>,
    groups: u64,
    /// It is `None` until the heading has been read.
    table: Option<Table>,
    rows: Vec<Row>,
}

struct Row {
    /// The bandwidth is added at the end of the table, when the size of a megabyte is known.
    case: CaseRecord,
    megabytes_per_second: Option<PrintedNumber>,
}

impl Reader {
    pub fn read(&mut self, line: &Line, imported: &mut Imported) -> Result<(), String> {
        let Comment { prefix, text } = line.comment();
        let words = text.split_whitespace().collect_vec();
        match (&words[..], &mut self.benchmark) {
            ([first, ..], _) if first.starts_with("Intel") && text.contains("MPI Benchmark") => {
                self.finish(imported)?;
                self.banner = Some(Banner::parse(text));
            }
            (["All", "processes", "entering", ..], _) => {
                self.banner = None;
                self.finish(imported)?;
            }
            (["Benchmarking", name], _) => {
                self.close_benchmark(false, imported)?;
                self.open_benchmark(line, name.trim_start_matches("Multi-"), imported);
            }
            (["#processes", "=", ranks, ..], Some(benchmark)) => {
                benchmark.ranks_per_group = ranks.trim_end_matches(';').parse().ok();
            }
            (["(", groups, "groups", "of", ranks, ..], Some(benchmark)) => {
                benchmark.groups = groups.parse().unwrap_or(1);
                benchmark.ranks_per_group = ranks.parse().ok();
            }
            (["MODE:", mode], Some(benchmark)) => {
                benchmark.mode = Some(mode.to_lowercase().replace('-', "_"));
            }
            (["bytes", "#repetitions", ..], Some(benchmark)) if benchmark.table.is_none() => {
                benchmark.read_heading(prefix, &words);
            }
            // The next rows belong to a table whose title was lost, or to another program.
            (["bytes", "#repetitions", ..] | ["OSU", ..], _) => {
                self.close_benchmark(false, imported)?;
            }
            (_, Some(benchmark)) => benchmark.read_row(line),
            (_, None) => {}
        }
        Ok(())
    }

    /// Ends the current run. If it printed a banner and no closing line, it was cut short.
    pub fn finish(&mut self, imported: &mut Imported) -> Result<(), String> {
        self.close_benchmark(self.banner.is_some(), imported)
    }

    fn open_benchmark(&mut self, title: &Line, name: &str, imported: &mut Imported) {
        if !IMB_RMA.contains(&name) && !IMB_EXT.contains(&name) {
            imported.left_out.insert(format!("IMB {name}"));
            return;
        }
        if self.banner.as_ref().is_some_and(|banner| banner.is_on_gpus) {
            imported.left_out.insert(format!("IMB {name} on GPUs"));
            return;
        }
        self.benchmark = Some(Benchmark {
            title: title.clone(),
            name: name.to_owned(),
            version: self.banner.as_ref().map(|banner| banner.version.clone()).unwrap_or_default(),
            mode: None,
            ranks_per_group: None,
            groups: 1,
            table: None,
            rows: Vec::new(),
        });
    }

    fn close_benchmark(
        &mut self,
        is_cut_short: bool,
        imported: &mut Imported,
    ) -> Result<(), String> {
        let Some(mut benchmark) = self.benchmark.take() else {
            return Ok(());
        };
        let mut table = benchmark.table.take().unwrap_or_else(|| benchmark.new_table(true));
        if is_cut_short {
            table.mark_cut_short();
        }
        let megabyte = benchmark.bytes_per_megabyte();
        for Row { mut case, megabytes_per_second } in benchmark.rows {
            if let (Some(bandwidth), Some(megabyte)) = (megabytes_per_second, megabyte) {
                record::add_metric(&mut case, Bandwidth, bandwidth.times(megabyte));
            }
            table.push(case)?;
        }
        table.close(imported);
        Ok(())
    }
}

impl Banner {
    fn parse(text: &str) -> Self {
        let is_version = |word: &&str| word.trim_start_matches('V').starts_with(char::is_numeric);
        let version = text.split_whitespace().find(is_version).unwrap_or_default();
        Self {
            version: version.trim_end_matches(',').to_owned(),
            is_on_gpus: text.contains("(GPU)"),
        }
    }
}

impl Benchmark {
    fn new_table(&self, has_bandwidth: bool) -> Table {
        // Both programs have an `Accumulate`, and only IMB-RMA prints a bandwidth for it.
        let is_ext_accumulate = self.name == "Accumulate" && !has_bandwidth;
        let is_rma = IMB_RMA.contains(&self.name.as_str()) && !is_ext_accumulate;
        Table::new(&self.title, if is_rma { "IMB-RMA" } else { "IMB-EXT" }, &self.version)
    }

    fn read_heading(&mut self, prefix: &str, columns: &[&str]) {
        let mut table = self.new_table(columns.contains(&"Mbytes/sec"));
        // With `-multi 1`, a column called `Group` stands before the `#`.
        match prefix.trim_end().strip_suffix("Group") {
            Some(before_group) => {
                table.prefix = before_group.to_owned();
                table.columns.push("Group".to_owned());
            }
            None => table.prefix = prefix.to_owned(),
        }
        table.columns.extend(columns.iter().map(ToString::to_string));
        self.table = Some(table);
    }

    fn read_row(&mut self, line: &Line) {
        let Some(row) = self.parse_row(line) else {
            if let Some(table) = &mut self.table {
                table.skip_line(line);
            }
            return;
        };
        // `-multi 1` prints a row for each group. Only the worst is kept, as `-multi 0` does.
        let has_groups = self.table.as_ref().is_some_and(|table| table.columns[0] == "Group");
        match self.rows.last_mut() {
            Some(previous) if has_groups && previous.case.name == row.case.name => {
                if is_worse(&row.case, &previous.case) {
                    *previous = row;
                }
            }
            _ => self.rows.push(row),
        }
    }

    fn new_case(&self, program: &str, ranks: u64, size: u64) -> CaseRecord {
        let mut parameters = Vec::new();
        if let Some(mode) = &self.mode {
            parameters.push(("mode", mode.clone()));
        }
        parameters.push(("ranks", ranks.to_string()));
        parameters.push(("size", size.to_string()));
        if self.groups > 1 {
            parameters.push(("groups", self.groups.to_string()));
        }
        let benchmark = format!("{program}/{}", self.name).to_lowercase();
        let parameters = parameters.iter().map(|(key, value)| (*key, value.as_str()));
        record::new_case(&benchmark, parameters, Latency)
    }

    /// Returns `None` if the line is not a whole row.
    fn parse_row(&self, line: &Line) -> Option<Row> {
        let table = self.table.as_ref()?;
        let cells = line.cells(&table.prefix);
        let cell = |name: &str| {
            let index = table.columns.iter().position(|column| column == name)?;
            cells.get(index).copied()
        };
        let number = |name: &str| PrintedNumber::parse(cell(name)?);
        let size = cell("bytes")?.parse().ok()?;
        let mut case = self.new_case(&table.launch.program, self.ranks_per_group?, size);

        let repetitions = cell("#repetitions")?;
        if let Some(reason) = SKIP_REASONS.iter().find(|reason| repetitions.starts_with(**reason)) {
            record::mark_skipped(&mut case, &format!("IMB says {reason}"));
            return Some(Row { case, megabytes_per_second: None });
        }
        let has_all_cells = cells.len() == table.columns.len();
        let ends_with_number = PrintedNumber::parse(cells.last()?).is_some();
        if !has_all_cells || !ends_with_number || repetitions.parse::<u64>().is_err() {
            return None;
        }
        if number("defects").is_some_and(|defects| defects.value > 0.0) {
            record::mark_wrong_data(&mut case);
            return Some(Row { case, megabytes_per_second: None });
        }

        let time = TIME_COLUMNS.into_iter().find_map(number)?;
        record::add_metric(&mut case, Latency, time.times(MICROSECOND));
        if let Some(put_time) = number("t_pure[usec]") {
            record::add_metric(&mut case, PutTime, put_time.times(MICROSECOND));
        }
        let megabytes_per_second = if time.value > 0.0 { number("Mbytes/sec") } else { None };
        Some(Row { case, megabytes_per_second })
    }

    /// IMB's megabyte was 2^20 bytes in old releases, and is 10^6 bytes now. The row with the most
    /// significant digits shows which it is. Returns `None` if no row has enough digits.
    fn bytes_per_megabyte(&self) -> Option<f64> {
        // With two decimals, a smaller number is too coarse to tell the two megabytes apart.
        const MIN_PRINTED_NUMBER: f64 = 0.25;
        // This is about half of the difference between the two.
        const TOLERANCE: f64 = 0.023;
        let mut best_precision = MIN_PRINTED_NUMBER;
        let mut implied_megabyte = None;
        for Row { case, megabytes_per_second } in &self.rows {
            let Some(seconds) = case.value(Latency) else { continue };
            let Some(bandwidth) = megabytes_per_second else { continue };
            let Some(bytes) = case.param_u64("size") else { continue };
            let precision = bandwidth.value.min(seconds * 1e6);
            if precision >= best_precision {
                best_precision = precision;
                implied_megabyte = Some(bytes as f64 / seconds / bandwidth.value);
            }
        }
        let implied = implied_megabyte?;
        [1e6, 1_048_576.0].into_iter().find(|megabyte| (implied / megabyte - 1.0).abs() < TOLERANCE)
    }
}

/// A failed case is worse than a skipped one, and that is worse than any measured one.
fn is_worse(case: &CaseRecord, other: &CaseRecord) -> bool {
    let severity = |case: &CaseRecord| {
        (case.status == CaseStatus::Failed, case.status != CaseStatus::Ok, case.value(Latency))
    };
    severity(case) > severity(other)
}
