//! This module finds the extent of a bug. It varies the minimal failing case to learn which values
//! of each dimension fail and which pass.
//!
//! A *dimension* is one parameter of a test case, and a `Point` is one case. A `Region` has a set
//! of values for each dimension. The minimal case is the simplest one found that fails, and its
//! *required* dimensions are those that must differ from their defaults. A *class* is a named set
//! of values that are likely to fail together, such as the unsigned integers.

use super::diagnosis::{Evidence, Investigation, MinimalCase};
use super::history::{Bug, Certainty, Outcome};
use crate::space::{Coverage, IndexedDimension, OP, Point, Region, Space, TEST, ValueSet};
use bench_core::Collective;
use results::findings::Symptom;

/// The values that are fast enough to be tried around a failing case.
const AFFORDABLE: &[Coverage] = &[Coverage::Full, Coverage::PairsOnly, Coverage::Unselected];

/// What is known so far about the neighbours of the minimal case.
struct Boundary {
    minimal: MinimalCase,
    /// The dimensions whose values have each been classified as failing or passing.
    classified: Vec<usize>,
    failing: Region,
    passing: Region,
}

impl Boundary {
    fn is_classified(&self, dimension: usize) -> bool {
        dimension == TEST || self.classified.contains(&dimension)
    }

    /// A dimension that was not classified is assumed to fail wherever it was not seen to pass.
    fn failing_region(&self, space: &Space) -> Region {
        let mut region = space.requested;
        for dimension in space.indices() {
            region[dimension] = if self.is_classified(dimension) {
                self.failing[dimension]
            } else {
                region[dimension] - self.passing[dimension]
            };
        }
        region
    }

    fn minimal_conditions(&self, space: &Space) -> Region {
        let required = &self.minimal.required_dimensions;
        let failing_region = self.failing_region(space);
        let mut conditions = Region::EVERYTHING;
        for dimension in space.indices() {
            // If the default case itself fails, the bug depends on some of the default values.
            let default_matters = required.is_empty() && self.is_classified(dimension);
            if dimension <= OP || required.contains(&dimension) || default_matters {
                conditions[dimension] = failing_region[dimension];
            }
        }
        conditions
    }

    /// Finds a case that keeps the classified dimensions of the minimal case, and gives as many of
    /// the others as possible a value that is not in `tried`.
    fn next_unexplored(&self, space: &Space, tried: &Region) -> Option<Point> {
        let minimal = Region::only(self.minimal.point);
        let mut region = space.requested_with(AFFORDABLE);
        for dimension in space.indices() {
            region[dimension] = if self.is_classified(dimension) {
                minimal[dimension]
            } else {
                region[dimension] - self.passing[dimension]
            };
        }
        let point = space.solve(region, |dimension, possible| {
            let untried = possible[dimension] - tried[dimension];
            let candidates = possible[dimension].preferring(untried).preferring(minimal[dimension]);
            // A dimension's last values are the least like its default.
            candidates.iter().last()
        })?;
        if tried.contains(point) { None } else { Some(point) }
    }
}

impl Investigation<'_, '_> {
    /// Describes the bug that made the case `failed` fail, given its minimal form.
    pub(super) fn find_boundary(&mut self, minimal: MinimalCase, failed: Point) -> Collective<Bug> {
        let space = self.history.space;
        let centre = minimal.point;
        let required = minimal.required_dimensions.clone();
        let mut boundary = Boundary {
            minimal,
            classified: Vec::new(),
            failing: Region::only(centre),
            passing: Region::EMPTY,
        };

        let mut example = self.shrink_size(&mut boundary)?;
        for &dimension in &required {
            self.classify_values(&mut boundary, dimension)?;
        }
        if !required.contains(&OP) {
            self.classify_values(&mut boundary, OP)?;
        }
        // This step makes more cases fail. After a crash or a hang, each would cost a new launch.
        if self.symptom == Symptom::WrongData {
            example = self.prefer_familiar_values(&boundary, example)?;
        }
        // A value with `Coverage::Isolated` is so slow that each case may take seconds.
        let is_slow = |&index: &usize| {
            space.dimensions[index].values_with(&[Coverage::Isolated]).contains(centre[index])
        };
        // With an intermittent crash, any dimension could seem to matter, at the cost of many launches.
        let is_erratic = self.symptom != Symptom::WrongData && self.has_passed_and_failed(failed);
        if !required.iter().any(is_slow) && !is_erratic {
            self.explore_other_dimensions(&mut boundary)?;
        }

        let is_intermittent =
            [failed, centre, example].into_iter().any(|point| self.has_passed_and_failed(point));
        Ok(Bug {
            symptom: self.symptom,
            minimal_case: example,
            failing_region: boundary.failing_region(space),
            minimal_conditions: boundary.minimal_conditions(space),
            passing_values: boundary.passing,
            is_intermittent,
            certainty: Certainty::Diagnosed,
            // Most cases pass in spite of a rare bug, and they may reveal others.
            can_end_launch: self.symptom != Symptom::WrongData && !self.is_rare(),
        })
    }

    /// Whether a case that has failed has also passed in another run.
    fn has_passed_and_failed(&self, failed: Point) -> bool {
        let mut outcomes = self.history.outcomes.iter();
        outcomes.any(|(trial, &outcome)| outcome == Outcome::Passed && trial.point == failed)
    }

