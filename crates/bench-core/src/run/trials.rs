//! Cases that time nothing, for a benchmark that chooses each from what the earlier ones showed.

use super::{Event, Listener};
use crate::recovery::failures::strip;
use crate::recovery::heartbeat::Allowance;
use crate::{Case, Collective, Error, ErrorKind, JobError, Observations, Rank, SharedError};
use crate::{Workers, plan::preflight};
use results::{CaseRecord, Verified};
use std::time::Duration;

/// The seconds of `--timeout` unless it is given: on one host where each rank has a CPU, and
/// elsewhere. A case is a few calls, and a search may meet many hangs.
const TIMEOUTS: [u64; 2] = [1, 5];

pub struct Trials<'a, 'emit> {
    pub rank: &'a Rank<'a>,
    /// On rank 0, the cases of earlier launches. They stand, and must not run again.
    pub earlier: Vec<CaseRecord>,
    pub(crate) emit: &'a mut Listener<'emit>,
}

impl Trials<'_, '_> {
    /// Collective. Logs the case, lets `check` look for wrong data, and gives rank 0 the record.
    pub fn run(
        &mut self,
        case: &Case,
        check: impl FnOnce(&mut Workers) -> Collective<Observations>,
    ) -> Collective<Option<CaseRecord>> {
        let (team, options) = (self.rank.team, &case.params.request.options);
        let mut records = if team.rank() == 0 { case.blank_records() } else { Vec::new() };
        team.agree((self.emit)(Event::CaseBegins(0, case, &records)))?;
        let topology = self.rank.topology;
        let is_slow =
            topology.threads_per_rank() == 0 || topology.local_ranks().count() < team.size();
        let timeout = options.timeout.or(Some(Duration::from_secs(TIMEOUTS[usize::from(is_slow)])));
        let allowance =
            Allowance { timeout, ..Allowance::for_work(case.slowest_iteration, 1, false) };
        (self.emit)(Event::Phase("check", allowance))?;
        match self.prepare(case).and_then(|mut workers| check(&mut workers)) {
            Ok(observed) => {
                let all = team.collect(&observed);
                records.iter_mut().for_each(|record| judge(record, all.clone()));
            }
            Err(JobError::Shared(SharedError(skip))) if skip.kind == ErrorKind::Unsupported => {
                records.iter_mut().for_each(|record| strip(record, &skip));
            }
            // The library may be in any state, so the next case gets a launch of its own.
            Err(error) if team.rank() == 0 && options.under_supervisor.is_some() => {
                return Err(error.error().clone().into());
            }
            Err(error) => return Err(error),
        }
        team.agree((self.emit)(Event::CaseEnded(case, &records)))?;
        Ok(records.pop())
    }

    fn prepare(&self, case: &Case) -> Collective<Workers<'_>> {
        let (Rank { team, topology, .. }, skip) = (self.rank, Error::unsupported);
        let obstacle = case.skip.clone().or_else(|| {
            let local_ranks = Vec::from_iter(topology.local_ranks());
            preflight::memory_for(case, team.rank(), &local_ranks).err().map(|it| it.message)
        });
        let workers =
            obstacle.map_or_else(|| Workers::new(self.rank, case.threads), |it| Err(skip(it)));
        Ok(team.agree(workers)?)
    }
}

/// The lowest rank that saw wrong data has the word.
fn judge(record: &mut CaseRecord, ranks: Vec<Observations>) {
    record.verified = Verified::Passed;
    let mut faults = ranks.into_iter().enumerate().filter_map(|(rank, observed)| {
        Some((format!("wrong data on rank {rank}: {}", observed.checked.fault?), observed.details))
    });
    if let Some((fault, details)) = faults.next() {
        strip(record, &Error::wrong_data(fault));
        record.details.extend(details);
    }
}
