//! Defines what the dataset knows about one case in one set-up.
//!
//! A *set-up* is the configuration that some launches share, such as their hosts and library. Their
//! values are *pooled* by taking the median. The *headline* metric is the case's main one, such as
//! the latency. A *link* is a pair of ranks, and `links --compact` stores a *round* of links, which
//! are measured together, as one case.

use super::case_id::{self, CaseId};
use super::host_pairs::PairEstimate;
use super::reach::Reach;
use crate::statistics::change::Headline;
use results::{Distribution, Metric, MetricName, Metrics, Value, Values, Warning, WarningCode};
use std::sync::Arc;

/// One planned case in one set-up, whether it ran or not.
#[derive(Clone, Debug)]
pub struct CaseResults {
    pub id: CaseId,
    /// The name to show. It is the name in `id`, with the number of ranks added where needed.
    pub name: String,
    pub params: Values,
    pub backend: String,
    /// The library's component or provider that carried the traffic, if it is recorded.
    pub transport: Option<String>,
    /// What a reader must know about the back end.
    pub note: Option<String>,
    /// The hosts that took part, and whether the traffic crossed a network.
    pub reach: Arc<Reach>,
    pub outcome: Outcome,
    /// One warning of each kind, from the launches that the outcome rests on.
    pub warnings: Vec<Warning>,
    /// The kinds of those warnings that only steps which cause them on purpose gave.
    pub expected_warnings: Vec<WarningCode>,
    /// The number of launches that have a record of the case.
    pub launches: usize,
    /// The number of those that were left out because other work took their CPUs.
    pub disturbed_launches: usize,
}

/// What became of a case. Each command matches on this, so it cannot forget a case that has no
/// value.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// At least one launch measured a value that can be trusted, and no launch failed.
    Measured(Box<Estimate>),
    /// The case ran, but no value can be trusted. The text says why.
    Untrusted(String),
    /// The case failed in at least one launch.
    Failed(Failure),
    /// The library or back end cannot run the case. The text says why.
    Skipped(String),
    /// The case was planned, and no launch reached it. The text says why.
    Missing(String),
    /// A case of `check`, which measures nothing, found no error.
    Correct,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub reason: String,
    pub is_wrong_data: bool,
    /// Whether a finding of `check` describes this failure.
    pub has_finding: bool,
    /// Whether some other launch did measure the case.
    pub is_intermittent: bool,
}

/// How far the data was checked. The weakest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DataCheck {
    Unchecked,
    /// The data was right, but the test of the completion guarantee could not run.
    DataOnly,
    Complete,
}

/// The pooled values of a case's trusted launches.
#[derive(Clone, Debug)]
pub struct Estimate {
    pub headline: Headline,
    /// The median of each metric over the launches, with the interval across launches. A single
    /// launch keeps its own interval, which covers only the variation within that launch.
    pub metrics: Metrics,
    /// The metrics that only some of the launches measured, each with the number of those.
    pub partial_metrics: Vec<(MetricName, usize)>,
    /// The headline metric in each trusted launch.
    pub values: Vec<LaunchValue>,
    pub data_check: DataCheck,
    /// For imported text: how far printing may have moved the headline value.
    pub rounding: f64,
    /// The times of single operations, from all trusted launches together.
    pub distributions: Vec<Distribution>,
    /// For pairs that ran on more than two hosts: the values of each pair of hosts.
    pub host_pairs: Vec<PairEstimate>,
    /// For a round of `links` in compact form: the links that the files kept.
    pub links: Vec<LinkEstimate>,
    /// For such a round: the value of its worst link in each launch.
    pub worst_link_values: Vec<LaunchValue>,
    /// The number of links that such a round measured. It is 1 for any other case.
    pub measured_links: usize,
}

/// The headline value of a case in one launch, with the ends of that launch's own interval.
#[derive(Clone, Copy, Debug)]
pub struct LaunchValue {
    /// The index of the launch in its set-up.
    pub launch: usize,
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Debug)]
pub struct LinkEstimate {
    pub ranks: [usize; 2],
    /// The headline metric of the link, pooled like any other value.
    pub metric: Metric,
}

