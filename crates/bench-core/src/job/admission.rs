//! Everything that is refused before the first buffer is allocated.

use crate::cli::Invocation;
use crate::host::launcher::{self, Launched};
use crate::results::MAX_FILE_BYTES;
use crate::units::plural;
use crate::{Error, Format, Plan, Ranks, Request, Result, Runtime, Team, limits, memory};
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Asks the benchmark for its plan, and checks what needs no runtime.
pub(crate) fn plan<R: Runtime>(
    invocation: &Invocation<R>,
    ranks: usize,
    cpus: usize,
) -> Result<Plan<R>> {
    let options = &invocation.options;
    let request = Request {
        drop_in: invocation.drop_in,
        backend: options.backend.as_ref().map(|name| name.trim().to_lowercase()),
        format: invocation.format(),
        samples: options.samples,
        verify: !options.no_verify,
        timeout: options.timeout.unwrap_or(crate::cli::DEFAULT_TIMEOUT),
        ranks,
        cpus: cpus.max(1),
    };
    let mut plan = (invocation.planner)(&request)?;
    let mut names = HashSet::new();
    plan.cases.retain(|case| names.insert(case.spec().name()));
    let specs = || plan.cases.iter().map(|case| case.spec());
    let records: usize = specs().map(|spec| spec.pairs.len().max(1)).sum();
    limits::cases(&[records])?;
    if let Some(first) = specs().next().filter(|_| specs().all(|spec| spec.skip.is_some())) {
        return Err(Error::usage(first.skip.clone().unwrap_or_default()).at(first.name()));
    }
    if request.format == Format::Classic && plan.classic.is_none() {
        return Err(Error::usage(
            "this run has no classic format; use --format table, json or csv",
        ));
    }
    // The shortest that a sample can be in the file.
    const SAMPLE_BYTES: u64 = 45;
    let samples = options.samples.or(plan.samples).unwrap_or(1);
    let file_bytes = (records as u64 * SAMPLE_BYTES).saturating_mul(samples);
    if file_bytes > MAX_FILE_BYTES {
        return Err(Error::usage(format!(
            "{records} cases of {samples} samples make results of over {file_bytes} bytes, and the \
             limit is {MAX_FILE_BYTES}; ask for fewer"
        )));
    }
    Ok(plan)
}

/// Refuses the most demanding case if it does not fit in memory.
pub(super) fn memory<R: Runtime>(plan: &Plan<R>, local_ranks: usize) -> Result<()> {
    let specs = || plan.cases.iter().map(|case| case.spec()).filter(|spec| spec.skip.is_none());
    let largest = [specs().max_by_key(|spec| spec.memory), specs().max_by_key(|s| s.shared_memory)];
    largest.into_iter().flatten().try_for_each(|spec| {
        memory::admit(spec.memory, spec.shared_memory, local_ranks).map_err(|e| e.at(spec.name()))
    })
}

/// Refuses the first case that the runtime has no room for.
pub(super) fn runtime<R: Runtime>(plan: &Plan<R>, runtime: &R) -> Result<()> {
    // The last case tends to be the largest, and its needs are the ones worth telling.
    let mut cases = plan.cases.iter().rev().filter(|case| case.spec().skip.is_none());
    cases.try_for_each(|case| case.admit(runtime).map_err(|error| error.at(case.spec().name())))
}

pub(super) fn ranks(
    rule: Ranks,
    size: usize,
    launched: Launched,
    library: Option<&str>,
) -> Result<()> {
    let (fits, wanted, example) = match rule {
        Ranks::Exactly(n) => (size == n, format!("exactly {}", plural(n, "rank")), n),
        Ranks::AtLeast(n) => (size >= n, format!("at least {}", plural(n, "rank")), n),
        Ranks::Pairs => (size.is_multiple_of(2), "2 ranks, or any even number".to_owned(), 2),
    };
    let launcher = launcher::matching(library.unwrap_or_default());
    match library {
        Some(library) if size == 1 && launched.size > 1 && (launched.several() || !fits) => {
            Err(Error::usage(format!(
                "the launcher started {} processes ({}), but {library} sees a world of 1 rank; \
                 this binary needs {launcher}",
                launched.size, launched.variable
            )))
        }
        _ if fits => Ok(()),
        _ => Err(Error::usage(format!(
            "this run needs {wanted}, and has {size}; start it with -n {example} under {launcher}"
        ))),
    }
}

/// Collective: refuses ranks that were not given the same arguments.
pub(super) fn same_arguments(team: &dyn Team, arguments: &[String]) -> Result<()> {
    let mut words = arguments.to_vec();
    if let Some(path) = words.first_mut() {
        *path = path.rsplit('/').next().unwrap_or_default().to_owned();
    }
    let all = team.collect(&words);
    let other = all.iter().position(|words| *words != all[0]);
    team.agree(other.map_or(Ok(()), |rank| {
        Err(Error::usage(format!(
            "the ranks were given different arguments: rank 0 '{}', rank {rank} '{}'; give all \
             the same",
            all[0].join(" "),
            all[rank].join(" ")
        )))
    }))
}

/// Collective: refuses ranks that made different plans of the same arguments.
pub(super) fn same_plan<R: Runtime>(team: &dyn Team, plan: &Plan<R>) -> Result<()> {
    let mut hasher = DefaultHasher::new();
    plan.cases.iter().for_each(|case| (case.spec().name(), case.spec().backend).hash(&mut hasher));
    let all = team.collect(&hasher.finish());
    team.agree(all.iter().position(|&hash| hash != all[0]).map_or(Ok(()), |rank| {
        Err(Error::usage(format!(
            "ranks 0 and {rank} planned different cases; give them the same binary, environment \
             and --backend"
        )))
    }))
}
