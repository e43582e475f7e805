//! This module computes the congestion factor: a probe's time under load divided by its time on an idle
//! network. It does so for the median and for the 99th percentile.
//!
//! The *probes* are the pairs of ranks that are measured, and the *load* is the traffic of all
//! other ranks. Each *batch* times the probes alone and then under load, so the samples form two
//! alternating *series*. The *tail* metrics are those at the 99th percentile, and the *headline* is
//! the main metric.

use bench_core::Measure;
use bench_core::measure::{Rate, SampleTime, series_of_two};
use results::MetricName::{self, Alone, AloneP99, Loaded, LoadedP99};
use results::MetricName::{CongestionFactor, CongestionFactorP99};
use results::{Better, CaseRecord, Metric, Sample, Unit, stats};

/// Each batch has two samples, in this order.
const ALONE: usize = 0;
const LOADED: usize = 1;
const SAMPLES_PER_BATCH: usize = 2;

pub struct CongestionMeasure {
    /// What the probes measure: latency or bandwidth.
    pub probe_rate: Rate,
}

impl CongestionMeasure {
    /// Converts the duration of one iteration to the probes' latency or bandwidth.
    fn metric_of_iteration(&self, seconds: f64, record: &CaseRecord) -> Metric {
        let first_sample = &record.samples[0];
        let message_size = first_sample.bytes / first_sample.operations;
        let operations = record.param_u64("window_size").unwrap_or(1);
        let bytes = operations * message_size;
        self.probe_rate.main_metric(&[Sample { seconds, operations, bytes, ..Sample::default() }])
    }

    fn add_tail_metrics(&self, record: &mut CaseRecord) {
        let distributions = record.distributions.iter();
        let tails: Vec<_> = distributions.filter_map(|times| times.percentile(0.99)).collect();
        let [alone, loaded] = tails.as_slice() else {
            return;
        };
        record.metrics.insert(AloneP99, self.metric_of_iteration(alone.value, record));
        record.metrics.insert(LoadedP99, self.metric_of_iteration(loaded.value, record));
        // The factor's interval combines the extremes of both intervals, so it is rather too wide.
        let ratio = |loaded: Option<f64>, alone: Option<f64>| Some(loaded? / alone?);
        let factor = Metric {
            low: ratio(loaded.low, alone.high),
            high: ratio(loaded.high, alone.low),
            ..stats::summarise([loaded.value / alone.value], Unit::Factor, Better::Lower)
        };
        record.metrics.insert(CongestionFactorP99, factor);
    }
}

impl Measure for CongestionMeasure {
    fn headline(&self) -> MetricName {
        CongestionFactor
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        let batches = samples.chunks(SAMPLES_PER_BATCH);
        let factors = batches.map(|batch| batch[LOADED].seconds / batch[ALONE].seconds);
        stats::summarise(factors, Unit::Factor, Better::Lower)
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        for (name, series) in [(Alone, ALONE), (Loaded, LOADED)] {
            let metric = self.probe_rate.main_metric(&series_of_two(&record.samples, series));
            record.metrics.insert(name, metric);
        }
        self.add_tail_metrics(record);
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        vec![
            ("alone", Alone),
            ("loaded", Loaded),
            ("factor at p99", CongestionFactorP99),
            ("p99 alone", AloneP99),
            ("p99 loaded", LoadedP99),
        ]
    }

    fn series(&self) -> usize {
        SAMPLES_PER_BATCH
    }

    /// The loading ranks reach a barrier only between bursts, so a sample must not include a barrier.
    fn sample_time(&self) -> SampleTime {
        SampleTime::SumOfRanks
    }
}
