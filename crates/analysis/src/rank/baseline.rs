//! Compares each contender of a curve with one of them, the *baseline*, size by size.
//!
//! A *contender* is one of the things that are ranked, and a *curve* ranks them over message sizes.

use super::leaders::{CaseRanking, Entry};
use itertools::Itertools;
use serde::Serialize;

/// Without `--baseline`, the first of these that is a contender is the baseline.
pub const TWO_SIDED_BASELINES: [&str; 2] = ["isend", "send"];

/// How one contender compares with the baseline.
#[derive(Serialize)]
pub struct AgainstBaseline {
    pub contender: String,
    pub stretches: Vec<Stretch>,
    /// Each pair of sizes between which it turns from faster to slower, or back.
    pub crossings: Vec<[Option<u64>; 2]>,
}

/// Neighbouring sizes with the same verdict.
#[derive(Serialize)]
pub struct Stretch {
    pub from: Option<u64>,
    pub to: Option<u64>,
    pub verdict: Verdict,
    pub speedup: Speedup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Faster,
    Slower,
    /// Neither is shown to beat the other.
    Tie,
}

/// The least and the most that a contender is faster than the baseline over some sizes, as factors.
#[derive(Clone, Copy, Serialize)]
pub struct Speedup {
    pub least: f64,
    pub most: f64,
}

impl Speedup {
    /// Returns `None` if no size has both values, or the values are fractions.
    pub fn of(contender: usize, baseline: usize, sizes: &[&CaseRanking]) -> Option<Self> {
        let factors = sizes.iter().filter_map(|ranking| factor(contender, baseline, ranking));
        let (least, most) = factors.minmax().into_option()?;
        Some(Self { least, most })
    }
}

fn factor(contender: usize, baseline: usize, ranking: &CaseRanking) -> Option<f64> {
    if ranking.headline.is_fraction() {
        return None;
    }
    let gap = ranking.gap(ranking.entry_of(baseline)?, ranking.entry_of(contender)?);
    Some(ranking.headline.score(gap).exp())
}

fn verdict(own: &Entry, baseline: &Entry) -> Verdict {
    if baseline.beaten_by.contains(&own.contender) {
        Verdict::Faster
    } else if own.beaten_by.contains(&baseline.contender) {
        Verdict::Slower
    } else {
        Verdict::Tie
    }
}

impl AgainstBaseline {
    /// `sizes` is in order of size. Returns `None` if the two share no size.
    pub fn new(
        contender: usize,
        name: &str,
        baseline: usize,
        sizes: &[&CaseRanking],
    ) -> Option<Self> {
        let verdict_at = |ranking: &CaseRanking| {
            Some(verdict(ranking.entry_of(contender)?, ranking.entry_of(baseline)?))
        };
        let shared =
            sizes.iter().copied().filter(|ranking| verdict_at(ranking).is_some()).collect_vec();
        let mut stretches = Vec::new();
        for alike in shared.chunk_by(|one, next| verdict_at(one) == verdict_at(next)) {
            stretches.push(Stretch {
                from: alike[0].size,
                to: alike[alike.len() - 1].size,
                verdict: verdict_at(alike[0])?,
                speedup: Speedup::of(contender, baseline, alike)?,
            });
        }
        if stretches.is_empty() {
            return None;
        }
        let decided = stretches.iter().filter(|stretch| stretch.verdict != Verdict::Tie);
        let changes = decided.tuple_windows().filter(|(one, next)| one.verdict != next.verdict);
        let crossings = changes.map(|(one, next)| [one.to, next.from]).collect();
        Some(Self { contender: name.to_owned(), stretches, crossings })
    }
}
