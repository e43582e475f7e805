//! This module defines [`Search`], which is a benchmark that times nothing and chooses each case from
//! the outcomes of the earlier ones. The `check` command is one.

use super::SearchRunner;
use crate::{AnyAxis, Collective, Conclusion, Error, Measure, Options, Plan, Result};
use results::{CaseRecord, Metric, MetricName, Results, Sample};

/// Rank 0 calls this with the final results. The `failure` of the conclusion that it returns alone
/// decides the exit status, so a failed case need not fail the run.
pub type Conclude = Box<dyn FnOnce(&mut Results) -> Conclusion>;

/// The plan of a search has one placeholder case, which never runs. It tells the runtime what the
/// start-up must provide for all the cases of the search.
pub trait Search<R>: Sync {
    /// The options of the search. None of them may apply to the placeholder case.
    fn axes(&self) -> Vec<&'static dyn AnyAxis>;

    /// The names of the cases that the search begins with.
    fn list(&self, plan: &Plan) -> Result<Vec<String>>;

    /// Runs the search. This is a collective call, and only rank 0 returns `Some`.
    fn run(
        &self,
        plan: &Plan,
        runtime: &R,
        runner: &mut SearchRunner,
    ) -> Collective<Option<Conclude>>;

    /// Adds a conclusion to the results of a search that was interrupted. It runs no case.
    fn conclude_saved(&self, plan: &Plan, results: &mut Results) -> Result<()>;
}

/// Refuses the options that only apply to a timed benchmark.
pub(crate) fn refuse_sampling(options: &Options) -> Result<()> {
    for (option, is_given) in [
        ("--samples", options.samples.is_some()),
        ("--budget", options.budget.is_some()),
        ("--precision", options.precision.is_some()),
        ("--no-verify", options.no_verify),
    ] {
        if is_given {
            return Err(Error::usage(format!(
                "{option} does not apply to check, which only verifies data; leave the option out"
            )));
        }
    }
    Ok(())
}

/// The measure of a case that is only checked, and so has no metric.
pub struct NoMetric;

impl Measure for NoMetric {
    fn headline(&self) -> MetricName {
        MetricName::default()
    }

    fn main_metric(&self, _: &[Sample]) -> Metric {
        unreachable!("a search takes no samples")
    }

    fn add_metrics(&self, _: &mut CaseRecord) {}

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        Vec::new()
    }
}
