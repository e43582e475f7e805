//! Decides which launches of a case can be trusted, and pools them into one outcome.
//!
//! A launch's value is *trusted* if it is usable and plausible, and at most 1% of its ranks were
//! disturbed. *Pooling* takes the median of each metric over the trusted launches. The *headline*
//! metric is the case's main one. A *compact round* is a case of `links --compact`, which holds the
//! values of many pairs of ranks.

use super::across_launches::{across_launches, pool_without_own_intervals};
use super::case::{DataCheck, Estimate, Failure, LaunchValue, LinkEstimate, Outcome};
use super::case_id;
use super::host_pairs::{self, LaunchPairs};
use crate::import;
use crate::statistics::change::Headline;
use indexmap::IndexMap;
use itertools::Itertools;
use results::findings::FINDING;
use results::stats::median;
use results::{CaseRecord, CaseStatus, Distribution, Verified};
use results::{Warning, WarningCode};

/// One launch's record of a case.
pub struct Record {
    /// The index of the launch in its set-up.
    pub launch: usize,
    pub case: CaseRecord,
    /// The number of ranks in the launch.
    pub job_ranks: usize,
    /// Its values for each pair of hosts, if it ran as pairs on more than two hosts.
    pub host_pairs: Option<LaunchPairs>,
}

pub struct Pooled {
    pub outcome: Outcome,
    pub warnings: Vec<Warning>,
}

/// Pools at least one record.
pub fn pool(records: Vec<Record>) -> Pooled {
    if let Some(failure) = failure(&records) {
        return Pooled { outcome: Outcome::Failed(failure), warnings: Vec::new() };
    }
    let (ran, skipped): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|record| record.case.status == CaseStatus::Ok);
    if ran.is_empty() {
        let reason = skipped[0].case.reason.clone().unwrap_or_default();
        return Pooled { outcome: Outcome::Skipped(reason), warnings: Vec::new() };
    }
    // The cases of `check` measure nothing, so they have no headline metric.
    if ran.iter().all(|record| record.case.headline.as_str().is_empty()) {
        return Pooled { outcome: Outcome::Correct, warnings: warnings(&ran) };
    }
    let (mut trusted, untrusted): (Vec<_>, Vec<_>) =
        ran.into_iter().partition(|record| distrust_reason(record).is_none());
    if trusted.is_empty() {
        let reasons = untrusted.iter().filter_map(distrust_reason);
        let outcome = Outcome::Untrusted(reasons.unique().join(", and "));
        return Pooled { outcome, warnings: warnings(&untrusted) };
    }
    // Launches without a data check count only if no launch has one.
    if trusted.iter().any(|record| record.case.verified == Verified::Passed) {
        trusted.retain(|record| record.case.verified == Verified::Passed);
    }
    if !trusted.iter().map(|record| headline(&record.case)).all_equal() {
        let outcome = Outcome::Untrusted("its launches measure different things".to_owned());
        return Pooled { outcome, warnings: warnings(&trusted) };
    }
    let warnings = warnings(&trusted);
    Pooled { outcome: Outcome::Measured(Box::new(estimate(trusted))), warnings }
}

/// The failure of the case in any launch. Wrong data comes before a crash or a hang.
fn failure(records: &[Record]) -> Option<Failure> {
    let cases = || records.iter().map(|record| &record.case);
    let wrong = cases().find(|case| case.verified == Verified::Failed);
    let failed = wrong.or(cases().find(|case| case.status == CaseStatus::Failed))?;
    let default_reason = if wrong.is_some() { "its data was wrong" } else { "" };
    Some(Failure {
        reason: failed.reason.clone().unwrap_or(default_reason.to_owned()),
        is_wrong_data: wrong.is_some(),
        has_finding: failed.details.contains_key(FINDING),
        is_intermittent: cases().any(|case| case.status == CaseStatus::Ok),
    })
}

fn headline(case: &CaseRecord) -> Option<Headline> {
    Some(Headline::new(&case.headline, case.headline_metric()?))
}

