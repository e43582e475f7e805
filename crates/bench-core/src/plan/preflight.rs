//! This module holds the checks that can refuse a run before its first buffer is allocated. They
//! cover the size of the results, the number of ranks, and agreement between the ranks.
//!
//! The *plan* is the run's list of cases. A case has one *record* in the result file, or one for
//! each of its *parts*, such as the links that it measures together. Each timed batch adds a sample
//! to each *series* of a record, where a series is one kind of timed loop.

use crate::host::Launcher;
use crate::measure::{listing, tails};
use crate::run::MIN_SAMPLES;
use crate::{Case, Difference, Error, Plan, Ranks, Result, SharedError, Team, limits};
use libraries::{Family, Profile};
use results::MAX_FILE_BYTES;
use std::hash::{DefaultHasher, Hash, Hasher};

// These are generous estimates of the bytes that each part of a result file takes.
const RECORD_BYTES: u128 = 1200;
const SAMPLE_BYTES: u128 = 72;
const SPREAD_BYTES: u128 = 130;
const SERIES_NAME_BYTES: u128 = 18;
const THREAD_METRICS_BYTES: u128 = 600;
const THREAD_SAMPLE_BYTES: u128 = 84;

/// Refuses a plan that would make too many records, or too large a result file.
pub fn size(plan: &Plan) -> Result<()> {
    let samples = plan.samples.unwrap_or(MIN_SAMPLES);
    let mut records = 0;
    let mut bytes = 0;
    for case in &plan.cases {
        let parts = case.measure.parts(&case.params).map_or(1, |parts| parts.len()) as u128;
        let samples_taken = if case.skip.is_none() { samples.into() } else { 0 };
        records += parts;
        bytes += parts * estimate_record_bytes(case, samples_taken);
    }
    limits::cases(records)?;
    if bytes > MAX_FILE_BYTES.into() {
        return Err(Error::usage(format!(
            "{records} cases of {samples} samples make results of about {bytes} bytes, and the \
             limit is {MAX_FILE_BYTES}; ask for fewer cases or samples"
        )));
    }
    Ok(())
}

fn estimate_record_bytes(case: &Case, samples: u128) -> u128 {
    // A record lists its threads, and names its series, only if it has more than one.
    let count_if_several = |count: usize| if count > 1 { count as u128 } else { 0 };
    let series = case.measure.series();
    let ranks = if case.measure.lists_every_rank() {
        case.timed_ranks
    } else {
        listing::listed_ranks(case.timed_ranks, case.threads, samples as usize * series)
    };
    let listed_threads = count_if_several(case.threads * ranks);
    let listed_ranks = if case.measure.is_by_rank() { ranks as u128 } else { 0 };

    let spread_bytes = if ranks < case.timed_ranks { SPREAD_BYTES } else { 0 };
    let sample_bytes = SAMPLE_BYTES + spread_bytes + listed_threads * THREAD_SAMPLE_BYTES;
    let batch_bytes = series as u128 * sample_bytes + count_if_several(series) * SERIES_NAME_BYTES;
    let histogram_bytes = if case.has_tails { series as u64 * tails::BYTES } else { 0 };
    let extra_bytes = u128::from(case.measure.extra_bytes() + histogram_bytes);
    let metrics_bytes = (listed_threads + listed_ranks) * THREAD_METRICS_BYTES;
    RECORD_BYTES + extra_bytes + metrics_bytes + samples * batch_bytes
}

/// Refuses a job of `size` ranks that breaks `rule`, or that the wrong launcher started.
pub fn ranks(rule: Ranks, size: usize, launcher: Launcher, library: Option<&str>) -> Result<()> {
    let is_allowed = rule.allows(size);
    let right_launcher = launcher_for(library.unwrap_or_default());

    // Under another library's launcher, each process starts a job of its own. A Slurm batch script
    // looks the same, so there a single rank is refused only if the benchmark needs more.
    let is_isolated = size == 1 && launcher.size > 1 && (launcher.started_several() || !is_allowed);
    if is_isolated && let Some(library) = library {
        return Err(Error::usage(format!(
            "the launcher started {} processes ({}), but {library} sees a world of 1 rank; this \
             binary needs {right_launcher}",
            launcher.size, launcher.variable
        )));
    }
    if is_allowed {
        return Ok(());
    }
    let mut message = format!(
        "this run needs {}, and has {size}; start it with -n {} under {right_launcher}",
        rule.description(),
        rule.least()
    );
    if let Ranks::PairsUnless([key, ..]) = rule
        && size > 1
    {
        message += &format!(", or choose a --{key}");
    }
    Err(Error::usage(message))
}

fn launcher_for(library: &str) -> &'static str {
    let profile = Profile::of(library);
    if library.contains("SHMEM") && profile.family == Family::OpenMpi {
        "its own oshrun"
    } else {
        profile.launch_advice
    }
}

/// Refuses ranks that were given different arguments. It is collective.
pub fn same_arguments(team: &dyn Team, arguments: &[String]) -> Result<(), SharedError> {
    // The program may be installed in a different folder on each host.
    let mut arguments = arguments.to_vec();
    if let Some(program) = arguments.first_mut() {
        *program = program.rsplit('/').next().unwrap_or_default().to_owned();
    }
    let outcome = match team.first_difference(arguments) {
        None => Ok(()),
        Some(Difference { on_rank_0, rank, on_rank }) => Err(Error::usage(format!(
            "the ranks were given different arguments: rank 0 '{}', rank {rank} '{}'; give every \
             rank the same ones",
            on_rank_0.join(" "),
            on_rank.join(" ")
        ))),
    };
    team.agree(outcome)
}

/// Refuses ranks that made different plans from the same arguments. It is collective.
pub fn same_plan(team: &dyn Team, plan: &Plan) -> Result<(), SharedError> {
    let mut hasher = DefaultHasher::new();
    plan.request.job.backend.name.hash(&mut hasher);
    for case in &plan.cases {
        case.name().hash(&mut hasher);
    }
    let outcome = match team.first_difference(hasher.finish()) {
        None => Ok(()),
        Some(Difference { rank, .. }) => Err(Error::usage(format!(
            "ranks 0 and {rank} planned different cases; give them the same binary, environment \
             and --backend"
        ))),
    };
    team.agree(outcome)
}
