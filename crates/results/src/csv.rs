//! Results as CSV: one row for each case and metric.

use crate::metric::Metric;
use crate::records::{CaseRecord, Results};
use crate::vocabulary::{CaseStatus, Verified};
use serde::Deserialize;
use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};

/// Scripts may count columns, so new ones go at the end.
const COLUMNS: [&str; 23] = [
    "name", "metric", "value", "low", "high", "unit", "better", "status", "verified", "size",
    "threads", "params", "samples", "backend", "note", "reason", "warnings", "program", "library",
    "label", "date", "host", "launch",
];

/// Every row repeats them.
const MOST_HOSTS: usize = 8;

/// Whether `text` begins with the columns that every release has.
pub(crate) fn has_heading(text: &str) -> bool {
    text.starts_with(&COLUMNS[..9].join(","))
}

/// Whether a row is of a case that was measured or had wrong data, or cannot be read.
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

/// Writes one heading line, then the rows of every launch. A case with no figure has one row.
pub fn write_csv<'a>(
    launches: impl IntoIterator<Item = &'a Results>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(out);
    csv.write_record(COLUMNS)?;
    let mut counts = HashMap::<_, usize>::new();
    for results in launches {
        let hosts =
            BTreeSet::from_iter(results.environment.ranks.iter().map(|it| it.host.as_str()));
        let hosts = text(&Vec::from_iter(hosts.into_iter().take(MOST_HOSTS)).join(" "));
        let date = results.started.and_then(crate::units::date).unwrap_or_default();
        for case in &results.cases {
            let set_up = (&results.label, &results.environment.library);
            let launch = counts.entry((&case.name, set_up)).and_modify(|it| *it += 1).or_insert(1);
            let last = [date.clone(), hosts.clone(), launch.to_string()];
            let row =
                |name, metric| row(results, case, name, metric).into_iter().chain(last.clone());
            if case.metrics.is_empty() {
                csv.write_record(row("", None))?;
            }
            for (name, metric) in &case.metrics {
                csv.write_record(row(name.as_str(), Some(metric)))?;
            }
        }
    }
    csv.flush()
}

fn row(results: &Results, case: &CaseRecord, name: &str, metric: Option<&Metric>) -> [String; 20] {
    let number = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
    let count = |key: &str| case.count(key).map(|count| count.to_string()).unwrap_or_default();
    let optional = |value: &Option<String>| text(value.as_deref().unwrap_or_default());
    let params: Vec<_> = case.params.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let warnings = results.warnings.iter().chain(&case.warnings);
    let codes: Vec<_> = warnings.map(|warning| warning.code.as_str()).collect();
    [
        text(&case.name),
        text(name),
        number(metric.map(|metric| metric.value)),
        number(metric.and_then(|metric| metric.low)),
        number(metric.and_then(|metric| metric.high)),
        text(metric.map_or("", |metric| metric.unit.as_str())),
        metric.map(|metric| metric.better.to_string()).unwrap_or_default(),
        case.status.to_string(),
        case.verified.to_string(),
        count("size"),
        count("threads"),
        text(&params.join(" ")),
        case.batches().to_string(),
        text(&case.backend),
        optional(&case.note),
        optional(&case.reason),
        text(&codes.join(" ")),
        text(&results.program),
        optional(&results.environment.library),
        optional(&results.label),
    ]
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
pub fn text(text: &str) -> String {
    let formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if formula { format!("'{text}") } else { text.to_owned() }
}
