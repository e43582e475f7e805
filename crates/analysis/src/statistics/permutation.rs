//! Decides which cases changed for `compare`, with Westfall and Young's max-T permutation test.
//!
//! If nothing changed, it is arbitrary which launches are called old and which are called new. So
//! the test assigns the launches to the two sides in other ways, and notes the largest t statistic
//! over all cases for each of those permutations. A case has changed if its own t is larger than
//! nearly all of them. This bounds the chance of any false alarm, for any number of cases, any
//! distribution of noise, and any correlation between the cases of one launch.

use super::change::{Change, FALSE_ALARMS};
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};

/// If there are more permutations than this, the test uses this many random ones.
const MAX_PERMUTATIONS: usize = 2000;

/// The t statistic is moderated: the median variance of a benchmark's cases is mixed into each
/// case's own variance, with this many degrees of freedom. Otherwise a few launches that agree
/// closely by chance would give a huge t, and raise the critical value for every case.
const PRIOR_DEGREES_OF_FREEDOM: f64 = 4.0;

/// The value of one case in each launch, on a scale on which changes add (logarithms or fractions).
pub struct CaseValues<'a> {
    pub benchmark: &'a str,
    pub old: Vec<f64>,
    pub new: Vec<f64>,
}

/// The numbers of launches on the two sides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SampleSizes {
    old: usize,
    new: usize,
}

impl CaseValues<'_> {
    fn sizes(&self) -> SampleSizes {
        SampleSizes { old: self.old.len(), new: self.new.len() }
    }
}

/// Cases with equal sample sizes. They are tested together, with the same permutations.
struct Family {
    case_indices: Vec<usize>,
    min_p_value: f64,
}

/// The fewest launches on each side that can give a verdict.
pub fn launches_needed() -> usize {
    let is_enough = |&launches: &usize| {
        let sizes = SampleSizes { old: launches, new: launches };
        sizes.min_p_value(MAX_PERMUTATIONS) <= FALSE_ALARMS
    };
    (1..).find(is_enough).expect("the smallest p-value falls towards zero")
}

/// Estimates the change in each case. A case with too few launches gets no interval.
pub fn estimate(cases: &[CaseValues]) -> Vec<Change> {
    let mut estimates = Vec::new();
    let mut by_sizes = BTreeMap::<SampleSizes, Vec<usize>>::new();
    for (index, case) in cases.iter().enumerate() {
        estimates.push(Change { change: Centred::of(case).change(), interval: None });
        by_sizes.entry(case.sizes()).or_default().push(index);
    }
    // Disturbed launches can split the cases into many families. Each then gets a small share of
    // the significance level, and resolving that takes more permutations.
    let max_permutations = MAX_PERMUTATIONS * by_sizes.len().div_ceil(2).min(10);

    // Starting with the largest, each family gets the smallest share that allows a verdict.
    let mut unused_level = FALSE_ALARMS;
    let mut families = Vec::new();
    let by_family_size = by_sizes.into_iter().sorted_by_key(|(_, indices)| indices.len());
    for (sizes, case_indices) in by_family_size.rev() {
        let min_p_value = sizes.min_p_value(max_permutations);
        if min_p_value <= unused_level {
            unused_level -= min_p_value;
            families.push(Family { case_indices, min_p_value });
        }
    }

    // What is left of the level is shared in proportion to the numbers of cases.
    let tested_cases: usize = families.iter().map(|family| family.case_indices.len()).sum();
    for Family { case_indices, min_p_value } in families {
        let level = min_p_value + unused_level * case_indices.len() as f64 / tested_cases as f64;
        let members = case_indices.iter().map(|&index| &cases[index]).collect_vec();
        let margins = margins(&members, level, max_permutations);
        for (index, margin) in case_indices.into_iter().zip(margins) {
            let change = estimates[index].change;
            estimates[index].interval = Some((change - margin, change + margin));
        }
    }
    estimates
}

/// Half the width of the interval of each case in one family, at the significance level `level`.
fn margins(cases: &[&CaseValues], level: f64, max_permutations: usize) -> Vec<f64> {
    let mut benchmarks = HashMap::<&str, Vec<Centred>>::new();
    for case in cases {
        benchmarks.entry(case.benchmark).or_default().push(Centred::of(case));
    }
    let permutations = cases[0].sizes().other_permutations(max_permutations);
    let mut max_squared_t = vec![0.0_f64; permutations.len()];
    let mut observed_variances = HashMap::new();
    for (benchmark, cases) in &benchmarks {
        let observed_changes = cases.iter().map(Centred::change).collect_vec();
        let observed_variance = median_variance(cases, &observed_changes);
        observed_variances.insert(*benchmark, observed_variance);
        for (old_launches, largest) in permutations.iter().zip(&mut max_squared_t) {
            let changes = cases.iter().map(|case| case.change_if_old(old_launches.iter().copied()));
            let changes = changes.collect_vec();
            // A permutation uses its own median variance, as the observed assignment does. But if
            // most cases truly changed, that variance is inflated, and it must not lower the
            // critical value for the other cases.
            let variance = median_variance(cases, &changes).min(observed_variance);
            for (case, change) in cases.iter().zip(changes) {
                let squared_t = change * change / case.squared_error(change, variance);
                *largest = largest.max(squared_t);
            }
        }
    }

    // The observed assignment counts as one permutation. The small constants absorb rounding
    // errors, so that a tie is not significant.
    let critical_rank = (level * (permutations.len() + 1) as f64 + 1e-9) as usize;
    max_squared_t.sort_by(|left, right| right.total_cmp(left));
    let critical_squared_t = max_squared_t[critical_rank - 1] * (1.0 + 1e-9);
    let margin = |case: &&CaseValues| {
        let centred = Centred::of(case);
        let variance = observed_variances[case.benchmark];
        (critical_squared_t * centred.squared_error(centred.change(), variance)).sqrt()
    };
    cases.iter().map(margin).collect()
}

