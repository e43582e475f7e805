//! This module measures a case together with a baseline, which is another way of doing the same work.
//!
//! A *series* is the samples of one kind of timed loop. Each timed batch adds one sample to each
//! series, so the samples of the two series alternate in a case's record.

use super::{Measure, SampleTime};
use results::{CaseRecord, Metric, MetricName, Sample};

const MAIN_SERIES: usize = 0;
const BASELINE_SERIES: usize = 1;

/// Wraps a measure, and also reports its main metric for a baseline.
///
/// Each batch has two series: first the case itself, and then the baseline. Because they alternate, a
/// change in the machine's speed affects both.
pub struct WithBaseline<M> {
    pub main: M,
    /// The heading of the baseline's column.
    pub heading: &'static str,
    /// The name under which the baseline's result is stored.
    pub metric: MetricName,
}

/// Selects series 0 or series 1 from the samples of a case that has two series.
pub fn series_of_two(samples: &[Sample], series: usize) -> Vec<Sample> {
    samples.iter().skip(series).step_by(2).cloned().collect()
}

impl<M: Measure> Measure for WithBaseline<M> {
    fn headline(&self) -> MetricName {
        self.main.headline()
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        self.main.main_metric(&series_of_two(samples, MAIN_SERIES))
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        // The wrapped measure must see only its own series.
        let all_samples = std::mem::take(&mut record.samples);
        record.samples = series_of_two(&all_samples, MAIN_SERIES);
        self.main.add_metrics(record);

        let baseline = self.main.main_metric(&series_of_two(&all_samples, BASELINE_SERIES));
        record.metrics.insert(self.metric.clone(), baseline);
        record.samples = all_samples;
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        let mut columns = vec![(self.heading, self.metric.clone())];
        columns.extend(self.main.columns());
        columns
    }

    fn is_by_rank(&self) -> bool {
        self.main.is_by_rank()
    }

    fn series(&self) -> usize {
        2
    }

    fn lists_every_rank(&self) -> bool {
        self.main.lists_every_rank()
    }

    fn sample_time(&self) -> SampleTime {
        self.main.sample_time()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::{PerRankTimes, RankStatistic};

    #[test]
    fn the_wrapped_measure_decides_how_samples_are_made_and_stored() {
        let headline = RankStatistic::Slowest;
        let main = PerRankTimes { headline, operations: 1, bytes: None, lists_every_rank: true };
        let measure = WithBaseline { main, heading: "idle", metric: MetricName::Alone };
        assert_eq!(measure.sample_time(), SampleTime::SlowestRank);
        assert!(measure.lists_every_rank());
    }
}
