//! Builds the record of one case from the numbers in a printed row.

use bench_core::parse::is_digits;
use results::{Better, CaseRecord, CaseStatus, Metric, MetricName, Unit, Value, Verified};
use results::{Warning, WarningCode};

/// In a case's details, this key holds half a unit of the headline value's last printed digit.
pub const ROUNDING_KEY: &str = "rounding";

const NOTE: &str = "Imported results are unchecked, and have no interval of their own.";
const WARNING: &str = "the results were imported from saved text, unchecked and without an \
                       interval; Farside's own result files have both";

/// A number as it was printed.
#[derive(Clone, Copy)]
pub struct PrintedNumber {
    pub value: f64,
    /// Half a unit of the last printed digit.
    rounding: f64,
}

impl PrintedNumber {
    /// These programs print at least two decimals. A number with fewer belongs to some other
    /// message or was cut off, so it is not accepted.
    pub fn parse(cell: &str) -> Option<Self> {
        let (whole, decimals) = cell.split_once('.')?;
        if decimals.len() < 2 || !is_digits(whole) || !is_digits(decimals) {
            return None;
        }
        let value: f64 = cell.parse().ok()?;
        if !value.is_finite() {
            return None;
        }
        Some(Self { value, rounding: 0.5 * 0.1_f64.powf(decimals.len() as f64) })
    }

    pub fn times(self, factor: f64) -> Self {
        Self { value: self.value * factor, rounding: self.rounding * factor }
    }
}

/// A case that has no metrics yet. Its name lists the keys and values of `parameters` in order.
pub fn new_case<'a>(
    benchmark: &str,
    parameters: impl IntoIterator<Item = (&'a str, &'a str)>,
    headline: MetricName,
) -> CaseRecord {
    let mut case = CaseRecord {
        name: benchmark.to_owned(),
        note: Some(NOTE.to_owned()),
        headline,
        warnings: vec![Warning::new(WarningCode::Imported, WARNING)],
        ..CaseRecord::default()
    };
    for (key, value) in parameters {
        case.name += &format!("/{key}:{value}");
        case.params.insert(key.to_owned(), value.parse().map_or(value.into(), Value::Count));
    }
    case
}

/// Adds a metric, which must be in SI base units. A time or rate that was printed as 0 is left out.
pub fn add_metric(case: &mut CaseRecord, name: MetricName, number: PrintedNumber) {
    let is_bandwidth = name.as_str().starts_with(MetricName::Bandwidth.as_str());
    let (unit, better) = match name {
        MetricName::Overlap => (Unit::Fraction, Better::Higher),
        MetricName::MessageRate => (Unit::PerSecond, Better::Higher),
        _ if is_bandwidth => (Unit::BytesPerSecond, Better::Higher),
        _ => (Unit::Seconds, Better::Lower),
    };
    if name == case.headline {
        case.details.insert(ROUNDING_KEY.to_owned(), number.rounding.into());
    }
    let value = number.value;
    if value > 0.0 || name == MetricName::Overlap {
        let metric =
            Metric { value, low: None, high: None, unit, better, tail: Default::default() };
        case.metrics.insert(name, metric);
    }
}

pub fn mark_skipped(case: &mut CaseRecord, reason: &str) {
    case.status = CaseStatus::Skipped;
    case.reason = Some(reason.to_owned());
    case.metrics.clear();
}

pub fn mark_wrong_data(case: &mut CaseRecord) {
    case.status = CaseStatus::Failed;
    case.reason = Some("the program's own validation failed".to_owned());
    case.verified = Verified::Failed;
    case.metrics.clear();
}
