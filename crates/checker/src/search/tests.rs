//! These tests run the search on a small space, against a simulated library with known bugs.

use super::{CaseRunner, History, Outcome, Timeout, Trial, sweep};
use crate::dimensions::{COUNT, Count, MISALIGNED, Misaligned, TARGET, Target};
use crate::findings::BugGroup;
use crate::space::{Point, Space, cartesian_product, pairwise_covering};
use crate::{AnyDimension, Coverage, Dimension, Rules};
use bench_core::{Axis, Collective, Params};
use itertools::Itertools;
use results::findings::Symptom::{self, Crash, Hang, WrongData};
use std::collections::HashSet;

const fn numbers<const N: u64>(key: &'static str, phrase: &'static str) -> Dimension<u64> {
    Dimension::numbers(Axis::numbers(key, "").default(0), |_| (0..N).collect()).phrase(phrase)
}

const TEST: Dimension<u64> = numbers::<1>("test", "");
const OP: Dimension<u64> = numbers::<8>("op", "Op {}");
const SYNC: Dimension<u64> = numbers::<6>("sync", "under sync {}");
const SHAPE: Dimension<u64> = numbers::<5>("shape", "with shape {}");
const WIDTH: Dimension<u64> =
    numbers::<20>("width", "on {}").classes(&[("wide types", |width| width >= 12)]);
const DIMENSIONS: [&dyn AnyDimension; 8] =
    [&TEST, &OP, &SYNC, &SHAPE, &WIDTH, &COUNT, &TARGET, &MISALIGNED];

fn rules(rules: &mut Rules) {
    rules.only_if(&[&SHAPE, &COUNT], &OP, |op| op < 6);
    rules.allow(&OP, &SYNC, |op, sync| op % 2 == 0 || sync < 4);
    rules.same_code_path("layout", &SHAPE, |shape| shape > 0);
    rules.same_code_path("layout", &MISALIGNED, |misaligned| misaligned != Misaligned::None);
    rules.cover_combinations(&[&OP, &SHAPE, &SYNC]);
}

fn space() -> Space {
    let keys = DIMENSIONS.iter().map(|dimension| dimension.axis().key());
    let base = Params::blank(keys, Default::default());
    Space::new(
        &base,
        DIMENSIONS.map(|dimension| dimension.indexed(&base)).into(),
        &[],
        rules,
        false,
    )
    .unwrap()
}

type Trigger = fn(&Params) -> bool;
type SimulatedBug = (Symptom, Trigger);

struct SimulatedLibrary<'a> {
    space: &'a Space,
    bugs: &'a [SimulatedBug],
    /// The probability that a case which triggers a bug fails.
    failure_rate: f32,
    rng: fastrand::Rng,
}

impl CaseRunner for SimulatedLibrary<'_> {
    fn run(&mut self, trial: Trial, _: Timeout) -> Collective<Option<Outcome>> {
        let params = self.space.to_params(trial.point);
        if let Some(&(symptom, _)) = self.bugs.iter().find(|(_, triggers)| triggers(&params))
            && self.rng.f32() < self.failure_rate
        {
            return Ok(Some(Outcome::Failed(symptom)));
        }
        Ok(Some(Outcome::Passed))
    }

    fn component_cases(&self, _: Point) -> Vec<Point> {
        Vec::new()
    }

    fn is_racy(&self, _: Point) -> bool {
        false
    }
}

struct SearchResult {
    titles: Vec<String>,
    failed_runs: usize,
}

fn search(bugs: &[SimulatedBug], failure_rate: f32) -> SearchResult {
    let space = &space();
    let rng = fastrand::Rng::with_seed(1);
    let mut library = SimulatedLibrary { space, bugs, failure_rate, rng };
    let mut history = History::new(space);
    sweep(&mut history, &mut library, pairwise_covering(space, &[], &[])).unwrap();
    SearchResult {
        titles: BugGroup::all(&history).iter().map(BugGroup::title).sorted().collect(),
        failed_runs: history.bug_of_trial.len(),
    }
}

/// Returns the combinations of values that some cases have in some dimensions.
fn combinations_in(space: &Space, points: &[Point], dimensions: &[usize]) -> HashSet<Vec<u8>> {
    let mut combinations = HashSet::new();
    for &point in points {
        if dimensions.iter().all(|&index| space.applies(index, point)) {
            combinations.insert(dimensions.iter().map(|&index| point[index]).collect());
        }
    }
    combinations
}

#[test]
fn the_selection_is_legal_and_covers_every_pair_and_each_requested_triple() {
    let space = &space();
    let product = cartesian_product(space, usize::MAX - 1);
    // Six operations have 5 shapes and 14 counts. Three of those, and one of the other two
    // operations, allow only four of the six synchronisation modes.
    assert_eq!(product.points.len(), ((18 + 12) * 5 * 14 + 6 + 4) * 20 * 2 * 4);
    assert!(product.sampled_dimensions.is_empty());

    let selection = pairwise_covering(space, &[], &[]);
    let legal: HashSet<_> = product.points.iter().collect();
    assert!(selection.len() < 500);
    assert!(selection.iter().all(|point| legal.contains(point)));
    let op_sync_and_shape = vec![1, 2, 3];
    for dimensions in (1..DIMENSIONS.len()).combinations(2).chain([op_sync_and_shape]) {
        let covered = combinations_in(space, &selection, &dimensions);
        assert_eq!(covered, combinations_in(space, &product.points, &dimensions), "{dimensions:?}");
    }
    let count = &space.dimensions[space.find_dimension("count").unwrap()];
    assert_eq!(count.values_with(&[Coverage::Isolated]).len(), 2);
    assert_eq!(cartesian_product(space, 1000).sampled_dimensions, [4, 5, 7]);
}

