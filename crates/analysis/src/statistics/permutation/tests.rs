//! Checks the false-alarm rate and the power of the permutation test on seeded noise.

use super::*;
use crate::statistics::noise::{Noise, is_significant};
use fastrand::Rng;

/// Makes `count` cases with `each` launches on each side. `shared` is the share of the noise that a launch's cases have in common.
fn cases(
    random: &mut Rng,
    noise: Noise,
    shared: f64,
    count: usize,
    each: usize,
) -> Vec<CaseValues<'static>> {
    let launches: Vec<_> = (0..2 * each).map(|_| noise.draw(random)).collect();
    let case = |_| {
        let own =
            |launch: &f64| shared.sqrt() * launch + (1.0 - shared).sqrt() * noise.draw(random);
        let mut old: Vec<_> = launches.iter().map(own).collect();
        let new = old.split_off(each);
        CaseValues { benchmark: "rate", old, new }
    };
    (0..count).map(case).collect()
}

fn shift(case: &mut CaseValues, change: f64) {
    case.new.iter_mut().for_each(|value| *value += change);
}

#[test]
fn five_launches_a_side_are_the_fewest() {
    assert_eq!(launches_needed(), 5);
    for (each, judged) in [(1, false), (4, false), (5, true), (40, true)] {
        let cases = cases(&mut Rng::with_seed(1), Noise::Normal, 0.0, 1, each);
        assert_eq!(estimate(&cases)[0].interval.is_some(), judged, "{each} a side");
    }
}

#[test]
fn many_cases_do_not_multiply_false_alarms() {
    let mut random = Rng::with_seed(2);
    let mut trials = 0;
    let mut alarms = 0;
    for noise in Noise::ALL {
        for (shared, count, each, repeats) in [
            (0.0, 1, 5, 400),
            (0.0, 3, 6, 200),
            (0.0, 40, 5, 150),
            (0.8, 40, 5, 150),
            (0.3, 3, 9, 30),
        ] {
            let alarmed = |_: &usize| {
                estimate(&cases(&mut random, noise, shared, count, each)).iter().any(is_significant)
            };
            alarms += (0..repeats).filter(alarmed).count();
            trials += repeats;
        }
    }
    // Testing each case by itself at 1% would raise over 300 alarms here.
    assert!(alarms * 100 <= trials * 6 / 5, "{alarms} alarms in {trials}");
}

#[test]
fn many_benchmarks_of_one_case_do_not_multiply_false_alarms() {
    let mut random = Rng::with_seed(6);
    let alarmed = |_: &usize| {
        let mut cases = cases(&mut random, Noise::Normal, 0.0, 8, 5);
        let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
        cases.iter_mut().zip(names).for_each(|(case, name)| case.benchmark = name);
        estimate(&cases).iter().any(is_significant)
    };
    let alarms = (0..1000).filter(alarmed).count();
    assert!(alarms <= 13, "{alarms} alarms in 1000");
}

#[test]
fn a_realistic_number_of_launches_finds_a_change_and_only_it() {
    let mut random = Rng::with_seed(3);
    for (each, factor) in [(5, 0.4_f64), (10, 0.6)] {
        let mut found = 0;
        let mut covered = 0;
        let mut others = 0;
        for _ in 0..20 {
            let mut cases = cases(&mut random, Noise::Normal, 0.5, 30, each);
            shift(&mut cases[0], factor.ln());
            let estimates = estimate(&cases);
            let (low, high) = estimates[0].interval.unwrap();
            found += usize::from(high < 0.0);
            covered += usize::from((low..high).contains(&factor.ln()));
            others += usize::from(estimates[1..].iter().any(is_significant));
        }
        assert!(found >= 18 && covered >= 19 && others <= 1, "{each}: {found} {covered} {others}");
    }
}

#[test]
fn one_outlier_hides_no_change() {
    let mut cases = cases(&mut Rng::with_seed(4), Noise::Normal, 0.0, 10, 12);
    shift(&mut cases[0], -0.7);
    cases[0].old[3] -= 7.0;
    assert!(estimate(&cases)[0].interval.unwrap().1 < 0.0);
}

#[test]
fn a_case_with_fewer_launches_does_not_cost_the_others_their_verdicts() {
    let mut cases = cases(&mut Rng::with_seed(5), Noise::Normal, 0.0, 10, 5);
    cases[9].new.pop();
    let judged: Vec<_> = estimate(&cases).iter().map(|case| case.interval.is_some()).collect();
    assert_eq!(judged, [[true; 9].as_slice(), &[false]].concat());
}

#[test]
fn cases_that_lost_different_launches_all_keep_their_verdicts() {
    let mut cases = cases(&mut Rng::with_seed(7), Noise::Normal, 0.0, 9, 10);
    for (index, case) in cases.iter_mut().enumerate() {
        case.old.truncate(10 - index / 3);
        case.new.truncate(10 - index % 3);
        shift(case, 0.7);
    }
    assert!(estimate(&cases).iter().all(is_significant));
}

#[test]
fn values_that_never_vary_have_not_changed() {
    let case = CaseValues { benchmark: "rate", old: vec![17.3; 7], new: vec![17.3; 6] };
    assert!(!is_significant(&estimate(&[case])[0]));
}
