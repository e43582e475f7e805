//! This module writes the title of a finding, such as "MPI_Put under MPI_Win_flush_all, with a struct
//! target type".
//!
//! A finding reports one bug, or a group of related bugs. A bug's `title_region` has the failing
//! values of each dimension that the title names. The bugs of a group differ in their *trigger*,
//! such as a derived origin type in one and a derived target type in another. A *class* is a named
//! set of values, such as "unsigned integers".

use super::group::{BugGroup, ReportedBug};
use crate::search::Certainty;
use crate::space::{IndexedDimension, OP, TEST, ValueSet};
use itertools::Itertools;

/// A longer list of values is shortened, unless it is a list of operations.
const MAX_LISTED_VALUES: usize = 4;

const UNFINISHED: &str = "(the search stopped before it had found the conditions)";

/// The role of a list of values in the title.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The operations that fail. They are joined by "and", and all are named.
    Subject,
    /// The values under which they fail. They are joined by "or".
    Condition,
}

impl BugGroup<'_> {
    pub fn title(&self) -> String {
        let test = self.phrase(&self.members[0], TEST);
        let parts = match self.main_bug().certainty {
            Certainty::Flaky => {
                return "Flaky cases, which failed once and passed every retry".to_owned();
            }
            Certainty::Unfinished => [self.subject(), test, UNFINISHED.to_owned()],
            Certainty::Diagnosed | Certainty::Merged => [self.subject(), test, self.conditions()],
        };
        parts.iter().filter(|part| !part.is_empty()).join(" ")
    }

    /// Names the failing operations. An operation that was not seen to fail is never named.
    fn subject(&self) -> String {
        let bug = self.main_bug();
        if !self.space.applies(OP, bug.minimal_case) {
            return String::new();
        }
        let dimension = &self.space.dimensions[OP];
        let mut failing = ValueSet::EMPTY;
        for member in &self.members {
            failing = failing | member.title_region[OP];
        }
        let is_named_class = dimension.classes.iter().any(|class| class.members == failing);
        let none_passed = bug.passing_values[OP].is_empty();
        if bug.certainty == Certainty::Diagnosed
            && none_passed
            && failing.len() > MAX_LISTED_VALUES
            && !is_named_class
        {
            return "Any operation".to_owned();
        }
        let others = dimension.all_values() - failing;
        let operations = describe_values(dimension, failing, others, Role::Subject);
        dimension.phrase.replace("{}", &operations).replacen("anything", "Anything", 1)
    }

    /// Lists the conditions that all bugs of the group share, and then their alternative triggers.
    fn conditions(&self) -> String {
        let first = &self.members[0];
        let mut phrases = Vec::new();
        for index in self.space.indices().skip(OP + 1) {
            let values = first.title_region[index];
            let is_shared = self.members.iter().all(|member| member.title_region[index] == values);
            if is_shared && values != ValueSet::ANY {
                phrases.push(self.phrase(first, index));
            }
        }
        if self.members.len() > 1 {
            let trigger_phrase =
                |member: &ReportedBug| Some(self.phrase(member, member.trigger()?));
            phrases.push(self.members.iter().filter_map(trigger_phrase).join(", or "));
        }
        phrases.iter().filter(|phrase| !phrase.is_empty()).join(", ")
    }

    /// Describes a bug's failing values in one dimension.
    fn phrase(&self, reported: &ReportedBug, index: usize) -> String {
        let dimension = &self.space.dimensions[index];
        let failing = reported.title_region[index];
        let passing = reported.bug.passing_values[index] - failing;
        let values = describe_values(dimension, failing, passing, Role::Condition);
        dimension.phrase.replace("{}", &values)
    }
}

/// Describes the failing values in the shortest way that excludes the passing values.
fn describe_values(
    dimension: &IndexedDimension,
    failing: ValueSet,
    passing: ValueSet,
    role: Role,
) -> String {
    let smallest = failing.first().unwrap_or(0);
    let smallest_label = &dimension.labels[smallest as usize];
    if failing.len() == 1 {
        return smallest_label.clone();
    }
    let tested = failing | passing;
    if let Some(class) = dimension.classes.iter().find(|class| class.members & tested == failing) {
        return class.name.to_owned();
    }
    if !passing.is_empty() {
        if dimension.is_ordered && passing.iter().all(|value| value < smallest) {
            return format!("{smallest_label} or more");
        }
        if failing.len() > 3 && passing.len() < failing.len().div_ceil(2) {
            return format!("anything but {}", list_values(dimension, passing, "or", role));
        }
    }
    let conjunction = if role == Role::Subject { "and" } else { "or" };
    list_values(dimension, failing, conjunction, role)
}

fn list_values(
    dimension: &IndexedDimension,
    values: ValueSet,
    conjunction: &str,
    role: Role,
) -> String {
    let mut labels =
        values.iter().map(|value| dimension.labels[value as usize].clone()).collect_vec();
    if labels.len() > MAX_LISTED_VALUES && role == Role::Condition {
        let omitted = labels.split_off(MAX_LISTED_VALUES - 1);
        labels.push(format!("{} more", omitted.len()));
    }
    let last = labels.pop().unwrap_or_default();
    if labels.is_empty() { last } else { format!("{} {conjunction} {last}", labels.join(", ")) }
}
