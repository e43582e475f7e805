//! Finds the leaders of each case. A contender leads unless another is shown to be better.
//!
//! A *contender* is one of the set-ups that are ranked, or one value of an *axis*, which is a
//! parameter such as `sync`. A *row* holds each contender's results for one case. A *curve* is the
//! cases that differ only in their message size.

use super::pairing::{self, LEAST_PAIRED_LEAD, Pairs};
use crate::dataset::case_id;
use crate::dataset::{Estimate, Row, Setup};
use crate::grouping::grouped;
use crate::statistics::change::{Change, Headline};
use crate::statistics::permutation::{self, CaseValues};
use itertools::{Itertools, izip};
use results::Better;

/// With too few launches, one value of an axis must be better than another by this share.
pub const CLEAR_LEAD: f64 = 0.1;

/// What must hold before one contender counts as better than another.
#[derive(Clone, Copy)]
pub struct Rule {
    pub threshold: Option<f64>,
    /// Whether the contenders are cases of the same launches. They then share most of the variation
    /// between launches, so that their own intervals say something.
    pub share_launches: bool,
    /// Whether values that were measured side by side are compared in pairs.
    pub may_pair: bool,
}

pub struct Entry<'a> {
    pub contender: usize,
    pub estimate: &'a Estimate,
    setup: &'a Setup,
    /// The contenders that are shown to be better.
    pub beaten_by: Vec<usize>,
}

/// The contenders that have a value for one case, and that give the same completion guarantee.
pub struct CaseRanking<'a> {
    pub row: &'a Row<'a>,
    /// The name of the curve that the case lies on: the row's title without its size.
    pub curve: String,
    pub size: Option<u64>,
    pub headline: &'a Headline,
    /// The best comes first.
    pub entries: Vec<Entry<'a>>,
    /// Whether these wait only for local completion, while other contenders wait for more.
    pub has_weaker_guarantee: bool,
    /// Whether some two of them had too few launches for the statistical test.
    pub lacks_launches: bool,
    /// Whether some two of them were compared in pairs.
    pub has_pairs: bool,
    benchmark: &'a str,
}

impl Entry<'_> {
    pub fn leads(&self) -> bool {
        self.beaten_by.is_empty()
    }

    /// The logarithm of the median over the launches. A fraction is left as it is.
    pub fn scaled_value(&self) -> f64 {
        self.estimate.headline.scaled(self.estimate.value())
    }
}

impl CaseRanking<'_> {
    /// The scaled value of `second` minus that of `first`. It is taken within pairs if there are any.
    pub fn gap(&self, first: &Entry, second: &Entry) -> f64 {
        match pairs_of([first, second]) {
            Some(pairs) if self.has_pairs => pairs.median(),
            _ => second.scaled_value() - first.scaled_value(),
        }
    }

    pub fn entry_of(&self, contender: usize) -> Option<&Entry<'_>> {
        self.entries.iter().find(|entry| entry.contender == contender)
    }
}

fn pairs_of<'a>(entries: [&Entry<'a>; 2]) -> Option<Pairs<'a>> {
    Pairs::new(entries.map(|entry| entry.setup), entries.map(|entry| entry.estimate))
}

pub fn rank_cases<'a>(rows: &'a [Row], contenders: usize, rule: Rule) -> Vec<CaseRanking<'a>> {
    let mut rankings = rows.iter().flat_map(unranked).collect_vec();
    // Each two contenders are compared as by `compare`, over all their cases at once. A false winner
    // would need a false alarm against every other contender.
    for pair in (0..contenders).array_combinations::<2>() {
        compare_pair(pair, &mut rankings, rule);
    }
    for CaseRanking { headline, entries, .. } in &mut rankings {
        let score = |entry: &Entry| headline.score(entry.scaled_value());
        entries.sort_by(|one, other| score(other).total_cmp(&score(one)));
    }
    rankings
}

/// One ranking for each completion guarantee in a row, in which every contender still leads.
fn unranked<'a>(row: &'a Row) -> Vec<CaseRanking<'a>> {
    let cells = row.cells.iter().enumerate();
    let cases = cells.filter_map(|(contender, cell)| Some((contender, &*cell.as_ref()?.case)));
    let measured = cases.filter(|(_, case)| case.estimate().is_some());
    let classes = grouped(measured, |(_, case)| case.has_local_completion_only()).collect_vec();
    let mut rankings = Vec::new();
    for class in &classes {
        let example = class[0].1;
        let entries = class.iter().filter_map(|&(contender, case)| {
            let setup = row.cells[contender].as_ref()?.setup;
            Some(Entry { contender, estimate: case.estimate()?, setup, beaten_by: Vec::new() })
        });
        let mut entries = entries.collect_vec();
        let headline = &entries[0].estimate.headline;
        entries.retain(|entry| entry.estimate.headline == *headline);
        let has_weaker_guarantee = classes.len() > 1 && example.has_local_completion_only();
        let mut curve = case_id::without_size(&row.name);
        if !row.setup.is_empty() {
            curve += &format!(" [{}]", row.setup);
        }
        if has_weaker_guarantee {
            curve += " [local completion only]";
        }
        rankings.push(CaseRanking {
            row,
            curve,
            size: example.count("size"),
            headline,
            entries,
            has_weaker_guarantee,
            lacks_launches: false,
            has_pairs: false,
            benchmark: example.benchmark(),
        });
    }
    rankings
}

