//! This module computes the efficiency of a case, which is its rate relative to an ideal rate.

use results::{Better, CaseRecord, Metric, MetricName, Metrics, Unit};
use std::collections::BTreeMap;

/// Adds the metric `efficiency` to a case and to each of its threads. The case's ideal rate is
/// `factor` times `baseline`, and a thread's is an equal share of that.
///
/// `is_baseline` says that the case is its own baseline. Its efficiency then has no interval.
pub fn add_efficiency(record: &mut CaseRecord, baseline: &Metric, factor: f64, is_baseline: bool) {
    let factor_per_thread = factor / record.timed_threads() as f64;
    let add = |metrics: &mut Metrics, factor: f64| {
        let Some(measured) = metrics.get(&record.headline) else { return };
        let mut efficiency = ratio(measured, baseline, factor);
        if is_baseline {
            efficiency.low = None;
            efficiency.high = None;
        }
        metrics.insert(MetricName::Efficiency, efficiency);
    };
    add(&mut record.metrics, factor);
    for worker in &mut record.workers {
        add(&mut worker.metrics, factor_per_thread);
    }
}

/// The interval runs between the extremes of both intervals, so it is conservative.
fn ratio(measured: &Metric, baseline: &Metric, factor: f64) -> Metric {
    let divide = |measured: Option<f64>, base: Option<f64>| Some(measured? / (base? * factor));
    Metric {
        value: measured.value / (baseline.value * factor),
        low: divide(measured.low, baseline.high),
        high: divide(measured.high, baseline.low),
        unit: Unit::Fraction,
        better: Better::Higher,
        tail: BTreeMap::new(),
    }
}
