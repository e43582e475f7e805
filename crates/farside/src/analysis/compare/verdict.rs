//! From two sides and their estimates to a verdict for each case, and to an exit status.

use super::side::{Figures, Measure, Side};
use super::{Estimate, FALSE_ALARMS};
use crate::analysis::setup::Difference;
use crate::analysis::text;
use bench_core::results::Better;
use bench_core::units::plural;
use bench_core::{Error, Result};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// The whole answer. Its JSON form is a published format: fields may be added, none may change.
#[derive(Serialize)]
pub struct Comparison<'a> {
    schema: &'static str,
    pub old: Source<'a>,
    pub new: Source<'a>,
    confidence: f64,
    pub threshold: Option<f64>,
    pub launches_needed: usize,
    pub summary: BTreeMap<Verdict, usize>,
    pub differences: Vec<Difference>,
    pub cases: Vec<Row<'a>>,
}

/// Where a side came from.
#[derive(Serialize)]
pub struct Source<'a> {
    #[serde(skip)]
    pub title: &'a str,
    pub source: &'a str,
    pub launches: &'a BTreeMap<String, usize>,
}

/// The answer for one case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Slower,
    /// It failed on the new side only.
    Failed,
    Faster,
    NoClearChange,
    #[serde(rename = "no-verdict")]
    TooFewLaunches,
    #[default]
    Missing,
}

impl Verdict {
    const ALL: [Self; 6] = [
        Self::Slower,
        Self::Failed,
        Self::Faster,
        Self::NoClearChange,
        Self::TooFewLaunches,
        Self::Missing,
    ];

    pub fn words(self) -> &'static str {
        match self {
            Self::Slower => "slower",
            Self::Failed => "failed",
            Self::Faster => "faster",
            Self::NoClearChange => "no clear change",
            Self::TooFewLaunches => "no verdict",
            Self::Missing => "missing",
        }
    }
}

/// One case. A fraction has a `difference` and any other figure a `ratio`; `low` and `high` bound it.
#[derive(Default, Serialize)]
pub struct Row<'a> {
    pub name: &'a str,
    pub verdict: Verdict,
    pub metric: Option<&'a str>,
    pub unit: Option<&'a str>,
    better: Option<Better>,
    pub old: Option<f64>,
    pub new: Option<f64>,
    pub ratio: Option<f64>,
    pub difference: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    old_launches: usize,
    new_launches: usize,
    pub reason: Option<String>,
}

/// The cases that both sides measured alike, in the old side's order.
pub fn shared<'a>(
    old: &'a Side,
    new: &'a Side,
) -> impl Iterator<Item = (&'a str, &'a Figures, &'a Figures)> {
    old.cases.iter().filter_map(|(name, old)| {
        let new = new.cases.get(name)?;
        let measured = !old.values.is_empty() && !new.values.is_empty();
        (measured && old.measure == new.measure).then_some((name.as_str(), old, new))
    })
}

/// The changes, on the scale where they add, that stay within `share` of the old figure.
pub fn within(share: f64, measure: &Measure) -> (f64, f64) {
    if measure.is_fraction() { (-share, share) } else { ((-share).ln_1p(), share.ln_1p()) }
}

fn judge(estimate: &Estimate, measure: &Measure, threshold: Option<f64>) -> Verdict {
    let clear = estimate.interval.map(|(low, high)| low > 0.0 || high < 0.0);
    let large = threshold.map(|share| {
        let (low, high) = within(share, measure);
        estimate.change < low - 1e-12 || estimate.change > high + 1e-12
    });
    match (clear, large) {
        (None, None) => Verdict::TooFewLaunches,
        (Some(false), _) | (_, Some(false)) => Verdict::NoClearChange,
        _ if (estimate.change > 0.0) == (measure.better == Better::Higher) => Verdict::Faster,
        _ => Verdict::Slower,
    }
}

