//! This module tells each launcher its hosts: in a list if they are few, and otherwise in a file.

use super::{LaunchContext, LaunchOptions};
use crate::CommandLine;
use crate::host_file::{HostFile, MOST_BYTES_IN_A_LIST};
use bench_core::Result;
use itertools::Itertools;
use results::hosts::{HostSet, fold_hosts};

/// How a library's launcher takes hosts.
pub(super) struct HostSyntax {
    list_option: &'static str,
    file_option: &'static str,
    /// The text between a host and its number of ranks in a file. In a list it is always a colon.
    /// It is `None` if the launcher takes no numbers.
    count_separator: Option<&'static str>,
}

pub(super) const OPEN_MPI: HostSyntax = HostSyntax {
    list_option: "--host",
    file_option: "--hostfile",
    count_separator: Some(" slots="),
};
pub(super) const HYDRA: HostSyntax =
    HostSyntax { list_option: "-hosts", file_option: "-f", count_separator: Some(":") };
pub(super) const HYDRA_WITHOUT_COUNTS: HostSyntax = HostSyntax { count_separator: None, ..HYDRA };
pub(super) const PALS: HostSyntax =
    HostSyntax { list_option: "--hosts", file_option: "--hostfile", count_separator: None };

impl HostSyntax {
    /// Appends the hosts of `options` to `line`.
    pub fn append(&self, line: CommandLine, options: &LaunchOptions) -> Result<CommandLine> {
        let list_separator = self.count_separator.and(Some(":"));
        let list = entries(options, list_separator).join(",");
        if list.len() <= MOST_BYTES_IN_A_LIST {
            return Ok(line.with([self.list_option, &list]));
        }
        let file = HostFile::new(&entries(options, self.count_separator), options.dry_run)?;
        Ok(line.arg(self.file_option).with_host_file(file))
    }
}

/// Entries such as `a:3` and `b:2`. Block placement puts the two ranks of every pair on different
/// hosts.
fn entries(options: &LaunchOptions, count_separator: Option<&str>) -> Vec<String> {
    let Some(separator) = count_separator else { return options.hosts.to_vec() };
    let per_host = options.rank_count() / options.hosts.len();
    let remainder = options.rank_count() % options.hosts.len();
    let mut entries = Vec::new();
    for (index, host) in options.hosts.iter().enumerate() {
        let count = if index < remainder { per_host + 1 } else { per_host };
        entries.push(format!("{host}{separator}{count}"));
    }
    entries
}

/// Appends the option that keeps a scheduler's launcher to some of the job's nodes. It appends
/// nothing if the launch uses all of them.
pub(super) fn append_for_scheduler(
    line: CommandLine,
    options: &LaunchOptions,
    context: &LaunchContext,
) -> Result<CommandLine> {
    let Some(allocation) = &context.allocation else { return Ok(line) };
    let hosts = context.used_hosts(options);
    if hosts.is_empty() || hosts == allocation.hosts {
        return Ok(line);
    }
    if allocation.scheduler == super::Scheduler::Flux {
        return Ok(line.arg(flux_constraint(hosts, &allocation.hosts)));
    }
    // Slurm 22.05 cannot expand a range that text follows, so its lists have no ranges.
    let list = hosts.join(",");
    if list.len() <= MOST_BYTES_IN_A_LIST {
        return Ok(line.arg(format!("--nodelist={list}")));
    }
    Ok(line.arg("--nodelist").with_host_file(HostFile::new(hosts, options.dry_run)?))
}

/// Flux reads no host file. If the list of wanted nodes is long, this excludes the others instead.
fn flux_constraint(hosts: &[String], job_hosts: &[String]) -> String {
    let list = fold_hosts(hosts);
    let wanted = HostSet::from_iter(hosts);
    let others = job_hosts.iter().filter(|host| !wanted.contains(host)).collect_vec();
    if list.len() > MOST_BYTES_IN_A_LIST && (1..hosts.len()).contains(&others.len()) {
        return format!("--requires=-host:{}", fold_hosts(&others));
    }
    format!("--requires=host:{list}")
}
