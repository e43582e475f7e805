//! Pairs the values of two contenders that were measured side by side.
//!
//! A *contender* is one of the things that are ranked. Two values are a pair if they come from one
//! launch, or from launches of two programs in the same round of a suite.

use crate::dataset::{Estimate, Launch, Setup};
use crate::statistics::paired::{self, Difference};
use indexmap::IndexSet;
use itertools::Itertools;
use results::stats::median;
use std::path::Path;

/// The cases of a launch always run in the same order, which alone may cause a small, steady
/// difference. A lead within pairs must therefore exceed this share.
pub const LEAST_PAIRED_LEAD: f64 = 0.05;

/// The differences of one case. Each is the second contender's scaled value minus the first one's.
pub struct Pairs<'a> {
    /// The set-up whose launches the differences are numbered by.
    setup: &'a Setup,
    differences: Vec<Difference>,
}

impl<'a> Pairs<'a> {
    /// Returns `None` if there are too few pairs for the statistical test.
    pub fn new(setups: [&'a Setup; 2], [first, second]: [&Estimate; 2]) -> Option<Self> {
        if !ran_side_by_side(setups) {
            return None;
        }
        let second_by_launch = second.values.iter().into_group_map_by(|value| value.launch);
        let mut differences = Vec::new();
        for own in &first.values {
            if let Some(others) = second_by_launch.get(&own.launch) {
                let scale = &first.headline;
                let value = scale.scaled(others[0].value) - scale.scaled(own.value);
                differences.push(Difference { launch: own.launch, value });
            }
        }
        let has_enough = differences.len() >= paired::LAUNCHES_NEEDED;
        has_enough.then_some(Self { setup: setups[0], differences })
    }

    pub fn median(&self) -> f64 {
        median(self.differences.iter().map(|difference| difference.value))
    }
}

fn ran_side_by_side([first, second]: [&Setup; 2]) -> bool {
    let manifests = || first.launches.iter().chain(&second.launches).map(manifest_of);
    let are_steps_of_one_suite = matches!(manifests().all_equal_value(), Ok(Some(_)));
    std::ptr::eq(first, second)
        || are_steps_of_one_suite && first.launches.len() == second.launches.len()
}

fn manifest_of(launch: &Launch) -> Option<&Path> {
    launch.origin.planned_step.as_ref()?.parent()
}

/// Says for each case whether its differences are significant. All cases are tested together.
pub fn significant(cases: &[Pairs]) -> Vec<bool> {
    let mut launches = IndexSet::new();
    let mut renumbered = Vec::new();
    for case in cases {
        let renumber = |difference: &Difference| {
            let key = (std::ptr::from_ref(case.setup), difference.launch);
            Difference { launch: launches.insert_full(key).0, ..*difference }
        };
        renumbered.push(case.differences.iter().map(renumber).collect_vec());
    }
    paired::significant(&renumbered)
}
