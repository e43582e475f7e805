//! The rule of `compare`: Westfall and Young's max-T permutation test over launches.
//!
//! If nothing changed, which launches are called old and which new is arbitrary. So the launches
//! are dealt to the two sides in other ways, and each deal's largest t over all cases is noted. A
//! case has changed if its own t beats nearly all of those. That bounds the chance of any false
//! alarm, however many cases there are, whatever shape the noise has, and however strongly the
//! cases of one launch move together.

use super::change::{Change, FALSE_ALARMS};
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap};

/// Beyond this many deals, as many random ones stand for them all.
const MOST_DEALS: usize = 2000;
/// How many degrees of freedom the typical variance of a case's benchmark adds to the case's own.
/// A few launches can agree closely by luck, and such a t would raise the bar for every case.
const BORROWED: f64 = 4.0;

/// One case's figure in each launch, on a scale where a change adds (logarithms, or fractions).
pub struct CaseValues<'a> {
    pub benchmark: &'a str,
    pub old: Vec<f64>,
    pub new: Vec<f64>,
}

/// The fewest launches a side that can give a verdict.
pub fn launches_needed() -> usize {
    (1..)
        .find(|&each| least_chance(each, each, MOST_DEALS) <= FALSE_ALARMS)
        .expect("the chance falls to zero")
}

/// Each case's estimate. Where launches are too few, it has no interval.
pub fn estimate(cases: &[CaseValues]) -> Vec<Change> {
    let mut estimates: Vec<_> = cases.iter().map(|case| Centred::of(case).estimate()).collect();
    // Cases with equal numbers of launches share their deals, and one part of the false alarms.
    let mut by_counts = BTreeMap::<_, Vec<usize>>::new();
    for (index, case) in cases.iter().enumerate() {
        by_counts.entry((case.old.len(), case.new.len())).or_default().push(index);
    }
    // Disturbed launches split the cases into many groups, whose small parts take more deals.
    let most = MOST_DEALS * by_counts.len().div_ceil(2).min(10);
    // The largest groups are served first, with the least part that allows a verdict.
    let mut spare = FALSE_ALARMS;
    let mut groups = Vec::new();
    for ((old, new), members) in by_counts.iter().sorted_by_key(|(_, members)| members.len()).rev()
    {
        let least = least_chance(*old, *new, most);
        if least <= spare {
            spare -= least;
            groups.push((members, least));
        }
    }
    let served: usize = groups.iter().map(|(members, _)| members.len()).sum();
    for (members, least) in groups {
        let chance = least + spare * members.len() as f64 / served as f64;
        let group: Vec<_> = members.iter().map(|&index| &cases[index]).collect();
        for (&index, margin) in members.iter().zip(margins(&group, chance, most)) {
            let change = estimates[index].change;
            estimates[index].interval = Some((change - margin, change + margin));
        }
    }
    estimates
}

/// Half the width of each case's interval, for cases with equal numbers of launches.
fn margins(cases: &[&CaseValues], chance: f64, most_deals: usize) -> Vec<f64> {
    let mut benchmarks = HashMap::<_, Vec<Centred>>::new();
    for case in cases {
        benchmarks.entry(case.benchmark).or_default().push(Centred::of(case));
    }
    let deals = other_deals(cases[0].old.len(), cases[0].new.len(), most_deals);
    let mut largest = vec![0.0_f64; deals.len()];
    let mut typical = HashMap::new();
    for (benchmark, cases) in &benchmarks {
        let real = typical_variance(cases, &cases.iter().map(Centred::change).collect_vec());
        typical.insert(*benchmark, real);
        for (deal, largest) in deals.iter().zip(&mut largest) {
            let changes =
                cases.iter().map(|case| case.change_if_old(deal.iter().copied())).collect_vec();
            // A deal is judged by its own typical variance, as the real one is. But true changes
            // in most cases inflate that, which must not lower the bar for the other cases.
            let variance = typical_variance(cases, &changes).min(real);
            for (case, change) in cases.iter().zip(changes) {
                *largest = largest.max(change * change / case.squared_error(change, variance));
            }
        }
    }
    // The real deal counts as one of them. The nudges settle ties in favour of no alarm.
    let allowed = (chance * (deals.len() + 1) as f64 + 1e-9) as usize;
    largest.sort_by(|a, b| b.total_cmp(a));
    let bar = largest[allowed - 1] * (1.0 + 1e-9);
    let margin = |case: &&CaseValues| {
        let centred = Centred::of(case);
        (bar * centred.squared_error(centred.change(), typical[case.benchmark])).sqrt()
    };
    cases.iter().map(margin).collect()
}

/// The middle one of the cases' variances within the sides. It runs for every deal, so it does
/// not sort.
fn typical_variance(cases: &[Centred], changes: &[f64]) -> f64 {
    let mut sums =
        cases.iter().zip(changes).map(|(case, &change)| case.within(change)).collect_vec();
    *sums.select_nth_unstable_by(cases.len() / 2, f64::total_cmp).1 / cases[0].freedom()
}

/// The number of different deals, or `None` above `most`. Swapping equal sides is no change.
fn deal_count(old: usize, new: usize, most: usize) -> Option<usize> {
    let ways = (1..=old).try_fold(1_usize, |ways, k| Some(ways.checked_mul(new + k)? / k))?;
    Some(if old == new { ways / 2 } else { ways }).filter(|&count| count <= most)
}