/// A case that both contenders of a pair have a value for.
struct SharedCase<'a, 'b> {
    ranking: &'b mut CaseRanking<'a>,
    /// The places of the two contenders among the entries.
    places: [usize; 2],
}

impl<'a> SharedCase<'a, '_> {
    fn entries(&self) -> [&Entry<'a>; 2] {
        self.places.map(|place| &self.ranking.entries[place])
    }

    /// Which of the two, 0 or 1, has the higher value by more than `share`.
    fn higher_by(&self, share: f64) -> Option<usize> {
        let [first, second] = self.entries();
        let rounding = first.estimate.scaled_rounding() + second.estimate.scaled_rounding();
        let gap = second.scaled_value() - first.scaled_value();
        let (_, least_gap) = self.ranking.headline.within(share);
        (gap.abs() - rounding > least_gap).then_some(usize::from(gap > 0.0))
    }

    /// Whether no launch of one has an interval that overlaps that of any launch of the other.
    fn are_intervals_apart(&self) -> bool {
        let [first, second] = self.entries().map(|entry| &entry.estimate.values);
        let lies_below = |lower: &[crate::dataset::LaunchValue],
                          upper: &[crate::dataset::LaunchValue]| {
            lower.iter().cartesian_product(upper).all(|(lower, upper)| lower.high < upper.low)
        };
        lies_below(first, second) || lies_below(second, first)
    }
}

/// Takes the lead from whichever of two contenders is beaten, in each case that both have.
fn compare_pair(pair: [usize; 2], rankings: &mut [CaseRanking], rule: Rule) {
    let mut shared = Vec::new();
    for ranking in rankings {
        let place =
            |contender| ranking.entries.iter().position(|entry| entry.contender == contender);
        if let [Some(first), Some(second)] = pair.map(place) {
            shared.push(SharedCase { ranking, places: [first, second] });
        }
    }
    let higher = match higher_within_pairs(&mut shared, rule) {
        Some(higher) => higher,
        None => higher_across_launches(&mut shared, rule),
    };
    for (case, higher) in shared.iter_mut().zip(higher) {
        if let Some(higher) = higher {
            let is_higher_better = case.ranking.headline.better == Better::Higher;
            let beaten = if is_higher_better { 1 - higher } else { higher };
            case.ranking.entries[case.places[beaten]].beaten_by.push(pair[1 - beaten]);
        }
    }
}

/// For each case, which of the two contenders, 0 or 1, is shown to have the higher value. It returns
/// `None` unless every case has enough pairs.
fn higher_within_pairs(shared: &mut [SharedCase], rule: Rule) -> Option<Vec<Option<usize>>> {
    if !rule.may_pair {
        return None;
    }
    let pairs = shared.iter().map(|case| pairs_of(case.entries())).collect::<Option<Vec<_>>>()?;
    let verdicts = pairing::significant(&pairs);
    let mut higher = Vec::new();
    for (case, pairs, is_significant) in izip!(shared, pairs, verdicts) {
        case.ranking.has_pairs = true;
        let gap = pairs.median();
        let side = usize::from(gap > 0.0);
        let least_lead = rule.threshold.unwrap_or(LEAST_PAIRED_LEAD);
        let is_large = gap.abs() > case.ranking.headline.within(least_lead).1;
        // The contenders are listed by their medians, so a verdict must not contradict those.
        let do_medians_agree = case.higher_by(0.0) == Some(side);
        higher.push((is_significant && is_large && do_medians_agree).then_some(side));
    }
    Some(higher)
}

/// The same for contenders whose launches are independent.
fn higher_across_launches(shared: &mut [SharedCase], rule: Rule) -> Vec<Option<usize>> {
    let values = shared.iter().map(|case| {
        let [old, new] = case.entries().map(|entry| entry.estimate.scaled_values());
        CaseValues { benchmark: case.ranking.benchmark, old, new }
    });
    let changes = permutation::estimate(&values.collect_vec());
    for (case, change) in shared.iter_mut().zip(&changes) {
        case.ranking.lacks_launches |= change.interval.is_none();
    }
    changes.iter().enumerate().map(|(index, change)| higher(shared, index, change, rule)).collect()
}

