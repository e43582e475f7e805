//! This module holds a dimension whose values have been replaced by their indices, so that the
//! search can treat all dimensions alike.
//!
//! A *dimension* is one parameter of a test case, such as the operation. The *default selection* is
//! the set of cases that runs without `--full`.

use super::points::{MAX_VALUES, ValueSet};
use bench_core::{Error, Params, Result};

type ReadValue = dyn Fn(&Params) -> u8;
type WriteValue = dyn Fn(&Params, u8) -> Params;

/// How thoroughly the default selection tests a value. A value that is given on the command line
/// always has `Full` coverage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coverage {
    /// The value is tested in all pairs, and in the larger combinations that the rules ask for.
    Full,
    /// The value is slow or seldom reveals a bug, so it is tested in pairs only.
    PairsOnly,
    /// The value is very slow, so it is tested in a few cases that are otherwise the default case.
    Isolated,
    /// The value is not selected. The search still uses it to find the extent of a bug.
    Unselected,
}

/// A named set of values that are likely to fail together, such as "unsigned integers".
pub struct ValueClass {
    pub name: &'static str,
    pub members: ValueSet,
}

pub struct IndexedDimension {
    pub key: &'static str,
    /// Each value as it is spelled on the command line and in case names.
    pub spellings: Vec<String>,
    /// Each value as it is spelled in a finding's title.
    pub labels: Vec<String>,
    pub phrase: &'static str,
    pub classes: Vec<ValueClass>,
    pub is_ordered: bool,
    pub default: u8,
    /// The values that were given on the command line, if the option was used.
    pub given: Option<Vec<String>>,
    pub(super) coverage: Vec<Coverage>,
    pub(super) read_value: Box<ReadValue>,
    pub(super) write_value: Box<WriteValue>,
}

impl IndexedDimension {
    pub fn value_count(&self) -> usize {
        self.spellings.len().min(MAX_VALUES)
    }

    pub fn all_values(&self) -> ValueSet {
        (0..self.value_count() as u8).collect()
    }

    /// Returns the command-line option, such as `--window-kind`.
    pub fn option(&self) -> String {
        format!("--{}", self.key.replace('_', "-"))
    }

    pub fn find_value(&self, spelling: &str) -> Option<u8> {
        let is_match = |&value: &u8| self.spellings[value as usize].eq_ignore_ascii_case(spelling);
        self.all_values().iter().find(is_match)
    }

    /// Whether the command line left out some of the dimension's values.
    pub fn is_narrowed(&self, defaults_only: bool) -> bool {
        self.requested_values(defaults_only).is_ok_and(|values| values != self.all_values())
    }

    pub fn cover_all_values(&mut self) {
        self.coverage.fill(Coverage::Full);
    }

    /// Returns the values that have one of the given levels of coverage.
    pub fn values_with(&self, levels: &[Coverage]) -> ValueSet {
        let coverage_of = |value: u8| {
            if self.given.is_some() { Coverage::Full } else { self.coverage[value as usize] }
        };
        self.all_values().iter().filter(|&value| levels.contains(&coverage_of(value))).collect()
    }

    /// Returns the values that the command line allows. With `defaults_only`, a dimension whose
    /// option was not used has only its default value.
    pub(super) fn requested_values(&self, defaults_only: bool) -> Result<ValueSet> {
        match &self.given {
            Some(given) => given.iter().map(|spelling| self.parse_value(spelling)).collect(),
            None if defaults_only => Ok(ValueSet::only(self.default)),
            None => Ok(self.all_values()),
        }
    }

    fn parse_value(&self, spelling: &str) -> Result<u8> {
        self.find_value(spelling).ok_or_else(|| {
            let option = self.option();
            let count = self.value_count();
            let first = &self.spellings[0];
            let last = &self.spellings[count - 1];
            Error::usage(format!(
                "check does not support {option} {spelling}; choose among the option's {count} \
                 values, {first} to {last}"
            ))
        })
    }
}
