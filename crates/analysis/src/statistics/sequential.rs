//! Decides which cases changed for `ab`, with a sequential test that stays valid after every round.
//!
//! The method is known as testing by betting. The order of the two commands in a round is random. If
//! the commands do not differ, a round's difference is therefore as likely to be negative as
//! positive, even on a machine that drifts or that favours the second launch. The product of
//! `1 + stake * tanh(difference / scale)` over the rounds is then a martingale with mean 1, called
//! an e-value. By Ville's inequality, the chance that it ever reaches `1/p` is at most `p`. Each
//! case has one e-value for each direction, and they share the significance level equally.
//!
//! The test stays valid for any number of rounds. It also stays valid when a round is left out
//! because one of its launches was disturbed, since that does not depend on which command is A.
//!
//! A *round* is one launch of command A and one of command B. Its *difference* is between the
//! logarithms of their values, or between the values themselves for a fraction.

use super::change::{Change, FALSE_ALARMS};
use itertools::iproduct;
use results::stats::median;

// Neither the size of the change nor the noise is known, so the e-value is the mean over all
// combinations of these. A difference that is small compared with the scale counts for less.
const STAKES: [f64; 3] = [0.5, 0.8, 0.98];
const SCALES: [f64; 4] = [0.3, 0.1, 0.02, 0.001];

const BISECTION_STEPS: usize = 30;

#[derive(Clone, Copy)]
enum Direction {
    Above,
    Below,
}

impl Direction {
    fn sign(self) -> f64 {
        match self {
            Self::Above => 1.0,
            Self::Below => -1.0,
        }
    }
}

/// The evidence about one case, on a scale on which changes add (logarithms or fractions).
///
/// In every method, `cases` is the number of cases that share the significance level.
#[derive(Default)]
pub struct Evidence {
    /// B minus A, for each round in which both launches were undisturbed.
    changes: Vec<f64>,
    /// Whether the change is above or below zero, once that is significant. Later rounds narrow the
    /// interval of the change, but they do not withdraw this decision.
    decision: Option<Direction>,
}

/// The fewest rounds that can give a verdict on one of `cases`.
pub fn rounds_needed(cases: usize) -> usize {
    let is_enough = |&rounds: &usize| are_positive(&vec![f64::INFINITY; rounds], cases);
    (1..).find(is_enough).expect("each huge difference multiplies the e-value")
}

/// Whether the differences are significantly above zero.
fn are_positive(differences: &[f64], cases: usize) -> bool {
    let mut sum = 0.0;
    for (stake, scale) in iproduct!(STAKES, SCALES) {
        let log_factor = |difference: &f64| (stake * (difference / scale).tanh()).ln_1p();
        sum += differences.iter().map(log_factor).sum::<f64>().exp();
    }
    let e_value = sum / (STAKES.len() * SCALES.len()) as f64;
    let hypotheses = 2.0 * cases as f64;
    e_value >= hypotheses / FALSE_ALARMS
}

impl Evidence {
    /// Adds the two values of one round.
    pub fn add(&mut self, a: f64, b: f64, cases: usize) {
        self.changes.push(b - a);
        if self.decision.is_none() {
            let mut directions = [Direction::Above, Direction::Below].into_iter();
            self.decision = directions.find(|&direction| self.is_change(direction, 0.0, cases));
        }
    }

    /// Whether no more rounds are needed. That is so if there is a significant change outside the
    /// range `ignored`, or if the change is certainly inside the range `negligible`.
    pub fn is_settled(&self, ignored: (f64, f64), negligible: (f64, f64), cases: usize) -> bool {
        let (lowest_ignored, highest_ignored) = ignored;
        if self.decision.is_some() && !(lowest_ignored..highest_ignored).contains(&self.median()) {
            return true;
        }
        let (low, high) = negligible;
        self.is_change(Direction::Above, low, cases)
            && self.is_change(Direction::Below, high, cases)
    }

    /// The median change, with the interval of all changes that the rounds do not rule out.
    pub fn estimate(&self, cases: usize) -> Option<Change> {
        if self.changes.is_empty() {
            return None;
        }
        if self.changes.len() < rounds_needed(cases) {
            return Some(Change { change: self.median(), interval: None });
        }
        let mut lower_bound = self.bound(Direction::Above, cases);
        let mut upper_bound = self.bound(Direction::Below, cases);
        // The interval must not contradict a decision from an earlier round.
        match self.decision {
            Some(Direction::Above) => lower_bound = lower_bound.max(1e-9),
            Some(Direction::Below) => upper_bound = upper_bound.min(-1e-9),
            None => {}
        }
        let low = lower_bound.min(upper_bound);
        let high = upper_bound.max(lower_bound);
        Some(Change { change: self.median().clamp(low, high), interval: Some((low, high)) })
    }

    fn median(&self) -> f64 {
        median(self.changes.iter().copied())
    }

    /// Whether the change is significantly above `value`, or significantly below it.
    fn is_change(&self, direction: Direction, value: f64, cases: usize) -> bool {
        let differences = self.changes.iter().map(|change| direction.sign() * (change - value));
        are_positive(&differences.collect::<Vec<f64>>(), cases)
    }

    /// Finds by bisection the closest value that the change is significantly above, or below.
    fn bound(&self, direction: Direction, cases: usize) -> f64 {
        let largest_change = self.changes.iter().map(|change| change.abs()).fold(0.0, f64::max);
        let search_radius = largest_change + 5.0;
        let mut ruled_out = -direction.sign() * search_radius;
        let mut possible = direction.sign() * search_radius;
        for _ in 0..BISECTION_STEPS {
            let middle = (ruled_out + possible) / 2.0;
            if self.is_change(direction, middle, cases) {
                ruled_out = middle;
            } else {
                possible = middle;
            }
        }
        ruled_out
    }
}

#[cfg(test)]
mod tests;
