//! This module runs the cases of a search one at a time. They are checked and logged, but not timed.
//!
//! A *search*, such as `check`, chooses each case from the outcomes of the earlier ones. Its cases
//! may crash or hang the library, so each is logged before it runs. The supervising `farside`
//! process can then record the failure, and launch the job again.

use super::one_case::wrong_data_on;
use super::{Event, Listener};
use crate::plan::HostMemory;
use crate::recovery::failures::mark_unmeasured;
use crate::recovery::heartbeat::Allowance;
use crate::{
    Case, Collective, Error, ErrorKind, JobError, Observations, Rank, Result, SharedError, Workers,
};
use results::{CaseRecord, Values, Verified};
use std::time::Duration;

/// The default of `--timeout` if all ranks are on one host and each has a CPU. It is short because a
/// case is only a few calls, and a search may meet many hangs.
const LOCAL_TIMEOUT: Duration = Duration::from_secs(1);

/// The default of `--timeout` across hosts, or if ranks share CPUs.
const SLOW_TIMEOUT: Duration = Duration::from_secs(5);

/// Runs the cases that a search chooses.
pub struct SearchRunner<'a, 'listener> {
    pub rank: &'a Rank<'a>,
    /// On rank 0, the records from earlier launches. Their cases must not run again.
    pub earlier: Vec<CaseRecord>,
    pub(crate) emit: &'a mut Listener<'listener>,
}

impl SearchRunner<'_, '_> {
    /// Logs the case, and calls `check` to look for wrong data. The case may stall for
    /// `timeout_factor` times the time-out. This is a collective call, and only rank 0 gets the record.
    pub fn run(
        &mut self,
        case: &Case,
        timeout_factor: u32,
        check: impl FnOnce(&mut Workers) -> Collective<Observations>,
    ) -> Collective<Option<CaseRecord>> {
        let team = self.rank.team;
        let is_root = self.rank.is_root();
        let is_supervised = case.params.request.options.under_supervisor.is_some();
        let mut records = if is_root { case.blank_records() } else { Vec::new() };
        team.agree((self.emit)(Event::CaseBegins(0, case, &records)))?;
        let allowance = self.allowance(case, timeout_factor);
        (self.emit)(Event::Phase("check", allowance))?;

        match self.start_workers(case).and_then(|mut workers| check(&mut workers)) {
            Ok(observations) => {
                let details = observations.details;
                let own_failure = observations.checked.fault.map(|fault| (fault, details.clone()));
                let failure = team.first(own_failure);
                for record in &mut records {
                    record.details.extend(details.clone());
                    record_outcome(record, failure.as_ref());
                }
            }
            Err(JobError::Shared(SharedError(skip))) if skip.kind == ErrorKind::Unsupported => {
                for record in &mut records {
                    mark_unmeasured(record, &skip);
                }
            }
            // The library may be in any state. A local error aborts the job, and the supervisor then
            // runs the next case in a new launch.
            Err(error) if is_root && is_supervised => {
                return Err(JobError::Local(error.error().clone()));
            }
            Err(error) => return Err(error),
        }
        team.agree((self.emit)(Event::CaseEnded(case, &records)))?;
        Ok(records.pop())
    }

    /// Logs a case that did not run in this job, with its details or its error. Only rank 0 calls this.
    pub fn record(&mut self, case: &Case, outcome: Result<Values>) -> Result<CaseRecord> {
        let mut records = case.blank_records();
        (self.emit)(Event::CaseBegins(0, case, &records))?;
        let record = &mut records[0];
        match outcome {
            Ok(details) => {
                record.verified = Verified::Passed;
                record.details = details;
            }
            Err(error) => mark_unmeasured(record, &error),
        }
        (self.emit)(Event::CaseEnded(case, &records))?;
        Ok(records.remove(0))
    }

    fn allowance(&self, case: &Case, timeout_factor: u32) -> Allowance {
        let topology = self.rank.topology;
        let is_fast = topology.threads_per_rank() > 0 && topology.is_single_host();
        let default_timeout = if is_fast { LOCAL_TIMEOUT } else { SLOW_TIMEOUT };
        let timeout = case.params.request.options.timeout.unwrap_or(default_timeout);
        Allowance {
            timeout: Some(timeout * timeout_factor),
            ..Allowance::for_work(case.slowest_iteration, 1, false).with_set_up()
        }
    }

    fn start_workers(&self, case: &Case) -> Collective<Workers<'_>> {
        let workers = match self.skip_reason(case) {
            Some(reason) => Err(Error::unsupported(reason)),
            None => Workers::new(self.rank, case.threads),
        };
        Ok(self.rank.team.agree(workers)?)
    }

    fn skip_reason(&self, case: &Case) -> Option<String> {
        // Reading the host's limits takes time, so it is avoided if the case declares no memory.
        if case.skip.is_some() || case.allocations.is_empty() {
            return case.skip.clone();
        }
        let memory = HostMemory::read(self.rank.team.rank(), self.rank.topology.local_ranks());
        let fits = memory.require_room(case);
        fits.err().map(|error| error.message)
    }
}

/// Marks the record as passed, or as failed with the report of the lowest rank that saw wrong data.
fn record_outcome(record: &mut CaseRecord, failure: Option<&(usize, (String, Values))>) {
    record.verified = Verified::Passed;
    if let Some((rank, (fault, details))) = failure {
        mark_unmeasured(record, &wrong_data_on(*rank, fault));
        record.details.extend(details.clone());
    }
}
