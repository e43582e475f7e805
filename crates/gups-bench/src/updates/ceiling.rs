//! Computes a case's efficiency: its rate as a fraction of the ceiling's, from alternating samples
//! of the two. The ceiling is the same pass with the cheapest operation that the hardware has.
//!
//! A *pass* accesses the table at each index of a random list. Each *batch* times one pass of
//! updates and one of the ceiling, so the samples form two *series*.

use bench_core::Measure;
use bench_core::measure::{UPDATE_RATE, add_efficiency, series_of_two};
use results::MetricName::{self, Ceiling, Efficiency};
use results::{Better, CaseRecord, Metric, Sample, Unit, stats};

/// The position of each series within a batch's pair of samples.
const UPDATES: usize = 0;
const CEILING: usize = 1;

/// The measure of a case in which each batch has a pass of updates and then a pass of the ceiling.
pub struct RateWithCeiling;

impl Measure for RateWithCeiling {
    fn headline(&self) -> MetricName {
        UPDATE_RATE.headline()
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        UPDATE_RATE.main_metric(&series_of_two(samples, UPDATES))
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        let all_samples = std::mem::take(&mut record.samples);
        let ceiling = UPDATE_RATE.main_metric(&series_of_two(&all_samples, CEILING));
        // The usual metrics must be computed from the samples of the updates alone.
        record.samples = series_of_two(&all_samples, UPDATES);
        UPDATE_RATE.add_metrics(record);
        // This gives each thread its efficiency. The case's own is replaced below by the median
        // ratio of paired samples.
        add_efficiency(record, &ceiling, 1.0, false);
        // Both passes of a batch have the same number of indices, so their times can be divided.
        let pairs = all_samples.chunks_exact(2);
        let ratios = pairs.map(|pair| pair[CEILING].seconds / pair[UPDATES].seconds);
        record.metrics.insert(Efficiency, stats::summarise(ratios, Unit::Fraction, Better::Higher));
        record.metrics.insert(Ceiling, ceiling);
        record.samples = all_samples;
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        vec![("ceiling", Ceiling), ("efficiency", Efficiency)]
    }

    fn series(&self) -> usize {
        2
    }
}
