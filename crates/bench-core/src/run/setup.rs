//! This module prepares a job whose runtime has started. The ranks agree on the arguments, divide the
//! CPUs, settle the plan and check it against the limits, all before any buffer is allocated.
//!
//! The *plan* is the list of cases. The *expected* plan was made before the runtime started, from
//! the launcher's variables. It is made again here if the job's ranks, CPUs or back end turn out to
//! be different.

use super::invocation::Invocation;
use super::planning::{make_plan, usable_cpus};
use crate::clock::{ClockLimits, Monotonic};
use crate::host::PlacementRequest;
use crate::plan::preflight;
use crate::recovery::heartbeat::Heartbeat;
use crate::team::test_collectives;
use crate::{Backend, Collective, Job, Options, OutputFile, Plan, Request, Result, Runtime};
use crate::{Team, Topology};

/// What the set-up decided.
pub struct Setup<'a> {
    pub topology: Topology,
    pub clock_limits: ClockLimits,
    expected_plan: &'a Plan,
    /// A new plan, if the job turned out to differ from what the launcher's variables suggested.
    corrected_plan: Option<Plan>,
}

impl Setup<'_> {
    pub fn plan(&self) -> &Plan {
        self.corrected_plan.as_ref().unwrap_or(self.expected_plan)
    }
}

/// Sets the job up. This is a collective call.
pub fn set_up<'a, R: Runtime>(
    invocation: &Invocation<'a, R>,
    runtime: &mut R,
    heartbeat: &Heartbeat,
) -> Collective<Setup<'a>> {
    let benchmark = invocation.benchmark;
    let team = runtime.team();
    test_collectives(team)?;
    preflight::same_arguments(team, &invocation.command)?;
    let expected_plan = team.agree(invocation.expected_plan.clone())?;
    let request = &*expected_plan.request;
    let options = &request.options;

    let placement = PlacementRequest {
        threads: expected_plan.runnable().map(|case| case.threads).max().unwrap_or(1),
        is_paired: benchmark.ranks.least() == 2,
        distance: None,
    };
    let mut topology = Topology::discover(team, options.cpus.as_deref(), None, placement)?;
    heartbeat.activity().neighbours = topology.neighbours();
    heartbeat.activity().ranks = team.size();
    if topology.threads_per_rank() == 0 {
        team.share_cpus();
    }

    let needed_ranks = benchmark.ranks.under(request);
    let library = runtime.describe().library;
    team.agree(preflight::ranks(
        needed_ranks,
        team.size(),
        invocation.launcher,
        library.as_deref(),
    ))?;
    team.agree(check_outputs_are_writable(team, options))?;

    let agreed_backend = (benchmark.agree_on_backend)(request, team, &topology)?;
    let backend = runtime.attach(request, &topology)?.unwrap_or(agreed_backend);
    let team = runtime.team();
    // The ranks know their GPUs only now. If any has one, they are placed again, near their GPUs.
    let gpu_address = runtime.describe().gpu_address;
    if team.any(gpu_address.is_some()) {
        topology =
            Topology::discover(team, options.cpus.as_deref(), gpu_address.as_deref(), placement)?;
    }

    let job = actual_job(team, &topology, options, backend);
    let replanned = if job == request.job {
        Ok(None)
    } else {
        make_plan(benchmark, Request { job, ..request.clone() }).map(Some)
    };
    let corrected_plan = team.agree(replanned)?;
    let plan = corrected_plan.as_ref().unwrap_or(expected_plan);
    preflight::same_plan(team, plan)?;
    let local_ranks = Vec::from_iter(topology.local_ranks());
    team.agree(preflight::memory(plan, team.rank(), &local_ranks))?;
    runtime.admit(plan)?;

    let clock_limits = team.agree(ClockLimits::of(&Monotonic))?;
    Ok(Setup { topology, clock_limits, expected_plan, corrected_plan })
}

fn check_outputs_are_writable(team: &dyn Team, options: &Options) -> Result<()> {
    if team.rank() != 0 {
        return Ok(());
    }
    options.output.iter().try_for_each(OutputFile::check_writable)
}

/// Describes the job as it really started. This is a collective call.
fn actual_job(team: &dyn Team, topology: &Topology, options: &Options, backend: Backend) -> Job {
    // An explicit `--cpus` overrides a cgroup's CPU quota.
    let own_limit = if options.cpus.is_some() { usize::MAX } else { usable_cpus() };
    let cpus = team.min(own_limit).min(topology.threads_per_rank());
    Job { ranks: team.size(), cpus: cpus.max(1), is_crowded: cpus == 0, backend }
}
