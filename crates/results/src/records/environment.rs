//! This module records where a run took place: its hosts, libraries and settings.

use super::{CaseRecord, RankTable};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The hosts, libraries and settings with which the results were measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Environment {
    /// The communication library and its version.
    pub library: Option<String>,
    /// Other versions and settings of the runtime, such as the GPU driver's version.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub runtime: BTreeMap<String, String>,
    /// Rank 0's environment variables that tune a library. Only names on an allow-list are recorded.
    pub variables: BTreeMap<String, String>,
    /// The launcher's command line, with every variable and option that `farside` gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launcher: Option<String>,
    /// The hosts that `farside` left out of this launch because they could not start a rank.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dead_hosts: Vec<String>,
    /// How far rank 0 is from its partner, which is the first rank of the job's second half:
    /// `cross-host`, `cross-socket`, `cross-numa`, `same-numa` or `same-cache`. With no topology, two
    /// ranks on one host are `same-host`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distance: Option<String>,
    /// The timer overhead: the seconds that one read of the clock takes on rank 0.
    pub clock_cost: Option<f64>,
    /// The clock's smallest step, in seconds.
    pub clock_resolution: Option<f64>,
    /// The size of an ordinary page, in bytes.
    pub page_size: Option<u64>,
    /// The size in bytes of each level of the data cache of rank 0's first CPU, starting with L1.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caches: Vec<u64>,
    /// Times in seconds of fixed tasks that do not use the library: `compute`, `copy` and
    /// `core_to_core`. A change in them between two launches shows that the machine changed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub controls: BTreeMap<String, f64>,
    #[serde(flatten)]
    #[cfg_attr(test, schemars(with = "super::rank_table::StoredRanks"))]
    pub ranks: RankTable,
}

impl Environment {
    /// The library's component or provider that carried a case's traffic, if it is recorded.
    pub fn transport(&self, case: &CaseRecord) -> Option<String> {
        if let Some(transport) = case.details.get("transport").or(case.params.get("transport")) {
            return Some(transport.to_string());
        }
        ["mpi_provider", "mpi_device"].iter().find_map(|key| self.runtime.get(*key)).cloned()
    }
}
