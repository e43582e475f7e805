//! This module defines [`Workload`], which is a case whose buffers and connections are ready.
//!
//! A *batch* is a number of iterations that are timed together for one sample. If it times several
//! kinds of loop, such as a transfer and its baseline, each kind is a *series*.

use crate::{Collective, Team, Timing, Work, Workers};
use results::{Metrics, Values, Warning};
use serde::{Deserialize, Serialize};

/// A prepared case. The harness calls these methods in the order in which they are declared, and every
/// rank makes the same calls.
pub trait Workload {
    /// Moves known data through the calls that `batch` makes, and verifies what arrived. Afterwards
    /// `batch` must do exactly what it would have done without a check.
    ///
    /// Wrong data is not an `Err`. Make all the collective calls, and report it in the returned value.
    fn check(&mut self, _workers: &mut Workers) -> Collective<Checked> {
        Ok(Checked::default())
    }

    /// Does any untimed preparation that must follow the check, such as a calibration. Returns the work
    /// that it did.
    fn tune(&mut self, _workers: &mut Workers) -> Collective<Work> {
        Ok(Work::default())
    }

    /// Runs `iterations` of the timed loop through [`Workers::time`] or [`Workers::time_device`].
    /// Returns one timing for each series of the case's measure, which usually has one.
    fn batch(&mut self, workers: &mut Workers, iterations: u64) -> Collective<Vec<Timing>>;

    /// Runs a batch of the pass for `--tails`, in which each iteration is timed by itself.
    fn batch_for_tails(
        &mut self,
        workers: &mut Workers,
        iterations: u64,
    ) -> Collective<Vec<Timing>> {
        self.batch(workers, iterations)
    }

    /// Repeats the check after the samples, because a library may start to fail only after many
    /// operations. It also reports any batch that left wrong data. A workload that wraps another must
    /// forward this call.
    fn check_after_sampling(&mut self, _workers: &mut Workers) -> Collective<Checked> {
        Ok(Checked::default())
    }

    /// Checks the combined effect of all batches if there is such a check, and frees whatever needs a
    /// collective call. It is also called when `check` found wrong data, but not after an error.
    fn finish(self: Box<Self>, workers: &mut Workers) -> Collective<Observations>;
}

/// The outcome of a data check on one rank.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checked {
    /// The operations that the check issued.
    pub work: Work,
    /// A description of the first wrong byte or word, or `None` if the data was correct. The harness
    /// adds the case and the rank to it.
    pub fault: Option<String>,
}

impl Checked {
    /// Stores `fault`, unless an earlier one is stored already.
    pub fn keep_first_fault(&mut self, fault: Option<String>) {
        if self.fault.is_none() {
            self.fault = fault;
        }
    }
}

/// What one rank reports about a case besides its timings. If several ranks report the same key or
/// warning code, the record gets the value of the lowest rank.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observations {
    /// The outcome of any check that `finish` made.
    pub checked: Checked,
    /// Metrics that are not computed from timings.
    pub metrics: Metrics,
    /// Facts about how the case ran.
    pub details: Values,
    pub warnings: Vec<Warning>,
}

impl Observations {
    /// Merges the metrics, details and warnings of all ranks. This is a collective call.
    ///
    /// In each round, the lowest rank that has something new broadcasts it. Most ranks report the same
    /// keys, so there are few rounds.
    pub(crate) fn of_all_ranks(team: &dyn Team, own: Self) -> Self {
        let mut merged = Self::default();
        let mut unmerged = Self { checked: Checked::default(), ..own };
        while let Some((_, new)) = team.first(unmerged.unless_empty()) {
            unmerged.metrics.retain(|name, _| !new.metrics.contains_key(name));
            unmerged.details.retain(|key, _| !new.details.contains_key(key));
            unmerged.warnings.retain(|own| new.warnings.iter().all(|new| new.code != own.code));
            merged.metrics.extend(new.metrics);
            merged.details.extend(new.details);
            merged.warnings.extend(new.warnings);
        }
        merged
    }

    fn unless_empty(&self) -> Option<Self> {
        if self.metrics.is_empty() && self.details.is_empty() && self.warnings.is_empty() {
            return None;
        }
        Some(self.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ThreadTeam;

    #[test]
    fn each_key_gets_the_value_of_the_lowest_rank_that_reports_it() {
        let keys_by_rank: [&[&str]; 4] = [&[], &["a"], &["a", "b"], &["b", "c"]];
        let merged = ThreadTeam::run(4, |team| {
            let detail = |key: &&str| (key.to_string(), team.rank().into());
            let details = keys_by_rank[team.rank()].iter().map(detail).collect();
            Observations::of_all_ranks(&team, Observations { details, ..Observations::default() })
        });
        let expected = [("a", 1usize), ("b", 2), ("c", 3)];
        assert_eq!(merged[0].details, expected.map(|(key, rank)| (key.into(), rank.into())).into());
    }
}
