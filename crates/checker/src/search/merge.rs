//! This module recognises bugs that the search found separately, and that have one cause.
//!
//! A bug's `minimal_conditions` restrict the dimensions that its simplest failing case depends on. Its
//! *triggers* are those of them in which the default value passes, such as a datatype or a backlog. An
//! intermittent bug, or one that corrupts memory, seems to have other limits each time it is found.

use super::history::{Bug, Certainty, History};
use crate::space::{OP, Space, TEST, ValueSet};
use results::findings::Symptom;

/// Adds a bug, and merges it with all earlier bugs that have the same cause. Returns its index.
pub(super) fn add_bug(history: &mut History, bug: Bug) -> usize {
    history.bugs.push(bug);
    let mut index = history.bugs.len() - 1;
    while let Some(other) = find_same_cause(history, index) {
        // The earlier bug is kept, unless the other has the more serious symptom.
        let mut pair = [index, other];
        pair.sort_by_key(|&index| (history.bugs[index].symptom, index));
        let [kept, absorbed] = pair;
        absorb(history, kept, absorbed);
        index = kept;
    }
    index
}

fn find_same_cause(history: &History, index: usize) -> Option<usize> {
    let bug = &history.bugs[index];
    let has_same_cause = |&other: &usize| {
        other != index && have_same_cause(history.space, bug, &history.bugs[other])
    };
    (0..history.bugs.len()).find(has_same_cause)
}

/// Two bugs of one test have the same cause if they have the same triggers, with like values of each.
/// If one gives wrong data and the other crashes, a single trigger is too little evidence for that, and
/// they must also share an operation.
fn have_same_cause(space: &Space, first: &Bug, second: &Bug) -> bool {
    if first.certainty != Certainty::Diagnosed || second.certainty != Certainty::Diagnosed {
        return false;
    }
    let shared_triggers = triggers(space, first);
    if shared_triggers.is_empty() || shared_triggers != triggers(space, second) {
        return false;
    }
    let has_several_triggers = shared_triggers.len() > 1;
    let share_value =
        |index: usize| first.minimal_conditions[index].intersects(second.minimal_conditions[index]);
    let are_alike = |&index: &usize| {
        let values = first.minimal_conditions[index] | second.minimal_conditions[index];
        // The values that show an intermittent bug are partly a matter of luck.
        let is_intermittent = first.is_intermittent || second.is_intermittent;
        share_value(index)
            || (is_intermittent && are_in_one_class(space, index, values))
            || (has_several_triggers && are_on_one_code_path(space, index, values))
    };
    let has_hang = first.symptom == Symptom::Hang || second.symptom == Symptom::Hang;
    let symptoms_agree =
        first.symptom == second.symptom || (!has_hang && (has_several_triggers || share_value(OP)));
    symptoms_agree && share_value(TEST) && shared_triggers.iter().all(are_alike)
}

fn are_in_one_class(space: &Space, dimension: usize, values: ValueSet) -> bool {
    space.dimensions[dimension].classes.iter().any(|class| values.is_subset_of(class.members))
}

fn are_on_one_code_path(space: &Space, dimension: usize, values: ValueSet) -> bool {
    let mut marked = space.same_code_path.iter().map(|path| path.restriction);
    marked.any(|marked| marked.dimension == dimension && values.is_subset_of(marked.values))
}

/// Sizes do not count, because the smallest size that fails varies with the operation.
fn triggers(space: &Space, bug: &Bug) -> Vec<usize> {
    let is_trigger = |&index: &usize| {
        let dimension = &space.dimensions[index];
        !dimension.is_ordered && !bug.minimal_conditions[index].contains(dimension.default)
    };
    space.indices().skip(OP + 1).filter(is_trigger).collect()
}

/// Extends one bug to the cases of another, which is then left without cases.
fn absorb(history: &mut History, kept: usize, absorbed: usize) {
    let old = &history.bugs[absorbed];
    let empty = Bug::undiagnosed(old.minimal_case, old.symptom, Certainty::Merged);
    let old = std::mem::replace(&mut history.bugs[absorbed], empty);
    let bug = &mut history.bugs[kept];
    for index in history.space.indices() {
        bug.minimal_conditions[index] =
            bug.minimal_conditions[index] | old.minimal_conditions[index];
        bug.failing_region[index] = bug.failing_region[index] | old.failing_region[index];
        let passing = bug.passing_values[index] | old.passing_values[index];
        bug.passing_values[index] = passing - bug.failing_region[index];
    }
    bug.is_intermittent |= old.is_intermittent;
    bug.can_end_launch |= old.can_end_launch;
    move_failures(history, absorbed, kept);
}

/// If a bug's minimal case meets the minimal conditions of another bug, the two are the same bug, and
/// the failures of the first move to the second.
pub(super) fn merge_subsumed_bugs(history: &mut History) {
    for index in 0..history.bugs.len() {
        let bug = &history.bugs[index];
        // An entry without a diagnosis stands for many cases, and not only for its first.
        if bug.certainty != Certainty::Diagnosed {
            continue;
        }
        let subsumes = |&other_index: &usize| {
            let other = &history.bugs[other_index];
            other_index != index
                && other.certainty == Certainty::Diagnosed
                && other.symptom == bug.symptom
                && other.minimal_conditions.contains(bug.minimal_case)
        };
        if let Some(general_bug) = history.bug_of_trial.values().copied().find(subsumes) {
            move_failures(history, index, general_bug);
        }
    }
}

fn move_failures(history: &mut History, from: usize, to: usize) {
    for attributed in history.bug_of_trial.values_mut() {
        if *attributed == from {
            *attributed = to;
        }
    }
}
