//! This module says how precise a case's main metric is.

use crate::Measure;
use results::Sample;

/// The distance from the main metric to the further end of its interval, as a fraction of the metric.
/// It is infinite while there are too few samples for an interval.
pub fn relative_error(samples: &[Sample], measure: &dyn Measure) -> f64 {
    let metric = measure.main_metric(samples);
    let distance_to =
        |end: Option<f64>| end.map_or(f64::INFINITY, |end| (end - metric.value).abs());
    let base = measure.precision_base(&metric).max(f64::MIN_POSITIVE);
    distance_to(metric.low).max(distance_to(metric.high)) / base
}
