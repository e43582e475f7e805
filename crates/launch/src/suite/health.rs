//! This module finds the dead nodes among those that a suite uses, and says which nodes those are.
//!
//! A node is *dead* if no rank can run on it. A *set-up* is a configuration in which steps run.

use super::Options;
use super::plan::Pass;
use super::steps::StepRecord;
use crate::LaunchContext;
use crate::nodes::{Probe, describe_usage};
use bench_core::Interrupts;
use itertools::Itertools;

/// Tests the nodes of a suite.
pub struct NodeHealth {
    /// One for each list of hosts that some set-up uses.
    probes: Vec<Probe>,
}

impl NodeHealth {
    pub fn new(records: &[StepRecord]) -> Self {
        let setups = records.iter().map(|record| &record.setup);
        let main_setups = setups.filter(|setup| setup.pass == Pass::AllNodes);
        let mut probes: Vec<Probe> = Vec::new();
        for setup in main_setups.unique_by(|setup| &setup.name) {
            let names = [setup.name.clone(), setup.on_odd_node().name];
            let of_setup = records.iter().filter(|record| names.contains(&record.setup.name));
            let hosts = used_hosts(of_setup.clone());
            if probes.iter().any(|probe| probe.hosts() == hosts) {
                continue;
            }
            // More sites have an MPI that works across nodes than an OpenSHMEM that does.
            let mpi_first = of_setup.sorted_by_key(|record| record.step.program != "mpi-rma-bench");
            let mut lines = mpi_first.filter_map(|record| record.line.as_ref().ok());
            probes.extend(lines.find_map(|line| {
                Probe::new(
                    &line.binary,
                    &line.options,
                    &line.context,
                    setup.variables(),
                    hosts.clone(),
                )
            }));
        }
        Self { probes }
    }

    /// The dead hosts of the first set-up that has any. A set-up that fails on all its hosts alike
    /// is not tested again, and its launches then show the cause.
    pub fn find_dead_hosts(&mut self, interrupts: &Interrupts) -> Vec<String> {
        let mut dead_hosts = Vec::new();
        self.probes.retain(|probe| {
            if !dead_hosts.is_empty() {
                return true;
            }
            let Some(found) = probe.find_dead_hosts(interrupts) else { return false };
            dead_hosts = found;
            true
        });
        dead_hosts
    }
}

fn used_hosts<'a>(records: impl Iterator<Item = &'a StepRecord>) -> Vec<String> {
    let lists = records.map(StepRecord::hosts).dedup();
    lists.flatten().unique().cloned().collect()
}

/// Sentences on the nodes that any step uses. Returns `None` for a suite on this host alone.
pub fn describe_nodes(
    records: &[StepRecord],
    options: &Options,
    context: &LaunchContext,
    dead_hosts: &[String],
) -> Option<String> {
    let lines = records.iter().filter_map(|record| record.line.as_ref().ok());
    let node_count = lines.map(|line| line.context.nodes(&line.options)).max()?;
    describe_usage(&used_hosts(records.iter()), node_count, &options.launch, context, dead_hosts)
}