impl Estimate {
    pub fn headline_metric(&self) -> &Metric {
        &self.metrics[&self.headline.metric]
    }

    pub fn value(&self) -> f64 {
        self.headline_metric().value
    }

    pub fn metric(&self, name: &MetricName) -> Option<&Metric> {
        self.metrics.get(name)
    }

    /// The logarithm of the headline value of each launch. A fraction is left as it is.
    pub fn scaled_values(&self) -> Vec<f64> {
        self.values.iter().map(|launch| self.headline.scaled(launch.value)).collect()
    }

    /// How far printing may have moved the headline value, on that scale.
    pub fn scaled_rounding(&self) -> f64 {
        let least = self.value() - self.rounding;
        if !self.headline.is_usable(least) {
            return 0.0;
        }
        self.headline.scaled(self.value()) - self.headline.scaled(least)
    }

    /// The number of launches that were pooled.
    pub fn launches(&self) -> usize {
        self.values.len()
    }

    /// The number of launches behind one metric.
    pub fn launches_of(&self, name: &MetricName) -> usize {
        let partial = self.partial_metrics.iter().find(|(partial, _)| partial == name);
        partial.map_or(self.launches(), |(_, launches)| *launches)
    }
}

impl DataCheck {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unchecked => "unchecked",
            Self::DataOnly => "data only",
            Self::Complete => "passed",
        }
    }
}

impl Outcome {
    /// One word for the outcome, as tables and files show it.
    pub fn status(&self) -> &'static str {
        match self {
            Self::Measured(_) | Self::Correct => "ok",
            Self::Untrusted(_) => "untrusted",
            Self::Failed(_) => "failed",
            Self::Skipped(_) => "skipped",
            Self::Missing(_) => "missing",
        }
    }

    /// Why the case has no value, if something went wrong.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Measured(_) | Self::Correct => None,
            Self::Failed(failure) => Some(&failure.reason),
            Self::Untrusted(reason) | Self::Skipped(reason) | Self::Missing(reason) => Some(reason),
        }
    }

    /// The status and the reason together, such as `skipped: no atomics`.
    pub fn describe(&self) -> String {
        match self.reason() {
            None | Some("") => self.status().to_owned(),
            Some(reason) => format!("{}: {reason}", self.status()),
        }
    }
}

impl CaseResults {
    pub fn has_warning(&self, code: &WarningCode) -> bool {
        self.warnings.iter().any(|warning| warning.code == *code)
    }

    /// The warnings that the plan did not cause on purpose.
    pub fn unexpected_warnings(&self) -> impl Iterator<Item = &Warning> {
        self.warnings.iter().filter(|warning| !self.expected_warnings.contains(&warning.code))
    }

    pub fn estimate(&self) -> Option<&Estimate> {
        match &self.outcome {
            Outcome::Measured(estimate) => Some(estimate),
            _ => None,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match &self.outcome {
            Outcome::Failed(failure) => Some(failure),
            _ => None,
        }
    }

    /// The part of the name before the parameters, such as `mpi-rma/rate`.
    pub fn benchmark(&self) -> &str {
        case_id::benchmark(&self.id.name)
    }

    /// A parameter as it would appear in the name. It is empty if the case does not have it.
    pub fn word(&self, parameter: &str) -> String {
        self.params.get(parameter).map(Value::to_string).unwrap_or_default()
    }

    /// A parameter that is a whole number, such as `size` or `threads`.
    pub fn count(&self, parameter: &str) -> Option<u64> {
        case_id::count(&self.params, parameter)
    }

    /// Whether the case ends when its source buffer is free, without waiting for the data to arrive.
    /// Such a case does less work than one that waits, so the two cannot be ranked as equals.
    pub fn has_local_completion_only(&self) -> bool {
        // A get has arrived once it is locally complete.
        let is_get = self.word("op").trim_start_matches('r').starts_with("get");
        !is_get && (self.word("sync") == "flush_local" || self.word("completion") == "none")
    }
}