#[test]
fn a_bug_in_any_one_value_is_one_finding_that_names_the_value() {
    fn is_long(params: &Params) -> bool {
        let count = COUNT.of(params);
        !count.is_in_elements() || count == Count::THOUSANDS
    }
    let bugs: [(Trigger, &str); 7] = [
        (|case| OP.of(case) == 0, "Op 0"),
        (|case| OP.of(case) == 7, "Op 7"),
        (|case| SYNC.of(case) == 0, "Any operation under sync 0"),
        (|case| SYNC.of(case) == 3, "Any operation under sync 3"),
        (|case| SHAPE.of(case) == 2, "Any operation with shape 2"),
        (|case| OP.of(case) == 1 && SHAPE.of(case) > 2, "Op 1 with shape 3 or 4"),
        (|case| OP.of(case) == 2 && is_long(case), "Op 2 with a count of 4KiB or more"),
    ];
    for symptom in [WrongData, Crash, Hang] {
        for (trigger, title) in bugs {
            assert_eq!(search(&[(symptom, trigger)], 1.0).titles, [title], "{symptom:?}");
        }
    }
}

#[test]
fn overlapping_bugs_are_separate_findings() {
    let bugs: [SimulatedBug; 3] = [
        (WrongData, |case| OP.of(case) == 0),
        (WrongData, |case| SYNC.of(case) == 2),
        (Crash, |case| OP.of(case) == 3 && MISALIGNED.of(case) == Misaligned::Both),
    ];
    let titles = ["Any operation under sync 2", "Op 0", "Op 3 with both addresses misaligned"];
    assert_eq!(search(&bugs, 1.0).titles, titles);
}

#[test]
fn bugs_that_differ_only_in_values_on_the_same_code_path_are_one_finding() {
    let trigger = |case: &Params| {
        OP.of(case) == 1 && (SHAPE.of(case) == 4 || MISALIGNED.of(case) == Misaligned::Both)
    };
    let title = "Op 1 with shape 4, or with both addresses misaligned";
    assert_eq!(search(&[(WrongData, trigger)], 1.0).titles, [title]);
}

#[test]
fn a_crash_with_two_triggers_is_one_finding_and_costs_few_launches() {
    let trigger = |case: &Params| {
        let takes_broken_path = SYNC.of(case) == 0 || TARGET.of(case) == Target::Own;
        OP.of(case) == 6 && WIDTH.of(case) >= 12 && takes_broken_path
    };
    let SearchResult { titles, failed_runs } = search(&[(Crash, trigger)], 1.0);
    assert_eq!(titles.len(), 1, "{titles:?}");
    assert!(titles[0].starts_with("Op 6") && titles[0].contains("on wide types"), "{titles:?}");
    assert!(failed_runs <= 11, "{failed_runs}");
}

#[test]
fn a_crash_among_cases_with_wrong_data_joins_their_finding() {
    let bugs: [SimulatedBug; 2] = [
        (Crash, |case| OP.of(case) == 5 && WIDTH.of(case) > 0),
        (WrongData, |case| OP.of(case) == 5),
    ];
    assert_eq!(search(&bugs, 1.0).titles, ["Op 5"]);
}

#[test]
fn an_intermittent_bug_is_one_finding() {
    assert_eq!(search(&[(WrongData, |case| OP.of(case) == 4)], 0.7).titles, ["Op 4"]);
}

#[test]
fn a_correct_library_has_no_findings() {
    let result = search(&[], 1.0);
    assert!(result.titles.is_empty());
    assert_eq!(result.failed_runs, 0);
}

#[test]
fn a_case_that_fails_again_on_its_last_retry_is_not_flaky() {
    let space = space();
    let point = space.default_point();
    let mut history = History::new(&space);
    history.outcomes.insert(Trial::first(point), Outcome::Failed(WrongData));
    let last_attempt = 1 + super::history::MAX_RETRIES;
    for attempt in 2..=last_attempt {
        history.outcomes.insert(Trial::new(point, attempt), Outcome::Passed);
    }
    assert!(history.is_flaky(point));
    history.outcomes.insert(Trial::new(point, last_attempt), Outcome::Failed(WrongData));
    assert!(!history.is_flaky(point));
}

#[test]
fn a_rare_hang_is_one_finding_that_names_its_operation() {
    assert_eq!(search(&[(Hang, |case| OP.of(case) == 2)], 0.04).titles, ["Op 2"]);
}

#[test]
fn a_bug_that_gives_wrong_data_or_crashes_depending_on_the_operation_is_one_finding() {
    fn has_trigger(case: &Params) -> bool {
        SHAPE.of(case) == 3 && WIDTH.of(case) >= 12
    }
    let bugs: [SimulatedBug; 2] = [
        (WrongData, |case| OP.of(case) == 1 && has_trigger(case)),
        (Crash, |case| OP.of(case) == 3 && has_trigger(case)),
    ];
    assert_eq!(search(&bugs, 1.0).titles, ["Op 1 and 3 with shape 3, on wide types"]);
}

#[test]
fn different_symptoms_of_different_operations_under_one_condition_are_separate_findings() {
    let bugs: [SimulatedBug; 2] = [
        (WrongData, |case| OP.of(case) == 1 && SYNC.of(case) == 2),
        (Crash, |case| OP.of(case) == 3 && SYNC.of(case) == 2),
    ];
    assert_eq!(search(&bugs, 1.0).titles, ["Op 1 under sync 2", "Op 3 under sync 2"]);
}
