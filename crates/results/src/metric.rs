//! One figure, with its interval and unit.

use crate::vocabulary::{Better, Unit};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A figure: the median over samples, with its 95% interval within this launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Metric {
    /// The median.
    pub value: f64,
    /// The lower end of the interval within this launch; null below six samples. The interval
    /// does not cover the variation between launches, which is often larger.
    #[serde(default)]
    pub low: Option<f64>,
    /// The upper end of the interval within this launch; null below six samples.
    #[serde(default)]
    pub high: Option<f64>,
    /// `1/s`, `B/s`, `s`, `1` for a fraction, or `x` for a factor.
    pub unit: Unit,
    /// Which direction is an improvement.
    pub better: Better,
    /// From 100 samples, `p90` and `p99`: the figure that this share of batches matched or beat.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tail: BTreeMap<String, f64>,
}
