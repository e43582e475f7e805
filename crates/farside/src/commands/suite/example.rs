//! This module chooses the one case that represents a step in the suite's summary.
//!
//! A *step* is one benchmark command of the suite. Its *pooled* cases have the median of its
//! launches as their value.

use analysis::dataset::CaseResults;
use analysis::output::cases;
use itertools::Itertools;
use launch::suite::StepRecord;
use results::units::{plural, size};

/// The cells that a step's example case fills in the summary.
#[derive(Default)]
pub struct Example {
    pub median: String,
    pub interval: String,
    /// The parameters that distinguish the case from the step's other cases.
    pub description: String,
}

impl Example {
    /// Takes the first of the `pooled` cases that has a trusted value, or the last one if the step
    /// has `shows_last`.
    pub fn of(record: &StepRecord, pooled: &[&CaseResults]) -> Self {
        if is_gin_without_gpu(record) {
            return Self { description: "CPU only, not GIN".to_owned(), ..Self::default() };
        }
        let mut trusted = pooled.iter().filter_map(|case| Some((case, case.estimate()?)));
        let chosen = if record.step.shows_last { trusted.next_back() } else { trusted.next() };
        let Some((case, estimate)) = chosen else {
            let description = if pooled.is_empty() { "" } else { "no trusted value" };
            return Self { description: description.to_owned(), ..Self::default() };
        };
        let interval = if estimate.launches() == 1 && record.launches.len() > 1 {
            "1 launch only".to_owned()
        } else {
            cases::interval(estimate).unwrap_or_default()
        };
        Self { median: cases::value(estimate), interval, description: describe(record, case) }
    }
}

/// Whether `gin-bench` fell back to its CPU back end. That back end times copies through shared
/// memory, which a reader would mistake for a GPU result. A user who names it gets its value.
pub fn is_gin_without_gpu(record: &StepRecord) -> bool {
    let Ok(line) = &record.line else { return false };
    let names_backend =
        line.program.words.iter().any(|word| word.to_string_lossy().starts_with("--backend"));
    record.step.program == "gin-bench"
        && !names_backend
        && record.measured().any(|case| case.backend == "host")
}

/// Lists the parameters that vary within the step, such as `put, 8 B`.
fn describe(record: &StepRecord, case: &CaseResults) -> String {
    let mut parts = Vec::new();
    for parameter in case.id.name.split('/') {
        let Some((key, value)) = parameter.split_once(':') else { continue };
        if !record.measured().map(|other| other.param_text(key)).all_equal() {
            parts.push(describe_parameter(key, value));
        }
    }
    if let Some(pairs @ 2..) = case.count("pairs")
        && case.count("active_ranks").is_none()
    {
        parts.push(format!("{pairs} pairs together"));
    }
    parts.join(", ")
}

fn describe_parameter(key: &str, value: &str) -> String {
    let Ok(number) = value.parse::<u64>() else { return value.to_owned() };
    match key {
        "size" => size(number),
        // GUPS counts its table in words of 8 bytes.
        "data" => size(8 * number),
        "threads" => plural(number as usize, "thread"),
        "ranks" | "active_ranks" => plural(number as usize, "rank"),
        _ => format!("{key} {number}"),
    }
}
