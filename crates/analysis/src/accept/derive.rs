//! Derives limits that a known good run passes with room to spare.
//!
//! The *headline* metric is a case's main one. A case's *evidence* is its result in each set-up, or
//! for a case that holds many links, the result of each link.

use super::evidence::{Evidence, EvidenceIndex};
use super::judgement::deciding_interval;
use crate::Dataset;
use crate::dataset::DataCheck;
use crate::output::text;
use bench_core::{Error, Result};
use itertools::Itertools;
use results::units::{Scale, plural};
use results::{Better, Metric, MetricName, Unit};
use serde::Serialize;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub enum LimitsFormat {
    Toml,
    Csv,
}

#[derive(Serialize)]
struct DerivedLimit {
    case: String,
    metric: String,
    min: Option<String>,
    max: Option<String>,
}

/// One set-up's value of a metric.
struct Observed<'a> {
    metric: &'a Metric,
    launches: usize,
}

/// Writes a limit on the headline metric of each case, and on its p99 if it has one.
pub fn derive_limits(dataset: &Dataset, margin: f64, format: LimitsFormat) -> Result<String> {
    let index = EvidenceIndex::new(dataset, &[]);
    let mut limits = Vec::new();
    let mut left_out = Vec::new();
    for items in index.by_name.values() {
        let evidence = items.iter().map(|&item| &index.items[item]).collect_vec();
        // Limits on single pairs of hosts hold for a job of any size, and limits on their total do not.
        // But if another case has the total's name, its limit applies to the total too.
        if evidence.iter().all(|item| item.is_total_of_pairs()) {
            continue;
        }
        match limits_of_case(&evidence, margin) {
            Ok(of_case) => limits.extend(of_case),
            Err(cause) => left_out.push(format!("{} ({cause})", evidence[0].case_name())),
        }
    }
    let examples = text::abridged(&left_out, 2);
    if limits.is_empty() {
        let message = text::joined(["no case has a checked, undisturbed value", &examples], ": ");
        return Err(Error::usage(text::one_line(&message)));
    }
    if !left_out.is_empty() {
        text::warn(&format!("no limit for {}: {examples}", plural(left_out.len(), "case")));
    }
    Ok(match format {
        LimitsFormat::Toml => as_toml(&limits, margin),
        LimitsFormat::Csv => as_csv(limits),
    })
}

/// The limits for one case, given its evidence in every set-up. An error says why it gets none.
fn limits_of_case(evidence: &[&Evidence], margin: f64) -> Result<Vec<DerivedLimit>, String> {
    let mut estimates = Vec::new();
    for case in evidence.iter().map(|evidence| evidence.located.case) {
        let estimate = case.estimate().ok_or_else(|| case.outcome.describe())?;
        if estimate.data_check == DataCheck::Unchecked {
            return Err("its data was unchecked".to_owned());
        }
        estimates.push(estimate);
    }
    let mut limits = Vec::new();
    for name in [&estimates[0].headline.metric, &MetricName::LatencyP99].into_iter().dedup() {
        let observed = evidence.iter().zip(&estimates).filter_map(|(evidence, estimate)| {
            Some(Observed { metric: evidence.metric(name)?, launches: estimate.launches_of(name) })
        });
        let observed = observed.collect_vec();
        let Some(first) = observed.first() else { continue };
        let bound = bound(&observed, margin);
        let (min, max) = match first.metric.better {
            Better::Higher => (Some(bound), None),
            Better::Lower => (None, Some(bound)),
        };
        limits.push(DerivedLimit {
            case: glob::Pattern::escape(evidence[0].case_name()),
            metric: name.to_string(),
            min,
            max,
        });
    }
    Ok(limits)
}

/// A bound that lies `margin` beyond the worse end of the worst interval. With few launches it lies
/// at least so far away that they can decide it. It has three digits, and is rounded outwards.
fn bound(observed: &[Observed], margin: f64) -> String {
    let Metric { unit, better, .. } = observed[0].metric;
    // Multiplied by this, a worse value is always larger.
    let sign = if *better == Better::Higher { -1.0 } else { 1.0 };
    let mut worst = f64::MIN;
    for Observed { metric, launches } in observed {
        let ends = [Some(metric.value), metric.low, metric.high].into_iter().flatten();
        let worse_end = ends.map(|end| sign * end).fold(f64::MIN, f64::max);
        let room = if *unit == Unit::Fraction { margin } else { margin * worse_end.abs() };
        let (low, high) = deciding_interval(metric, *launches);
        let decidable = f64::max(sign * low, sign * high);
        worst = worst.max(worse_end + room).max(decidable + 1e-6 * decidable.abs());
    }
    let last_digit = 10_f64.powf(worst.abs().max(1e-30).log10().floor() - 2.0);
    let bound = sign * (worst / last_digit - 1e-9).ceil() * last_digit;
    let scale = Scale::of(bound, unit);
    format!("{} {}", scale.number(bound), scale.unit)
}

fn as_toml(limits: &[DerivedLimit], margin: f64) -> String {
    let tables = toml::to_string(&BTreeMap::from([("limit", limits)])).expect("all of it is text");
    format!("# {}% beyond the values of a known good run.\n\n{tables}", (margin * 100.0) as f32)
}

fn as_csv(limits: Vec<DerivedLimit>) -> String {
    let mut out = csv::Writer::from_writer(Vec::new());
    for limit in limits {
        let case = results::spreadsheet_text(&limit.case);
        let metric = results::spreadsheet_text(&limit.metric);
        out.serialize(DerivedLimit { case, metric, ..limit })
            .expect("writing to memory does not fail");
    }
    let bytes = out.into_inner().expect("writing to memory does not fail");
    String::from_utf8(bytes).expect("every cell is text")
}