/// Why the values of a case that ran in one launch must not be used.
fn distrust_reason(record: &Record) -> Option<&'static str> {
    let case = &record.case;
    let value = case.headline_metric().map(|metric| metric.value);
    let is_usable = headline(case).zip(value).is_some_and(|(scale, value)| scale.is_usable(value));
    if !is_usable {
        Some("it has no usable value")
    } else if case.is_widely_disturbed(record.job_ranks) {
        Some("it was disturbed by other work on its CPUs")
    } else if case.has_warning(&WarningCode::Implausible) {
        Some("its value is implausible")
    } else {
        None
    }
}
/// One warning of each kind. Too little sampling in a minority of the launches does not affect
/// their median, and is left out.
fn warnings(records: &[Record]) -> Vec<Warning> {
    let affects_median = |warning: &&Warning| {
        if ![WarningCode::Imprecise, WarningCode::ShortBatch].contains(&warning.code) {
            return true;
        }
        let warned = records.iter().filter(|record| record.case.has_warning(&warning.code));
        2 * warned.count() > records.len()
    };
    let all = records.iter().flat_map(|record| &record.case.warnings);
    all.unique_by(|warning| &warning.code).filter(affects_median).cloned().collect()
}

fn data_check(case: &CaseRecord) -> DataCheck {
    // The detail `target_looked` says that the target read its memory only after a barrier.
    let is_completion_untested = case.has_warning(&WarningCode::CompletionUntested)
        || case.details.contains_key("target_looked");
    match case.verified {
        Verified::Passed if is_completion_untested => DataCheck::DataOnly,
        Verified::Passed => DataCheck::Complete,
        Verified::Failed | Verified::Unchecked => DataCheck::Unchecked,
    }
}

/// Pools trusted records, which all have the same headline metric.
fn estimate(mut records: Vec<Record>) -> Estimate {
    let cases = || records.iter().map(|record| &record.case);
    let first = &records[0].case;
    let pairs: Option<Vec<_>> = records.iter().map(|record| record.host_pairs.as_ref()).collect();
    let mut estimate = Estimate {
        headline: headline(first).expect("a trusted record has a headline"),
        metrics: Default::default(),
        partial_metrics: Vec::new(),
        values: records.iter().map(launch_value).collect(),
        data_check: cases().map(data_check).min().expect("there is a record"),
        rounding: cases().map(import::rounding).fold(0.0, f64::max),
        distributions: distributions(&records),
        host_pairs: host_pairs::pool(&pairs.unwrap_or_default(), first),
        links: links(&records),
        worst_link_values: records.iter().filter_map(worst_link_value).collect(),
        measured_links: case_id::count(&first.details, "pairs").unwrap_or(1) as usize,
    };
    if let [only] = &mut records[..] {
        estimate.metrics = std::mem::take(&mut only.case.metrics);
        return estimate;
    }
    let metrics = records.iter().flat_map(|record| &record.case.metrics);
    for (name, of_launches) in metrics.into_group_map() {
        let values = of_launches.iter().map(|metric| metric.value).collect_vec();
        // A metric that only some launches measured, such as a percentile, may have just one value.
        let pooled = match of_launches[..] {
            [only] => only.clone(),
            _ => across_launches(&values, of_launches[0]),
        };
        if values.len() < records.len() {
            estimate.partial_metrics.push((name.clone(), values.len()));
        }
        estimate.metrics.insert(name.clone(), pooled);
    }
    estimate
}

fn launch_value(record: &Record) -> LaunchValue {
    let metric = record.case.headline_metric().expect("a trusted record has a headline");
    LaunchValue {
        launch: record.launch,
        value: metric.value,
        low: metric.low.unwrap_or(metric.value),
        high: metric.high.unwrap_or(metric.value),
    }
}

