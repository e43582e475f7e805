//! The links between ranks as heat maps.

use super::html::{Html, html};
use super::plot::{self, Strip};
use super::summary::{describe, metric_title, parts};
use crate::analysis::runs::Run;
use bench_core::Result;
use bench_core::results::{Better, CaseRecord, Metric};
use bench_core::stats::median;
use bench_core::units::{Scale, figure};
use indexmap::IndexMap;
use itertools::Itertools;
use std::collections::BTreeMap;

/// Up to this many ranks, each cell has room for its figure.
const MOST_LABELLED: usize = 10;
/// Neighbours of one shade are drawn as one, which keeps a map of 256 ranks small.
const SHADES: f64 = 16.0;

/// The two ranks of a case that measures one link.
pub fn ends(case: &CaseRecord) -> Option<(u64, u64)> {
    case.count("a").zip(case.count("b"))
}

/// The links of one run that were measured alike.
pub struct Matrix<'a> {
    pub run: &'a Run,
    /// Any one of them, and its figure.
    pub example: (&'a CaseRecord, &'a Metric),
    /// The parameters other than the ranks.
    pub parts: Vec<&'a str>,
    pub values: BTreeMap<(u64, u64), f64>,
}

/// Every matrix in the runs.
pub fn matrices(runs: &[Run]) -> Vec<Matrix<'_>> {
    let mut found = IndexMap::new();
    for (index, run) in runs.iter().enumerate() {
        for case in &run.cases {
            let figure = case.headline_metric().filter(|metric| metric.value > 0.0);
            let Some((ends, metric)) = ends(case).zip(figure) else { continue };
            let is_rank = |part: &&str| part.starts_with("a:") || part.starts_with("b:");
            let key = (index, parts(case).filter(|part| !is_rank(part)).collect_vec());
            let matrix = found.entry(key).or_insert_with_key(|(_, parts)| {
                let parts =
                    parts.iter().copied().filter(|part| !part.starts_with("measure:")).collect();
                Matrix { run, example: (case, metric), parts, values: BTreeMap::new() }
            });
            matrix.values.insert(ends, metric.value);
        }
    }
    found.into_values().collect()
}

impl Matrix<'_> {
    /// The best, the median and the worst figure.
    pub fn spread(&self) -> [f64; 3] {
        let values: Vec<_> = self.values.values().copied().sorted_by(f64::total_cmp).collect();
        let (least, most) = (values[0], values[values.len() - 1]);
        match self.example.1.better {
            Better::Lower => [least, median(values), most],
            Better::Higher => [most, median(values), least],
        }
    }

    fn draw(&self, name_the_run: bool) -> Result<Html> {
        let (case, Metric { unit, better, .. }) = self.example;
        let [best, typical, worst] = self.spread();
        // The scale spans a factor of two at least, so that equal links look equal.
        let worst = match better {
            Better::Lower => worst.max(best * 2.0),
            Better::Higher => worst.min(best / 2.0),
        };
        let heat =
            |value: f64| ((value / best).ln() / (worst / best).ln() * SHADES).round() / SHADES;
        let ranks: Vec<_> =
            self.values.keys().flat_map(|&(a, b)| [a, b]).sorted().dedup().collect();
        let scale = Some(Scale::of(typical, unit)).filter(|_| ranks.len() <= MOST_LABELLED);
        let mut strips: Vec<Strip> = Vec::new();
        for ((row, &a), (column, &b)) in
            ranks.iter().enumerate().cartesian_product(ranks.iter().enumerate())
        {
            let Some(&value) = self.values.get(&(a, b)).or(self.values.get(&(b, a))) else {
                continue;
            };
            let (heat, text) = (heat(value), scale.as_ref().map(|scale| scale.number(value)));
            match strips.last_mut() {
                Some(strip)
                    if text.is_none()
                        && (strip.row, strip.columns.end() + 1, strip.heat)
                            == (row, column, heat) =>
                {
                    strip.columns = *strip.columns.start()..=column;
                }
                _ => strips.push(Strip { row, columns: column..=column, heat, text }),
            }
        }
        let run = name_the_run.then(|| self.run.name.clone());
        let cells = scale.map(|scale| format!("figures in {}", scale.unit));
        let subtitle =
            run.into_iter().chain([describe(self.parts.iter().copied())]).chain(cells).join(", ");
        let title = format!("{}: {}", case.benchmark(), metric_title(&case.headline));
        let map = plot::heat_map(&ranks, &strips, [best, worst].map(|end| figure(end, unit)))?;
        Ok(plot::figure(&title, &subtitle, &map))
    }
}

/// The heat maps, if any links were measured.
pub fn section(runs: &[Run]) -> Result<Html> {
    let matrices = matrices(runs);
    if matrices.is_empty() {
        return Ok(Html::default());
    }
    let several_runs = !matrices.iter().map(|matrix| &matrix.run.name).all_equal();
    let maps: Html = matrices.iter().map(|matrix| matrix.draw(several_runs)).try_collect()?;
    Ok(html!(
        "<p>Each cell is the link between two ranks; darker is worse. A dark cross is one slow rank, \
         and pale blocks on the diagonal are ranks that share a host.</p>\n<div class=\"grid\">\n{}</div>\n",
        maps
    ))
}
