//! Embeds every value in the page as JSON, from which `explore.js` draws the chart that a reader
//! picks. An *axis* here is a parameter of the cases, such as the size.

use super::labels::{BYTES_PER_TABLE_WORD, Label, describe, labels};
use super::links;
use crate::Dataset;
use crate::caveat::caveat;
use crate::dataset::Measured;
use crate::grouping::grouped;
use itertools::Itertools;
use maud::{Markup, html};
use serde_json::{Map, Value, json};

/// The parameters that charts show as sizes in bytes.
const BYTE_AXES: [&str; 3] = ["size", "load_size", "data"];

pub fn section(dataset: &Dataset) -> Markup {
    let benchmarks = grouped(links::other_cases(dataset), |measured| measured.case.benchmark());
    let benchmarks = benchmarks.map(|cases| benchmark_json(&cases)).collect_vec();
    html! {
        @if !benchmarks.is_empty() {
            p { "Choose a metric and an axis, and tick the series to show. This needs JavaScript." }
            data value=(Value::Array(benchmarks)) {}
        }
    }
}

fn benchmark_json(cases: &[Measured]) -> Value {
    // A case's name leaves out a parameter that has its default value. So the axes are the
    // parameters in the name of any case.
    let all_labels = cases.iter().flat_map(|measured| labels(measured.case, &[]));
    let keys = all_labels.map(|label| label.key).unique().collect_vec();
    let notes = cases.iter().filter_map(|measured| measured.case.note.as_ref()).unique().join(" ");
    json!({
        "name": cases[0].case.benchmark(),
        "headline": cases[0].estimate.headline.metric,
        "note": notes,
        "axesInBytes": BYTE_AXES.map(axis_name),
        "cases": cases.iter().map(|measured| case_json(measured, &keys)).collect_vec(),
    })
}

/// An axis is written as `[words, number or null]`, and a metric as `[value, low, high, unit]`.
fn case_json(Measured { setup, case, estimate, .. }: &Measured, keys: &[&str]) -> Value {
    let labels_in_name = labels(case, &[]);
    let mut axes = Map::new();
    for &key in keys {
        let in_name = labels_in_name.iter().find(|label| label.key == key);
        let default = Label::of_default(case, key);
        let words = describe(in_name.or(default.as_ref()));
        let factor = if key == "data" { BYTES_PER_TABLE_WORD } else { 1 };
        let number = case.count(key).map(|count| count.saturating_mul(factor));
        axes.insert(axis_name(key), json!([words, number]));
    }
    axes.insert("run".to_owned(), json!([setup.name, null]));

    let mut metrics = Map::new();
    for (name, metric) in &estimate.metrics {
        let entry = json!([metric.value, metric.low, metric.high, metric.unit]);
        metrics.insert(name.to_string(), entry);
    }
    json!({ "axes": axes, "metrics": metrics, "caveat": caveat(case) })
}

fn axis_name(key: &str) -> String {
    if key == "data" { "table size".to_owned() } else { key.replace('_', " ") }
}
