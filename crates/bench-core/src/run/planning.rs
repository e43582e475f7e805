//! This module makes the plan for a job of a given size.

use crate::host::Launcher;
use crate::plan::{memory_fit, preflight};
use crate::{Benchmark, HostMemory, Job, Plan, Request, Result, SingleRank};

/// The number of CPUs in this process's affinity mask, or fewer under a cgroup's CPU quota.
pub fn usable_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Makes the plan for a request whose job is known, and refuses a plan that is too large.
pub fn make_plan<R>(benchmark: &Benchmark<R>, request: Request) -> Result<Plan> {
    let plan = benchmark.plan(request)?;
    preflight::size(&plan)?;
    Ok(plan)
}

/// Chooses the back end and makes the plan, for `ranks` ranks that have `cpus` CPUs each.
pub fn plan_for_job<R>(
    benchmark: &Benchmark<R>,
    mut request: Request,
    ranks: usize,
    cpus: usize,
) -> Result<Plan> {
    request.job = Job { ranks, cpus: cpus.max(1), ..Job::default() };
    request.job.backend = (benchmark.backend)(&request)?;
    make_plan(benchmark, request)
}

/// Makes the plan for the job that the launcher's variables describe.
///
/// This happens before the runtime starts, because the plan says what the start-up must provide, and so
/// that a bad request can be refused without a library.
pub fn expected_plan<R>(
    benchmark: &Benchmark<R>,
    request: Request,
    ranks: usize,
    launcher: Launcher,
) -> Result<Plan> {
    let only_lists = request.options.list;
    let cpus = request.options.cpus.as_ref().map_or_else(usable_cpus, Vec::len);
    let min_ranks = benchmark.ranks.least();
    if only_lists && ranks < min_ranks {
        // `--list` needs no launcher. It shows the cases of the smallest job that could run.
        return plan_for_job(benchmark, request, min_ranks, cpus / min_ranks);
    }
    let plan = plan_for_job(benchmark, request, ranks, cpus)?;
    if !only_lists && !launcher.started_several() {
        let memory = HostMemory::read(0, [0]);
        let reasons =
            memory_fit::cases_without_room(&SingleRank, &plan, |case| memory.require_room(case));
        memory_fit::require_case_to_run(&plan, &reasons)?;
    }
    Ok(plan)
}
