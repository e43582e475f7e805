//! Defines the scale on which changes are measured, and what a test reports about one change.

use results::{Better, Metric, MetricName, Unit};

/// The chance that a comparison of two equal set-ups reports a change in any of its cases.
pub const FALSE_ALARMS: f64 = 0.01;

/// A scaled value outside this range is no real measurement, and its square could overflow a sum.
const LARGEST_SCALED_VALUE: f64 = 300.0;

/// The change in one case between two sides, on the scale of its [`Headline`].
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub change: f64,
    /// The confidence interval, which holds for all cases at once. It needs enough launches.
    pub interval: Option<(f64, f64)>,
}

/// The main metric of a case, and the scale on which its changes add up.
///
/// That scale is the logarithm. A fraction such as overlap may be zero or negative, so fractions
/// are left as they are, and are compared by their difference.
#[derive(Clone, Debug, PartialEq)]
pub struct Headline {
    pub metric: MetricName,
    pub unit: Unit,
    pub better: Better,
}

impl Headline {
    pub fn new(name: &MetricName, metric: &Metric) -> Self {
        Self { metric: name.clone(), unit: metric.unit.clone(), better: metric.better }
    }

    pub fn is_fraction(&self) -> bool {
        self.unit == Unit::Fraction
    }

    /// Whether a benchmark could have measured `value`. For example, no latency is zero.
    pub fn is_usable(&self, value: f64) -> bool {
        self.scaled(value).abs() < LARGEST_SCALED_VALUE
    }

    pub fn scaled(&self, value: f64) -> f64 {
        if self.is_fraction() { value } else { value.ln() }
    }

    pub fn unscaled(&self, value: f64) -> f64 {
        if self.is_fraction() { value } else { value.exp() }
    }

    /// A scaled value or change, with its sign chosen so that more is better.
    pub fn score(&self, scaled: f64) -> f64 {
        if self.better == Better::Higher { scaled } else { -scaled }
    }

    /// The range of scaled changes that stay within `share` of the old value.
    pub fn within(&self, share: f64) -> (f64, f64) {
        if self.is_fraction() { (-share, share) } else { ((-share).ln_1p(), share.ln_1p()) }
    }

    /// Whether an interval of scaled changes includes one that is worse by more than `share`.
    pub fn may_be_worse(&self, (low, high): (f64, f64), share: f64) -> bool {
        let (least, most) = self.within(share);
        if self.better == Better::Higher { low < least } else { high > most }
    }
}
