//! What a launch depends on, apart from the binary and the user's options.

use super::LaunchOptions;
use super::allocation::{Allocation, Variables};
use crate::machine;

#[derive(Clone, Debug, Default)]
pub struct LaunchContext {
    pub is_root: bool,
    /// The user's settings always win over ours.
    pub variables: Variables,
    pub allocation: Option<Allocation>,
}

impl LaunchContext {
    pub fn current() -> Self {
        let text = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
        let variables = std::env::vars_os().map(|it| (text(it.0), text(it.1))).collect();
        Self { is_root: machine::is_root(), allocation: Allocation::of(&variables), variables }
    }

    /// Whether nothing can put a rank on another host.
    pub fn is_local(&self, options: &LaunchOptions) -> bool {
        options.hosts.is_empty() && options.launcher.is_none() && self.allocation.is_none()
    }

    /// How many hosts the ranks are known to lie on.
    pub fn nodes(&self, options: &LaunchOptions) -> usize {
        match options.hosts.len() {
            0 => self.allocation.as_ref().map_or(1, |it| it.nodes).min(options.rank_count()),
            hosts => hosts,
        }
    }

    pub(crate) fn ranks_per_node(&self, options: &LaunchOptions) -> usize {
        options.rank_count().div_ceil(self.nodes(options))
    }

    /// Whether any variable is set whose name has one of these starts.
    pub(super) fn has_any(&self, starts: &[&str]) -> bool {
        self.variables.keys().any(|name| starts.iter().any(|start| name.starts_with(start)))
    }

    /// Under this policy Cray's libraries abort unless each rank is confined to one NUMA node.
    pub(super) fn needs_numa_binding(&self) -> bool {
        let mut policies = ["MPICH_OFI_NIC_POLICY", "SHMEM_OFI_NIC_POLICY"].into_iter();
        policies.any(|it| self.variables.get(it).is_some_and(|it| it.eq_ignore_ascii_case("numa")))
    }
}