/// Which of the two contenders, 0 or 1, is shown to have the higher value in case `index`.
fn higher(shared: &[SharedCase], index: usize, change: &Change, rule: Rule) -> Option<usize> {
    let case = &shared[index];
    if let Some((low, high)) = change.interval {
        let side = case.higher_by(rule.threshold.unwrap_or(0.0))?;
        let is_significant = if side == 1 { low > 0.0 } else { high < 0.0 };
        return is_significant.then_some(side);
    }
    // The statistical test had too few launches, so simpler rules decide from here on.
    if let Some(share) = rule.threshold {
        return case.higher_by(share);
    }
    if !rule.share_launches || !case.are_intervals_apart() {
        return None;
    }
    let side = case.higher_by(CLEAR_LEAD)?;
    // The machine may be slow for the length of one case, so a neighbouring size must agree.
    let neighbours = [index.wrapping_sub(1), index + 1].into_iter().filter_map(|at| shared.get(at));
    let neighbours =
        neighbours.filter(|other| other.ranking.curve == case.ranking.curve).collect_vec();
    let is_confirmed = neighbours.is_empty()
        || neighbours.iter().any(|neighbour| neighbour.higher_by(CLEAR_LEAD) == Some(side));
    let is_twofold = case.higher_by(1.0).is_some();
    (is_confirmed || is_twofold).then_some(side)
}

#[cfg(test)]
mod tests {
    use crate::dataset::{Inputs, Launch};
    use crate::rank::{Ranking, RankingInput, RankingOptions};
    use crate::statistics::noise::Noise;
    use fastrand::Rng;
    use results::{Better, CaseRecord, MetricName, Results, Unit, stats::summarise};

    /// A launch of 12 sizes.
    fn launch(random: &mut Rng, noise: Noise, contender: usize, speed: f64) -> Launch {
        let common = Noise::Normal.draw(random) / 2.0;
        let case = |size: u64| {
            let rate = speed * (common + noise.draw(random)).exp();
            let metric = summarise([rate], Unit::PerSecond, Better::Higher);
            CaseRecord {
                name: format!("rate/size:{size}"),
                params: [("size".to_owned(), size.into())].into(),
                headline: MetricName::MessageRate,
                metrics: [(MetricName::MessageRate, metric)].into(),
                ..CaseRecord::default()
            }
        };
        let cases = (1..=12).map(case).collect();
        let results = Results { complete: true, cases, ..Results::default() };
        let mut launch = Launch { results, ..Launch::default() };
        launch.origin.source = contender.to_string();
        launch
    }

    /// In how many of 100 rankings some size has a winner, and in how many the last contender wins
    /// at every size.
    fn winners(speeds: &[f64], launches: usize) -> (usize, usize) {
        let mut random = Rng::with_seed(7);
        let mut with_any_winner = 0;
        let mut won_by_last = 0;
        for trial in 0..100 {
            let mut inputs = Inputs::default();
            for (contender, &speed) in speeds.iter().enumerate() {
                for _ in 0..launches {
                    inputs.launches.push(launch(
                        &mut random,
                        Noise::ALL[trial % 4],
                        contender,
                        speed,
                    ));
                }
            }
            let input = RankingInput::of_sources(inputs, &[], false);
            let ranking = Ranking::new(&input, &RankingOptions::default()).unwrap();
            let ranges = &ranking.curves[0].ranges;
            let last = (speeds.len() - 1).to_string();
            with_any_winner += usize::from(ranges.iter().any(|range| range.winner.is_some()));
            won_by_last +=
                usize::from(ranges.iter().all(|range| range.winner.as_ref() == Some(&last)));
        }
        (with_any_winner, won_by_last)
    }

    #[test]
    fn identical_set_ups_have_a_winner_at_most_1_time_in_20() {
        for (speeds, launches) in [(&[1.0; 2][..], 1), (&[1.0; 2], 6), (&[1.0; 4], 5)] {
            let (with_any_winner, _) = winners(speeds, launches);
            assert!(with_any_winner <= 5, "{with_any_winner}");
        }
    }

    #[test]
    fn a_set_up_three_times_as_fast_as_the_others_wins_at_every_size() {
        let (with_any_winner, won_by_last) = winners(&[1.0, 1.0, 3.0], 6);
        assert!(with_any_winner >= 95 && won_by_last >= 50, "{with_any_winner} {won_by_last}");
    }
}
