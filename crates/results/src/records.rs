//! Format `farside-results/1`. A field may be added if it has a default; none may change or go.

use crate::distribution::Distribution;
use crate::findings::Finding;
use crate::links::{LinkFigure, Suspect};
use crate::metric::Metric;
use crate::vocabulary::{CaseStatus, MetricName, Verified, WarningCode};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::fmt;

/// The value of the `schema` field in the files that this release writes.
pub const SCHEMA: &str = "farside-results/1";

/// Named values: a case's parameters, or facts about how it ran.
pub type Values = BTreeMap<String, Value>;

pub type Metrics = BTreeMap<MetricName, Metric>;

/// One launch of one benchmark program. Units are SI base units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Results {
    /// The format and its version: `farside-results/1`.
    pub schema: String,
    /// The program that measured, such as `mpi-rma-bench`.
    pub program: String,
    /// The program's version.
    pub version: String,
    /// Rank 0's command line.
    pub command: Vec<String>,
    /// The text given with `--label`.
    #[serde(default)]
    pub label: Option<String>,
    /// Whether every case of the run was reached and none failed.
    pub complete: bool,
    /// When the run began, in seconds since 1970 UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<u64>,
    /// Why the run ended with a status other than 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The set-up.
    pub environment: Environment,
    /// The hosts, ranks and links that stood out in a run of `links`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
    /// Warnings about the run as a whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// The failed cases of a `check` that came to its end, grouped by cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    /// The names of the planned cases that have no record in `cases`, because the run ended first.
    /// Files that do not have this field do not say what an incomplete run left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_reached: Option<Vec<String>>,
    /// The cases, in the order they ran.
    pub cases: Vec<CaseRecord>,
}

impl Results {
    /// Whether any case was measured or had wrong data.
    pub fn has_results(&self) -> bool {
        self.cases.iter().any(CaseRecord::has_result)
    }

    /// Takes the cases that now have a record out of `not_reached`. A complete run has no such list.
    pub fn update_not_reached(&mut self) {
        if self.complete {
            self.not_reached = None;
        }
        if let Some(names) = &mut self.not_reached {
            let reached: HashSet<_> = self.cases.iter().map(|case| &case.name).collect();
            names.retain(|name| !reached.contains(name));
        }
    }
}

/// The machines, libraries and settings behind the figures.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Environment {
    /// The communication library and its version.
    pub library: Option<String>,
    /// Other versions and choices of the runtime, such as the GPU driver's version.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub runtime: BTreeMap<String, String>,
    /// Rank 0's tuning variables, from an allow-list.
    pub variables: BTreeMap<String, String>,
    /// The launcher, with every variable and option that `farside` gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launcher: Option<String>,
    /// How far rank 0 is from its partner, the first rank of the job's second half: `cross-host`,
    /// `cross-socket`, `cross-numa`, `same-numa`, `same-cache`, or without hwloc `same-host`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance: Option<String>,
    /// Seconds that one read of the clock takes on rank 0.
    pub clock_cost: Option<f64>,
    /// The clock's smallest step in seconds.
    pub clock_resolution: Option<f64>,
    /// The size of an ordinary page in bytes.
    pub page_size: Option<u64>,
    /// The bytes in each level of the data cache of rank 0's first CPU, from the first level.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caches: Vec<u64>,
    /// Times in seconds of fixed tasks that do not use the library: `compute`, `copy` and
    /// `core_to_core`. A change in them between two launches shows that the machine changed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub controls: BTreeMap<String, f64>,
    /// One entry for each rank, in rank order.
    pub ranks: Vec<RankRecord>,
}

impl Environment {
    /// The library's component or provider that carried a case's traffic, if it is recorded.
    pub fn transport(&self, case: &CaseRecord) -> Option<String> {
        let of_case = case.details.get("transport").map(ToString::to_string);
        let of_library =
            ["mpi_provider", "mpi_device"].iter().find_map(|key| self.runtime.get(*key));
        of_case.or(of_library.cloned())
    }
}

/// Where one rank ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct RankRecord {
    /// The host's name.
    pub host: String,
    /// The rank's CPUs. Thread `i` is pinned to entry `i`, wrapping around.
    pub cpus: Vec<usize>,
    /// The socket of its first CPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub socket: Option<usize>,
    /// The NUMA node of its first CPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub numa_node: Option<usize>,
    /// The processor's model.
    pub cpu_model: Option<String>,
    /// The operating system's release.
    pub kernel: Option<String>,
    /// The GPU in use.
    pub gpu: Option<String>,
}

