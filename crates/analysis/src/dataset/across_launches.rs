//! Combines the values that one metric had in several launches.

use results::Metric;
use results::stats::summarise;

/// The median of one metric over several launches, and the interval across those launches.
///
/// From six launches that is the 95% interval of the median. With fewer it is their range, which
/// contains the true median 94% of the time for five launches, and 50% of the time for two.
pub fn across_launches(values: &[f64], like: &Metric) -> Metric {
    let mut pooled = summarise(values.iter().copied(), like.unit.clone(), like.better);
    pooled.low = pooled.low.or(values.iter().copied().reduce(f64::min));
    pooled.high = pooled.high.or(values.iter().copied().reduce(f64::max));
    // These percentiles describe the batches of a launch, not launches.
    pooled.tail.clear();
    pooled
}

/// The same for values that are known without their intervals. One launch then gives no interval.
pub fn pool_without_own_intervals(values: &[f64], like: &Metric) -> Metric {
    let mut metric = across_launches(values, like);
    if values.len() == 1 {
        metric.low = None;
        metric.high = None;
    }
    metric
}
