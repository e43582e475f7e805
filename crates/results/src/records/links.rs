//! This module defines the records that `mpi-rma-bench links` adds to a result file.
//!
//! A *link* is a pair of ranks, and a *round* is a set of links that are measured at the same time.
//! A *suspect* is a host, rank or link that was much slower than the others. It is measured again,
//! in a *retest*, before a warning names it.

use crate::vocabulary::MetricName;
use serde::{Deserialize, Serialize};

/// The result of one link in a round, as an array: the two ranks, the value, and the better end of
/// the value's confidence interval. The last two are in the unit of the case's main metric, and are
/// rounded to four significant digits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "LinkFigure"))]
pub struct LinkResult(usize, usize, f64, f64);

impl LinkResult {
    pub fn new(ranks: [usize; 2], value: f64, best_case: f64) -> Self {
        Self(ranks[0], ranks[1], value, best_case)
    }

    /// The ranks at the two ends of the link.
    pub fn ranks(&self) -> [usize; 2] {
        [self.0, self.1]
    }

    pub fn value(&self) -> f64 {
        self.2
    }

    /// The better end of the value's confidence interval.
    pub fn best_case(&self) -> f64 {
        self.3
    }
}

/// A host, rank or link that was much slower than the others, and the outcome of its retest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Suspect {
    /// Whether the outlier is a host, a rank or a link.
    pub part: Part,
    /// All the ranks of the host, the one rank, or the two ends of the link.
    pub ranks: Vec<usize>,
    /// The hosts of those ranks, without duplicates.
    pub hosts: Vec<String>,
    /// The metric in which it was an outlier.
    pub metric: MetricName,
    /// The message size in bytes.
    pub size: u64,
    /// True if it was compared with the links within a host, and false if it was compared with the
    /// links between hosts.
    pub within_host: bool,
    /// For a link, the number of other links between the same two hosts that were also outliers.
    pub more_links: usize,
    /// The factor by which it was worse than a typical link.
    pub ratio: f64,
    /// That factor in the retest. It is null if there were too many suspects to retest this one.
    pub retest_ratio: Option<f64>,
    /// Whether it was an outlier in the retest too. Only then does a warning name it.
    pub confirmed: bool,
}

/// The part of the system that a suspect is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Part {
    /// A host on which most ranks are slow.
    Host,
    /// One rank that is slow, while the rest of its host is not.
    Rank,
    /// A slow link between two ranks, neither of which is slow with other ranks.
    Link,
}
