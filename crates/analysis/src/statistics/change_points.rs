//! Where a series of figures changes its level.
//!
//! If nothing changed, the order of the runs is arbitrary. So the stretch that differs most from
//! the rest counts only if it differs more than any does in a thousand random orders. Its two sides
//! are then searched in the same way.

use itertools::Itertools;
use results::stats::median;
use std::ops::Range;

/// The fewest runs that make a level. Fewer are outliers.
pub const SHORTEST: usize = 3;
const SHUFFLES: usize = 1000;
/// A Student's t that needs no shuffles. A short series has too few orders for them.
const OVERWHELMING: f64 = 10.0;

/// The first run of each new level, among `values` on a scale where a change adds. Neighbouring
/// levels differ by more than `least`.
pub fn find(values: &[f64], least: f64) -> Vec<usize> {
    let (mut edges, mut open) = (vec![0, values.len()], vec![(0, values.len())]);
    while let Some((start, end)) = open.pop() {
        if let Some(stretch) = odd_stretch(&values[start..end]) {
            let cuts = [start, start + stretch.start, start + stretch.end, end];
            open.extend(cuts.into_iter().dedup().tuple_windows::<(_, _)>());
            edges.extend(cuts);
        }
    }
    let mut edges = edges.into_iter().sorted().dedup().collect_vec();
    let level = |start: usize, end: usize| median(values[start..end].iter().copied());
    loop {
        for at in 1..edges.len() - 1 {
            let (start, edge, end) = (edges[at - 1], edges[at], edges[at + 1]);
            edges[at] = start + best_cut(&values[start..end], level(start, edge), level(edge, end));
        }
        let steps = edges.windows(3).map(|it| (level(it[1], it[2]) - level(it[0], it[1])).abs());
        match steps.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((at, step)) if step <= least => drop(edges.remove(at + 1)),
            _ => return edges[1..edges.len() - 1].to_vec(),
        }
    }
}

/// The cut that best sorts the runs into two levels. A wild run has no more say than a clear one.
fn best_cut(values: &[f64], before: f64, after: f64) -> usize {
    let (middle, step) = ((before + after) / 2.0, after - before);
    let sums = running_sums(
        values.iter().map(|it| ((it - middle) * step).clamp(-step * step, step * step)),
    );
    (SHORTEST..=values.len() - SHORTEST)
        .min_by(|&a, &b| sums[a].total_cmp(&sums[b]))
        .expect("both sides are levels")
}

fn running_sums(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |sum: &mut f64, value| {
        *sum += value;
        Some(*sum)
    };
    std::iter::once(0.0).chain(values).scan(0.0, add).collect()
}

/// The first runs, or some in the middle, if they are on another level than the rest.
fn odd_stretch(values: &[f64]) -> Option<Range<usize>> {
    let count = values.len();
    if count < 2 * SHORTEST {
        return None;
    }
    let sorted = values.iter().copied().sorted_by(f64::total_cmp).collect_vec();
    let tamed = values
        .iter()
        .map(|it| it.clamp(sorted[SHORTEST - 1], sorted[count - SHORTEST]))
        .collect_vec();
    // Ranks see past any number of wild runs, and figures see a short level better.
    let ranks = values.iter().map(|own| sorted.partition_point(|it| it < own) as f64).collect_vec();
    let starts = (SHORTEST..=count - SHORTEST).map(|end| 0..end).collect_vec();
    let lengths = std::iter::successors(Some(SHORTEST), |it| Some(it + it / 2))
        .take_while(|it| it + 2 * SHORTEST <= count);
    let middles = lengths.flat_map(|length| {
        (SHORTEST..=count - SHORTEST - length)
            .step_by(1 + length / 8)
            .map(move |start| start..start + length)
    });
    let overwhelming = most_apart(values, &starts).filter(|it| it.1 > OVERWHELMING).map(|it| it.0);
    let middles = middles.collect_vec();
    let mut tests = [(&tamed, &starts), (&ranks, &starts), (&tamed, &middles)].into_iter();
    overwhelming.or_else(|| tests.find_map(|(scores, stretches)| beyond_chance(scores, stretches)))
}

