//! The rule of `ab`: a test by betting, which may be looked at after every round.
//!
//! A coin decides which command goes first in a round. So if the two do not differ, the round's
//! difference is as likely to be negative as positive, even on a machine that drifts or favours the
//! second launch. A gambler who stakes part of their wealth on its sign then plays a fair game, and
//! by Ville's inequality ever reaches `1/p` times the starting wealth with chance at most `p`.
//! Every case has one such gambler for each direction, and they share the 1% equally.
//!
//! The game stays fair however long it goes on, and when a round is left out because either of its
//! launches was disturbed: that choice is the same whichever launch is called A.

use super::change::{Change, FALSE_ALARMS};
use itertools::iproduct;
use results::stats::median;

/// The wealth is split over these strategies, as neither the change nor the noise is known. One
/// stakes a share of what it has, and less on a difference that is small beside its scale.
const SHARES: [f64; 3] = [0.5, 0.8, 0.98];
const SCALES: [f64; 4] = [0.3, 0.1, 0.02, 0.001];

/// The evidence about one case, on a scale where a change adds (logarithms, or fractions).
#[derive(Default)]
pub struct Evidence {
    /// B less A, in each round that has an undisturbed figure of both.
    changes: Vec<f64>,
    /// The sign of a change, once shown. Later rounds sharpen its size but do not undo it.
    shown: Option<f64>,
}

/// The fewest rounds that can give a verdict on one of `cases`.
pub fn rounds_needed(cases: usize) -> usize {
    let enough = |&rounds: &usize| convincing(&vec![f64::INFINITY; rounds], cases);
    (1..).find(enough).expect("winning every round multiplies the wealth")
}

/// Whether betting that each difference is positive has won enough to rule out luck.
fn convincing(differences: &[f64], cases: usize) -> bool {
    let wealth = iproduct!(SHARES, SCALES).map(|(share, scale)| {
        let growth =
            differences.iter().map(|difference| (share * (difference / scale).tanh()).ln_1p());
        growth.sum::<f64>().exp()
    });
    wealth.sum::<f64>() / (SHARES.len() * SCALES.len()) as f64 >= 2.0 * cases as f64 / FALSE_ALARMS
}

impl Evidence {
    /// Takes in a round's two figures, for one of `cases`.
    pub fn add(&mut self, a: f64, b: f64, cases: usize) {
        self.changes.push(b - a);
        if self.shown.is_none() {
            self.shown = [1.0, -1.0].into_iter().find(|&sign| self.beyond(0.0, sign, cases));
        }
    }

    /// Whether more rounds are needless: a change is shown and is not one of those `ignored`, or
    /// any change is shown to lie within `negligible`.
    pub fn settled(&self, ignored: (f64, f64), negligible: (f64, f64), cases: usize) -> bool {
        let counts = || !(ignored.0..ignored.1).contains(&median(self.changes.clone()));
        (self.shown.is_some() && counts())
            || (self.beyond(negligible.0, 1.0, cases) && self.beyond(negligible.1, -1.0, cases))
    }

    /// The median change, and every change that the rounds do not rule out.
    pub fn estimate(&self, cases: usize) -> Option<Change> {
        if self.changes.is_empty() {
            return None;
        }
        let mut change = median(self.differences(0.0, 1.0));
        let interval = (self.changes.len() >= rounds_needed(cases)).then(|| {
            let (mut low, mut high) = (self.bound(1.0, cases), self.bound(-1.0, cases));
            match self.shown {
                Some(sign) if sign > 0.0 => low = low.max(1e-9),
                Some(_) => high = high.min(-1e-9),
                None => {}
            }
            let (low, high) = (low.min(high), high.max(low));
            change = change.clamp(low, high);
            (low, high)
        });
        Some(Change { change, interval })
    }

    fn differences(&self, from: f64, sign: f64) -> Vec<f64> {
        self.changes.iter().map(|change| sign * (change - from)).collect()
    }

    /// Whether the change is shown to be above `value` (`sign` 1) or below it (-1).
    fn beyond(&self, value: f64, sign: f64, cases: usize) -> bool {
        convincing(&self.differences(value, sign), cases)
    }

