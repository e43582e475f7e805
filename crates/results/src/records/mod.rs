//! This module defines the records of the format `farside-results/1`.
//!
//! A field may be added if it has a default. No field may be renamed, changed or removed. The doc
//! comments on the records are also the descriptions in `docs/results.schema.json`.

mod all_ranks;
mod case;
mod distribution;
mod environment;
mod links;
mod metric;
mod rank_list;
mod rank_record;
mod rank_table;
mod sample;
mod value;
mod warning;

pub use all_ranks::{MAX_RANKS_LISTED_IN_FULL, RankRates, RankSpread};
pub use case::{CaseRecord, DISTURBED_RANKS, Metrics, RankMetrics, WorkerMetrics};
pub use distribution::Distribution;
pub use environment::Environment;
pub use links::{LinkResult, Part, Suspect};
pub use metric::Metric;
pub use rank_record::RankRecord;
pub use rank_table::RankTable;
pub use sample::{Sample, Untimed, WorkerSample};
pub use value::{Value, Values};
pub use warning::Warning;

use crate::findings::Finding;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// The value of the `schema` field in the files that this release writes.
pub const SCHEMA: &str = "farside-results/1";

/// The results of one launch of one benchmark program. All values are in SI base units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Results {
    /// The format and its version: `farside-results/1`.
    pub schema: String,
    /// The benchmark program, such as `mpi-rma-bench`.
    pub program: String,
    /// The program's version.
    pub version: String,
    /// Rank 0's command line.
    pub command: Vec<String>,
    /// The text given with `--label`.
    #[serde(default)]
    pub label: Option<String>,
    /// Whether the run reached every planned case and no case failed.
    pub complete: bool,
    /// When the run began, in seconds since 1970 UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub started: Option<u64>,
    /// Why the run ended with an exit status other than 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The hosts, libraries and settings of the run.
    pub environment: Environment,
    /// The hosts, ranks and links that were outliers in a run of `links`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suspects: Vec<Suspect>,
    /// Warnings about the run as a whole.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Warning>,
    /// The failed cases of a `check`, grouped by cause. Only a check that finished has this field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub findings: Option<Vec<Finding>>,
    /// The names of the planned cases that have no record in `cases`, because the run ended first.
    /// Files that do not have this field do not say what an incomplete run left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_reached: Option<Vec<String>>,
    /// The cases, in the order in which they ran.
    pub cases: Vec<CaseRecord>,
}

impl Results {
    /// Whether any case was measured or had wrong data.
    pub fn has_results(&self) -> bool {
        self.cases.iter().any(CaseRecord::has_result)
    }

    /// Removes the cases that now have a record from `not_reached`. A complete run has no such list.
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