fn beyond_chance(scores: &[f64], stretches: &[Range<usize>]) -> Option<Range<usize>> {
    let (stretch, real) = most_apart(scores, stretches)?;
    // A fixed seed: the same files always give the same answer.
    let (mut random, mut shuffled) = (fastrand::Rng::with_seed(1), scores.to_vec());
    let is_beaten = |_| {
        random.shuffle(&mut shuffled);
        most_apart(&shuffled, stretches).is_some_and(|it| it.1 >= real * (1.0 - 1e-9))
    };
    // Among many runs, chance comes nowhere near such a t, and the shuffles take long.
    (real > OVERWHELMING && scores.len() > 100 || !(0..SHUFFLES).any(is_beaten)).then_some(stretch)
}

/// The stretch whose mean is furthest from that of the rest, and its t. None if nothing varies.
fn most_apart(scores: &[f64], stretches: &[Range<usize>]) -> Option<(Range<usize>, f64)> {
    let count = scores.len() as f64;
    let mean = scores.iter().sum::<f64>() / count;
    let (sums, total) = (
        running_sums(scores.iter().map(|it| it - mean)),
        scores.iter().map(|it| (it - mean).powi(2)).sum::<f64>(),
    );
    let explained = |it: &Range<usize>| {
        (sums[it.end] - sums[it.start]).powi(2) * count
            / (it.len() as f64 * (count - it.len() as f64))
    };
    let (stretch, most) =
        stretches.iter().map(|it| (it, explained(it))).max_by(|a, b| a.1.total_cmp(&b.1))?;
    (total > 1e-18).then(|| {
        (stretch.clone(), (most * (count - 2.0) / (total - most).max(total * 1e-9)).sqrt())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::noise::Noise;
    use fastrand::Rng;

    /// Runs with 3% of noise round their levels.
    fn series(random: &mut Rng, levels: &[(usize, f64)]) -> Vec<f64> {
        let runs = levels.iter().flat_map(|&(runs, level)| vec![f64::ln(level); runs]);
        runs.map(|level| level + Noise::Normal.draw(random) / 5.0).collect()
    }

    #[test]
    fn a_step_of_10_percent_in_60_runs_is_found_within_one_run_95_times_in_100() {
        let mut random = Rng::with_seed(1);
        let is_found = |trial: &usize| {
            let (at, level) = (random.usize(6..55), [0.9, 1.1][trial % 2]);
            let shifts = find(&series(&mut random, &[(at, 1.0), (60 - at, level)]), 0.03);
            matches!(shifts[..], [found] if found.abs_diff(at) <= 1)
        };
        let found = (0..600).filter(is_found).count();
        assert!(found >= 570, "{found}");
    }

    #[test]
    fn at_most_1_percent_of_steady_series_are_flagged_whatever_their_noise() {
        let mut random = Rng::with_seed(2);
        for (noise, runs) in Noise::ALL.into_iter().cartesian_product([20, 60]) {
            let flagged = (0..500).filter(|_| {
                !find(&(0..runs).map(|_| noise.draw(&mut random)).collect_vec(), 0.03).is_empty()
            });
            let flagged = flagged.count();
            assert!(flagged <= 5, "{noise:?}, {runs} runs: {flagged}");
        }
    }

    #[test]
    fn a_mended_regression_a_short_series_and_a_step_among_wild_runs_are_found() {
        let mut random = Rng::with_seed(3);
        assert_eq!(find(&series(&mut random, &[(30, 1.0), (7, 0.6), (23, 1.0)]), 0.03), [30, 37]);
        assert_eq!(find(&series(&mut random, &[(4, 1.0), (3, 0.5)]), 0.03), [4]);
        assert_eq!(find(&series(&mut random, &[(20, 1.0), (2, 0.5), (20, 1.0)]), 0.03), [0; 0]);
        let mut wild = series(&mut random, &[(25, 1.0), (35, 0.8)]);
        [3, 11, 17, 40, 52].into_iter().for_each(|at| wild[at] -= 4.0);
        assert_eq!(find(&wild, 0.03), [25]);
        assert_eq!(find(&[1.0; 30], 0.0), [0; 0]);
    }
}