    /// Tests the minimal case with one value changed, and records the result. Returns the changed
    /// case if it fails.
    fn test_value(
        &mut self,
        boundary: &mut Boundary,
        dimension: usize,
        value: u8,
    ) -> Collective<Option<Point>> {
        let mut source = boundary.minimal.point;
        source[dimension] = value;
        let mut kept = boundary.minimal.required_dimensions.clone();
        kept.push(dimension);
        let Some(changed) = self.combine(source, &kept, boundary.minimal.point) else {
            return Ok(None);
        };
        match self.test(changed)? {
            Evidence::Fails => {
                boundary.failing[dimension].insert(value);
                return Ok(Some(changed));
            }
            Evidence::Passes => boundary.passing[dimension].insert(value),
            Evidence::Inconclusive => {}
        }
        Ok(None)
    }

    /// Returns the minimal case with the smallest count, and other ordered values, that still fails.
    fn shrink_size(&mut self, boundary: &mut Boundary) -> Collective<Point> {
        let space = self.history.space;
        let minimal = boundary.minimal.point;
        let mut smallest = minimal;
        for (index, dimension) in space.dimensions.iter().enumerate() {
            if !dimension.is_ordered || !space.applies(index, minimal) {
                continue;
            }
            for value in space.requested[index].iter().take_while(|&value| value < minimal[index]) {
                // Only a neighbour of the minimal case says something about the boundary.
                let smaller = if smallest == minimal {
                    self.test_value(boundary, index, value)?
                } else {
                    self.failing_with(smallest, index, value)?
                };
                if let Some(smaller) = smaller {
                    smallest = smaller;
                    break;
                }
            }
        }
        Ok(smallest)
    }

    /// Returns a case with one value changed, if that case is legal and fails.
    fn failing_with(
        &mut self,
        mut point: Point,
        dimension: usize,
        value: u8,
    ) -> Collective<Option<Point>> {
        point[dimension] = value;
        let fails = self.history.space.is_requested(point) && self.test(point)? == Evidence::Fails;
        Ok(if fails { Some(point) } else { None })
    }

    /// Classifies every value of one dimension as failing or passing.
    ///
    /// The smallest class of values that fits the results so far predicts which values pass. Those
    /// are tested first. If they do pass, a few failures are enough to assume that the class fails.
    fn classify_values(&mut self, boundary: &mut Boundary, index: usize) -> Collective<()> {
        let space = self.history.space;
        let mut untested = space.requested_with(AFFORDABLE)[index];
        boundary.classified.push(index);
        loop {
            let failing = boundary.failing[index];
            let passing = boundary.passing[index];
            untested = untested - failing - passing;
            // A finding must name only operations that were seen to fail.
            let predicted_to_fail = if index == OP {
                ValueSet::EMPTY
            } else {
                smallest_fitting_class(&space.dimensions[index], failing, passing)
            };
            let predicted_to_pass = untested - predicted_to_fail;
            let has_confirmed_class =
                predicted_to_pass.is_empty() && failing.len() >= self.budget.failures_per_class;
            if has_confirmed_class || (index != OP && self.has_cost_many_launches()) {
                boundary.failing[index] = failing | untested;
                return Ok(());
            }
            let Some(value) = untested.preferring(predicted_to_pass).first() else {
                return Ok(());
            };
            untested.remove(value);
            self.test_value(boundary, index, value)?;
        }
    }

    /// Gives each required dimension of the example its first failing value, because dimensions list
    /// their most familiar values first.
    fn prefer_familiar_values(
        &mut self,
        boundary: &Boundary,
        mut example: Point,
    ) -> Collective<Point> {
        let default = self.history.space.default_point();
        for &dimension in &boundary.minimal.required_dimensions {
            let mut source = example;
            source[dimension] = boundary.failing[dimension].first().unwrap_or(example[dimension]);
            let kept = self.differences(source, default);
            if let Some(familiar) = self.combine(source, &kept, source)
                && self.test(familiar)? == Evidence::Fails
            {
                example = familiar;
            }
        }
        Ok(example)
    }

    /// Checks by group testing that the remaining dimensions do not matter. It changes all of them at
    /// once, so one failure clears a value of each. If the case passes, one of the changes matters,
    /// and that dimension is isolated and classified.
    fn explore_other_dimensions(&mut self, boundary: &mut Boundary) -> Collective<()> {
        let minimal = boundary.minimal.point;
        let mut tried = Region::only(minimal);
        let mut failures = 0;
        while failures < self.budget.exploring_failures && !self.has_cost_many_launches() {
            let Some(point) = boundary.next_unexplored(self.history.space, &tried) else {
                break;
            };
            tried.extend_to(point);
            match self.test(point)? {
                Evidence::Fails => failures += 1,
                Evidence::Passes => {
                    let closest = self.reduce_difference(point, minimal, Evidence::Passes)?;
                    for dimension in self.differences(closest, minimal) {
                        self.classify_values(boundary, dimension)?;
                    }
                }
                // A crash or a hang costs a launch, whichever bug caused it.
                Evidence::Inconclusive if self.history.crashed_or_hung(point) => {
                    failures += self.budget.exploring_failures / 2;
                }
                Evidence::Inconclusive => {}
            }
        }
        Ok(())
    }
}

/// Returns the smallest class that contains all failing values and no passing value, or the empty
/// set. In an ordered dimension, all values from the first failing one upwards count as a class.
fn smallest_fitting_class(
    dimension: &IndexedDimension,
    failing: ValueSet,
    passing: ValueSet,
) -> ValueSet {
    let mut classes = Vec::from_iter(dimension.classes.iter().map(|class| class.members));
    if dimension.is_ordered {
        let threshold = failing.first().unwrap_or(0);
        classes.push(dimension.all_values().iter().filter(|&value| value >= threshold).collect());
    }
    classes.retain(|&class| failing.is_subset_of(class) && !passing.intersects(class));
    classes.into_iter().min_by_key(|class| class.len()).unwrap_or(ValueSet::EMPTY)
}
