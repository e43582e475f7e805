//! Everything that is refused before the first buffer is allocated.

use crate::host::{Demand, Launcher, memory_test};
use crate::{Case, Error, Plan, Ranks, Result, SharedError, Team, limits};
use crate::{measure::tails, run::LEAST_SAMPLES};
use itertools::Itertools;
use libraries::{Family, Profile};
use results::{MAX_FILE_BYTES, units::plural};
use std::hash::{DefaultHasher, Hash, Hasher};

/// The bytes that each part of a result file takes, with numbers of their usual lengths or more.
const RECORD_BYTES: u128 = 1200;
const SAMPLE_BYTES: u128 = 72;
const SERIES_NAME_BYTES: u128 = 18;
const THREAD_FIGURES_BYTES: u128 = 600;
const THREAD_SAMPLE_BYTES: u128 = 84;

/// Refuses a plan that would make too many records, or too large a file.
pub fn size(plan: &Plan) -> Result<()> {
    let samples = plan.samples.unwrap_or(LEAST_SAMPLES);
    let (mut records, mut bytes) = (0, 0);
    for case in &plan.cases {
        let parts = case.measure.parts(&case.params).map_or(1, |parts| parts.len()) as u128;
        let taken = if case.skip.is_none() { samples.into() } else { 0 };
        (records, bytes) = (records + parts, bytes + parts * record_bytes(case, taken));
    }
    limits::cases(records)?;
    if bytes > MAX_FILE_BYTES.into() {
        return Err(Error::usage(format!(
            "{records} cases of {samples} samples make results of about {bytes} bytes, and the \
             limit is {MAX_FILE_BYTES}; ask for fewer"
        )));
    }
    Ok(())
}

fn record_bytes(case: &Case, samples: u128) -> u128 {
    // A lone thread and a lone series are not written down.
    let several = |count: usize| if count > 1 { count as u128 } else { 0 };
    let (threads, series) = (several(case.threads * case.timed_ranks), case.measure.series());
    let batch = series as u128 * (SAMPLE_BYTES + threads * THREAD_SAMPLE_BYTES)
        + several(series) * SERIES_NAME_BYTES;
    let ranks = if case.measure.is_by_rank() { case.timed_ranks as u128 } else { 0 };
    let tails = if case.has_tails { series as u64 * tails::BYTES } else { 0 };
    let extra = u128::from(case.measure.extra_bytes() + tails);
    RECORD_BYTES + extra + (threads + ranks) * THREAD_FIGURES_BYTES + samples * batch
}

/// Refuses the most demanding case that does not fit in the memory of `rank`'s host.
pub fn memory(plan: &Plan, rank: usize, local_ranks: &[usize]) -> Result<()> {
    let demands = plan.runnable().map(|case| (case, demand(case, rank, local_ranks)));
    let (mut demands, test) = (demands.sorted_by_key(|(_, demand)| demand.memory), memory_test());
    demands.try_rfold((), |(), (case, demand)| test(demand).map_err(|error| error.at(case.name())))
}

/// The same for one case. One that declares no memory costs no look at the limits.
pub fn memory_for(case: &Case, rank: usize, local_ranks: &[usize]) -> Result<()> {
    if case.allocations.is_empty() {
        Ok(())
    } else {
        memory_test()(demand(case, rank, local_ranks))
    }
}

fn demand(case: &Case, rank: usize, local_ranks: &[usize]) -> Demand {
    let mut demand = Demand::default();
    for (allocation, &owner) in case.allocations.iter().cartesian_product(local_ranks) {
        let bytes = u128::from((allocation.bytes_on)(owner));
        let is_shared = allocation.is_shared && local_ranks.len() > 1;
        demand.memory += bytes;
        demand.shared += if is_shared { bytes } else { 0 };
        demand.address_space += if is_shared || owner == rank { bytes } else { 0 };
    }
    demand
}

pub fn ranks(rule: Ranks, size: usize, launcher: Launcher, library: Option<&str>) -> Result<()> {
    let (fits, wanted) = match rule {
        Ranks::Exactly(n) => (size == n, format!("exactly {}", plural(n, "rank"))),
        Ranks::AtLeast(n) => (size >= n, format!("at least {}", plural(n, "rank"))),
        Ranks::Pairs | Ranks::PairsUnless(_) => {
            (size.is_multiple_of(2), "2 ranks, or any even number".to_owned())
        }
    };
    let advice = match library.unwrap_or_default() {
        name if name.contains("SHMEM") && Profile::of(name).family == Family::OpenMpi => {
            "its own oshrun"
        }
        name => Profile::of(name).launch_advice,
    };
    let otherwise = match rule {
        Ranks::PairsUnless([key, ..]) if size > 1 => format!(", or choose a --{key}"),
        _ => String::new(),
    };
    match library {
        Some(library) if size == 1 && launcher.size > 1 && (launcher.several() || !fits) => {
            Err(Error::usage(format!(
                "the launcher started {} processes ({}), but {library} sees a world of 1 rank; \
                 this binary needs {advice}",
                launcher.size, launcher.variable
            )))
        }
        _ if fits => Ok(()),
        _ => Err(Error::usage(format!(
            "this run needs {wanted}, and has {size}; start it with -n {} under {advice}{otherwise}",
            rule.least()
        ))),
    }
}

/// Refuses ranks that were not given the same arguments.
pub fn same_arguments(team: &dyn Team, arguments: &[String]) -> Result<(), SharedError> {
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

/// Refuses ranks that made different plans of the same arguments.
pub fn same_plan(team: &dyn Team, plan: &Plan) -> Result<(), SharedError> {
    let mut hasher = DefaultHasher::new();
    plan.request.job.backend.name.hash(&mut hasher);
    plan.cases.iter().for_each(|case| case.name().hash(&mut hasher));
    let all = team.collect(&hasher.finish());
    team.agree(all.iter().position(|&hash| hash != all[0]).map_or(Ok(()), |rank| {
        Err(Error::usage(format!(
            "ranks 0 and {rank} planned different cases; give them the same binary, environment \
             and --backend"
        )))
    }))
}