/// Adds up the histograms of single operations. A case that times several kinds of operation has a
/// histogram for each kind, which is called a series.
fn distributions(records: &[Record]) -> Vec<Distribution> {
    let mut by_series = IndexMap::<&Option<String>, Distribution>::new();
    for distribution in records.iter().flat_map(|record| &record.case.distributions) {
        let pooled = by_series.entry(&distribution.series).or_default();
        pooled.series = distribution.series.clone();
        pooled.buckets.extend(&distribution.buckets);
    }
    for pooled in by_series.values_mut() {
        pooled.buckets.sort_by(|one, other| one.0.total_cmp(&other.0));
    }
    by_series.into_values().collect()
}

/// Pools the links of a compact round of `links`.
///
/// A large run keeps only the worst links of most rounds. A launch that did not keep a link found
/// it no worse than those, so the median link of that launch's round stands in for it.
fn links(records: &[Record]) -> Vec<LinkEstimate> {
    let round_medians = records.iter().map(|record| launch_value(record).value).collect_vec();
    let mut values_by_link = IndexMap::<[usize; 2], Vec<f64>>::new();
    for (index, record) in records.iter().enumerate() {
        for link in &record.case.links {
            let values =
                values_by_link.entry(link.ranks()).or_insert_with(|| round_medians.clone());
            values[index] = link.value();
        }
    }
    let like = records[0].case.headline_metric().expect("a trusted record has a headline");
    let link = |(ranks, values): ([usize; 2], Vec<f64>)| LinkEstimate {
        ranks,
        metric: pool_without_own_intervals(&values, like),
    };
    values_by_link.into_iter().map(link).collect()
}

fn worst_link_value(record: &Record) -> Option<LaunchValue> {
    let scale = headline(&record.case)?;
    let values = record.case.links.iter().map(|link| link.value());
    let usable = values.filter(|&value| scale.is_usable(value));
    let value = usable.min_by(|&one, &other| scale.score(one).total_cmp(&scale.score(other)))?;
    Some(LaunchValue { launch: record.launch, value, low: value, high: value })
}

/// For a compact round of `links`: the estimate of its worst link instead of its median link.
pub fn pool_worst_links(round: &Estimate) -> Estimate {
    with_values(round, round.worst_link_values.clone())
}

/// Pools the estimates of a GIN signal, which nccl-tests' table measures again in the row of each
/// message size. The rows of one launch count as one value, which is their median.
pub fn pool_rows(rows: &[&Estimate]) -> Estimate {
    let by_launch = rows.iter().flat_map(|row| &row.values).into_group_map_by(|value| value.launch);
    let mut values = Vec::new();
    for (launch, of_rows) in by_launch.into_iter().sorted_by_key(|(launch, _)| *launch) {
        values.push(LaunchValue {
            launch,
            value: median(of_rows.iter().map(|row| row.value)),
            low: of_rows.iter().map(|row| row.low).fold(f64::MAX, f64::min),
            high: of_rows.iter().map(|row| row.high).fold(f64::MIN, f64::max),
        });
    }
    with_values(rows[0], values)
}

/// An estimate like `like` that has only a headline metric, pooled from `values`.
fn with_values(like: &Estimate, values: Vec<LaunchValue>) -> Estimate {
    let numbers = values.iter().map(|launch| launch.value).collect_vec();
    let metric = across_launches(&numbers, like.headline_metric());
    Estimate { metrics: [(like.headline.metric.clone(), metric)].into(), values, ..like.clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_is_imprecise_only_if_most_of_its_launches_are() {
        for (code, warned_launches, is_kept) in [
            (WarningCode::Imprecise, 2, false),
            (WarningCode::Imprecise, 3, true),
            (WarningCode::Oversubscribed, 1, true),
        ] {
            let record = |launch| {
                let mut case = CaseRecord::default();
                if launch < warned_launches {
                    case.warnings.push(Warning::new(code.clone(), "a remedy"));
                }
                Record { launch, case, job_ranks: 2, host_pairs: None }
            };
            let records = (0..5).map(record).collect_vec();
            assert_eq!(warnings(&records).len(), usize::from(is_kept), "{code} {warned_launches}");
        }
    }
}