impl<'a> Row<'a> {
    fn new(
        name: &'a str,
        sides: [&'a Side; 2],
        estimate: Option<Estimate>,
        threshold: Option<f64>,
    ) -> Self {
        let [old, new] = sides.map(|side| side.cases.get(name));
        let measure = [old, new].into_iter().find_map(|figures| figures?.measure.as_ref());
        let count = |figures: Option<&Figures>| figures.map_or(0, |figures| figures.values.len());
        let mut row = Self {
            name,
            metric: measure.map(|measure| measure.metric.as_str()),
            unit: measure.map(|measure| measure.unit.as_str()),
            better: measure.map(|measure| measure.better),
            old_launches: count(old),
            new_launches: count(new),
            ..Self::default()
        };
        if let Some((estimate, measure)) = estimate.zip(measure) {
            let plain = |value| Some(measure.unscaled(value));
            row.verdict = judge(&estimate, measure, threshold);
            (row.old, row.new) = (plain(estimate.old), plain(estimate.new));
            *(if measure.is_fraction() { &mut row.difference } else { &mut row.ratio }) =
                plain(estimate.change);
            if let Some((low, high)) = estimate.interval {
                (row.low, row.high) = (plain(low), plain(high));
            }
        } else {
            let typical = |figures: Option<&Figures>| {
                let figures =
                    figures.filter(|it| !it.values.is_empty() && it.measure.as_ref() == measure)?;
                Some(measure?.unscaled(bench_core::stats::median(figures.values.clone())))
            };
            (row.old, row.new) = (typical(old), typical(new));
            let (side, figures) = if row.new.is_none() { (sides[1], new) } else { (sides[0], old) };
            row.reason = Some(match figures.map(|figures| figures.gap.as_ref()) {
                None => format!("not in {}", side.title),
                Some(Some(gap)) => format!("in {}, {gap}", side.title),
                Some(None) => format!("{} measures something else", side.title),
            });
        }
        // Wrong data or a hang in any new launch matters more than the speed of the others.
        if let Some(new) = new.filter(|new| new.failed && !old.is_some_and(|old| old.failed)) {
            row.verdict = Verdict::Failed;
            row.reason = new.gap.as_ref().map(|gap| gap.trim_start_matches("failed: ").to_owned());
        }
        row
    }
}

impl<'a> Comparison<'a> {
    /// Judges every case of either side. `estimate` answers for those that they share.
    pub fn new(
        [old, new]: [&'a Side; 2],
        threshold: Option<f64>,
        launches_needed: usize,
        estimate: impl Fn(&str) -> Option<Estimate>,
    ) -> Self {
        let added = new.cases.keys().filter(|name| !old.cases.contains_key(*name));
        let row = |name: &'a String| Row::new(name, [old, new], estimate(name), threshold);
        let cases: Vec<_> = old.cases.keys().chain(added).map(row).collect();
        let count = |verdict| (verdict, cases.iter().filter(|row| row.verdict == verdict).count());
        let source = |side: &'a Side| Source {
            title: side.title,
            source: &side.source,
            launches: &side.launches,
        };
        let mut differences = old.setup.differences(&new.setup);
        differences.extend(parameter_differences(old, new));
        Self {
            schema: "farside-comparison/1",
            old: source(old),
            new: source(new),
            confidence: 1.0 - FALSE_ALARMS,
            threshold,
            launches_needed,
            summary: Verdict::ALL.map(count).into(),
            differences,
            cases,
        }
    }

    /// Says that launches are too few, and how many are needed.
    pub fn too_few(&self) -> String {
        format!("too few launches for a verdict: {} a side are needed", self.launches_needed)
    }

    /// What `--fail-on-regression` makes of it. `more` says how to get more launches.
    pub fn gate(&self, more: &str) -> Result<()> {
        let count = |verdict| self.summary[&verdict];
        let regressed = |row: &&Row| matches!(row.verdict, Verdict::Slower | Verdict::Failed);
        let names: Vec<_> = self.cases.iter().filter(regressed).map(|row| row.name).collect();
        if !names.is_empty() {
            let (count, names) = (plural(names.len(), "case"), text::abridged(names, 3));
            return Err(Error::verdict(text::one_line(&format!("{count} regressed: {names}"))));
        }
        let passed = count(Verdict::Faster) + count(Verdict::NoClearChange);
        match (passed, count(Verdict::TooFewLaunches)) {
            (0, 0) => Err(Error::usage(
                "no case was measured on both sides; run the same benchmarks with the same options",
            )),
            (0, _) => Err(Error::usage(format!(
                "{}; {more}, or give --threshold PERCENT",
                self.too_few()
            ))),
            _ if passed < self.cases.len() => {
                let left = plural(self.cases.len() - passed, "case");
                text::warn(&format!("{left} could not be judged: missing, or in too few launches"));
                Ok(())
            }
            _ => Ok(()),
        }
    }
}

/// Parameters that differ under one name, as they do when a default depends on the machine.
fn parameter_differences(old: &Side, new: &Side) -> Vec<Difference> {
    let mut found = BTreeMap::<&str, [BTreeSet<String>; 2]>::new();
    for (_, old, new) in shared(old, new) {
        for (name, before) in &old.params {
            if let Some((_, after)) =
                new.params.iter().find(|(key, it)| key == name && it != before)
            {
                let [old, new] = found.entry(name).or_default();
                old.insert(before.to_string());
                new.insert(after.to_string());
            }
        }
    }
    let difference = |(name, values): (_, [BTreeSet<String>; 2])| {
        let [old, new] = values.map(Vec::from_iter);
        Difference { setting: format!("parameter {name}"), old, new, programs: Vec::new() }
    };
    found.into_iter().map(difference).collect()
}
