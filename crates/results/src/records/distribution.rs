//! This module stores a histogram of the times of single operations, and computes percentiles.

use super::Metric;
use crate::vocabulary::{Better, Unit};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The quantile of the normal distribution that gives a two-sided 95% interval.
const Z_95: f64 = 1.96;

/// A histogram of the times of single operations, over all sending ranks. These operations are
/// timed in a separate pass, and are not part of the samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Distribution {
    /// The kind of operation, if the case times several kinds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
    /// Pairs of a time in seconds and the number of operations that took that long or up to 1%
    /// less, in ascending order of time. Each time includes one read of the clock.
    pub buckets: Vec<(f64, u64)>,
}

impl Distribution {
    /// The number of operations in the histogram.
    pub fn count(&self) -> u64 {
        self.buckets.iter().fold(0, |sum, &(_, operations)| sum.saturating_add(operations))
    }

    /// The time of the operation at `position` in ascending order of time, counting from 1.
    fn order_statistic(&self, position: f64) -> Option<f64> {
        if position < 1.0 {
            return None;
        }
        let mut operations_so_far = 0.0;
        for &(seconds, operations) in &self.buckets {
            operations_so_far += operations as f64;
            if operations_so_far >= position {
                return Some(seconds);
            }
        }
        None
    }

    /// The time that `fraction` of the operations matched or beat (the nearest-rank percentile).
    ///
    /// Its 95% confidence interval comes from order statistics, with the normal approximation to the
    /// binomial distribution. There is no interval if too few operations lie on either side, which
    /// is always so for the maximum.
    pub fn percentile(&self, fraction: f64) -> Option<Metric> {
        let position = self.count() as f64 * fraction;
        // Rounding may leave a product that should be whole slightly too large.
        let value = self.order_statistic((position - 1e-6).ceil().max(1.0))?;

        let margin = Z_95 * (position * (1.0 - fraction)).sqrt();
        let low = self.order_statistic((position - margin).floor());
        let high = self.order_statistic((position + margin).ceil() + 1.0);
        let (low, high) = low.zip(high).unzip();
        let tail = BTreeMap::new();
        Some(Metric { value, low, high, unit: Unit::Seconds, better: Better::Lower, tail })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_a_measured_time_and_has_an_interval_only_with_enough_slower_operations() {
        let buckets = (1..=1000).map(|time| (f64::from(time), 1)).collect();
        let distribution = Distribution { series: None, buckets };
        let percentile = |fraction| {
            let metric = distribution.percentile(fraction).unwrap();
            (metric.low, metric.value, metric.high)
        };
        assert_eq!(percentile(0.5), (Some(469.0), 500.0, Some(532.0)));
        assert_eq!(percentile(0.99), (Some(983.0), 990.0, Some(998.0)));
        assert_eq!(percentile(0.999), (None, 999.0, None));
        assert_eq!(percentile(1.0), (None, 1000.0, None));
        assert_eq!(Distribution::default().percentile(0.5), None);
    }
}
