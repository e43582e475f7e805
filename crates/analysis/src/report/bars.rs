//! Cases that lie on no curve, side by side as bars.

use super::curves::MOST_CHARTS;
use super::labels::{Label, describe, labels, metric_title};
use super::{links, plot};
use crate::Dataset;
use crate::dataset::Measured;
use crate::grouping::grouped;
use crate::output::text::joined;
use itertools::Itertools;
use maud::Markup;
use results::Better;
use std::collections::HashSet;

const MOST_BARS: usize = 16;

pub fn section(dataset: &Dataset, drawn: &HashSet<String>) -> Markup {
    let cases = dataset
        .measured()
        .filter(|it| !links::has_links(it.case) && !drawn.contains(it.case.name.as_str()));
    let families =
        grouped(cases, |it| (it.case.benchmark(), &it.estimate.headline.metric, &it.metric.unit));
    // The runs of one case stand together.
    let families = families
        .map(|cases| grouped(cases, |it| &it.case.name).flatten().collect_vec())
        .collect_vec();
    let charts = families.iter().flat_map(|cases| cases.chunks(MOST_BARS)).collect_vec();
    plot::grid(charts.into_iter().map(chart), MOST_CHARTS)
}

fn chart(cases: &[Measured]) -> plot::Figure {
    let all = cases.iter().map(|it| labels(it.case, &[])).collect_vec();
    let is_common = |label: &&Label| all.iter().all(|own| own.contains(label));
    let several_setups = !cases.iter().map(|it| &it.setup.name).all_equal();
    let bars = cases.iter().zip(&all).map(|(it, labels)| {
        let own = describe(labels.iter().filter(|label| !is_common(label)));
        (joined([&own, if several_setups { &it.setup.name } else { "" }], ": "), it.metric)
    });
    let Measured { case, estimate, metric, .. } = cases[0];
    let direction =
        if metric.better == Better::Higher { "Longer is better." } else { "Shorter is better." };
    let notes =
        cases.iter().filter_map(|it| it.case.note.as_deref()).unique().chain([direction]).join(" ");
    let subtitle = joined([&describe(all[0].iter().filter(is_common)), &notes], ". ");
    let title = format!("{}: {}", case.benchmark(), metric_title(&estimate.headline.metric));
    plot::bars(&bars.collect_vec(), estimate.headline.metric.as_str()).titled(title, subtitle)
}