/// One benchmark at one choice of parameters.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct CaseRecord {
    /// Unique in its file and stable between releases: the benchmark, then `/key:value` parts.
    pub name: String,
    /// Every parameter, including those at their defaults.
    #[serde(default)]
    pub params: Values,
    /// What moved the data.
    #[serde(default)]
    pub backend: String,
    /// What a reader must know about the back end, such as that it is not GIN.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// How the case ended.
    pub status: CaseStatus,
    /// Why it was skipped or failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The outcome of the data check.
    #[serde(default)]
    pub verified: Verified,
    /// The key in `metrics` of the main figure.
    #[serde(default)]
    pub headline: MetricName,
    /// The figures, by name. Empty unless the status is `ok`.
    #[serde(default)]
    pub metrics: Metrics,
    /// Each thread's own figures, where several threads worked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<WorkerFigures>,
    /// Each sending rank's own figures, where a pattern was chosen and several threads worked.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranks: Vec<RankFigures>,
    /// For a round of `links` in compact form: all its links, or the worst of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<LinkFigure>,
    /// Facts about how the case ran, such as `stopped`, `span` and the page size granted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub details: Values,
    /// The work done by all ranks outside the samples: `check`, `warmup` and `tails`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub untimed: BTreeMap<String, Untimed>,
    /// The timed batches, from which every figure can be recomputed.
    #[serde(default)]
    pub samples: Vec<Sample>,
    /// The times of single operations, from which their percentiles can be recomputed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub distributions: Vec<Distribution>,
    /// Reasons to doubt the figures.
    #[serde(default)]
    pub warnings: Vec<Warning>,
}

impl CaseRecord {
    /// The part of the name before the parameters, such as `mpi-rma/rate`.
    pub fn benchmark(&self) -> &str {
        let first_parameter = self.name.find(':').and_then(|colon| self.name[..colon].rfind('/'));
        &self.name[..first_parameter.unwrap_or(self.name.len())]
    }

    /// Whether it was measured or had wrong data. A skip, a crash or a hang is no result.
    pub fn has_result(&self) -> bool {
        self.status == CaseStatus::Ok || self.verified == Verified::Failed
    }

    pub fn headline_metric(&self) -> Option<&Metric> {
        self.metrics.get(&self.headline)
    }

    /// Each worker's figures. A lone worker's are the case's own.
    pub fn worker_metrics(&self) -> impl Iterator<Item = &Metrics> {
        let lone = self.workers.is_empty().then_some(&self.metrics);
        self.workers.iter().map(|worker| &worker.metrics).chain(lone)
    }

    pub fn value(&self, metric: MetricName) -> Option<f64> {
        self.metrics.get(&metric).map(|metric| metric.value)
    }

    /// A parameter as it would appear in the name; empty if the case does not have it.
    pub fn word(&self, parameter: &str) -> String {
        self.params.get(parameter).map(Value::to_string).unwrap_or_default()
    }

    /// A parameter that is a whole number, such as `size` or `threads`.
    pub fn count(&self, parameter: &str) -> Option<u64> {
        match self.params.get(parameter)? {
            Value::Count(count) => Some(*count),
            _ => None,
        }
    }

    /// The timed batches. A batch gives one sample in each of the case's series.
    pub fn batches(&self) -> usize {
        self.samples.iter().filter(|sample| sample.series == self.samples[0].series).count()
    }
}

/// One thread's figures, over the time from the common start to its own finish.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WorkerFigures {
    /// The thread's rank.
    pub rank: usize,
    /// The thread's index in its rank.
    pub thread: usize,
    /// The figures, by name.
    pub metrics: Metrics,
}

/// The figures of all of a rank's threads, from the common start to the finish of the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RankFigures {
    /// The rank.
    pub rank: usize,
    /// The figures, by name.
    pub metrics: Metrics,
}

/// One timed batch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Sample {
    /// The span of the batch over all workers.
    pub seconds: f64,
    /// Operations done by all workers.
    pub operations: u64,
    /// Bytes moved by all workers.
    pub bytes: u64,
    /// Which kind of batch this is, where a case has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
    /// Each worker's part, where there were several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<WorkerSample>,
}

/// One thread's part of a batch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct WorkerSample {
    /// The thread's rank.
    pub rank: usize,
    /// The thread's index in its rank.
    pub thread: usize,
    /// Seconds after the first start on the same clock.
    pub start: f64,
    /// Seconds after the first start on the same clock.
    pub end: f64,
    /// Operations done by this thread.
    pub operations: u64,
}

/// Work that is in no sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Untimed {
    /// Operations done.
    pub operations: u64,
    /// Bytes moved.
    pub bytes: u64,
}

/// A reason to doubt a figure, with its remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "WarningRecord"))]
pub struct Warning {
    /// A stable word for scripts.
    pub code: WarningCode,
    /// The cause and the remedy.
    pub message: String,
}

impl Warning {
    pub fn new(code: WarningCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

/// The value of a parameter or detail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(untagged)]
pub enum Value {
    /// A switch.
    Flag(bool),
    /// A whole number.
    Count(u64),
    /// Any other number.
    Number(f64),
    /// A word.
    Text(String),
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(out),
            Self::Count(count) => count.fmt(out),
            Self::Number(number) => number.fmt(out),
            Self::Text(text) => text.fmt(out),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $convert:expr),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )*};
}

value_from!(
    bool => Self::Flag,
    u64 => Self::Count,
    u32 => |count| Self::Count(u64::from(count)),
    usize => |count| Self::Count(count as u64),
    f64 => Self::Number,
    String => Self::Text,
    &str => |text| Self::Text(String::from(text))
);

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_schema_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/results.schema.json");
        let schema = schemars::schema_for!(super::Results);
        let current = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(path, &current).unwrap();
        }
        let committed = std::fs::read_to_string(path).unwrap();
        assert!(committed == current, "run this test with UPDATE_SCHEMA=1");
    }
}
