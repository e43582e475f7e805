//! Describes cases in tables for people. A case's value is its main metric, called the *headline*,
//! as the median over its trusted launches.

use super::text;
use crate::dataset::{CaseResults, Estimate, Setup};
use itertools::Itertools;
use results::units::{Scale, format_value};

pub const HEADINGS: [&str; 6] = ["Case", ">Value", "Interval", "Check", "Remarks", ">Launches"];

/// The cells of a case under `HEADINGS`.
pub fn row(case: &CaseResults) -> [String; 6] {
    let name = case.name.clone();
    let Some(estimate) = case.estimate() else {
        let status = case.outcome.status().to_owned();
        let reason = case.outcome.reason().unwrap_or_default().to_owned();
        return [name, status, String::new(), String::new(), reason, String::new()];
    };
    let launches = if estimate.launches() == case.launches {
        case.launches.to_string()
    } else {
        format!("{} of {}", estimate.launches(), case.launches)
    };
    [
        name,
        value(estimate),
        interval(estimate).unwrap_or_default(),
        estimate.data_check.as_str().to_owned(),
        case.warnings.iter().map(|warning| &warning.code).join(", "),
        launches,
    ]
}

/// The headline value with its unit.
pub fn value(estimate: &Estimate) -> String {
    format_value(estimate.value(), &estimate.headline.unit)
}

/// The interval of the headline value, in the unit that `value` shows.
pub fn interval(estimate: &Estimate) -> Option<String> {
    let metric = estimate.headline_metric();
    let scale = Scale::of(metric.value, &metric.unit);
    text::interval([metric.low, metric.high], |end| scale.number(end))
}

/// What a value and its interval are, if they rest on so many launches of `setup`.
pub fn interval_meaning(setup: &Setup, launches: usize) -> String {
    let is_imported = setup.imported_from().is_some();
    let imported = if is_imported { "imported " } else { "" };
    match launches {
        0 | 1 if is_imported => {
            "as one launch printed it, imported and with no interval".to_owned()
        }
        0 | 1 => "the median of one launch's samples, with the 95% interval within that launch \
                  (launches differ by more)"
            .to_owned(),
        2..=5 => format!("the median of {launches} {imported}launches, with their range"),
        _ => format!(
            "the median of {launches} {imported}launches, with the 95% interval across them"
        ),
    }
}
