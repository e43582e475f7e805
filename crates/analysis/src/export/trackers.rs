//! Exports the JSON that Bencher and github-action-benchmark read.
//!
//! Both are *trackers*: tools that record benchmark values from commit to commit.

use crate::Dataset;
use crate::dataset::{Basis, Located, Measured, Outcome};
use crate::output::{cases, text};
use bench_core::{Error, Result};
use indexmap::IndexMap;
use itertools::{Itertools, chain};
use results::units::{plural, significant};
use results::{Better, Metric, MetricName, Unit};
use serde::Serialize;

/// The cases that have a value. A tracker knows a case by its name alone, so no two set-ups may
/// share one.
fn tracked(dataset: &Dataset) -> Result<Vec<Measured<'_>>> {
    if let Some([one, other]) = dataset.setups_sharing_a_case() {
        return Err(Error::usage(text::one_line(&format!(
            "{} and {} have the same cases, and a tracker takes one value for each; export them \
             separately, or put launches of one set-up in a folder",
            one.name, other.name
        ))));
    }
    dataset.warn_about_problems();
    let is_untrusted = |located: &Located| matches!(located.case.outcome, Outcome::Untrusted(_));
    let untrusted =
        dataset.cases().filter(is_untrusted).map(|located| &located.case.name).collect_vec();
    if !untrusted.is_empty() {
        let count = plural(untrusted.len(), "case");
        text::warn(&format!(
            "left out {count} with no trusted value: {}",
            text::abridged(untrusted, 3)
        ));
    }
    let measured = dataset.measured().collect_vec();
    if measured.is_empty() {
        return Err(Error::usage(
            "no case has a value: each was skipped, untrusted, missing or failed",
        ));
    }
    Ok(measured)
}

#[derive(Serialize)]
struct BencherMetric {
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    lower_value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper_value: Option<f64>,
}

pub fn bencher(dataset: &Dataset) -> Result<String> {
    for setup in dataset.setups.iter().filter(|setup| setup.imported_from().is_some()) {
        text::warn(&format!("{} is unchecked, and Bencher's format cannot say so", setup.title()));
    }
    let mut cases = IndexMap::<&String, IndexMap<String, BencherMetric>>::new();
    for Measured { case, estimate, .. } in tracked(dataset)? {
        cases.insert(&case.name, estimate.metrics.iter().map(bencher_measure).collect());
    }
    Ok(text::json(&cases))
}

/// Bencher's own measures are `latency` in nanoseconds and `throughput` in operations a second.
fn bencher_measure((name, metric): (&MetricName, &Metric)) -> (String, BencherMetric) {
    let factor = if metric.unit == Unit::Seconds { 1e9 } else { 1.0 };
    let slug = match name {
        MetricName::MessageRate | MetricName::UpdateRate => "throughput".to_owned(),
        _ => name.as_str().replace('_', "-"),
    };
    let measure = BencherMetric {
        value: metric.value * factor,
        lower_value: metric.low.map(|low| low * factor),
        upper_value: metric.high.map(|high| high * factor),
    };
    (slug, measure)
}

#[derive(Serialize)]
struct GithubEntry<'a> {
    name: &'a str,
    unit: &'a str,
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<String>,
    extra: String,
}

/// The action takes one direction in a file. `keep` chooses it, if the results have both.
pub fn github_action_benchmark(dataset: &Dataset, keep: Option<Better>) -> Result<String> {
    let mut cases = tracked(dataset)?;
    let only_direction = cases.iter().map(|case| case.metric.better).all_equal_value().ok();
    let Some(better) = keep.or(only_direction) else {
        return Err(Error::usage(
            "these results hold both rates and times, and github-action-benchmark takes one \
             direction a file; export twice, with --better higher and --better lower",
        ));
    };
    cases.retain(|case| case.metric.better == better);
    if cases.is_empty() {
        let message = "--better leaves no case, and github-action-benchmark refuses an empty file";
        return Err(Error::usage(message));
    }
    Ok(text::json(&cases.into_iter().map(github_entry).collect_vec()))
}

fn github_entry(Measured { setup, case, estimate, metric }: Measured) -> GithubEntry {
    // The unit must not depend on the value, because a chart joins the values of many runs.
    let (factor, unit) = match &metric.unit {
        Unit::Seconds => (1e6, "us"),
        Unit::PerSecond => (1e-6, "M/s"),
        Unit::BytesPerSecond => (1e-6, "MB/s"),
        Unit::Fraction => (100.0, "%"),
        Unit::Bytes | Unit::Factor | Unit::Other(_) => (1.0, metric.unit.as_str()),
    };
    let meaning = cases::interval_meaning(setup, estimate.launches());
    let meaning = format!("{}: {meaning}", estimate.headline.metric);
    let basis = Basis::of([Located { setup, case }]).statement;
    GithubEntry {
        name: &case.name,
        unit,
        value: metric.value * factor,
        range: text::interval([metric.low, metric.high], |end| significant(end * factor)),
        extra: chain([&meaning, &basis], &case.note).join("\n"),
    }
}
