//! Decides in which cases two contenders differ, if each launch gives a value for both.
//!
//! The difference within a launch leaves out whatever slowed the whole launch. If the contenders are
//! equal, each launch's differences could as well have had the other sign. So the test flips the signs
//! of whole launches, and notes the largest t statistic over all cases each time. A case differs if
//! its own t is larger than nearly all of those. This is the max-T test of `permutation` for pairs.

use super::change::FALSE_ALARMS;
use itertools::Itertools;

/// With fewer launches, even differences that all have one sign are too likely by chance.
pub const LAUNCHES_NEEDED: usize = 8;

/// Up to this many launches, the test tries every choice of signs.
const MAX_ENUMERATED_LAUNCHES: usize = 12;

const RANDOM_CHOICES: usize = 2000;

/// The difference between the two contenders in one launch, on a scale on which changes add.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    /// The launches are numbered from 0, alike in all cases.
    pub launch: usize,
    pub value: f64,
}

/// Says for each case whether its differences are significant.
pub fn significant(cases: &[Vec<Difference>]) -> Vec<bool> {
    let cases = cases.iter().map(|case| with_outliers_clamped(case)).collect_vec();
    let launch_count = cases.iter().flatten().map(|difference| difference.launch + 1).max();
    let choices = choices_of_signs(launch_count.unwrap_or(1));
    let largest_squared_t =
        |signs: &Vec<f64>| cases.iter().map(|case| squared_t(case, signs)).fold(0.0, f64::max);
    let by_chance = choices.iter().map(largest_squared_t).collect_vec();
    let is_significant = |case: &Vec<Difference>| {
        // The factor absorbs rounding errors, so that a tie is not significant.
        let observed = squared_t(case, &choices[0]) * (1.0 - 1e-9);
        let as_large = by_chance.iter().filter(|&&other| other >= observed).count();
        as_large as f64 <= FALSE_ALARMS * by_chance.len() as f64
    };
    cases.iter().map(is_significant).collect()
}

/// Each choice has a sign for each launch. The first choice flips none.
fn choices_of_signs(launch_count: usize) -> Vec<Vec<f64>> {
    let sign = |is_flipped: bool| if is_flipped { -1.0 } else { 1.0 };
    if launch_count <= MAX_ENUMERATED_LAUNCHES {
        // Flipping all launches changes only the sign of t, so the last launch is never flipped.
        let from_bits = |bits: usize| {
            (0..launch_count).map(|launch| sign(bits & (1 << launch) != 0)).collect_vec()
        };
        return (0..1 << (launch_count - 1)).map(from_bits).collect();
    }
    // The seed is fixed, so that the same files always give the same answer.
    let mut random = fastrand::Rng::with_seed(1);
    let mut choices = vec![vec![1.0; launch_count]];
    choices
        .resize_with(RANDOM_CHOICES, || (0..launch_count).map(|_| sign(random.bool())).collect());
    choices
}

/// Limits the largest quarter of the differences, so that one disturbed launch cannot hide a lead.
/// It ignores the signs, so it treats every choice of signs alike.
fn with_outliers_clamped(case: &[Difference]) -> Vec<Difference> {
    let sizes = case.iter().map(|difference| difference.value.abs());
    let sizes = sizes.sorted_by(f64::total_cmp).collect_vec();
    let limit = sizes[sizes.len() - 1 - sizes.len() / 4];
    let clamp = |&Difference { launch, value }: &Difference| Difference {
        launch,
        value: value.clamp(-limit, limit),
    };
    case.iter().map(clamp).collect()
}

fn squared_t(case: &[Difference], signs: &[f64]) -> f64 {
    let count = case.len() as f64;
    let values = || case.iter().map(|difference| signs[difference.launch] * difference.value);
    let mean = values().sum::<f64>() / count;
    let variance = values().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    // Without a lower limit, a rounding error would count as a lead if the values never vary.
    mean * mean * count / variance.max(1e-18)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::noise::Noise;
    use fastrand::Rng;

    /// Ten cases, of which the first differs by `lead`.
    fn trial(random: &mut Rng, noise: Noise, launches: usize, lead: f64) -> Vec<bool> {
        let mut case = |lead: f64| {
            let difference = |launch| {
                let value = lead + noise.draw(random) - noise.draw(random);
                Difference { launch, value }
            };
            (0..launches).map(difference).collect_vec()
        };
        significant(&(0..10).map(|index| case(if index == 0 { lead } else { 0.0 })).collect_vec())
    }

    #[test]
    fn equal_contenders_rarely_differ_in_any_case() {
        let mut random = Rng::with_seed(3);
        let mut false_alarms = 0;
        for (index, launches) in [8, 9, 10, 8, 13].into_iter().cycle().take(200).enumerate() {
            let verdicts = trial(&mut random, Noise::ALL[index % 4], launches, 0.0);
            false_alarms += usize::from(verdicts.contains(&true));
        }
        assert!(false_alarms <= 6, "{false_alarms}");
    }

    #[test]
    fn a_threefold_lead_is_found_in_its_own_case_only() {
        let mut random = Rng::with_seed(3);
        for noise in Noise::ALL {
            let verdicts = trial(&mut random, noise, 16, 3.0_f64.ln());
            assert_eq!(verdicts.iter().positions(|&differs| differs).collect_vec(), [0]);
        }
    }

    #[test]
    fn seven_launches_are_too_few_and_eight_are_enough() {
        let steady = |launches| (0..launches).map(|launch| Difference { launch, value: 1.0 });
        assert_eq!(significant(&[steady(LAUNCHES_NEEDED - 1).collect()]), [false]);
        assert_eq!(significant(&[steady(LAUNCHES_NEEDED).collect()]), [true]);
    }
}
