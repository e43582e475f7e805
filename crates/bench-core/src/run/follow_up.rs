//! This module lets a benchmark measure more once it has seen its results, for example to retest an
//! outlier.

use super::cases::run_cases;
use super::{Event, StoppingRule};
use crate::output::journal;
use crate::recovery::heartbeat::Allowance;
use crate::recovery::{failures, watchdog};
use crate::{Case, Collective, Plan, Rank, Workers, Workload};
use results::{CaseRecord, Results};

/// Allocates the buffers and connections of a case on the runtime `R`. To skip the case, all ranks
/// return `Error::unsupported` as a shared error.
pub type Prepare<R> =
    for<'a> fn(&'a Case, &'a R, &mut Workers) -> Collective<Box<dyn Workload + 'a>>;

/// A job that has run all its planned cases, and can measure further ones.
pub struct FollowUp<'a, R> {
    pub plan: &'a Plan,
    pub rank: &'a Rank<'a>,
    pub(crate) runtime: &'a R,
    pub(crate) prepare: Prepare<R>,
}

impl<R> FollowUp<'_, R> {
    /// On rank 0, calls `change` with the results so far. Other ranks get `None`.
    pub fn with_results<T>(&self, change: impl FnOnce(&mut Results) -> T) -> Option<T> {
        self.rank.heartbeat.enter_with("follow-up", Allowance::PRINTING);
        if self.rank.is_root() { journal::with_results(change) } else { None }
    }

    /// Checks and samples one more case. This is a collective call, and only rank 0 gets the records.
    /// They are neither printed nor saved, so a result file always has just the cases of the plan.
    pub fn measure(&self, case: &Case) -> Collective<Vec<CaseRecord>> {
        let mut records = Vec::new();
        let mut keep_records = |event: Event| {
            watchdog::handle_event(self.rank.heartbeat, event);
            if let Event::CaseEnded(_, ended) = event {
                records = ended.to_vec();
            }
            Ok(true)
        };
        let prepare = &|case, workers: &mut Workers| (self.prepare)(case, self.runtime, workers);
        let rule = StoppingRule::of(self.plan);
        run_cases(self.rank, std::slice::from_ref(case), &[], prepare, rule, &mut keep_records)?;

        // Under `--keep-going`, wrong data does not end the loop, and shows only in the records.
        let outcome = match failures::of_run(&records, None) {
            Some(error) => Err(error),
            None => Ok(records),
        };
        Ok(self.rank.team.agree(outcome)?)
    }
}
