//! This module does test-case minimisation. It reduces a failing case to one that fails in the same
//! way and has as few values as possible that are not defaults.
//!
//! It first adds small subsets of the failing case's values to the default case, because most of
//! those cases pass and passing is cheap. If no small subset fails, it falls back on delta debugging
//! at the finest granularity, and resets the failing case's values one at a time.
//!
//! A `Point` is a test case, with one value for each dimension. `Evidence` is the answer to whether
//! a case shows the bug under investigation.

use super::diagnosis::{Evidence, Investigation, MinimalCase};
use crate::space::Point;
use bench_core::Collective;
use itertools::Itertools;

impl Investigation<'_, '_> {
    pub(super) fn minimise(&mut self, failed: Point) -> Collective<MinimalCase> {
        let default = self.history.space.default_point();
        // `powerset` yields the subsets in order of size.
        for subset in self.differences(failed, default).into_iter().powerset() {
            if subset.len() > self.budget.max_subset_size {
                break;
            }
            // This takes the values in `subset` from the failed case. It is `None` for an illegal case.
            let Some(simpler) = self.combine(failed, &subset, default) else {
                continue;
            };
            let fails = self.test(simpler)? == Evidence::Fails;
            // A bug that crashes or hangs in one case may only give wrong data in a simpler one.
            if fails || self.shows_same_bug_as_wrong_data(simpler, failed) {
                return Ok(MinimalCase { point: simpler, required_dimensions: subset });
            }
        }
        let point = self.reduce_difference(failed, default, Evidence::Fails)?;
        Ok(MinimalCase { point, required_dimensions: self.differences(point, default) })
    }

    /// Moves a case towards `goal` one dimension at a time, and keeps each change after which the
    /// case still gives the `preserved` result.
    pub(super) fn reduce_difference(
        &mut self,
        mut point: Point,
        goal: Point,
        preserved: Evidence,
    ) -> Collective<Point> {
        for dimension in self.differences(point, goal) {
            let mut kept = self.differences(point, goal);
            kept.retain(|&other| other != dimension);
            let Some(closer) = self.combine(point, &kept, goal) else {
                continue;
            };
            // A passing case is only ever moved towards a goal that is known to fail.
            let is_known_to_fail = preserved == Evidence::Passes && closer == goal;
            if closer != point && !is_known_to_fail && self.test(closer)? == preserved {
                point = closer;
            }
        }
        Ok(point)
    }
}