/// The median of the cases' variances within the sides. It is computed for every permutation, so
/// it selects the middle element without sorting.
fn median_variance(cases: &[Centred], changes: &[f64]) -> f64 {
    let sums = cases.iter().zip(changes).map(|(case, &change)| case.squares_within_sides(change));
    let mut sums = sums.collect_vec();
    let (_, middle, _) = sums.select_nth_unstable_by(cases.len() / 2, f64::total_cmp);
    *middle / cases[0].degrees_of_freedom()
}

impl SampleSizes {
    /// The number of distinct permutations, or `None` if that is more than `limit`.
    fn permutation_count(self, limit: usize) -> Option<usize> {
        let mut combinations: usize = 1;
        for chosen in 1..=self.old {
            combinations = combinations.checked_mul(self.new + chosen)? / chosen;
        }
        // Swapping two sides of equal size only changes the sign of t.
        let count = if self.old == self.new { combinations / 2 } else { combinations };
        if count <= limit { Some(count) } else { None }
    }

    /// The smallest p-value that a test with these sizes can give.
    fn min_p_value(self, max_permutations: usize) -> f64 {
        match self.permutation_count(max_permutations) {
            Some(count) => 1.0 / count as f64,
            // Random permutations sometimes repeat the observed one, so allow for a few ties.
            None => 5.0 / max_permutations as f64,
        }
    }

    /// The permutations other than the observed one. Each lists the launches that it calls old.
    fn other_permutations(self, max_permutations: usize) -> Vec<Vec<usize>> {
        let launches = 0..self.old + self.new;
        if let Some(count) = self.permutation_count(max_permutations) {
            // The observed assignment comes first. With equal sides, the second half of the
            // combinations mirrors the first half.
            return launches.combinations(self.old).take(count).skip(1).collect();
        }
        // The seed is fixed, so that the same files always give the same answer.
        let mut random = fastrand::Rng::with_seed(1);
        (1..max_permutations).map(|_| random.choose_multiple(launches.clone(), self.old)).collect()
    }
}

/// The values of one case, with their common mean subtracted. The old launches come first.
struct Centred {
    values: Vec<f64>,
    sum_of_squares: f64,
    old_launches: usize,
    /// This is `1/old + 1/new`, for the two sample sizes.
    weight: f64,
}

impl Centred {
    fn of(case: &CaseValues) -> Self {
        let SampleSizes { old, new } = case.sizes();
        let mut values = [case.old.as_slice(), &case.new].concat();
        winsorise(&mut values, old.min(new) / 4);
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        for value in &mut values {
            *value -= mean;
        }
        let sum_of_squares = values.iter().map(|value| value * value).sum();
        let weight = 1.0 / old as f64 + 1.0 / new as f64;
        Self { values, sum_of_squares, old_launches: old, weight }
    }

    fn change(&self) -> f64 {
        self.change_if_old(0..self.old_launches)
    }

    /// The new mean minus the old mean, if `launches` are the old ones. The values sum to zero, so
    /// the sum of one side gives both means.
    fn change_if_old(&self, launches: impl Iterator<Item = usize>) -> f64 {
        let old_sum: f64 = launches.map(|launch| self.values[launch]).sum();
        -old_sum * self.weight
    }

    fn degrees_of_freedom(&self) -> f64 {
        (self.values.len() - 2) as f64
    }

    /// The sum of squares within the two sides, given the change between them.
    fn squares_within_sides(&self, change: f64) -> f64 {
        (self.sum_of_squares - change * change / self.weight).max(0.0)
    }

    /// The square of the moderated standard error of `change`.
    fn squared_error(&self, change: f64, prior_variance: f64) -> f64 {
        let squares = self.squares_within_sides(change) + PRIOR_DEGREES_OF_FREEDOM * prior_variance;
        let variance = squares / (self.degrees_of_freedom() + PRIOR_DEGREES_OF_FREEDOM);
        // Without a lower limit, a rounding error would count as a change if the values never vary.
        variance.max(1e-18) * self.weight
    }
}

/// Clamps up to `max_outliers` values at each end, so that one disturbed launch cannot hide a change.
/// It does not know the sides, so it treats every permutation alike.
fn winsorise(values: &mut [f64], max_outliers: usize) {
    let sorted = values.iter().copied().sorted_by(f64::total_cmp).collect_vec();
    let low = sorted[max_outliers];
    let high = sorted[sorted.len() - 1 - max_outliers];
    let margin = (high - low) / 4.0;
    for value in values {
        *value = value.clamp(low - margin, high + margin);
    }
}

#[cfg(test)]
mod tests;
