//! Further measurements that depend on a run's results, such as a second look at an outlier.

use crate::output::journal;
use crate::recovery::heartbeat::Allowance;
use crate::run::{Event, StoppingRule, run_cases};
use crate::{
    Case, Collective, Plan, Rank, Workers, Workload, recovery::failures, recovery::watchdog,
};
use results::{CaseRecord, Results};

/// Allocates and connects for a case, on runtime `R`. A shared `Error::unsupported` skips it.
pub type Prepare<R> =
    for<'a> fn(&'a Case, &'a R, &mut Workers) -> Collective<Box<dyn Workload + 'a>>;

/// A job whose planned cases have all been reached.
pub struct FollowUp<'a, R> {
    pub plan: &'a Plan,
    pub rank: &'a Rank<'a>,
    pub(crate) runtime: &'a R,
    pub(crate) prepare: Prepare<R>,
}

impl<R> FollowUp<'_, R> {
    /// Works on the results on rank 0, and does nothing elsewhere.
    pub fn with_results<T>(&self, change: impl FnOnce(&mut Results) -> T) -> Option<T> {
        self.rank.heartbeat.enter_with("follow-up", Allowance::PRINTING);
        if self.rank.team.rank() == 0 { journal::with_results(change) } else { None }
    }

    /// Collective: checks and samples a case like any other, and gives rank 0 its records. They
    /// are neither printed nor saved, so a run's cases are always those of its plan.
    pub fn measure(&self, case: &Case) -> Collective<Vec<CaseRecord>> {
        let mut records = Vec::new();
        let mut keep = |event: Event| {
            watchdog::on(self.rank.heartbeat, event);
            if let Event::CaseEnded(_, ended) = event {
                records = ended.to_vec();
            }
            Ok(true)
        };
        let prepare = &|case, workers: &mut Workers| (self.prepare)(case, self.runtime, workers);
        let (cases, rule) = (std::slice::from_ref(case), StoppingRule::of(self.plan));
        run_cases(self.rank, cases, &[], prepare, rule, &mut keep)?;
        // Under --keep-going, wrong data is only in the records.
        Ok(self.rank.team.agree(failures::of_run(&records, None).map_or(Ok(records), Err))?)
    }
}
