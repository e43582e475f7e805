//! This module computes the latency and bandwidth of each phase, and the latency of both together.
//!
//! The *dispatch* phase sends a copy of each token, called a *row*, to each of its experts. The
//! *combine* phase returns the rows and sums them. The samples of each phase form one *series*.

use bench_core::Measure;
use bench_core::measure::series_of_two;
use results::MetricName::{
    self, CombineBandwidth, CombineLatency, DispatchBandwidth, DispatchLatency,
};
use results::stats::summarise;
use results::{Better, CaseRecord, Metric, Sample, Unit};

/// Each batch yields one sample of dispatches, followed by one sample of combines.
pub struct DispatchAndCombine {
    pub ranks: usize,
    /// The rows that each rank sends in one phase.
    pub rows_per_rank: u64,
}

impl DispatchAndCombine {
    /// Returns the time of one iteration of a phase.
    fn latency(&self, sample: &Sample) -> f64 {
        sample.seconds * self.ranks as f64 * self.rows_per_rank as f64 / sample.operations as f64
    }

    /// DeepEP also reports bandwidth per rank.
    fn bandwidth_per_rank(&self, sample: &Sample) -> f64 {
        sample.bytes as f64 / sample.seconds / self.ranks as f64
    }
}

impl Measure for DispatchAndCombine {
    fn headline(&self) -> MetricName {
        MetricName::Latency
    }

    fn main_metric(&self, samples: &[Sample]) -> Metric {
        let total = |phases: &[Sample]| phases.iter().map(|phase| self.latency(phase)).sum();
        summarise(samples.chunks(2).map(total), Unit::Seconds, Better::Lower)
    }

    fn add_metrics(&self, record: &mut CaseRecord) {
        let names = [(DispatchLatency, DispatchBandwidth), (CombineLatency, CombineBandwidth)];
        for (phase, (latency_name, bandwidth_name)) in names.into_iter().enumerate() {
            let samples = series_of_two(&record.samples, phase);
            let latencies = samples.iter().map(|sample| self.latency(sample));
            let bandwidths = samples.iter().map(|sample| self.bandwidth_per_rank(sample));
            let latency = summarise(latencies, Unit::Seconds, Better::Lower);
            let bandwidth = summarise(bandwidths, Unit::BytesPerSecond, Better::Higher);
            record.metrics.insert(latency_name, latency);
            record.metrics.insert(bandwidth_name, bandwidth);
        }
    }

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        vec![
            ("dispatch time", DispatchLatency),
            ("dispatch bw per rank", DispatchBandwidth),
            ("combine time", CombineLatency),
            ("combine bw per rank", CombineBandwidth),
        ]
    }

    fn series(&self) -> usize {
        2
    }
}