/// The chance that the real deal is the most extreme by luck, below which no test can go.
fn least_chance(old: usize, new: usize, most: usize) -> f64 {
    // Random deals repeat the real one now and then, so leave room for a few that tie with it.
    deal_count(old, new, most).map_or(5.0 / most as f64, |count| 1.0 / count as f64)
}

/// Every deal but the real one, each as the launches that it calls old.
fn other_deals(old: usize, new: usize, most: usize) -> Vec<Vec<usize>> {
    if let Some(count) = deal_count(old, new, most) {
        // The real deal comes first, and the mirror images of equal sides fill the second half.
        return (0..old + new).combinations(old).take(count).skip(1).collect();
    }
    // A fixed seed: the same files always give the same answer.
    let mut random = fastrand::Rng::with_seed(1);
    (1..most).map(|_| random.choose_multiple(0..old + new, old)).collect()
}

/// One case's launches, the old ones first, as distances from their common mean.
struct Centred {
    values: Vec<f64>,
    squares: f64,
    old: usize,
    /// `1/old + 1/new`.
    weight: f64,
}

impl Centred {
    fn of(case: &CaseValues) -> Self {
        let mut values = [case.old.as_slice(), &case.new].concat();
        tame(&mut values, case.old.len().min(case.new.len()) / 4);
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter_mut().for_each(|value| *value -= mean);
        let squares = values.iter().map(|value| value * value).sum();
        let weight = 1.0 / case.old.len() as f64 + 1.0 / case.new.len() as f64;
        Self { values, squares, old: case.old.len(), weight }
    }

    fn estimate(&self) -> Change {
        Change { change: self.change(), interval: None }
    }

    fn change(&self) -> f64 {
        self.change_if_old(0..self.old)
    }

    /// The new mean less the old. The values add up to zero, so one side's sum tells both.
    fn change_if_old(&self, launches: impl Iterator<Item = usize>) -> f64 {
        -launches.map(|launch| self.values[launch]).sum::<f64>() * self.weight
    }

    fn freedom(&self) -> f64 {
        (self.values.len() - 2) as f64
    }

    /// The sum of squares within the sides, given the change between them.
    fn within(&self, change: f64) -> f64 {
        (self.squares - change * change / self.weight).max(0.0)
    }

    fn squared_error(&self, change: f64, typical_variance: f64) -> f64 {
        let variance =
            (self.within(change) + BORROWED * typical_variance) / (self.freedom() + BORROWED);
        // The floor keeps rounding errors from passing for a change where figures never vary.
        variance.max(1e-18) * self.weight
    }
}

/// Pulls in up to `most` wild values at each end, so that one disturbed launch hides no change.
/// It does not know the sides, so every deal is treated alike.
fn tame(values: &mut [f64], most: usize) {
    let sorted: Vec<_> = values.iter().copied().sorted_by(f64::total_cmp).collect();
    let (low, high) = (sorted[most], sorted[sorted.len() - 1 - most]);
    let slack = (high - low) / 4.0;
    values.iter_mut().for_each(|value| *value = value.clamp(low - slack, high + slack));
}

#[cfg(test)]
mod tests {
    use super::super::noise::{Noise, alarm};
    use super::*;
    use fastrand::Rng;

    /// `count` cases. `shared` is the share of the noise that a launch's cases have in common.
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
        let (mut trials, mut alarms) = (0, 0);
        for noise in Noise::ALL {
            for (shared, count, each, repeats) in [
                (0.0, 1, 5, 400),
                (0.0, 3, 6, 200),
                (0.0, 40, 5, 150),
                (0.8, 40, 5, 150),
                (0.3, 3, 9, 30),
            ] {
                let alarmed = |_: &usize| {
                    estimate(&cases(&mut random, noise, shared, count, each)).iter().any(alarm)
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
            estimate(&cases).iter().any(alarm)
        };
        let alarms = (0..1000).filter(alarmed).count();
        assert!(alarms <= 13, "{alarms} alarms in 1000");
    }

    #[test]
    fn a_realistic_number_of_launches_finds_a_change_and_only_it() {
        let mut random = Rng::with_seed(3);
        for (each, factor) in [(5, 0.4_f64), (10, 0.6)] {
            let (mut found, mut covered, mut others) = (0, 0, 0);
            for _ in 0..20 {
                let mut cases = cases(&mut random, Noise::Normal, 0.5, 30, each);
                shift(&mut cases[0], factor.ln());
                let estimates = estimate(&cases);
                let (low, high) = estimates[0].interval.unwrap();
                found += usize::from(high < 0.0);
                covered += usize::from((low..high).contains(&factor.ln()));
                others += usize::from(estimates[1..].iter().any(alarm));
            }
            assert!(
                found >= 18 && covered >= 19 && others <= 1,
                "{each}: {found} {covered} {others}"
            );
        }
    }

    #[test]
    fn one_wild_launch_hides_no_change() {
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
        assert!(estimate(&cases).iter().all(alarm));
    }

    #[test]
    fn figures_that_never_vary_have_not_changed() {
        let case = CaseValues { benchmark: "rate", old: vec![17.3; 7], new: vec![17.3; 6] };
        assert!(!alarm(&estimate(&[case])[0]));
    }
}
