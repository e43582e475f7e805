//! This module holds what the drop-ins for the OSU Micro-Benchmarks share: the syntax of their
//! sizes, and the table that ReFrame, EESSI and Ramble parse.
//!
//! A *drop-in* is a benchmark that runs under the name of an OSU program, such as `osu_put_bw`, and
//! has its options and output. A case's *headline* is its main metric.

use bench_core::axes::SIZE;
use bench_core::parse::{self, List, Parsed, Step};
use bench_core::{Classic, Params};
use itertools::Itertools;
use results::{CaseRecord, MetricName, Value};

/// The OSU release whose tables these are. Ramble looks for it in the title.
pub const VERSION: &str = "v7.4";

/// Above this message size, OSU's programs run fewer iterations.
pub const LARGE_SIZE: u64 = 8192;

/// Parses the value of `-m`, which is `[MIN:]MAX[:FACTOR]`. A number may be a power such as `2^20`.
pub fn size_range(text: &str, largest: u64) -> Parsed<List<u64>> {
    let (min, max, factor) = match text.split(':').collect_vec()[..] {
        [max] => ("", max, ""),
        [min, max] => (min, max, ""),
        [min, max, factor] => (min, max, factor),
        _ => return Err(format!("'{text}' is not [MIN:]MAX[:FACTOR]")),
    };
    let min = number_or(min, 1)?;
    let max = number_or(max, largest)?;
    let factor = number_or(factor, 2)?;
    if factor < 2 {
        return Err(format!("the factor in '{text}' must be at least 2"));
    }
    parse::range(min, max, Step::Times(factor))
}

/// Parses a whole number or a power. Empty text stands for `default`.
fn number_or(text: &str, default: u64) -> Parsed<u64> {
    if text.is_empty() {
        return Ok(default);
    }
    let Some((base, exponent)) = text.split_once('^') else {
        return parse::whole(text);
    };
    let base = parse::whole(base)?;
    let exponent = parse::whole(exponent)?.min(64) as u32;
    base.checked_pow(exponent).ok_or_else(|| format!("'{text}' is beyond the 64-bit limit"))
}

/// Returns a comment line with the parts of a case's name that OSU's programs lack, such as several
/// threads. `shown` lists the keys that the title already covers. The result is empty for any case
/// that OSU could run.
pub fn other_parameters(params: &Params, shown: &[&str]) -> String {
    let mut others = Vec::new();
    for param in params.named() {
        let is_one_thread = param.key == "threads" && param.value == Value::Count(1);
        if !is_one_thread && param.key != "size" && !shown.contains(&param.key) {
            others.push(format!("{}:{}", param.key, param.value));
        }
    }
    if others.is_empty() {
        return String::new();
    }
    format!("# {}\n", others.join(", "))
}

/// Returns the comment lines above a case's table.
type Title = fn(&Params, &CaseRecord) -> String;

/// OSU's table of one metric against message size. A new table starts whenever the title or any
/// parameter other than the size changes.
pub struct SizeTable {
    title: Title,
    has_validation_column: bool,
    percentiles: Vec<u64>,
    /// The title and parameters of the table that is being printed.
    current_table: Option<String>,
}

struct Cell {
    heading: String,
    value: String,
}

impl SizeTable {
    pub fn boxed(title: Title) -> Box<dyn Classic> {
        Self::with_columns(title, false, &[])
    }

    /// A table with the extra columns of OSU's `-c` (validation) and `-z` (percentiles).
    pub fn with_columns(title: Title, validation: bool, percentiles: &[u64]) -> Box<dyn Classic> {
        Box::new(Self {
            title,
            has_validation_column: validation,
            percentiles: percentiles.into(),
            current_table: None,
        })
    }

    /// The cells that follow the size in a case's row.
    fn cells(&self, record: &CaseRecord, verdict: &str) -> Vec<Cell> {
        let (heading, tail_heading, scale) = match record.headline {
            MetricName::Latency => ("Latency (us)", "Lat(us)", 1e6),
            MetricName::Bandwidth => ("Bandwidth (MB/s)", "BW(MB/s)", 1e-6),
            _ => ("Messages/s", "", 1.0),
        };
        let format_metric = |metric| match record.value(metric) {
            Some(value) => format!("{:.2}", value * scale),
            None => "-".to_owned(),
        };
        let value = format_metric(record.headline.clone());
        let mut cells = vec![Cell { heading: heading.to_owned(), value }];
        if self.has_validation_column {
            cells.push(Cell { heading: "Validation".to_owned(), value: verdict.to_owned() });
        }
        for &percent in &self.percentiles {
            cells.push(Cell {
                heading: format!("P{percent} Tail {tail_heading}"),
                value: format_metric(percentile_name(&record.headline, percent)),
            });
        }
        cells
    }

    /// Returns a case's row, after the title and the headings if it starts a new table.
    fn format_row(&mut self, params: &Params, record: &CaseRecord, verdict: &str) -> String {
        let cells = self.cells(record, verdict);
        let title = (self.title)(params, record);
        let table = Some(params.with(&SIZE, None).name(&title));
        let mut text = String::new();
        if self.current_table != table {
            self.current_table = table;
            text += &title;
            text += &format_line("# Size", cells.iter().map(|cell| &cell.heading));
        }
        let size = params.get(&SIZE).to_string();
        text + &format_line(&size, cells.iter().map(|cell| &cell.value))
    }
}

fn format_line<'a>(first: &str, others: impl Iterator<Item = &'a String>) -> String {
    let mut line = format!("{first:<10}");
    for text in others {
        line += &format!("{text:>20}");
    }
    line + "\n"
}

/// The name of the metric in one of the columns of `-z`.
pub fn percentile_name(metric: &MetricName, percent: u64) -> MetricName {
    format!("{metric}_p{percent}").into()
}

impl Classic for SizeTable {
    fn row(&mut self, params: &Params, record: &CaseRecord) -> String {
        self.format_row(params, record, "Pass")
    }

    fn failed_row(&mut self, params: &Params, record: &CaseRecord) -> String {
        if !self.has_validation_column {
            return String::new();
        }
        self.format_row(params, record, "Fail")
    }
}
