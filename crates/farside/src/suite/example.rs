//! The part of a suite's summary that shows one pooled result of each step.

use super::steps::StepRecord;
use analysis::Dataset;
use analysis::output::cases;
use itertools::Itertools;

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
    let pooled = record.pooled_cases(dataset);
    let mut trusted = pooled.iter().filter_map(|case| Some((&case.id.name, case.estimate()?)));
    let example = if record.step.shows_last { trusted.next_back() } else { trusted.next() };
    let (name, estimate) = example?;

    let varies = |part: &&str| match part.split_once(':') {
        Some((key, _)) => !record.measured().map(|case| case.word(key)).all_equal(),
        None => false,
    };
    let varying_parameters = name.split('/').filter(varies).join(" ");
    let interval = if estimate.launches() == 1 && record.launches.len() > 1 {
        "one trusted launch".to_owned()
    } else {
        cases::interval(estimate).unwrap_or_default()
    };
    Some(vec![record.title(), varying_parameters, cases::value(estimate), interval])
}
