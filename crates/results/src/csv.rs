//! This module writes results as CSV, with one row for each case and metric.

use crate::records::{CaseRecord, Metric, Results};
use crate::units;
use crate::vocabulary::{CaseStatus, Verified};
use serde::Deserialize;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

/// Scripts may select columns by position, so new columns go at the end.
const COLUMNS: [&str; 23] = [
    "name", "metric", "value", "low", "high", "unit", "better", "status", "verified", "size",
    "threads", "params", "samples", "backend", "note", "reason", "warnings", "program", "library",
    "label", "date", "host", "launch",
];

/// The number of leading columns that every release has written.
const IDENTIFYING_COLUMNS: usize = 9;

/// The `host` column is repeated in every row, so it lists at most this many hosts.
const MAX_HOSTS: usize = 8;

/// Whether `text` begins with the header of a CSV file of results.
pub(crate) fn has_header(text: &str) -> bool {
    text.starts_with(&COLUMNS[..IDENTIFYING_COLUMNS].join(","))
}

/// Whether any row belongs to a case that was measured or had wrong data, or cannot be parsed.
pub(crate) fn has_results(text: &str) -> bool {
    #[derive(Deserialize)]
    struct Row {
        status: CaseStatus,
        verified: Verified,
    }
    csv::Reader::from_reader(text.as_bytes()).deserialize().any(|row| match row {
        Ok(Row { status, verified }) => status == CaseStatus::Ok || verified == Verified::Failed,
        Err(_) => true,
    })
}

/// Writes the header, and then the rows of every launch. A case with no metric gets one row.
pub fn write_csv<'a>(
    launches: impl IntoIterator<Item = &'a Results>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS)?;
    let mut launch_counts = HashMap::<_, usize>::new();
    for results in launches {
        let hosts = host_list(results);
        let date = results.started.and_then(units::date).unwrap_or_default();
        for case in &results.cases {
            let key = (&case.name, &results.label, &results.environment.library);
            let launch_count = launch_counts.entry(key).or_default();
            *launch_count += 1;

            let rows =
                CaseRows { results, case, date: &date, hosts: &hosts, launch: *launch_count };
            if case.metrics.is_empty() {
                writer.write_record(rows.row("", None))?;
            }
            for (name, metric) in &case.metrics {
                writer.write_record(rows.row(name.as_str(), Some(metric)))?;
            }
        }
    }
    writer.flush()
}

fn host_list(results: &Results) -> String {
    let ranks = &results.environment.ranks;
    let hosts: BTreeSet<&str> = ranks.iter().map(|rank| rank.host.as_str()).collect();
    let listed: Vec<&str> = hosts.into_iter().take(MAX_HOSTS).collect();
    listed.join(" ")
}

/// What all the rows of one case have in common.
struct CaseRows<'a> {
    results: &'a Results,
    case: &'a CaseRecord,
    date: &'a str,
    hosts: &'a str,
    /// Counts the launches of this case that have the same label and library, from 1.
    launch: usize,
}

impl CaseRows<'_> {
    fn row(&self, metric_name: &str, metric: Option<&Metric>) -> [String; COLUMNS.len()] {
        let Self { results, case, .. } = *self;
        let optional_text = |text: &Option<String>| spreadsheet_text(&cell(text.as_ref()));
        let params: Vec<_> =
            case.params.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let warnings = results.warnings.iter().chain(&case.warnings);
        let warning_codes: Vec<_> = warnings.map(|warning| warning.code.as_str()).collect();
        [
            spreadsheet_text(&case.name),
            spreadsheet_text(metric_name),
            cell(metric.map(|metric| metric.value)),
            cell(metric.and_then(|metric| metric.low)),
            cell(metric.and_then(|metric| metric.high)),
            spreadsheet_text(metric.map_or("", |metric| metric.unit.as_str())),
            cell(metric.map(|metric| metric.better)),
            case.status.to_string(),
            case.verified.to_string(),
            cell(case.param_u64("size")),
            cell(case.param_u64("threads")),
            spreadsheet_text(&params.join(" ")),
            case.batches().to_string(),
            spreadsheet_text(&case.backend),
            optional_text(&case.note),
            optional_text(&case.reason),
            spreadsheet_text(&warning_codes.join(" ")),
            spreadsheet_text(&results.program),
            optional_text(&results.environment.library),
            optional_text(&results.label),
            self.date.to_owned(),
            spreadsheet_text(self.hosts),
            self.launch.to_string(),
        ]
    }
}

/// Formats a value, or leaves the cell empty if there is none.
fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub fn spreadsheet_text(text: &str) -> String {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.to_owned() }
}
