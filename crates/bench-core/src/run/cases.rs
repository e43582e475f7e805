//! This module loops over the cases of a plan, and decides whether a failed case ends the run.
//!
//! Only rank 0 holds the *records*, which are a case's entries in the result file. `emit` passes
//! each event to the watchdog, and on rank 0 also to the outputs. It can fail on rank 0 alone, so
//! the ranks share its outcome with `team.agree` before they go on.

use super::one_case::{PrepareCase, measure_case};
use super::{Event, Listener, StoppingRule};
use crate::measure::add_efficiency;
use crate::recovery::failures::mark_unmeasured;
use crate::{Case, Collective, ErrorKind, JobError, Rank, SharedError};
use results::{CaseRecord, Metric};
use std::collections::HashMap;

/// Runs `cases` in order, and returns whether it reached all of them. This is a collective call.
///
/// A failed case ends the run, unless it had wrong data and `--keep-going` was given. It is also an
/// error if every case was skipped. On rank 0, `resumed[i]` holds the records of case `i` if an earlier
/// launch finished it, and that case does not run again.
pub fn run_cases<'a>(
    rank: &Rank,
    cases: &'a [Case],
    resumed: &[Option<Vec<CaseRecord>>],
    prepare: &PrepareCase<'a>,
    mut rule: StoppingRule,
    emit: &mut Listener,
) -> Collective<bool> {
    let team = rank.team;
    let options = &cases[0].params.request.options;
    let is_supervised = options.under_supervisor.is_some();
    let is_resumed: Vec<bool> =
        team.broadcast_value(Some(resumed.iter().map(Option::is_some).collect()));
    let mut baselines = Baselines::default();
    let mut skips = Vec::new();

    for (index, case) in cases.iter().enumerate() {
        if is_resumed.get(index) == Some(&true) {
            let records = resumed.get(index).and_then(Option::as_deref).unwrap_or_default();
            for record in records {
                baselines.remember(record);
            }
            emit(Event::CaseRecalled(index, case, records))?;
            continue;
        }

        let mut records = if rank.is_root() { case.blank_records() } else { Vec::new() };
        team.agree(emit(Event::CaseBegins(index, case, &records)))?;
        let error = match measure_case(rank, case, prepare, &mut rule, &mut records, emit) {
            Ok(()) => None,
            // The library may be in any state. A local error aborts the job, and the supervisor then
            // runs the next case in a new launch.
            Err(JobError::Shared(SharedError(error)))
                if is_supervised && rank.is_root() && error.is_breakdown() =>
            {
                return Err(JobError::Local(error));
            }
            Err(JobError::Shared(SharedError(error))) => Some(error),
            Err(local_error) => return Err(local_error),
        };
        for record in &mut records {
            if let Some(error) = &error {
                mark_unmeasured(record, error);
            } else {
                baselines.remember(record);
                baselines.add_efficiency(record, case);
            }
        }

        // The case's own error takes precedence over an error in saving or printing its records.
        let should_continue = team.agree(emit(Event::CaseEnded(case, &records)));
        if let Some(error) = error {
            let error = SharedError(error.at(case.name()));
            match error.0.kind {
                ErrorKind::Unsupported => skips.push(error),
                ErrorKind::WrongData if options.keep_going => {}
                _ => return Err(error.into()),
            }
        }
        if !team.broadcast_value(Some(should_continue?)) {
            return Ok(false);
        }
    }

    if skips.len() == cases.len() {
        return Err(skips.swap_remove(0).into());
    }
    Ok(true)
}

/// The main metric of each case so far, by the case's name. A later case may use one as its baseline.
#[derive(Default)]
struct Baselines {
    metrics: HashMap<String, Metric>,
}

impl Baselines {
    fn remember(&mut self, record: &CaseRecord) {
        if let Some(metric) = record.headline_metric() {
            self.metrics.insert(record.name.clone(), metric.clone());
        }
    }

    /// Adds the metric `efficiency`, if the case names a baseline and that baseline was measured.
    fn add_efficiency(&self, record: &mut CaseRecord, case: &Case) {
        if let Some((name, factor)) = &case.baseline
            && let Some(baseline) = self.metrics.get(name)
        {
            let is_own_baseline = *name == record.name;
            add_efficiency(record, baseline, *factor, is_own_baseline);
        }
    }
}
