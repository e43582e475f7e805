//! This module creates the results of a run before any case has run. They describe the command, the
//! machines and the libraries.

use super::invocation::Invocation;
use crate::host::{cache_sizes, rank_table};
use crate::{Description, Plan, Rank, Runtime};
use results::{Environment, Results, SCHEMA, Warning, WarningCode, variables};
use std::collections::BTreeMap;
use std::time::SystemTime;

/// Creates results that have no cases and no secrets. This is a collective call, and only rank 0 gets
/// the list of ranks.
pub fn initial_results<R: Runtime>(
    invocation: &Invocation<R>,
    runtime: &R,
    plan: &Plan,
    rank: &Rank,
) -> Results {
    let description = runtime.describe();
    let warnings = run_warnings(invocation, plan, rank, &description);
    let environment = describe_environment(plan, rank, description);
    let mut results = Results {
        schema: SCHEMA.to_owned(),
        program: invocation.program.to_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        command: invocation.command.clone(),
        label: plan.request.options.label.clone(),
        started: SystemTime::UNIX_EPOCH.elapsed().ok().map(|elapsed| elapsed.as_secs()),
        environment,
        warnings,
        ..Results::default()
    };
    variables::redact(&mut results);
    results
}

fn run_warnings<R: Runtime>(
    invocation: &Invocation<R>,
    plan: &Plan,
    rank: &Rank,
    description: &Description,
) -> Vec<Warning> {
    let mut warnings = plan.warnings.clone();
    warnings.extend_from_slice(&description.warnings);

    let is_timed = invocation.benchmark.search.is_none();
    if cfg!(debug_assertions) && is_timed {
        let message =
            "this is a debug build, so it is slower than it should be; build with --release";
        warnings.push(Warning::new(WarningCode::DebugBuild, message));
    }

    let is_single_process = rank.team.size() == 1 || R::in_process(&plan.request).is_some();
    if invocation.launcher.started_several() && is_single_process {
        let message = format!(
            "the launcher started {} copies that do not communicate, and each prints its own \
             results; start this run without a launcher",
            invocation.launcher.size
        );
        warnings.push(Warning::new(WarningCode::IndependentCopies, message));
    }
    warnings
}

fn describe_environment(plan: &Plan, rank: &Rank, description: Description) -> Environment {
    let topology = rank.topology;
    Environment {
        library: description.library,
        runtime: description.runtime,
        variables: variables::recorded(),
        launcher: plan.request.options.launched_by.clone(),
        dead_hosts: plan.request.options.dead_hosts.clone().unwrap_or_default(),
        distance: if rank.is_root() && rank.team.size() > 1 {
            Some(topology.distance())
        } else {
            None
        },
        clock_cost: Some(rank.clock_limits.cost),
        clock_resolution: Some(rank.clock_limits.resolution),
        page_size: Some(procfs::page_size()),
        caches: cache_sizes(topology.cpus()[0]),
        controls: BTreeMap::new(),
        ranks: rank_table(rank.team, topology, description.gpu),
    }
}
