//! Fits one *curve*: the cases of one set-up that differ only in their message size.

use super::line::Point;
use super::model::{FittedRange, fit_ranges};
use super::outliers::is_outlier;
use super::switches::NOISE_FLOOR;
use crate::caveat::caveat;
use crate::dataset::{CaseResults, Estimate, Outcome, Setup};
use crate::message_time::time_of_message;
use itertools::Itertools;
use results::units::plural;
use results::{MetricName, WarningCode};
use serde::Serialize;
use std::ops::RangeInclusive;

/// With fewer sizes, two terms would fit any curve well.
const MIN_SIZES: usize = 4;
/// The largest size must be this many times the smallest, or the two terms cannot be told apart.
const MIN_SPAN: f64 = 4.0;
/// No message takes a time outside these seconds, and the square of such a time could overflow.
const POSSIBLE_TIMES: RangeInclusive<f64> = 1e-15..=1e9;

#[derive(Serialize)]
pub struct Curve {
    /// The name of its cases without their size.
    pub name: String,
    pub setup: String,
    /// The metric that the times come from. It is null if no case has a value.
    pub metric: Option<MetricName>,
    /// It is empty if the curve could not be fitted.
    pub ranges: Vec<FittedRange>,
    pub switches: Vec<Switch>,
    /// For a message rate: the time between two messages of the smallest size.
    pub gap: Option<Gap>,
    /// Why the curve could not be fitted.
    pub reason: Option<String>,
    /// The sizes that have a time, in ascending order.
    pub sizes: Vec<SizeResult>,
    /// The sizes that have none.
    pub left_out: Vec<LeftOut>,
    /// The kinds of warning that its launches and its measured cases have.
    pub warnings: Vec<WarningCode>,
}

/// The boundary between two ranges.
#[derive(Serialize)]
pub struct Switch {
    pub between: [u64; 2],
    /// At the larger of those sizes, the upper range's time divided by the lower range's.
    pub factor: f64,
}

#[derive(Serialize)]
pub struct Gap {
    pub size: u64,
    pub time: f64,
}

#[derive(Serialize)]
pub struct SizeResult {
    pub size: u64,
    /// The pooled value of the curve's metric.
    value: f64,
    /// The seconds for one message that follow from the value.
    pub time: f64,
    /// The model's seconds.
    pub fitted: Option<f64>,
    pub residual: Option<f64>,
    /// Whether the size was left out of the fit because it disagrees with its neighbours.
    pub outlier: bool,
    launches: usize,
    /// How far printing may have moved an imported value, as a share of it.
    #[serde(skip)]
    rounding: f64,
    /// Why a chart marks this size, if it does.
    #[serde(skip)]
    pub caveat: Option<String>,
}

#[derive(Serialize)]
pub struct LeftOut {
    pub size: u64,
    /// The status of the case, such as `failed`.
    pub status: &'static str,
    pub reason: String,
}

/// The metric that gives the time of one message, if the case measures such a time.
pub fn modelled_metric(estimate: &Estimate) -> Option<MetricName> {
    let metric = match &estimate.headline.metric {
        // A round trip carries two messages, and its latency is half of it.
        MetricName::RoundTrip => MetricName::Latency,
        metric @ (MetricName::Latency | MetricName::Bandwidth | MetricName::MessageRate) => {
            metric.clone()
        }
        _ => return None,
    };
    estimate.metrics.contains_key(&metric).then_some(metric)
}

impl Curve {
    /// Each of `cases` comes with its size.
    pub fn new(name: String, setup: &Setup, mut cases: Vec<(u64, &CaseResults)>) -> Self {
        cases.sort_by_key(|(size, _)| *size);
        let metric = cases.iter().find_map(|(_, case)| modelled_metric(case.estimate()?));
        let mut curve = Self {
            name,
            setup: setup.name.clone(),
            metric,
            ranges: Vec::new(),
            switches: Vec::new(),
            gap: None,
            reason: None,
            sizes: Vec::new(),
            left_out: Vec::new(),
            warnings: warning_codes(setup, &cases),
        };
        for &(size, case) in &cases {
            match SizeResult::new(size, case, curve.metric.as_ref()) {
                Ok(result) => curve.sizes.push(result),
                Err(reason) => {
                    curve.left_out.push(LeftOut { size, status: case.outcome.status(), reason });
                }
            }
        }
        if curve.metric == Some(MetricName::MessageRate) {
            curve.gap = curve.sizes.first().map(|first| Gap { size: first.size, time: first.time });
        }
        curve.reason = curve.lack_of_sizes().or_else(|| mixed_transports(&cases));
        if curve.reason.is_none() {
            curve.fit();
        }
        curve
    }

