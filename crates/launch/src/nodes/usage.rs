//! This module says which nodes a command uses, and which it leaves idle or finds dead.

use crate::cli::print_to_stderr;
use crate::{LaunchContext, LaunchOptions};
use bench_core::Error;
use bench_core::terminal::wrap;
use itertools::Itertools;
use results::hosts::{HostSet, describe_hosts, fold_hosts};
use results::units::plural;

/// Says on stderr where one launch with `options` will run, unless that can only be this host.
pub fn announce_launch(options: &LaunchOptions, context: &LaunchContext, dead_hosts: &[String]) {
    let used = context.used_hosts(options);
    if let Some(text) = describe_usage(used, context.nodes(options), options, context, dead_hosts) {
        print_to_stderr(wrap(&text, "  "));
    }
}

/// Sentences on the nodes of a command that uses `node_count` of them. `used` has their names if
/// those are known. Returns `None` if there is neither a job nor a list of hosts.
pub fn describe_usage(
    used: &[String],
    node_count: usize,
    options: &LaunchOptions,
    context: &LaunchContext,
    dead_hosts: &[String],
) -> Option<String> {
    if !used.is_empty() {
        return Some(describe_job_usage(used, context, dead_hosts));
    }
    let job_nodes = context.allocation.as_ref()?.nodes;
    if options.launcher.is_some() {
        let ranks = plural(options.rank_count(), "rank");
        let nodes = plural(job_nodes, "node");
        return Some(format!("Nodes: --launcher places {ranks} among the job's {nodes}."));
    }
    Some(format!("Nodes: {node_count} of the job's {job_nodes}."))
}

/// Sentences that name the `used` hosts, the job's other nodes, and the dead hosts.
pub fn describe_job_usage(
    used: &[String],
    context: &LaunchContext,
    dead_hosts: &[String],
) -> String {
    let mut text = format!("Nodes: {}", describe_hosts(used));
    match &context.allocation {
        Some(job) => {
            text += &format!(" ({} of the job's {}).", used.len(), job.nodes);
            let accounted_for = HostSet::from_iter(used.iter().chain(dead_hosts));
            let idle = job.hosts.iter().filter(|host| !accounted_for.contains(host)).collect_vec();
            if !idle.is_empty() {
                text += &format!(" Not used: {}.", describe_hosts(idle));
            }
        }
        None => text += &format!(" ({}).", used.len()),
    }
    if !dead_hosts.is_empty() {
        text += &format!(" Dead: {}.", fold_hosts(dead_hosts));
    }
    text
}

/// The error with which a command ends after it has left out `dead_hosts`, if there are any.
pub fn dead_hosts_error(dead_hosts: &[String]) -> Option<Error> {
    if dead_hosts.is_empty() {
        return None;
    }
    let hosts = fold_hosts(dead_hosts);
    let count = plural(dead_hosts.len(), "node");
    Some(Error::system(format!("no rank could run on {hosts}, so the results lack {count}")))
}

/// The option that makes a benchmark record `dead_hosts` in its result file, if there are any.
pub fn dead_hosts_option(dead_hosts: &[String]) -> Option<String> {
    if dead_hosts.is_empty() {
        return None;
    }
    Some(format!("--under-supervisor-without={}", fold_hosts(dead_hosts)))
}
