//! The part of a suite's summary that shows one pooled result of each step.

use super::steps::StepRecord;
use analysis::Dataset;
use analysis::dataset::{Estimate, Setup};
use analysis::output::cases;
use itertools::Itertools;
use results::manifest::SUITE_MANIFEST;
use std::collections::HashMap;
use std::path::Path;

/// A table with one case of each step that has a value which can be trusted.
pub fn table(records: &[StepRecord], dataset: &Dataset) -> Option<String> {
    let rows = records.iter().filter_map(|record| row(record, dataset)).collect_vec();
    if rows.is_empty() {
        return None;
    }
    let has_several_launches = records.iter().any(|record| record.launches.len() > 1);
    let interval = if has_several_launches { "Across launches" } else { "Within the launch" };
    Some(analysis::output::table::table(&["Step", "Example", ">Median", interval], rows))
}

fn row(record: &StepRecord, dataset: &Dataset) -> Option<Vec<String>> {
    let estimates = estimates_of_step(record, dataset);
    let names = record.measured().map(|case| case.name.as_str()).unique();
    let mut trusted = names.filter(|name| estimates.contains_key(name));
    let name = if record.step.shows_last { trusted.last()? } else { trusted.next()? };

    let varies = |part: &&str| match part.split_once(':') {
        Some((key, _)) => !record.measured().map(|case| case.word(key)).all_equal(),
        None => false,
    };
    let varying_parameters = name.split('/').filter(varies).join(" ");
    let estimate = estimates[name];
    let interval = if estimate.launches() == 1 && record.launches.len() > 1 {
        "one trusted launch".to_owned()
    } else {
        cases::interval(estimate).unwrap_or_default()
    };
    Some(vec![record.title(), varying_parameters, cases::value(estimate), interval])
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
