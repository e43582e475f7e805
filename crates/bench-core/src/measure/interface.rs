//! This module defines [`Measure`], which is all that the run loop and the table know about how a
//! case's samples become metrics.
//!
//! A *batch* is a number of iterations that are timed together. It adds one sample to each
//! *series*, which is one kind of timed loop. Most cases have only one series. The *headline* is
//! the main metric, which the table shows first and whose precision decides when sampling stops.

use super::SampleTime;
use super::listing::list_ranks;
use crate::{Params, Team, Topology};
use results::{CaseRecord, Metric, MetricName, Sample};

/// Computes a case's metrics from its samples. A benchmark picks one of the measures in this module,
/// or supplies its own. Every metric must be computed from the stored samples alone, so that a reader
/// of the result file can recompute it.
pub trait Measure: Send + Sync {
    /// The name of the main metric.
    fn headline(&self) -> MetricName;

    /// Computes the main metric. The stopping rule also calls this while sampling is under way.
    fn main_metric(&self, samples: &[Sample]) -> Metric;

    /// Adds the other metrics to a record that has all its samples.
    fn add_metrics(&self, record: &mut CaseRecord);

    /// The columns that the default table shows after the main metric, as headings with their metrics.
    fn columns(&self) -> Vec<(&'static str, MetricName)>;

    /// The value that `--precision` is a fraction of.
    fn precision_base(&self, main_metric: &Metric) -> f64 {
        main_metric.value
    }

    /// Whether a record also gets the metrics of each rank.
    fn is_by_rank(&self) -> bool {
        false
    }

    /// The number of samples that one batch adds to a record. Each belongs to a different series, such
    /// as the transfer alone and the computation alone.
    fn series(&self) -> usize {
        1
    }

    /// An upper bound on the bytes that this measure adds to a record besides its metrics.
    fn extra_bytes(&self) -> u64 {
        0
    }

    /// If one case fills several records, such as one for each link, returns the parameters of each.
    /// These records get no rows in the default table; the benchmark's conclusion shows them.
    fn parts(&self, _case: &Params) -> Option<Vec<Params>> {
        None
    }

    /// How the times of the ranks make the time of a sample.
    fn sample_time(&self) -> SampleTime {
        SampleTime::CommonSpan
    }

    /// Whether a record lists every timed rank, however large the job is.
    fn lists_every_rank(&self) -> bool {
        false
    }

    /// Stores the samples in `records`, which is empty except on rank 0. This is a collective call,
    /// and is made once, after the last batch. A measure with [`Self::parts`] must replace it.
    fn store_samples(
        &self,
        team: &dyn Team,
        _: &Topology,
        sampled: Sampled,
        records: &mut [CaseRecord],
    ) {
        let mut record = records.first_mut();
        if let Some(record) = &mut record {
            record.samples = sampled.samples;
        }
        list_ranks(team, sampled.own_parts, self.series(), self.lists_every_rank(), record);
    }
}

/// What one rank knows of a case's samples after the last batch.
pub struct Sampled {
    /// On rank 0, the samples of all ranks together. They have no workers yet.
    pub samples: Vec<Sample>,
    /// This rank's own time and work in each sample.
    pub own_parts: Vec<Sample>,
}
