//! A benchmark that times nothing, and whose cases are not known in advance.

use crate::run::Trials;
use crate::{AnyAxis, Collective, Conclusion, Error, Measure, Options, Plan, Result};
use results::{CaseRecord, Metric, MetricName, Results, Sample};

/// Rank 0's last word on the results. Its `failure` alone decides the exit status.
pub type Conclude = Box<dyn FnOnce(&mut Results) -> Conclusion>;

/// The plan of a search has one case, which never runs and stands for all: it tells the runtime
/// what start-up must provide.
pub trait Search<R>: Sync {
    /// Its options. None of them may apply to the plan's case.
    fn axes(&self) -> Vec<&'static dyn AnyAxis>;

    /// The names of the cases that it begins with.
    fn list(&self, plan: &Plan) -> Result<Vec<String>>;

    /// Collective. Only rank 0 gets a value.
    fn run(&self, plan: &Plan, runtime: &R, trials: &mut Trials) -> Collective<Option<Conclude>>;
}

pub(crate) fn refuse_sampling(options: &Options) -> Result<()> {
    let given = [
        ("samples", options.samples.is_some()),
        ("budget", options.budget.is_some()),
        ("precision", options.precision.is_some()),
        ("no-verify", options.no_verify),
    ];
    given.iter().find(|(_, is_given)| *is_given).map_or(Ok(()), |(option, _)| {
        Err(Error::usage(format!("--{option} does not apply to check, which times nothing")))
    })
}

/// The measure of a case that has no figure.
pub struct NoFigure;

impl Measure for NoFigure {
    fn headline(&self) -> MetricName {
        MetricName::default()
    }

    fn figure(&self, _: &[Sample]) -> Metric {
        unreachable!("a search takes no samples")
    }

    fn add_figures(&self, _: &mut CaseRecord) {}

    fn columns(&self) -> Vec<(&'static str, MetricName)> {
        Vec::new()
    }
}
