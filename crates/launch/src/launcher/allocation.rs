//! This module detects the batch job that this process runs in, under Slurm, PBS, LSF or Flux.

use crate::Variables;
use crate::machine::{output_of, which};
use itertools::Itertools;
use results::hosts::parse_hosts;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scheduler {
    Slurm,
    Pbs,
    Lsf,
    Flux,
}

/// The nodes that a scheduler has given to the current job.
#[derive(Clone, Debug)]
pub struct Allocation {
    pub scheduler: Scheduler,
    pub nodes: usize,
    /// The names of the nodes. It is empty if Slurm or Flux gave only their number.
    pub hosts: Vec<String>,
    /// How many ranks fit on the smallest node, if the scheduler says so.
    pub slots_per_node: Option<usize>,
    /// The path of `srun` or `flux`. It is empty under PBS and LSF.
    pub program: PathBuf,
    /// The values that `srun --mpi` accepts on this cluster.
    pub plugins: Vec<String>,
}

impl Allocation {
    /// Flux is tried first, because it often runs inside another scheduler's job.
    pub fn detect(variables: &Variables) -> Option<Self> {
        let allocation = Self::flux(variables)
            .or_else(|| Self::slurm(variables))
            .or_else(|| Self::pbs(variables))
            .or_else(|| Self::lsf(variables))?;
        if allocation.nodes == 0 {
            return None;
        }
        Some(allocation)
    }

    /// Whether the scheduler has a launcher of its own.
    pub fn has_launcher(&self) -> bool {
        matches!(self.scheduler, Scheduler::Slurm | Scheduler::Flux)
    }

    pub(crate) fn on_hosts(scheduler: Scheduler, hosts: Vec<String>) -> Self {
        Self {
            scheduler,
            nodes: hosts.len(),
            hosts,
            slots_per_node: None,
            program: PathBuf::new(),
            plugins: Vec::new(),
        }
    }

    fn flux(variables: &Variables) -> Option<Self> {
        if !variables.contains_key("FLUX_URI") {
            return None;
        }
        let program = which("flux")?;
        let nodes = output_of(&program, &["getattr", "size"])?.trim().parse().ok()?;
        let host_list = output_of(&program, &["getattr", "hostlist"]).unwrap_or_default();
        let hosts = names_of_nodes(&host_list, nodes);
        Some(Self { program, nodes, ..Self::on_hosts(Scheduler::Flux, hosts) })
    }

    fn slurm(variables: &Variables) -> Option<Self> {
        if !variables.contains_key("SLURM_JOB_ID") {
            return None;
        }
        let program = which("srun")?;
        let text_of = |name: &str| variables.get(name).map_or("", String::as_str);
        let nodes = text_of("SLURM_JOB_NUM_NODES").parse().unwrap_or(1);
        let hosts = names_of_nodes(text_of("SLURM_JOB_NODELIST"), nodes);
        // The variable lists the CPUs of each node, as in `72(x2),36`.
        let cpu_counts = text_of("SLURM_JOB_CPUS_PER_NODE").split(',');
        let slots_per_node =
            cpu_counts.filter_map(|count| count.split('(').next()?.parse().ok()).min();
        let plugins = parse_plugins(&output_of(&program, &["--mpi=list"]).unwrap_or_default());
        Some(Self { scheduler: Scheduler::Slurm, nodes, hosts, slots_per_node, program, plugins })
    }

    /// The node file has one line for each slot, so it repeats each host.
    fn pbs(variables: &Variables) -> Option<Self> {
        let text = std::fs::read_to_string(variables.get("PBS_NODEFILE")?).ok()?;
        let hosts = text.split_whitespace().unique().map(str::to_owned).collect();
        let fewest_lines = text.split_whitespace().counts().into_values().min();
        // A job that does not ask for `mpiprocs` gets one line for a node, whatever CPUs it has.
        let slots_per_node = fewest_lines.filter(|&lines| lines > 1);
        Some(Self { slots_per_node, ..Self::on_hosts(Scheduler::Pbs, hosts) })
    }

    /// In `LSB_MCPU_HOSTS`, each host is followed by its number of slots.
    fn lsf(variables: &Variables) -> Option<Self> {
        let words = variables.get("LSB_MCPU_HOSTS")?.split_whitespace();
        let mut hosts = words.clone().step_by(2).unique().map(str::to_owned).collect_vec();
        let entries = words.tuples().map(|(host, slots)| (host, slots.parse().unwrap_or(1_usize)));
        let slots_by_host = entries.into_grouping_map().sum();
        // On IBM's CSM machines, the first host is a launch node that runs no ranks.
        if hosts.len() > 1 && variables.contains_key("CSM_ALLOCATION_ID") {
            hosts.remove(0);
        }
        let slot_counts = hosts.iter().filter_map(|host| slots_by_host.get(host.as_str()));
        let slots_per_node = slot_counts.copied().min();
        Some(Self { slots_per_node, ..Self::on_hosts(Scheduler::Lsf, hosts) })
    }
}

/// The names in `host_list`, or none unless it has a distinct name for each of the job's nodes.
/// Flux may run several of its nodes on one host.
fn names_of_nodes(host_list: &str, node_count: usize) -> Vec<String> {
    match parse_hosts(host_list) {
        Ok(hosts) if hosts.len() == node_count && hosts.iter().all_unique() => hosts,
        _ => Vec::new(),
    }
}

/// Parses the output of `srun --mpi=list`. Before Slurm 22.05, each line begins with `srun: `.
fn parse_plugins(list: &str) -> Vec<String> {
    let names = list.lines().map(|line| line.trim_start_matches("srun:").trim());
    names.filter(|name| !name.is_empty() && !name.contains(' ')).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_the_plugin_list_are_read() {
        let old = "srun: MPI types are...\nsrun: none\nsrun: pmi2\n";
        let new = "MPI plugin types are...\n\tnone\n\tpmi2\nspecific pmix plugin versions: v4\n";
        assert_eq!(parse_plugins(old), ["none", "pmi2"]);
        assert_eq!(parse_plugins(new), ["none", "pmi2"]);
    }

    #[test]
    fn the_nodes_of_pbs_and_lsf_count_once_each() {
        let hosts = |variables: &[(&str, &str)]| {
            let variables =
                variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
            Allocation::detect(&variables).map(|allocation| allocation.hosts.join(" "))
        };
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "n1.hsn\nn1.hsn\nn2.hsn\nn2.hsn\n").unwrap();
        let pbs = [("PBS_NODEFILE", file.path().to_str().unwrap())];
        assert_eq!(hosts(&pbs).unwrap(), "n1.hsn n2.hsn");
        let lsf = [("LSB_MCPU_HOSTS", "batch3 1 a01 42 a02 42 "), ("CSM_ALLOCATION_ID", "7")];
        assert_eq!(hosts(&lsf[..1]).unwrap(), "batch3 a01 a02");
        assert_eq!(hosts(&lsf).unwrap(), "a01 a02");
        assert_eq!(hosts(&[("LSB_MCPU_HOSTS", "")]), None);
    }
}
