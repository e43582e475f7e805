//! Taking each case from its buffers to its records.

use super::plausibility::implausible;
use super::sampling::{self, StoppingRule};
use super::{Event, Listener};
use crate::axes::PLACEMENT;
use crate::clock::{Clock, ClockLimits, real_seconds};
use crate::host::Wish;
use crate::measure::add_efficiency;
use crate::recovery::failures::strip;
use crate::recovery::heartbeat::{Allowance, Heartbeat};
use crate::run::workers::Rank;
use crate::{Case, Checked, Observations, Team, Topology, Work, Workers, Workload};
use crate::{Collective, Error, ErrorKind, JobError, SharedError};
use itertools::Itertools;
use results::units::plural;
use results::{CaseRecord, Metric, Untimed, Verified, Warning, WarningCode};
use std::collections::HashMap;

/// Begins the description of wrong data that appeared during the samples or after them.
const AFTER_FIRST_CHECK: &str = "the check passed before sampling and failed later";

/// A benchmark's `prepare`, with its runtime.
pub type PrepareCase<'a> =
    dyn Fn(&'a Case, &mut Workers) -> Collective<Box<dyn Workload + 'a>> + 'a;

/// Runs cases with no command line, watchdog or output, on any clock. Rank 0 gets the records.
/// This is how tests drive a benchmark in their own process.
pub fn run_bare<'a>(
    (team, clock): (&dyn Team, &dyn Clock),
    cases: &'a [Case],
    prepare: &PrepareCase<'a>,
    rule: StoppingRule,
) -> (Vec<CaseRecord>, crate::Result<()>) {
    let mut all = Vec::new();
    let mut keep = |event: Event| {
        if let Event::CaseEnded(_, records) = event {
            all.extend_from_slice(records);
        }
        Ok(true)
    };
    let mut run = || {
        let (topology, heartbeat) =
            (&Topology::survey(team, None, None, Wish::default())?, &Heartbeat::start(team.rank()));
        let clock_limits = team.agree(ClockLimits::of(clock))?;
        let verify = !cases[0].params.request.options.no_verify;
        let rank = Rank { team, topology, clock, clock_limits, verify, heartbeat };
        run_cases(&rank, cases, &[], prepare, rule, &mut keep)
    };
    let outcome = run().map(drop).map_err(|failure| failure.error().clone());
    (all, outcome)
}

/// Returns whether every case was reached. A failed case ends the run, but for wrong data under
/// `--keep-going`. On rank 0, `earlier` has the records of the cases that need not run again.
pub fn run_cases<'a>(
    rank: &Rank,
    cases: &'a [Case],
    earlier: &[Option<Vec<CaseRecord>>],
    prepare: &PrepareCase<'a>,
    mut rule: StoppingRule,
    emit: &mut Listener,
) -> Collective<bool> {
    let (team, mut headlines, mut skips) = (rank.team, HashMap::new(), Vec::new());
    let options = &cases[0].params.request.options;
    let is_done = team.announce(Some(Vec::from_iter(earlier.iter().map(Option::is_some))));
    for (index, case) in cases.iter().enumerate() {
        if is_done.get(index) == Some(&true) {
            let records = earlier.get(index).and_then(Option::as_deref).unwrap_or_default();
            headlines.extend(records.iter().filter_map(headline));
            emit(Event::CaseRecalled(index, case, records))?;
            continue;
        }
        let mut records = if team.rank() == 0 { case.blank_records() } else { Vec::new() };
        team.agree(emit(Event::CaseBegins(index, case, &records)))?;
        let error = match measure(rank, case, prepare, &mut rule, &mut records, emit) {
            Ok(()) => None,
            Err(JobError::Shared(SharedError(error))) => Some(error),
            Err(local) => return Err(local),
        };
        let is_relaunched = options.under_supervisor.is_some() && team.rank() == 0;
        if let Some(error) = error.as_ref().filter(|error| is_relaunched && error.is_breakdown()) {
            // The library may be in any state, so the next case gets a launch of its own.
            return Err(error.clone().into());
        }
        for record in &mut records {
            match &error {
                None => relate(record, case, &mut headlines),
                Some(error) => strip(record, error),
            }
        }
        let go_on = team.agree(emit(Event::CaseEnded(case, &records)));
        match error.map(|error| SharedError(error.at(case.name()))) {
            Some(skip) if skip.0.kind == ErrorKind::Unsupported => skips.push(skip),
            Some(wrong) if wrong.0.kind == ErrorKind::WrongData && options.keep_going => {}
            Some(failure) => return Err(failure.into()),
            None => {}
        }
        if !team.announce(Some(go_on?)) {
            return Ok(false);
        }
    }
    let first_skip = skips.first().filter(|_| skips.len() == cases.len());
    first_skip.map_or(Ok(true), |skip| Err(skip.clone().into()))
}

/// The clock of the check that follows the samples. That check runs the timed loop but needs no
/// times. Without reads of the real clock, a trace of the calls still ends with the last sample.
struct Stopped;

impl Clock for Stopped {
    fn now(&self) -> u64 {
        0
    }
}