    pub fn is_fitted(&self) -> bool {
        !self.ranges.is_empty()
    }

    /// Why the sizes that have a time are not enough for a fit, if they are not.
    fn lack_of_sizes(&self) -> Option<String> {
        let count = self.sizes.len();
        if count == 0 {
            return Some("no size has a value".to_owned());
        }
        if count < MIN_SIZES {
            let remedy = if count + self.left_out.len() < MIN_SIZES {
                "measure more sizes, as with --sizes 8:1M"
            } else {
                "the other sizes have no value"
            };
            let sizes = plural(count, "size");
            return Some(format!("it has {sizes} and a fit needs {MIN_SIZES}; {remedy}"));
        }
        if (self.sizes[count - 1].size as f64) < MIN_SPAN * self.sizes[0].size as f64 {
            return Some(format!(
                "its sizes differ by less than a factor of {MIN_SPAN}, which cannot separate the \
                 latency from the bandwidth; measure a wider range, as with --sizes 8:1M"
            ));
        }
        None
    }

    fn fit(&mut self) {
        let points = self.sizes.iter().map(SizeResult::point).collect_vec();
        let outliers = (0..points.len()).filter(|&index| is_outlier(&points, index)).collect_vec();
        if points.len() - outliers.len() >= MIN_SIZES {
            for index in outliers {
                self.sizes[index].outlier = true;
            }
        }
        let kept = self.sizes.iter().filter(|result| !result.outlier).map(SizeResult::point);
        self.ranges = fit_ranges(&kept.collect_vec());

        for (lower, upper) in self.ranges.iter().tuple_windows() {
            let size = upper.from as f64;
            let factor = upper.line.time_at(size) / lower.line.time_at(size);
            self.switches.push(Switch { between: [lower.to, upper.from], factor });
        }
        for result in &mut self.sizes {
            // An outlier may lie outside every range. It is then compared with the range below it.
            let range = self.ranges.iter().rfind(|range| range.from <= result.size);
            let line = range.unwrap_or(&self.ranges[0]).line;
            result.fitted = Some(line.time_at(result.size as f64));
            result.residual = Some(line.residual(&result.point()));
        }
    }
}

fn warning_codes(setup: &Setup, cases: &[(u64, &CaseResults)]) -> Vec<WarningCode> {
    let measured = cases.iter().filter(|(_, case)| case.estimate().is_some());
    let of_cases = measured.flat_map(|(_, case)| case.unexpected_warnings());
    of_cases.chain(setup.warnings()).map(|warning| &warning.code).unique().cloned().collect()
}

/// Launches that share no case are one set-up even if their transports differ, so the sizes of a
/// curve need not have the same one.
fn mixed_transports(cases: &[(u64, &CaseResults)]) -> Option<String> {
    let measured = cases.iter().filter(|(_, case)| case.estimate().is_some());
    let transports =
        measured.filter_map(|(_, case)| case.transport.as_ref()).unique().collect_vec();
    if transports.len() < 2 {
        return None;
    }
    let transports = transports.iter().join(" and ");
    Some(format!("its sizes ran on different transports, {transports}; fit their files separately"))
}

impl SizeResult {
    /// The error says why the case gives no time.
    fn new(size: u64, case: &CaseResults, metric: Option<&MetricName>) -> Result<Self, String> {
        let estimate = match &case.outcome {
            Outcome::Measured(estimate) => estimate,
            Outcome::Correct => return Err("it checks data and measures nothing".to_owned()),
            Outcome::Untrusted(_)
            | Outcome::Failed(_)
            | Outcome::Skipped(_)
            | Outcome::Missing(_) => return Err(case.outcome.describe()),
        };
        if size == 0 {
            return Err("a library need not send a message of 0 bytes".to_owned());
        }
        let Some(metric) = metric.and_then(|name| estimate.metric(name)) else {
            return Err("it measures something else than the other sizes".to_owned());
        };
        let time = time_of_message(size, metric.value, &metric.unit);
        let Some(time) = time.filter(|time| POSSIBLE_TIMES.contains(time)) else {
            return Err("its value gives no possible time for a message".to_owned());
        };
        Ok(Self {
            size,
            value: metric.value,
            time,
            fitted: None,
            residual: None,
            outlier: false,
            launches: estimate.launches(),
            rounding: estimate.rounding / estimate.value(),
            caveat: caveat(case),
        })
    }

    /// OSU prints times such as 0.03 us, whose rounding would otherwise look like a switch.
    fn point(&self) -> Point {
        let weight = NOISE_FLOOR / NOISE_FLOOR.hypot(self.rounding);
        Point { size: self.size as f64, time: self.time, weight }
    }
}
