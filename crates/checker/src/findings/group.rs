//! This module groups related bugs into one finding, and decides which of a bug's conditions are
//! worth reporting.
//!
//! A *finding* is a bug as it is reported to the user. A `Point` is a test case, a *trial* is one
//! run of it, and a `Region` is a set of cases, given by a set of values for each dimension. A
//! bug's *minimal conditions* are the failing values of the dimensions that its simplest failing
//! case depends on. Its *trigger* is a dimension such as the origin type, if the bug needs one of
//! the values that the rules mark as sharing a code path, such as any derived type.

use crate::search::{Bug, Certainty, History, Trial};
use crate::space::{CodePath, OP, Point, Region, Space, TEST, ValueSet};
use itertools::Itertools;

/// The bugs of one finding. There is usually one. Several are grouped if they differ only in which
/// of the values on the same code path triggers them.
pub struct BugGroup<'a> {
    pub(super) space: &'a Space,
    pub(super) members: Vec<ReportedBug<'a>>,
    /// The failed trials that show the bug by themselves.
    pub failed_trials: Vec<Trial>,
    /// The failed trials of larger tests that are built on one of the bug's cases.
    pub consequences: Vec<Trial>,
}

/// A bug, with the conditions under which it is reported.
pub(super) struct ReportedBug<'a> {
    pub bug: &'a Bug,
    /// The cases that the finding's title describes.
    pub title_region: Region,
    /// The bug's minimal conditions, as far as they exclude any case.
    conditions: Region,
    /// The cases that the finding's id describes. These meet the conditions, and were within the
    /// run's selection.
    pub id_region: Region,
    /// The values marked by `Rules::same_code_path` that the bug needs, if it needs exactly one set.
    code_path: Option<CodePath>,
}

impl<'a> ReportedBug<'a> {
    fn new(space: &Space, bug: &'a Bug, failed_trials: &[Trial]) -> Self {
        let mut title_region = Region::EVERYTHING;
        let mut conditions = Region::EVERYTHING;
        let mut id_region = Region::EVERYTHING;
        for (index, dimension) in space.dimensions.iter().enumerate() {
            let passing = bug.passing_values[index];
            let seen_failing: ValueSet =
                failed_trials.iter().map(|trial| trial.point[index]).collect();
            let assumed_failing = bug.failing_region[index] & (space.requested[index] - passing);
            let failing = assumed_failing | seen_failing;
            let applies = failed_trials.iter().any(|trial| space.applies(index, trial.point));

            let is_minimal_condition = bug.minimal_conditions[index] != ValueSet::ANY
                && !passing.is_subset_of(seen_failing);
            let was_chosen_by_user =
                dimension.given.is_some() && !failing.contains(dimension.default);
            // An id must not cover values that the run did not try.
            let has_untried_values = bug.certainty == Certainty::Unfinished
                || dimension.is_narrowed(space.defaults_only)
                || (index == OP && failing != dimension.all_values());
            if index == TEST || is_minimal_condition || was_chosen_by_user {
                conditions[index] = failing;
            }
            if conditions[index] != ValueSet::ANY || (applies && has_untried_values) {
                id_region[index] = failing;
            }

            // If one value both passed and failed, the dimension does not decide the outcome alone.
            let decides_outcome = !passing.is_empty() && !passing.intersects(seen_failing);
            // It is no surprise that a case passes if it is smaller than the default case.
            let only_small_cases_pass =
                dimension.is_ordered && passing.iter().all(|value| value < dimension.default);
            // If the bug is intermittent, a value may have passed by luck.
            let is_worth_naming = decides_outcome && !only_small_cases_pass && !bug.is_intermittent;
            if index <= OP || is_minimal_condition || was_chosen_by_user || is_worth_naming {
                title_region[index] = failing;
            }
        }
        let is_needed = |path: &CodePath| {
            conditions[path.restriction.dimension].is_subset_of(path.restriction.values)
        };
        let code_path = space.same_code_path.iter().copied().filter(is_needed).exactly_one().ok();
        Self { bug, title_region, conditions, id_region, code_path }
    }

    /// The dimension that must have a marked value.
    pub fn trigger(&self) -> Option<usize> {
        self.code_path.map(|path| path.restriction.dimension)
    }

    /// Whether two bugs have different triggers, and agree in everything else.
    fn differs_only_in_trigger(&self, other: &Self) -> bool {
        let (Some(own_path), Some(other_path)) = (self.code_path, other.code_path) else {
            return false;
        };
        let own_trigger = own_path.restriction.dimension;
        let other_trigger = other_path.restriction.dimension;
        let operations_agree = self.title_region[OP].intersects(other.title_region[OP])
            && !self.title_region[OP].intersects(other.bug.passing_values[OP])
            && !other.title_region[OP].intersects(self.bug.passing_values[OP]);
        own_path.name == other_path.name
            && own_trigger != other_trigger
            && operations_agree
            && self.bug.symptom == other.bug.symptom
            && self.conditions_besides(own_trigger) == other.conditions_besides(other_trigger)
    }

    /// Returns the minimal conditions on dimensions other than the trigger and the operation.
    fn conditions_besides(&self, trigger: usize) -> Region {
        let mut conditions = self.conditions;
        conditions[trigger] = ValueSet::ANY;
        conditions[OP] = ValueSet::ANY;
        conditions
    }

    fn should_fail(&self, space: &Space, point: Point) -> bool {
        let is_too_small = |index: usize| {
            let dimension = &space.dimensions[index];
            dimension.is_ordered
                && point[index] < dimension.default
                && self.bug.passing_values[index].contains(point[index])
        };
        self.bug.certainty == Certainty::Diagnosed
            && self.title_region.contains(point)
            && !space.indices().any(is_too_small)
    }
}

impl<'a> BugGroup<'a> {
    pub fn all(history: &'a History) -> Vec<Self> {
        let space = history.space;
        let mut groups = Vec::<Self>::new();
        for (index, bug) in history.bugs.iter().enumerate() {
            let attributed = history.bug_of_trial.iter().filter(|&(_, &bug)| bug == index);
            let shows_bug = |trial: &Trial| {
                let is_own_test =
                    trial.round.is_none() && trial.point[TEST] == bug.minimal_case[TEST];
                is_own_test || bug.certainty != Certainty::Diagnosed
            };
            let (failed_trials, consequences): (Vec<_>, Vec<_>) =
                attributed.map(|(&trial, _)| trial).partition(shows_bug);
            // A bug that was merged into another has no trials left.
            if failed_trials.is_empty() {
                continue;
            }
            let reported = ReportedBug::new(space, bug, &failed_trials);
            if let Some(group) = groups.iter_mut().find(|group| group.accepts(&reported)) {
                group.members.push(reported);
                group.members.sort_by_key(ReportedBug::trigger);
                group.failed_trials.extend(failed_trials);
                group.consequences.extend(consequences);
            } else {
                groups.push(Self { space, members: vec![reported], failed_trials, consequences });
            }
        }
        groups
    }

    fn accepts(&self, candidate: &ReportedBug<'a>) -> bool {
        self.members.iter().all(|member| member.differs_only_in_trigger(candidate))
    }

    /// Returns the bug whose minimal case represents the finding.
    pub fn main_bug(&self) -> &'a Bug {
        self.members[0].bug
    }

    /// Whether the title describes a case, and the case is large enough to show the bug.
    pub fn describes(&self, point: Point) -> bool {
        self.members.iter().any(|member| member.should_fail(self.space, point))
    }
}