/// `records` is empty except on rank 0.
fn measure<'a>(
    rank: &Rank,
    case: &'a Case,
    prepare: &PrepareCase<'a>,
    rule: &mut StoppingRule,
    records: &mut [CaseRecord],
    emit: &mut Listener,
) -> Collective<()> {
    let (team, allowance) = (rank.team, Allowance::for_work(case.slowest_iteration, 1, true));
    emit(Event::Phase("prepare", allowance))?;
    let placement = case.params.find(&PLACEMENT).filter(|_| case.skip.is_none());
    let placed = placement.map(|it| rank.topology.placed(team, it, case.threads)).transpose()?;
    let rank = &Rank { topology: placed.as_ref().unwrap_or(rank.topology), ..*rank };
    let untimed_rank = &Rank { clock: &Stopped, ..*rank };
    let workers = &mut team.agree(match &case.skip {
        Some(reason) => Err(Error::unsupported(reason)),
        None => Workers::new(rank, case.threads),
    })?;
    let mut workload = prepare(case, workers)?;

    emit(Event::Phase("check", allowance))?;
    let check_began = real_seconds();
    let before = if rank.verify { workload.check(workers)? } else { Checked::default() };
    let before = share_check(team, &before);
    let mut warmup = Work::default();
    let mut again = Ok(Work::default());
    if before.is_ok() {
        // A check makes the calls of an iteration, so it shows how slow one may be.
        let slowest = case.slowest_iteration.max(real_seconds() - check_began);
        emit(Event::Phase("warm-up", allowance))?;
        warmup = team.collect(&workload.tune(workers)?).into_iter().sum();
        warmup += sampling::sample(case, rule, slowest, &mut *workload, workers, records, emit)?;
        if rank.verify {
            emit(Event::Phase("check", allowance))?;
            workers.rank = untimed_rank;
            let mut checked = workload.check_again(workers)?;
            workers.rank = rank;
            checked.fault = checked.fault.map(|fault| format!("{AFTER_FIRST_CHECK}: {fault}"));
            again = share_check(team, &checked);
        }
    }

    emit(Event::Phase("finish", allowance))?;
    let observed = workload.finish(workers)?;
    let (after, observed) = (share_check(team, &observed.checked), team.collect(&observed));
    let untimed = [("check", [before?, again?, after?].into_iter().sum()), ("warmup", warmup)];
    for record in records {
        annotate(record, case, rank, &observed);
        // Work outside the samples cannot be divided among the parts of a case.
        if record.name == case.name() {
            let entry = |(name, Work { operations, bytes })| {
                (String::from(name), Untimed { operations, bytes })
            };
            record.untimed.extend(untimed.map(entry));
        }
    }
    Ok(())
}

/// Shares the outcome of a check, and gives rank 0 the work that all ranks did in it.
fn share_check(team: &dyn Team, checked: &Checked) -> Result<Work, SharedError> {
    let outcomes = team.collect(checked).into_iter().enumerate().map(|(rank, checked)| {
        let wrong = |fault| Err(Error::wrong_data(format!("wrong data on rank {rank}: {fault}")));
        checked.fault.map_or(Ok(checked.work), wrong)
    });
    team.agree(outcomes.sum())
}

fn annotate(record: &mut CaseRecord, case: &Case, rank: &Rank, observed: &[Observations]) {
    record.verified = if rank.verify { Verified::Passed } else { Verified::Unchecked };
    let (threads, cpus) = (case.threads, rank.topology.threads_per_rank());
    if threads > cpus {
        let message = format!(
            "threads share a CPU ({} a rank, and a rank has {} of its own), so this measures the \
             scheduler; use fewer threads or ranks, or give each rank more CPUs (Open MPI: \
             --bind-to none, MPICH: -bind-to none, Slurm: --cpus-per-task={threads})",
            plural(threads, "thread"),
            plural(cpus, "CPU"),
        );
        record.warnings.insert(0, Warning::new(WarningCode::Oversubscribed, message));
    }
    if case.params.find(&PLACEMENT).is_some() {
        let ends =
            [0, rank.topology.partner()].map(|it| rank.topology.cpus_of(it).iter().join(","));
        record.details.insert("distance".to_owned(), rank.topology.distance().into());
        record.details.insert("cpus".to_owned(), ends.join(" and ").into());
    }
    record.warnings.extend(implausible(record, case, rank));
    for found in observed.iter().rev() {
        record.metrics.extend(found.metrics.clone());
        record.details.extend(found.details.clone());
    }
    for warning in observed.iter().flat_map(|found| &found.warnings) {
        if record.warnings.iter().all(|known| known.code != warning.code) {
            record.warnings.push(warning.clone());
        }
    }
}

fn headline(record: &CaseRecord) -> Option<(String, Metric)> {
    Some((record.name.clone(), record.headline_metric()?.clone()))
}

/// Sets a case against its baseline, and keeps its figure for the cases that follow.
fn relate(record: &mut CaseRecord, case: &Case, headlines: &mut HashMap<String, Metric>) {
    headlines.extend(headline(record));
    if let Some((name, factor)) = &case.baseline
        && let Some(baseline) = headlines.get(name)
    {
        add_efficiency(record, baseline, *factor, *name == record.name);
    }
}
