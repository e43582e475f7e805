//! Chooses the one result that the summary shows for a step.

use super::steps::StepRecord;
use analysis::Dataset;
use analysis::dataset::{Estimate, Setup};
use analysis::output::cases;
use itertools::Itertools;
use results::manifest::SUITE_MANIFEST;
use std::collections::HashMap;
use std::path::Path;

#[derive(Default)]
pub struct Example {
    /// The parameters that tell its case from the step's other cases.
    pub case: String,
    /// The pooled value, with the interval across launches if there are several.
    pub value: String,
}

impl Example {
    /// Returns `None` if no case of the step has a value that can be trusted.
    pub fn of(record: &StepRecord, dataset: &Dataset) -> Option<Self> {
        let estimates = estimates_of_step(record, dataset);
        let names = record.measured().map(|case| case.name.as_str()).unique();
        let mut trusted = names.filter(|name| estimates.contains_key(name));
        let name = if record.step.shows_last { trusted.last()? } else { trusted.next()? };

        let estimate = estimates[name];
        let mut value = cases::value(estimate);
        if estimate.launches() > 1
            && let Some(interval) = cases::interval(estimate)
        {
            value += &format!(" ({interval})");
        }
        let varies = |part: &&str| match part.split_once(':') {
            Some((key, _)) => !record.measured().map(|case| case.word(key)).all_equal(),
            None => false,
        };
        Some(Self { case: name.split('/').filter(varies).join(" "), value })
    }
}

/// The estimates in the set-ups that the step's launches belong to, by the name of their case.
fn estimates_of_step<'a>(
    record: &StepRecord,
    dataset: &'a Dataset,
) -> HashMap<&'a str, &'a Estimate> {
    let step_in_manifest = Path::new(SUITE_MANIFEST).join(record.title());
    let has_step = |setup: &&Setup| {
        let mut steps = setup.launches.iter().filter_map(|it| it.origin.planned_step.as_ref());
        steps.any(|step| step.ends_with(&step_in_manifest))
    };
    let mut estimates = HashMap::new();
    for case in dataset.setups.iter().filter(has_step).flat_map(|setup| &setup.cases) {
        if let Some(estimate) = case.estimate() {
            estimates.entry(case.id.name.as_str()).or_insert(estimate);
        }
    }
    estimates
}