    /// The interval's lower (`sign` 1) or upper (-1) end, by bisection.
    fn bound(&self, sign: f64, cases: usize) -> f64 {
        let reach = self.differences(0.0, 1.0).iter().fold(0.0, |far, d| d.abs().max(far)) + 5.0;
        let (mut ruled_out, mut possible) = (-sign * reach, sign * reach);
        for _ in 0..30 {
            let middle = (ruled_out + possible) / 2.0;
            *(if self.beyond(middle, sign, cases) { &mut ruled_out } else { &mut possible }) =
                middle;
        }
        ruled_out
    }
}

#[cfg(test)]
mod tests {
    use super::super::noise::{Noise, alarm};
    use super::*;
    use fastrand::Rng;

    /// Plays up to `rounds` rounds on a machine that drifts and favours the second launch, looking
    /// after each as `ab` does.
    fn play(random: &mut Rng, noise: Noise, change: f64, cases: usize, rounds: usize) -> Evidence {
        let mut evidence = Evidence::default();
        for round in 0..rounds {
            let drift = (round as f64 / 10.0).sin();
            let (first, second) = (drift + noise.draw(random), drift + 0.05 + noise.draw(random));
            let (a, b) = if random.bool() { (first, second) } else { (second, first) };
            evidence.add(a, b + change, cases);
            if evidence.shown.is_some() {
                break;
            }
        }
        evidence
    }

    #[test]
    fn looking_after_every_round_keeps_false_alarms_to_one_percent() {
        let mut random = Rng::with_seed(1);
        for noise in Noise::ALL {
            let alarms = (0..500).filter(|_| play(&mut random, noise, 0.0, 1, 40).shown.is_some());
            let alarms = alarms.count();
            assert!(alarms <= 5, "{alarms} of 500 with {noise:?}");
        }
    }

    #[test]
    fn many_cases_do_not_multiply_false_alarms() {
        let mut random = Rng::with_seed(2);
        let mut alarmed = |cases| play(&mut random, Noise::Normal, 0.0, cases, 25).shown.is_some();
        let alarms = (0..40).filter(|_| (0..50).any(|_| alarmed(50))).count();
        assert!(alarms <= 1, "{alarms} of 40");
    }

    #[test]
    fn a_quarter_more_time_is_found_within_sixty_rounds_and_its_interval_holds_it() {
        let mut random = Rng::with_seed(3);
        let change = 0.8_f64.ln();
        for noise in Noise::ALL {
            let intervals: Vec<_> = (0..40)
                .map(|_| {
                    play(&mut random, noise, change, 1, 60).estimate(1).unwrap().interval.unwrap()
                })
                .collect();
            let found = intervals.iter().filter(|(_, high)| *high < 0.0).count();
            let held =
                intervals.iter().filter(|(low, high)| (low..high).contains(&&change)).count();
            assert!(found >= 36 && held >= 39, "{found} found, {held} held with {noise:?}");
        }
    }

    #[test]
    fn a_large_change_takes_the_fewest_rounds() {
        assert_eq!([1, 2, 100].map(rounds_needed), [9, 10, 16]);
        let evidence = play(&mut Rng::with_seed(4), Noise::Normal, 4.5_f64.ln(), 1, 100);
        assert_eq!(evidence.changes.len(), 9);
        assert!(alarm(&evidence.estimate(1).unwrap()));
        let early = play(&mut Rng::with_seed(4), Noise::Normal, 4.5_f64.ln(), 1, 8);
        assert_eq!(early.estimate(1).unwrap().interval, None);
    }

    #[test]
    fn a_shown_change_is_not_settled_while_it_may_lie_on_either_side_of_the_threshold() {
        let mut evidence = Evidence::default();
        (0..12).for_each(|round| evidence.add(0.0, [0.05, 0.05, 0.3][round % 3], 1));
        let settled =
            |threshold: f64| evidence.settled((-threshold, threshold), (-threshold, threshold), 1);
        assert_eq!([0.02, 0.1, 0.5].map(settled), [true, false, true]);
    }

    #[test]
    fn equal_figures_settle_as_no_change() {
        let mut evidence = Evidence::default();
        (0..20).for_each(|_| evidence.add(3.0, 3.0, 1));
        assert!(evidence.settled((0.0, 0.0), (-0.02, 0.02), 1));
        assert!(!alarm(&evidence.estimate(1).unwrap()));
    }
}
