//! This module takes one case through its phases: prepare, check, warm up, sample, check again and
//! finish.
//!
//! The *workload* is the case with its buffers and connections ready. `records` are the case's
//! entries in the result file. `emit` tells the watchdog which phase begins, and gives it an
//! *allowance*, which is the time that the phase may add to the time-out.

use super::annotate::annotate;
use super::sampling::{self, StoppingRule};
use super::{Event, Listener};
use crate::axes::PLACEMENT;
use crate::clock::{Clock, real_seconds};
use crate::recovery::heartbeat::Allowance;
use crate::{Case, Checked, Collective, Error, Observations, Rank, Result, SharedError, Team};
use crate::{Topology, Work, Workers, Workload};
use results::CaseRecord;

/// The start of the description of wrong data that appeared during the samples or after them.
const FAILED_LATER: &str = "the check passed before sampling and failed later";

/// A benchmark's `prepare` function, with its runtime already bound.
pub type PrepareCase<'a> =
    dyn Fn(&'a Case, &mut Workers) -> Collective<Box<dyn Workload + 'a>> + 'a;

/// The clock for the check that follows the samples. That check runs the timed loop, but needs no
/// times. Because it does not read the real clock, a trace of the calls still ends with the last sample.
struct FrozenClock;

impl Clock for FrozenClock {
    fn now(&self) -> u64 {
        0
    }
}

/// Runs one case and fills `records`, which is empty except on rank 0. This is a collective call.
pub fn measure_case<'a>(
    rank: &Rank,
    case: &'a Case,
    prepare: &PrepareCase<'a>,
    rule: &mut StoppingRule,
    records: &mut [CaseRecord],
    emit: &mut Listener,
) -> Collective<()> {
    let team = rank.team;
    let allowance = Allowance::for_work(case.slowest_iteration, 1, true);

    emit(Event::Phase("prepare", allowance))?;
    let own_topology = topology_for_case(rank, case)?;
    let rank = &Rank { topology: own_topology.as_ref().unwrap_or(rank.topology), ..*rank };
    let untimed_rank = &Rank { clock: &FrozenClock, ..*rank };
    let workers = &mut team.agree(start_workers(rank, case))?;
    let mut workload = prepare(case, workers)?;

    emit(Event::Phase("check", allowance))?;
    let check_start = real_seconds();
    let checked = if rank.verify { workload.check(workers)? } else { Checked::default() };
    // Wrong data is returned only after `finish`, which must run to free the workload.
    let first_check = agree_on_check(team, &checked);
    let mut second_check = Ok(Work::default());
    let mut warm_up_work = Work::default();

    if first_check.is_ok() {
        // A check makes the same calls as an iteration, so it shows how slow an iteration may be.
        let slowest_iteration = case.slowest_iteration.max(real_seconds() - check_start);
        emit(Event::Phase("warm-up", allowance))?;
        let tuning_work = workload.tune(workers)?;
        warm_up_work += team.total_work(tuning_work);
        warm_up_work += sampling::sample(
            case,
            rule,
            slowest_iteration,
            &mut *workload,
            workers,
            records,
            emit,
        )?;

        if rank.verify {
            emit(Event::Phase("check", allowance))?;
            workers.rank = untimed_rank;
            let mut checked = workload.check_after_sampling(workers)?;
            workers.rank = rank;
            checked.fault = checked.fault.map(|fault| format!("{FAILED_LATER}: {fault}"));
            second_check = agree_on_check(team, &checked);
        }
    }

    emit(Event::Phase("finish", allowance))?;
    let observations = workload.finish(workers)?;
    let final_check = agree_on_check(team, &observations.checked);
    let observations = Observations::of_all_ranks(team, observations);
    let check_work: Work = [first_check?, second_check?, final_check?].into_iter().sum();

    for record in records {
        annotate(record, case, rank, &observations);
        // If a case fills several records, its untimed work cannot be divided among them.
        if record.name == case.name() {
            record.untimed.insert("check".to_owned(), check_work.into());
            record.untimed.insert("warmup".to_owned(), warm_up_work.into());
        }
    }
    Ok(())
}

/// The placement that the case asks for with `--placement`, or `None` if it uses that of the run.
fn topology_for_case(rank: &Rank, case: &Case) -> Result<Option<Topology>, SharedError> {
    let Some(distance) = case.params.find(&PLACEMENT) else { return Ok(None) };
    if case.skip.is_some() {
        return Ok(None);
    }
    rank.topology.with_pairs_at(rank.team, distance, case.threads).map(Some)
}

fn start_workers<'a>(rank: &'a Rank<'a>, case: &Case) -> Result<Workers<'a>> {
    match &case.skip {
        Some(reason) => Err(Error::unsupported(reason)),
        None => Workers::new(rank, case.threads),
    }
}

/// Fails on every rank if any rank saw wrong data. Otherwise it returns the work that all ranks did
/// in the check.
fn agree_on_check(team: &dyn Team, checked: &Checked) -> Result<Work, SharedError> {
    match team.first(checked.fault.clone()) {
        Some((rank, fault)) => Err(SharedError(wrong_data_on(rank, &fault))),
        None => Ok(team.total_work(checked.work)),
    }
}

pub(super) fn wrong_data_on(rank: usize, fault: &str) -> Error {
    Error::wrong_data(format!("wrong data on rank {rank}: {fault}"))
}
