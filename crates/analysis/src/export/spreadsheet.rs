//! Exports results as CSV: either every launch as it was recorded, or the pooled values.
//!
//! A *pooled* value is a case's median over the launches of one set-up, which share their hosts,
//! library and other settings.

use crate::Dataset;
use crate::dataset::{CaseResults, Inputs, Located};
use crate::output::text;
use itertools::Itertools;
use results::{Metric, MetricName, spreadsheet_text};
use std::collections::BTreeSet;

/// Scripts may count columns, so new ones go at the end.
const SUMMARY_COLUMNS: [&str; 22] = [
    "name",
    "metric",
    "value",
    "low",
    "high",
    "unit",
    "better",
    "status",
    "verified",
    "launches",
    "interval",
    "setup",
    "params",
    "backend",
    "transport",
    "hosts",
    "ranks",
    "network",
    "program",
    "library",
    "label",
    "reason",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Columns {
    Usual,
    /// The usual columns, and then one for each parameter.
    WithParameters,
}

/// One row for each launch, case and metric.
pub fn launches_csv(mut inputs: Inputs, columns: Columns) -> String {
    inputs.drop_copies();
    for problem in inputs.missing_steps() {
        text::warn(&problem.message);
    }
    let launches = || inputs.launches.iter().map(|launch| &launch.results);
    let mut bytes = Vec::new();
    results::write_csv(launches(), &mut bytes).expect("writing to memory does not fail");
    if columns == Columns::Usual {
        return String::from_utf8(bytes).expect("every cell is text");
    }
    // A case has a row for each of its metrics, or one row if it has none.
    let cases = launches().flat_map(|results| &results.cases);
    let params =
        cases.flat_map(|case| std::iter::repeat_n(&case.params, case.metrics.len().max(1)));
    let mut reader = csv::Reader::from_reader(bytes.as_slice());
    let cells = |record: &csv::StringRecord| record.iter().map(str::to_owned).collect_vec();
    let headings = cells(reader.headers().expect("it was just written"));
    let rows = reader.records().map(|record| cells(&record.expect("it was just written")));
    write(headings, rows.zip(params).collect(), columns)
}

/// One row for each set-up, case and metric. A case without a value has one row that says why.
pub fn summary_csv(dataset: &Dataset, columns: Columns) -> String {
    let mut rows = Vec::new();
    for located in dataset.cases() {
        let params = &located.case.params;
        match located.case.estimate() {
            Some(estimate) => {
                rows.extend(
                    estimate
                        .metrics
                        .iter()
                        .map(|metric| (summary_row(located, Some(metric)), params)),
                );
            }
            None => rows.push((summary_row(located, None), params)),
        }
    }
    write(SUMMARY_COLUMNS.map(str::to_owned).into(), rows, columns)
}

fn summary_row(
    Located { setup, case }: Located,
    metric: Option<(&MetricName, &Metric)>,
) -> Vec<String> {
    let (name, metric) = metric.unzip();
    let number = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
    let text = |text: Option<&str>| spreadsheet_text(text.unwrap_or_default());
    let estimate = case.estimate();
    let launches = estimate.zip(name).map_or(0, |(estimate, name)| estimate.launches_of(name));
    let interval = match metric.and_then(|metric| metric.low) {
        None => "",
        Some(_) if launches == 1 => "within one launch",
        Some(_) => "across launches",
    };
    vec![
        spreadsheet_text(&case.name),
        text(name.map(MetricName::as_str)),
        number(metric.map(|metric| metric.value)),
        number(metric.and_then(|metric| metric.low)),
        number(metric.and_then(|metric| metric.high)),
        text(metric.map(|metric| metric.unit.as_str())),
        metric.map(|metric| metric.better.to_string()).unwrap_or_default(),
        case.outcome.status().to_owned(),
        verified(case).to_owned(),
        launches.to_string(),
        interval.to_owned(),
        spreadsheet_text(&setup.name),
        spreadsheet_text(
            &case.params.iter().map(|(key, value)| format!("{key}={value}")).join(" "),
        ),
        spreadsheet_text(&case.backend),
        text(case.transport.as_deref()),
        spreadsheet_text(&case.reach.hosts.join(" ")),
        setup.id.ranks().to_string(),
        case.reach.crosses_network.to_string(),
        spreadsheet_text(&setup.id.program),
        text(setup.id.library.as_deref()),
        text(setup.id.label.as_deref()),
        text(case.outcome.reason()),
    ]
}

fn verified(case: &CaseResults) -> &'static str {
    if case.failure().is_some_and(|failure| failure.is_wrong_data) {
        return "failed";
    }
    case.estimate().map_or("", |estimate| estimate.data_check.as_str())
}

/// Writes rows, each of which comes with the parameters of its case.
fn write(
    mut headings: Vec<String>,
    rows: Vec<(Vec<String>, &results::Values)>,
    columns: Columns,
) -> String {
    let mut keys = BTreeSet::new();
    if columns == Columns::WithParameters {
        keys.extend(rows.iter().flat_map(|(_, params)| params.keys()));
    }
    // The usual `size`, `threads` and `backend` columns hold those parameters already.
    keys.retain(|key| {
        !(["size", "threads", "backend"].contains(&key.as_str()) && headings.contains(key))
    });
    let heading = |key: &&String| {
        if headings.contains(key) { format!("param_{key}") } else { spreadsheet_text(key) }
    };
    let parameter_headings = keys.iter().map(heading).collect_vec();
    headings.extend(parameter_headings);
    let mut out = csv::Writer::from_writer(Vec::new());
    out.write_record(&headings).expect("writing to memory does not fail");
    for (mut cells, params) in rows {
        let value =
            |key: &&String| params.get(*key).map(|value| spreadsheet_text(&value.to_string()));
        cells.extend(keys.iter().map(|key| value(key).unwrap_or_default()));
        out.write_record(&cells).expect("writing to memory does not fail");
    }
    let bytes = out.into_inner().expect("writing to memory does not fail");
    String::from_utf8(bytes).expect("every cell is text")
}
