//! This module records where one rank ran.

use serde::{Deserialize, Serialize};

/// Where one rank ran.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct RankRecord {
    /// The host's name.
    pub host: String,
    /// The rank's CPUs. Thread `i` is pinned to entry `i`, modulo the number of entries.
    pub cpus: Vec<usize>,
    /// The socket of the rank's first CPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub socket: Option<usize>,
    /// The NUMA node of the rank's first CPU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub numa_node: Option<usize>,
    /// The processor's model name.
    pub cpu_model: Option<String>,
    /// The release of the operating system's kernel.
    pub kernel: Option<String>,
    /// The GPU that the rank used.
    pub gpu: Option<String>,
}
