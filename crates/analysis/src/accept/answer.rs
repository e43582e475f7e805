//! Defines the verdict on one limit and on each of its cases, as every format shows them.
//!
//! A *limit* is a minimum or maximum for the cases that match a pattern. The *margin* is how far a
//! value is inside the limit, as a share of the bound, or as a difference if the metric is a
//! fraction. It is negative for a value outside the limit.

use super::judgement::Verdict;
use results::{Metric, MetricName};
use serde::Serialize;

/// Which cases to list for each limit. Many wide limits can match millions in all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    WorstCases,
    AllCases,
}

/// One limit with its verdict. The verdict, margin and reason are those of its worst case. But if
/// no case failed or is undecided, an entry in `lacking` makes the limit undecided.
#[derive(Serialize)]
pub struct JudgedLimit {
    pub case: String,
    pub metric: Option<MetricName>,
    pub min: Option<String>,
    pub max: Option<String>,
    pub network: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub every_pair: bool,
    pub verdict: Verdict,
    pub margin: Option<f64>,
    pub reason: Option<String>,
    /// The required hosts that have no result for this limit.
    pub missing_hosts: Vec<String>,
    /// The hosts that are to blame for pairs of hosts that did not pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub slow_hosts: Vec<SlowHost>,
    /// What keeps the limit from passing, apart from its cases.
    pub lacking: Vec<String>,
    pub cases_not_passed: usize,
    /// The worst comes first.
    pub cases: Vec<JudgedCase>,
}

#[derive(Serialize)]
pub struct SlowHost {
    pub host: String,
    /// The number of the limit's cases that this host explains.
    pub cases_not_passed: usize,
}

#[derive(Serialize)]
pub struct JudgedCase {
    pub name: String,
    pub hosts: Vec<String>,
    /// The one of two `hosts` that is to blame, if the case did not pass and that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slow_host: Option<String>,
    pub label: Option<String>,
    pub library: Option<String>,
    /// The name of the set-up, which tells it from any other that has this case.
    pub setup: String,
    pub backend: String,
    pub transport: Option<String>,
    pub crosses_network: bool,
    pub verdict: Verdict,
    #[serde(flatten)]
    pub value: Option<Metric>,
    pub launches: usize,
    pub margin: Option<f64>,
    pub reason: Option<String>,
}
