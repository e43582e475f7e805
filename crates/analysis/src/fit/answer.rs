//! Groups the cases of a dataset into curves, and holds the fits of all of them.

use super::curve::{Curve, modelled_metric};
use crate::Dataset;
use crate::dataset::{Basis, CaseResults, Located, case_id};
use crate::grouping::grouped;
use crate::output::text;
use bench_core::{Error, Result};
use indexmap::IndexSet;
use itertools::Itertools;
use serde::Serialize;
use std::collections::HashSet;

const METHOD: &str = "The model of each range is time = latency + size / bandwidth. It is fitted \
    to the medians of the launches by least relative error, and neither term may be negative. The \
    half-performance size is the latency times the bandwidth. A percentage after a value is its 95% \
    margin from the scatter round the line, which does not cover the variation between launches. A \
    dash means that the sizes of the range do not determine the value.";

/// The whole answer. Its JSON form is a published format: fields may be added, and none may change.
#[derive(Serialize)]
pub struct Fit {
    schema: &'static str,
    /// Every curve, whether it could be fitted or not.
    pub curves: Vec<Curve>,
    /// The benchmarks that do not measure the time of a message against its size.
    pub other_benchmarks: IndexSet<String>,
    /// The launches that did not complete or left no file, each with the cause.
    pub incomplete: Vec<String>,
    pub basis: Basis,
    pub method: &'static str,
    #[serde(skip)]
    has_several_setups: bool,
}

impl Fit {
    pub fn new(dataset: &Dataset) -> Self {
        let mut curves = Vec::new();
        let mut other_benchmarks = IndexSet::new();
        let mut cases_of_curves = Vec::new();
        for setup in &dataset.setups {
            let mut sized_cases = Vec::new();
            for case in &setup.cases {
                if let Some(size) = message_size(case) {
                    sized_cases.push((size, case));
                } else {
                    other_benchmarks.insert(case.benchmark());
                }
            }
            for cases in grouped(sized_cases, |(_, case)| case_id::without_size(&case.name)) {
                let (_, first) = cases[0];
                if measures_something_else(&cases) {
                    other_benchmarks.insert(first.benchmark());
                    continue;
                }
                cases_of_curves.extend(cases.iter().map(|(_, case)| Located { setup, case }));
                curves.push(Curve::new(case_id::without_size(&first.name), setup, cases));
            }
        }
        // A benchmark may have both sweeps and cases without a size.
        let modelled: HashSet<&str> =
            cases_of_curves.iter().map(|located| located.case.benchmark()).collect();
        other_benchmarks.retain(|benchmark| !modelled.contains(benchmark));
        let incomplete = dataset.problems().filter(|problem| problem.affects_results());
        Self {
            schema: "farside-fit/1",
            has_several_setups: !curves.iter().map(|curve| &curve.setup).all_equal(),
            curves,
            other_benchmarks: other_benchmarks.into_iter().map(str::to_owned).collect(),
            incomplete: incomplete.map(|problem| problem.message.clone()).collect(),
            basis: Basis::of(cases_of_curves),
            method: METHOD,
        }
    }

    /// Returns an error if the results give neither a model nor a gap between messages.
    pub fn require_answer(&self) -> Result<()> {
        if self.curves.iter().any(|curve| curve.is_fitted() || curve.gap.is_some()) {
            return Ok(());
        }
        let message = match self.curves.first() {
            Some(Curve { name, reason: Some(reason), .. }) => {
                format!("no curve can be fitted; for {name}, {reason}")
            }
            _ => "these results have no latency, bandwidth or rate against the message size; run \
                  latency, bw or rate with several --sizes"
                .to_owned(),
        };
        Err(Error::usage(text::one_line(&message)))
    }

    /// The name of a curve, with its set-up if the curves have several.
    pub(crate) fn title_of(&self, curve: &Curve) -> String {
        if self.has_several_setups {
            format!("{} [{}]", curve.name, curve.setup)
        } else {
            curve.name.clone()
        }
    }
}

/// The size of a case's messages, if the case can be part of a sweep over sizes.
fn message_size(case: &CaseResults) -> Option<u64> {
    // `links` has one size for each pair of ranks, and the cases of `check` are not timed.
    let benchmark = case.benchmark();
    if benchmark == case_id::LINKS || case_id::is_check(benchmark) {
        return None;
    }
    case_id::count(&case_id::params_in(&case.name), "size")
}

/// Whether the cases have values, but none that is the time or the rate of messages. Cases without
/// any value stay a curve, so that the answer says what became of them.
fn measures_something_else(cases: &[(u64, &CaseResults)]) -> bool {
    let mut estimates = cases.iter().filter_map(|(_, case)| case.estimate()).peekable();
    estimates.peek().is_some() && estimates.all(|estimate| modelled_metric(estimate).is_none())
}
