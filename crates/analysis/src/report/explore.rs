//! The figures from which `explore.js` draws a chart of the reader's choice.

use super::labels::{Label, describe, labels};
use super::links;
use crate::Dataset;
use crate::dataset::Measured;
use crate::grouping::grouped;
use itertools::{Itertools, chain};
use maud::{Markup, html};
use serde_json::{Map, Value, json};

pub fn section(dataset: &Dataset) -> Markup {
    let cases = dataset.measured().filter(|it| !links::has_links(it.case));
    let benchmarks =
        grouped(cases, |it| it.case.benchmark()).map(|cases| benchmark(&cases)).collect_vec();
    html! {
        @if !benchmarks.is_empty() {
            p { "Choose what to draw and against what, and tick the series to keep. This needs scripts." }
            data value=(Value::Array(benchmarks)) {}
        }
    }
}

/// Each case has, for each axis, its value in words and as a number, and for each metric its figure.
fn benchmark(cases: &[Measured]) -> Value {
    // A name leaves out an axis at its default, so another case's name must tell of it.
    let keys =
        cases.iter().flat_map(|it| labels(it.case, &[])).map(|it| it.key).unique().collect_vec();
    let case = |Measured { setup, case, estimate, .. }: &Measured| {
        let named = labels(case, &[]);
        let axes = keys.iter().map(|&key| {
            let default = case.params.get(key).map(|value| Label::new(key, value));
            let words = describe(named.iter().find(|it| it.key == key).or(default.as_ref()));
            (key.replace('_', " "), json!([words, case.count(key)]))
        });
        let axes: Map<_, _> =
            chain(axes, [("run".to_owned(), json!([setup.name, null]))]).collect();
        let metrics = estimate
            .metrics
            .iter()
            .map(|(name, it)| (name.to_string(), json!([it.value, it.low, it.high, it.unit])));
        json!({ "axes": axes, "metrics": metrics.collect::<Map<_, _>>() })
    };
    let notes = cases.iter().filter_map(|it| it.case.note.as_ref()).unique().join(" ");
    let first = cases[0];
    json!({ "name": first.case.benchmark(), "headline": first.estimate.headline.metric, "note": notes, "cases": cases.iter().map(case).collect_vec() })
}
