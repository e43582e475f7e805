//! This module computes the overlap, and the times that it is made of, from the samples.
//!
//! A *round* times the transfer alone (`put`), the computation alone (`work`), and the two together
//! (`both`). It then times the steps of `both` separately: `issue`, `compute` and `wait`. Each of
//! these six is a *series*, and gets one sample from each round.

use crate::measure::Measure;
use crate::measure::totals::{self, Totals};
use results::{Better, CaseRecord, Metric, MetricName, Sample, Unit, stats};

/// The series of one round, in the order in which their samples are stored.
#[derive(Clone, Copy)]
pub(super) enum Series {
    Put,
    Work,
    Both,
    Issue,
    Compute,
    Wait,
}

impl Series {
    const COUNT: usize = 6;

    /// The name of the series in the result file.
    pub fn name(self) -> &'static str {
        match self {
            Self::Put => "put",
            Self::Work => "work",
            Self::Both => "both",
            Self::Issue => "issue",
            Self::Compute => "compute",
            Self::Wait => "wait",
        }
    }

    /// The time of one iteration of this series, over all rounds.
    fn time(self, samples: &[Sample]) -> Metric {
        let own_samples = samples[self as usize..].iter().step_by(Self::COUNT);
        totals::summarise(&MetricName::Latency, own_samples.map(Totals::of))
    }
}

/// The measure of overlap. [`OverlapRounds`](super::OverlapRounds) times its batches.
pub struct Overlap;

impl Measure for Overlap {
    fn headline(&self) -> MetricName {
        MetricName::Overlap
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        let overlaps = samples.chunks(Series::COUNT).map(|round| {
            let time = |series: Series| Totals::of(&round[series as usize]).latency();
            (time(Series::Put) + time(Series::Work) - time(Series::Both)) / time(Series::Put)
        });
        stats::summarise(overlaps, Unit::Fraction, Better::Higher)
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        let samples = &record.samples;
        let both = Series::Both.time(samples);
        let issue = Series::Issue.time(samples);
        let compute = Series::Compute.time(samples);
        let wait = Series::Wait.time(samples);

        // Reading the clock between the steps disturbs a short put, so the steps are timed in a pass of
        // their own. They are scaled to add up to the undisturbed time of `both`.
        let sum_of_steps = issue.value + compute.value + wait.value;
        let factor = if sum_of_steps > 0.0 { both.value / sum_of_steps } else { 0.0 };
        record.metrics.extend([
            (MetricName::PutTime, Series::Put.time(samples)),
            (MetricName::WorkTime, Series::Work.time(samples)),
            (MetricName::BothTime, both),
            (MetricName::IssueTime, scaled(issue, factor)),
            (MetricName::ComputeTime, scaled(compute, factor)),
            (MetricName::WaitTime, scaled(wait, factor)),
        ]);
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        vec![
            ("transfer alone", MetricName::PutTime),
            ("issue", MetricName::IssueTime),
            ("compute", MetricName::ComputeTime),
            ("wait", MetricName::WaitTime),
            ("total", MetricName::BothTime),
        ]
    }

    /// The overlap can be 0, so its precision is in percentage points.
    fn precision_base(&self, _: &Metric) -> f64 {
        1.0
    }

    fn series(&self) -> usize {
        Series::COUNT
    }
}

/// Multiplies a value and its interval by `factor`, and drops its percentiles.
fn scaled(mut metric: Metric, factor: f64) -> Metric {
    metric.value *= factor;
    metric.low = metric.low.map(|low| low * factor);
    metric.high = metric.high.map(|high| high * factor);
    metric.tail.clear();
    metric
}
