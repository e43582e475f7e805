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
use crate::plan::{HostMemory, memory_fit, preflight};
use crate::recovery::heartbeat::Heartbeat;
use crate::team::test_collectives;
use crate::{Backend, Collective, Job, Options, OutputFile, Plan, Request, Result, Runtime};
use crate::{Benchmark, Case};
use crate::{Team, Topology};

/// What the set-up decided.
pub struct Setup<'a> {
    pub topology: Topology,
    pub clock_limits: ClockLimits,
    expected_plan: &'a Plan,
    /// A new plan, if the job turned out to differ from what the launcher's variables suggested,
    /// or if some cases do not fit in memory.
    corrected_plan: Option<Plan>,
}

impl Setup<'_> {
    pub fn plan(&self) -> &Plan {
        self.corrected_plan.as_ref().unwrap_or(self.expected_plan)
    }

    /// Skips each case for which `require_room` fails on any rank. This is a collective call.
    fn skip_cases_without_room<R>(
        &mut self,
        benchmark: &Benchmark<R>,
        team: &dyn Team,
        require_room: impl Fn(&Case) -> Result<()>,
    ) -> Collective<()> {
        let reasons = memory_fit::cases_without_room(team, self.plan(), require_room);
        if reasons.is_empty() {
            return Ok(());
        }
        team.agree(memory_fit::require_case_to_run(self.plan(), &reasons))?;
        // Ranks that are threads share the expected plan, so it cannot be changed.
        let mut plan = match self.corrected_plan.take() {
            Some(plan) => plan,
            None => {
                team.agree(make_plan(benchmark, Request::clone(&self.expected_plan.request)))?
            }
        };
        for (index, reason) in reasons {
            plan.cases[index].skip = Some(reason);
        }
        self.corrected_plan = Some(plan);
        Ok(())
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
    let clock_limits = team.agree(ClockLimits::of(&Monotonic))?;
    let mut setup = Setup { topology, clock_limits, expected_plan, corrected_plan };
    preflight::same_plan(team, setup.plan())?;

    let memory = HostMemory::read(team.rank(), setup.topology.local_ranks());
    setup.skip_cases_without_room(benchmark, team, |case| memory.require_room(case))?;
    runtime.admit(setup.plan())?;
    setup.skip_cases_without_room(benchmark, team, |case| runtime.require_room(case))?;
    Ok(setup)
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
