//! This module defines the record of one case, which is one benchmark with one set of parameters.
//!
//! A *batch* is a number of operations that are timed together for one sample. If a case times
//! several kinds of batch, the samples of each kind form a *series*. A *metric* is a result such as
//! latency, and the *headline* is the main one. A *worker* is one thread of one rank.

use super::{Distribution, LinkResult, Metric, RankRates, Sample, Untimed, Value, Values, Warning};
use crate::vocabulary::{CaseStatus, MetricName, Verified, WarningCode};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub type Metrics = BTreeMap<MetricName, Metric>;

/// The key in a disturbed case's details for the number of ranks that were disturbed.
pub const DISTURBED_RANKS: &str = "disturbed_ranks";

/// The results of one benchmark with one set of parameters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CaseRecord {
    /// The benchmark's name, followed by `/key:value` parts. It is unique in its file, and is the
    /// same in every release.
    pub name: String,
    /// Every parameter, including those that have their default values.
    #[serde(default)]
    pub params: Values,
    /// The back end that moved the data, such as `mpi`.
    #[serde(default)]
    pub backend: String,
    /// A caveat about the back end, such as that it does not use GIN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// How the case ended.
    pub status: CaseStatus,
    /// Why the case was skipped or failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The outcome of the data check.
    #[serde(default)]
    pub verified: Verified,
    /// The key in `metrics` of the case's main metric.
    #[serde(default)]
    pub headline: MetricName,
    /// The metrics, by name. There are none unless the status is `ok`.
    #[serde(default)]
    pub metrics: Metrics,
    /// The metrics of each thread, if several threads took part. If `rank_rates` is present, only
    /// the slowest ranks are listed here and in `ranks`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<WorkerMetrics>,
    /// The metrics of each sending rank, if a pattern was chosen and several threads took part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<RankMetrics>,
    /// The quantiles of the rates of all ranks, if more than 256 were timed. A rank that the case
    /// does not list was at least as fast as each one that it lists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank_rates: Option<RankRates>,
    /// For a round of `links` in compact form, the results of all its links or of the worst ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<LinkResult>,
    /// Facts about how the case ran, such as `stopped`, `span` and the page size that it was given.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub details: Values,
    /// The work that all ranks did outside the samples, by phase: `check`, `warmup` and `tails`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub untimed: BTreeMap<String, Untimed>,
    /// The timed batches, from which every metric can be recomputed.
    #[serde(default)]
    pub samples: Vec<Sample>,
    /// Histograms of the times of single operations, from which the percentiles can be recomputed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub distributions: Vec<Distribution>,
    /// Reasons why the case's results may be misleading.
    #[serde(default)]
    pub warnings: Vec<Warning>,
}

impl CaseRecord {
    /// The part of the name before the parameters, such as `mpi-rma/rate`.
    pub fn benchmark(&self) -> &str {
        let first_parameter = self.name.find(':').and_then(|colon| self.name[..colon].rfind('/'));
        &self.name[..first_parameter.unwrap_or(self.name.len())]
    }

    /// Whether the case was measured or had wrong data. A skip, a crash or a hang is not a result.
    pub fn has_result(&self) -> bool {
        self.status == CaseStatus::Ok || self.verified == Verified::Failed
    }

    pub fn has_warning(&self, code: &WarningCode) -> bool {
        self.warnings.iter().any(|warning| warning.code == *code)
    }

    /// Whether more than 1% of the job's ranks were disturbed. In a large job a few are disturbed in
    /// nearly every case. That can only make their own results look worse, so it hides nothing slow.
    pub fn is_widely_disturbed(&self, job_ranks: usize) -> bool {
        let are_few = match self.details.get(DISTURBED_RANKS) {
            Some(&Value::Count(ranks)) => ranks <= job_ranks as u64 / 100,
            _ => false,
        };
        self.has_warning(&WarningCode::Disturbed) && !are_few
    }

    pub fn headline_metric(&self) -> Option<&Metric> {
        self.metrics.get(&self.headline)
    }

    /// The number of timed threads on all ranks together, including those that are not listed.
    pub fn timed_threads(&self) -> usize {
        self.samples.first().map_or(1, Sample::threads)
    }

    /// The metrics of each listed thread. If only one thread took part, they are the case's own metrics.
    pub fn worker_metrics(&self) -> impl Iterator<Item = &Metrics> {
        let mut metrics: Vec<_> = self.workers.iter().map(|worker| &worker.metrics).collect();
        if metrics.is_empty() {
            metrics.push(&self.metrics);
        }
        metrics.into_iter()
    }

    pub fn value(&self, metric: MetricName) -> Option<f64> {
        self.metrics.get(&metric).map(|metric| metric.value)
    }

    /// A parameter as it would appear in the name. It is empty if the case has no such parameter.
    pub fn param_text(&self, key: &str) -> String {
        self.params.get(key).map(Value::to_string).unwrap_or_default()
    }

    /// A parameter that is a whole number, such as `size` or `threads`.
    pub fn param_u64(&self, key: &str) -> Option<u64> {
        match self.params.get(key)? {
            Value::Count(count) => Some(*count),
            _ => None,
        }
    }

    /// The number of timed batches. Each batch gives one sample in each of the case's series.
    pub fn batches(&self) -> usize {
        let Some(first) = self.samples.first() else { return 0 };
        self.samples.iter().filter(|sample| sample.series == first.series).count()
    }
}

/// The metrics of one thread, measured from the common start until that thread finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "WorkerFigures"))]
pub struct WorkerMetrics {
    /// The thread's rank.
    pub rank: usize,
    /// The thread's index within its rank.
    pub thread: usize,
    /// The metrics, by name.
    pub metrics: Metrics,
}

/// The metrics of all threads of one rank, measured from the common start until the last finished.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "RankFigures"))]
pub struct RankMetrics {
    /// The rank.
    pub rank: usize,
    /// The metrics, by name.
    pub metrics: Metrics,
}
