//! Checks the false-alarm rate and the power of the sequential test on seeded noise.

use super::*;
use crate::statistics::noise::{Noise, is_significant};
use fastrand::Rng;

/// Simulates up to `rounds` rounds on a machine that drifts and favours the second launch. It
/// stops at the first significant result, as `ab` does.
fn simulate(random: &mut Rng, noise: Noise, change: f64, cases: usize, rounds: usize) -> Evidence {
    let mut evidence = Evidence::default();
    for round in 0..rounds {
        let drift = (round as f64 / 10.0).sin();
        let first = drift + noise.draw(random);
        let second = drift + 0.05 + noise.draw(random);
        let (a, b) = if random.bool() { (first, second) } else { (second, first) };
        evidence.add(a, b + change, cases);
        if evidence.decision.is_some() {
            break;
        }
    }
    evidence
}

#[test]
fn testing_after_every_round_keeps_false_alarms_to_one_percent() {
    let mut random = Rng::with_seed(1);
    for noise in Noise::ALL {
        let mut alarms = 0;
        for _ in 0..500 {
            let evidence = simulate(&mut random, noise, 0.0, 1, 40);
            if evidence.decision.is_some() {
                alarms += 1;
            }
        }
        assert!(alarms <= 5, "{alarms} of 500 with {noise:?}");
    }
}

#[test]
fn many_cases_do_not_multiply_false_alarms() {
    let mut random = Rng::with_seed(2);
    let cases = 50;
    let mut alarms = 0;
    for _ in 0..40 {
        // A comparison raises a false alarm if any of its cases does.
        for _ in 0..cases {
            let evidence = simulate(&mut random, Noise::Normal, 0.0, cases, 25);
            if evidence.decision.is_some() {
                alarms += 1;
                break;
            }
        }
    }
    assert!(alarms <= 1, "{alarms} of 40");
}

#[test]
fn a_quarter_more_time_is_found_within_sixty_rounds_and_its_interval_holds_it() {
    let mut random = Rng::with_seed(3);
    let change = 0.8_f64.ln();
    for noise in Noise::ALL {
        let intervals: Vec<_> = (0..40)
            .map(|_| {
                simulate(&mut random, noise, change, 1, 60).estimate(1).unwrap().interval.unwrap()
            })
            .collect();
        let found = intervals.iter().filter(|(_, high)| *high < 0.0).count();
        let held = intervals.iter().filter(|(low, high)| (low..high).contains(&&change)).count();
        assert!(found >= 36 && held >= 39, "{found} found, {held} held with {noise:?}");
    }
}

#[test]
fn a_large_change_takes_the_fewest_rounds() {
    assert_eq!([1, 2, 100].map(rounds_needed), [9, 10, 16]);
    let evidence = simulate(&mut Rng::with_seed(4), Noise::Normal, 4.5_f64.ln(), 1, 100);
    assert_eq!(evidence.changes.len(), 9);
    assert!(is_significant(&evidence.estimate(1).unwrap()));
    let early = simulate(&mut Rng::with_seed(4), Noise::Normal, 4.5_f64.ln(), 1, 8);
    assert_eq!(early.estimate(1).unwrap().interval, None);
}

#[test]
fn a_significant_change_is_not_settled_while_it_may_lie_on_either_side_of_the_threshold() {
    let mut evidence = Evidence::default();
    (0..12).for_each(|round| evidence.add(0.0, [0.05, 0.05, 0.3][round % 3], 1));
    let settled =
        |threshold: f64| evidence.is_settled((-threshold, threshold), (-threshold, threshold), 1);
    assert_eq!([0.02, 0.1, 0.5].map(settled), [true, false, true]);
}

#[test]
fn equal_values_settle_as_no_change() {
    let mut evidence = Evidence::default();
    (0..20).for_each(|_| evidence.add(3.0, 3.0, 1));
    assert!(evidence.is_settled((0.0, 0.0), (-0.02, 0.02), 1));
    assert!(!is_significant(&evidence.estimate(1).unwrap()));
}
