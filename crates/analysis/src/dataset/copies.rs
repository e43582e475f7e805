//! Drops duplicate result files. Two files from one `mpirun` would otherwise look like two launches
//! that agree perfectly.

use super::identity::SetupId;
use super::inputs::Inputs;
use super::launch::Launch;
use crate::import;
use crate::output::text;
use itertools::Itertools;
use results::{CaseRecord, CaseStatus};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

/// An imported table counts as a duplicate only if it has at least this many equal values. Such a table
/// has no date, and a few values with two decimals are often equal by chance.
const FEWEST_IMPORTED_VALUES: usize = 8;

impl Inputs {
    /// Drops each launch that has the same set-up, start time, command and values as another.
    ///
    /// A copy may have been saved while the launch was still running, or before it was resumed. It
    /// then holds only some of the cases. If it also holds a failure that the other file lacks,
    /// that failure is kept.
    pub fn drop_copies(&mut self) {
        let launches = &mut self.launches;
        // The most complete file is visited first, so that it counts as the original.
        let fullest_first = (0..launches.len()).sorted_by_key(|&index| {
            let Launch { results, origin, .. } = &launches[index];
            // Of two equal files, the one that a suite's manifest lists is kept.
            let is_planned = origin.planned_step.is_some();
            Reverse((results.complete, results.cases.len(), is_planned))
        });
        let mut first_holders = HashMap::<u64, usize>::new();
        let mut is_copy = vec![false; launches.len()];
        for index in fullest_first {
            let fingerprints = fingerprints(&launches[index]);
            let Some(original) = original(&launches[index], &fingerprints, &first_holders) else {
                for fingerprint in fingerprints {
                    first_holders.entry(fingerprint).or_insert(index);
                }
                continue;
            };
            if launches[index].name != launches[original].name {
                text::warn(&format!(
                    "{} is a copy of {}, and counts as the same launch",
                    launches[index].name, launches[original].name
                ));
            }
            let mut is_new =
                fingerprints.iter().map(|fingerprint| !first_holders.contains_key(fingerprint));
            let cases = &mut launches[index].results.cases;
            cases.retain(|case| is_new.next() == Some(true) && case.status == CaseStatus::Failed);
            is_copy[index] = cases.is_empty();
        }
        let mut is_copy = is_copy.into_iter();
        launches.retain(|_| is_copy.next() == Some(false));
    }
}

/// The launch that `launch` repeats, if it repeats one.
fn original(
    launch: &Launch,
    fingerprints: &[u64],
    first_holders: &HashMap<u64, usize>,
) -> Option<usize> {
    let is_measured = |index: &usize| launch.results.cases[*index].headline_metric().is_some();
    let measured = (0..launch.results.cases.len()).filter(is_measured).collect_vec();
    if import::source(&launch.results).is_some() && measured.len() < FEWEST_IMPORTED_VALUES {
        return None;
    }
    let compared: Vec<u64> = if measured.is_empty() {
        fingerprints.to_vec()
    } else {
        measured.iter().map(|&index| fingerprints[index]).collect()
    };
    let holders = compared.iter().map(|fingerprint| first_holders.get(fingerprint).copied());
    holders.collect::<Option<Vec<usize>>>()?.into_iter().all_equal_value().ok()
}

/// One hash for each case, of its result and of the launch's set-up, start time and command. A
/// launch without cases gets one for itself.
fn fingerprints(launch: &Launch) -> Vec<u64> {
    let results = &launch.results;
    let mut of_launch = DefaultHasher::new();
    // The name that a plan gave the set-up is ignored, because a copy in another folder lacks it.
    let setup = SetupId { plan_setup: None, ..SetupId::of(launch, false) };
    (setup, results.started, &results.command).hash(&mut of_launch);
    if results.cases.is_empty() {
        results.error.hash(&mut of_launch);
        return vec![of_launch.finish()];
    }
    let of_case = |case: &CaseRecord| {
        let mut hasher = of_launch.clone();
        let value = case.headline_metric().map(|metric| metric.value.to_bits());
        (&case.name, value, &case.reason, case.verified.to_string()).hash(&mut hasher);
        (&case.backend, case.details.get("transport").map(ToString::to_string)).hash(&mut hasher);
        hasher.finish()
    };
    results.cases.iter().map(of_case).collect()
}
