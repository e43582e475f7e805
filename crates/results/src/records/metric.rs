//! This module defines a metric: one measured value with its confidence interval and unit.

use crate::vocabulary::{Better, Unit};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The median of a quantity over the samples, with its 95% confidence interval within this launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Metric {
    /// The median.
    pub value: f64,
    /// The lower end of the interval, or null if there are fewer than six samples. The interval
    /// does not cover the variation between launches, which is often larger.
    #[serde(default)]
    pub low: Option<f64>,
    /// The upper end of the interval, or null if there are fewer than six samples.
    #[serde(default)]
    pub high: Option<f64>,
    /// `1/s`, `B/s`, `s`, `1` for a fraction, or `x` for a factor.
    pub unit: Unit,
    /// Which direction is an improvement.
    pub better: Better,
    /// With 100 samples or more, `p90` and `p99`: the values that 90% and 99% of the batches
    /// matched or beat.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tail: BTreeMap<String, f64>,
}
