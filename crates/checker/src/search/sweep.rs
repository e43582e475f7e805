//! This module runs a selection of test cases, and attributes each failure to a bug.
//!
//! A `Point` is a test case, and a *trial* is one run of it. A *known* bug is one that this search
//! has already found. Its `failing_region` is the set of cases that are assumed to fail. Its
//! `minimal_conditions` are a wider set, which restricts only the dimensions that its simplest
//! failing case depends on.

use super::diagnosis::{Diagnosis, Investigation};
use super::history::{Bug, CaseRunner, Certainty, History, Outcome, Trial};
use super::merge::{add_bug, merge_subsumed_bugs};
use crate::space::{Point, TEST, pairwise_covering};
use bench_core::Collective;
use itertools::Itertools;
use results::findings::Symptom;

/// A bug masks other bugs in the cases that it makes fail. The combinations of values in those cases
/// are therefore covered again, until a pass finds no new bug or this many passes have run.
const MAX_PASSES: usize = 4;

pub fn sweep(
    history: &mut History,
    runner: &mut dyn CaseRunner,
    mut selection: Vec<Point>,
) -> Collective<()> {
    for _ in 0..MAX_PASSES {
        let bugs_before = history.bugs.len();
        history.space.sort_by_test(&mut selection);
        for point in selection {
            history.run(runner, Trial::first(point))?;
            attribute_new_failures(history, runner)?;
        }
        if history.bugs.len() == bugs_before || history.is_stopped() {
            break;
        }
        selection = cover_masked_combinations(history);
    }
    merge_subsumed_bugs(history);
    Ok(())
}

/// Investigating one failure runs more cases, which may fail too.
fn attribute_new_failures(history: &mut History, runner: &mut dyn CaseRunner) -> Collective<()> {
    while let Some((&trial, &outcome)) = history.outcomes.get_index(history.examined_trials) {
        if let Outcome::Failed(symptom) = outcome
            && !history.bug_of_trial.contains_key(&trial)
        {
            let bug = attribute_failure(history, runner, trial.point, symptom)?;
            history.bug_of_trial.insert(trial, bug);
        }
        history.examined_trials += 1;
    }
    Ok(())
}

/// Records a round of random cases that failed, after `sweep` has run its `cases` one by one.
pub fn attribute_round(history: &mut History, round: Trial, symptom: Symptom, cases: &[Point]) {
    let found = cases.iter().find_map(|&point| history.bug_of_trial.get(&Trial::first(point)));
    let bug = match found {
        Some(&bug) => bug,
        None => add_undiagnosed(history, round.point, symptom),
    };
    history.outcomes.insert(round, Outcome::Failed(symptom));
    history.bug_of_trial.insert(round, bug);
}

/// Selects cases outside the known bugs for the combinations that have occurred only in failed cases.
fn cover_masked_combinations(history: &History) -> Vec<Point> {
    let mut not_failed = Vec::new();
    for (trial, outcome) in &history.outcomes {
        if trial.attempt == 1 && !matches!(outcome, Outcome::Failed(_)) {
            not_failed.push(trial.point);
        }
    }
    let avoid = history.reproducible_bugs().map(|bug| bug.failing_region).collect_vec();
    pairwise_covering(history.space, &not_failed, &avoid)
}

/// Returns the index of the bug that explains a failure, and adds a new bug if no known one does.
fn attribute_failure(
    history: &mut History,
    runner: &mut dyn CaseRunner,
    point: Point,
    symptom: Symptom,
) -> Collective<usize> {
    if let Some(index) = attribute_to_found_bug(history, point, symptom) {
        return Ok(index);
    }
    if let Some(index) = attribute_to_component(history, runner, point)? {
        return Ok(index);
    }
    let diagnosis = Investigation::new(history, runner, symptom).diagnose(point)?;
    match diagnosis {
        Diagnosis::NewBug(bug) if !history.is_stopped() => Ok(add_bug(history, *bug)),
        Diagnosis::CausedByWrongData(simpler) => {
            let index = attribute_failure(history, runner, simpler, Symptom::WrongData)?;
            history.bug_of_trial.insert(Trial::first(simpler), index);
            let bug = &mut history.bugs[index];
            bug.failing_region = bug.minimal_conditions;
            // The bug can also crash or hang, so no more cases with its conditions are run.
            bug.can_end_launch = true;
            Ok(index)
        }
        Diagnosis::NewBug(_) | Diagnosis::Flaky => Ok(add_undiagnosed(history, point, symptom)),
    }
}

/// Runs the simpler cases that a failed case is built from. If one of them has a bug, that bug is taken
/// to be the cause.
fn attribute_to_component(
    history: &mut History,
    runner: &mut dyn CaseRunner,
    point: Point,
) -> Collective<Option<usize>> {
    let components = runner.component_cases(point);
    for &component in components.iter().unique() {
        if !history.space.is_requested(component) {
            continue;
        }
        let trial = Trial::first(component);
        if let Outcome::Failed(symptom) = history.run(runner, trial)? {
            let index = attribute_failure(history, runner, component, symptom)?;
            history.bug_of_trial.insert(trial, index);
            if !history.bugs[index].is_flaky() {
                return Ok(Some(index));
            }
        }
    }
    Ok(None)
}

/// Returns the entry for a failure that could not be diagnosed. All flaky failures with one symptom
/// share an entry. So do the failures of one test that the search had no time for.
fn add_undiagnosed(history: &mut History, point: Point, symptom: Symptom) -> usize {
    let certainty = if history.is_stopped() { Certainty::Unfinished } else { Certainty::Flaky };
    if certainty == Certainty::Flaky && symptom == Symptom::Hang {
        history.first_flaky_hang.get_or_insert(history.outcomes.len());
    }
    let shares_entry = |bug: &Bug| {
        bug.certainty == certainty && (bug.is_flaky() || bug.minimal_case[TEST] == point[TEST])
    };
    find_bug(history, symptom, shares_entry).unwrap_or_else(|| {
        history.bugs.push(Bug::undiagnosed(point, symptom, certainty));
        history.bugs.len() - 1
    })
}

fn attribute_to_found_bug(history: &mut History, point: Point, symptom: Symptom) -> Option<usize> {
    for (earlier, &index) in &history.bug_of_trial {
        if earlier.point == point && history.outcome(*earlier) == Some(Outcome::Failed(symptom)) {
            return Some(index);
        }
    }
    if let Some(index) = find_bug(history, symptom, |bug| bug.failing_region.contains(point)) {
        return Some(index);
    }
    let index =
        find_bug(history, symptom, |bug| bug.minimal_conditions.contains(point)).or_else(|| {
            // A bug that has given both wrong data and a crash may give either in its other cases.
            let explains =
                |bug: &Bug| bug.corrupts_memory() && bug.minimal_conditions.contains(point);
            if symptom == Symptom::Crash { history.bugs.iter().position(explains) } else { None }
        })?;
    // This is a second code path to the bug. Each further path to a crash or a hang would cost a
    // launch, so assume that every case with the minimal conditions fails.
    if symptom != Symptom::WrongData {
        let bug = &mut history.bugs[index];
        bug.failing_region = bug.minimal_conditions;
    }
    Some(index)
}

fn find_bug(history: &History, symptom: Symptom, matches: impl Fn(&Bug) -> bool) -> Option<usize> {
    let is_candidate = |bug: &Bug| bug.symptom == symptom && bug.certainty != Certainty::Merged;
    history.bugs.iter().position(|bug| is_candidate(bug) && matches(bug))
}
