//! Makes a contender of each combination of the values of some axes.
//!
//! A *contender* is one of the things that are ranked, and an *axis* is a parameter such as `sync`.
//! Two cases are ranked against each other if their names differ only in those axes.

use super::contenders::Contender;
use crate::Dataset;
use crate::dataset::case_id::{self, PROGRAM_AXIS};
use crate::dataset::{CaseResults, Located, Setup};
use crate::grouping::grouped;
use crate::output::text;
use bench_core::{Error, Result};
use itertools::Itertools;
use results::Value;

pub struct AxisValues<'a> {
    pub contenders: Vec<Contender<'a>>,
    /// The axes that were asked for, and those that they imply.
    pub ignored_axes: Vec<&'a str>,
}

impl<'a> AxisValues<'a> {
    pub fn new(dataset: &'a Dataset, axes: &'a [String]) -> Result<Self> {
        axes.iter().try_for_each(|axis| check_axis(dataset, axis))?;
        let has_an_axis =
            |located: &Located| axes.iter().any(|axis| value_of(located.case, axis).is_some());
        let cases = dataset.cases().filter(has_an_axis).collect_vec();

        let mut naming_axes = axes.iter().map(String::as_str).collect_vec();
        let mut ignored_axes = naming_axes.clone();
        // A send has no `sync`, and nor has OpenSHMEM, which has `memory` in its place.
        let has_send = cases.iter().any(|located| located.case.word("op") == "send");
        if naming_axes.contains(&PROGRAM_AXIS) {
            naming_axes.extend(["sync", "memory"]);
        } else if naming_axes.contains(&"op") && has_send {
            naming_axes.push("sync");
        }
        // The methods of a halo exchange have distinct names in all programs.
        if naming_axes.contains(&"method") {
            ignored_axes.push(PROGRAM_AXIS);
        }
        let naming_axes = naming_axes.into_iter().unique().collect_vec();
        ignored_axes.extend(&naming_axes);

        let setup_name = distinguishing_fact(&cases);
        let name = |located: &Located| {
            let setup = setup_name.and_then(|fact| fact(located.setup)).unwrap_or_default();
            text::joined([&values_in_words(located.case, &naming_axes), setup], ", ")
        };
        let contender =
            |cases: Vec<_>| Contender { name: name(&cases[0]), cases, problems: Vec::new() };
        Ok(Self { contenders: grouped(cases, name).map(contender).collect(), ignored_axes })
    }
}

fn value_of(case: &CaseResults, axis: &str) -> Option<Value> {
    if axis == PROGRAM_AXIS {
        return case_id::program_of_common(&case.id.name).map(Value::from);
    }
    case.params.get(axis).cloned()
}

/// Such as `put/fence`. Among several values, a number or a flag needs its key to be understood.
fn values_in_words(case: &CaseResults, axes: &[&str]) -> String {
    let word = |axis: &&str| match value_of(case, axis)? {
        Value::Text(text) => Some(text),
        value if axes.len() == 1 => Some(value.to_string()),
        value => Some(format!("{axis}:{value}")),
    };
    axes.iter().filter_map(word).join("/")
}

type SetupFact = fn(&Setup) -> Option<&str>;

/// If sources, labels or libraries share a case, they stay apart. This returns the one that does so.
fn distinguishing_fact(cases: &[Located]) -> Option<SetupFact> {
    let facts: [SetupFact; 3] = [
        |setup| Some(setup.id.source.as_str()).filter(|source| !source.is_empty()),
        |setup| setup.id.given_name(),
        |setup| setup.id.library.as_deref(),
    ];
    facts.into_iter().find(|fact| {
        let values = cases.iter().map(|located| (&located.case.name, fact(located.setup)));
        !values.unique().map(|(name, _)| name).all_unique()
    })
}

fn check_axis(dataset: &Dataset, axis: &str) -> Result<()> {
    if axis == "size" {
        return Err(Error::usage("--by size: every ranking runs over sizes; name another axis"));
    }
    if dataset.cases().any(|located| value_of(located.case, axis).is_some()) {
        return Ok(());
    }
    if axis == PROGRAM_AXIS {
        return Err(Error::usage(
            "--by program: only latency, bw and halo can be ranked across programs",
        ));
    }
    let keys = dataset.cases().flat_map(|located| located.case.params.keys()).unique();
    let keys = text::one_line(&text::abridged(keys, 20));
    Err(Error::usage(format!("--by {axis}: no case has that axis, only {keys}")))
}
