//! The links between ranks as heat maps.

use super::labels::{describe, labels, metric_title};
use super::plot::{self, Figure, Strip};
use crate::Dataset;
use crate::dataset::CaseResults;
use crate::dataset::Measured;
use crate::grouping::grouped;
use itertools::{Itertools, chain};
use maud::{Markup, html};
use results::units::{Scale, figure, plural};
use results::{Better, stats::median};
use std::collections::BTreeMap;

/// Up to this many ranks, each cell has room for its figure.
const MOST_LABELLED: usize = 10;
/// Above this many, a cell stands for a block of ranks, and a map has `BLOCKS` cells a side.
const MOST_RANKS: usize = 316;
const BLOCKS: usize = 64;
/// Neighbours of one shade are drawn as one, which keeps a map of 256 ranks small.
const SHADES: f64 = 16.0;

/// The two ranks of a case that measures one link.
fn ends(case: &CaseResults) -> Option<(u64, u64)> {
    case.count("a").zip(case.count("b"))
}

/// Whether a case holds the links of a round, in compact form.
pub fn is_round(case: &CaseResults) -> bool {
    case.estimate().is_some_and(|estimate| !estimate.links.is_empty())
}

pub fn has_links(case: &CaseResults) -> bool {
    is_round(case) || ends(case).is_some()
}

/// The links of one run that were measured alike.
pub struct Matrix<'a> {
    pub example: Measured<'a>,
    /// Of a large run, the links that its file kept.
    values: BTreeMap<(u64, u64), f64>,
    typical: f64,
    pub measured: usize,
}

pub fn matrices(dataset: &Dataset) -> Vec<Matrix<'_>> {
    let cases = dataset.measured().filter(|it| has_links(it.case) && it.metric.value > 0.0);
    let key = |it: &Measured<'_>| {
        (std::ptr::from_ref(it.setup), describe(&labels(it.case, &["a", "b", "round"])))
    };
    grouped(cases, key).filter_map(|cases| Matrix::new(&cases)).collect()
}

impl<'a> Matrix<'a> {
    fn new(cases: &[Measured<'a>]) -> Option<Self> {
        let single = cases.iter().filter_map(|it| Some((ends(it.case)?, it.metric.value)));
        let kept =
            cases.iter().flat_map(|it| &it.estimate.links).filter(|it| it.metric.value > 0.0);
        let kept = kept.map(|link| (link.ranks.map(|rank| rank as u64).into(), link.metric.value));
        let values: BTreeMap<(u64, u64), f64> = chain(single, kept).collect();
        let measured =
            cases.iter().map(|it| it.estimate.measured_links).fold(0, usize::saturating_add);
        let typical = median(cases.iter().map(|it| it.metric.value));
        (!values.is_empty()).then_some(Self { example: cases[0], values, typical, measured })
    }

    pub fn setting(&self) -> String {
        describe(&labels(self.example.case, &["a", "b", "round", "measure"]))
    }

    /// The best, the median and the worst figure.
    pub fn spread(&self) -> [f64; 3] {
        let [best, worst] = self.extremes(self.values.values().copied());
        [best, self.typical, worst]
    }

    fn extremes(&self, values: impl Iterator<Item = f64>) -> [f64; 2] {
        let (least, most) = values.minmax().into_option().expect("a matrix has a link");
        if self.example.metric.better == Better::Lower { [least, most] } else { [most, least] }
    }

    /// The worst link of each row and column, where each stands for `block` of `ranks`.
    fn cells(&self, ranks: &[u64], block: usize) -> BTreeMap<(usize, usize), f64> {
        let place = |rank| ranks.partition_point(|&other| other < rank) / block;
        let mut cells = BTreeMap::new();
        for (&(a, b), &value) in &self.values {
            for cell in [(place(a), place(b)), (place(b), place(a))] {
                let worst = cells.entry(cell).or_insert(value);
                *worst = self.extremes([*worst, value].into_iter())[1];
            }
        }
        cells
    }

    fn draw(&self, name_the_setup: bool) -> Figure {
        let Measured { setup, case, estimate, metric } = self.example;
        let ranks = self.values.keys().flat_map(|&(a, b)| [a, b]).sorted().dedup().collect_vec();
        let block = if ranks.len() > MOST_RANKS { ranks.len().div_ceil(BLOCKS) } else { 1 };
        let cells = self.cells(&ranks, block);
        let [best, worst] = self.extremes(cells.values().copied());
        // Few blocks have only links within a host, and they would use up most of the scale.
        let best = if block > 1 { self.typical } else { best };
        // The scale spans a factor of two at least, so that equal links look equal.
        let worst = match metric.better {
            Better::Lower => worst.max(best * 2.0),
            Better::Higher => worst.min(best / 2.0),
        };
        let scale = (ranks.len() <= MOST_LABELLED).then(|| Scale::of(self.typical, &metric.unit));
        let data = cells.iter().filter(|((row, column), _)| row <= column);
        let data = data
            .map(|(&(row, column), &it)| (ranks[row * block], ranks[column * block], it))
            .collect();
        let cells = cells.into_iter().map(|((row, column), value)| {
            let heat = ((value / best).ln() / (worst / best).ln() * SHADES).round() / SHADES;
            let text = scale.as_ref().map(|scale| scale.number(value));
            Strip { row, first: column, last: column, heat: heat.max(0.0), text }
        });
        let strips = cells.coalesce(|left, right| {
            let alike =
                (left.row, left.last + 1, left.heat) == (right.row, right.first, right.heat);
            match alike && scale.is_none() {
                true => Ok(Strip { last: right.last, ..left }),
                false => Err((left, right)),
            }
        });
        let firsts = ranks.iter().copied().step_by(block).collect_vec();
        let ends = [best, worst].map(|end| figure(end, &metric.unit));
        let map = plot::heat_map(
            &firsts,
            strips,
            ends,
            ([estimate.headline.metric.as_str(), metric.unit.as_str()], data),
        );
        let unit = scale.map(|scale| format!("figures in {}", scale.unit));
        let blocks = (block > 1).then(|| format!("the worst link between blocks of {block} ranks"));
        let kept = (self.values.len() < self.measured)
            .then(|| format!("{} kept of {}", plural(self.values.len(), "link"), self.measured));
        let setup = name_the_setup.then(|| setup.name.clone());
        let subtitle = chain!(setup, [self.setting()], unit, blocks, kept).join(", ");
        let title = format!("{}: {}", case.benchmark(), metric_title(&estimate.headline.metric));
        map.titled(title, subtitle)
    }
}

/// The heat maps, if any links were measured.
pub fn section(dataset: &Dataset) -> Markup {
    let matrices = matrices(dataset);
    let several_setups = !matrices.iter().map(|matrix| &matrix.example.setup.name).all_equal();
    html! {
        @if !matrices.is_empty() {
            p {
                "Each cell is the link between two ranks; darker is worse. A dark cross is one \
                 slow rank or host, and a dark spot one slow link. Pale blocks on the diagonal are \
                 ranks that share a host, and a white cell has no figure."
            }
            (plot::grid(matrices.iter().map(|it| it.draw(several_setups)), usize::MAX))
        }
    }
}
