//! Shows the cases that are on no line chart as bars, side by side.

use super::curves::MAX_CHARTS;
use super::labels::{ChartLabels, labels, metric_title};
use super::links;
use crate::Dataset;
use crate::caveat::caveat;
use crate::chart::{self, Bar, Figure};
use crate::dataset::Measured;
use crate::grouping::grouped;
use crate::output::text::joined;
use itertools::Itertools;
use maud::Markup;
use results::Better;
use std::collections::HashSet;

const MAX_BARS: usize = 16;

/// `on_line_charts` holds the names of the cases that are already drawn.
pub fn section(dataset: &Dataset, on_line_charts: &HashSet<String>) -> Markup {
    let remaining = links::other_cases(dataset);
    let remaining = remaining.filter(|measured| !on_line_charts.contains(&measured.case.name));
    let benchmarks = grouped(remaining, |measured| {
        (measured.case.benchmark(), &measured.estimate.headline.metric, &measured.metric.unit)
    });
    let mut charts: Vec<Vec<Measured>> = Vec::new();
    for cases in benchmarks {
        // The bars of one case in several set-ups are placed next to each other.
        let cases = grouped(cases, |measured| &measured.case.name).flatten().collect_vec();
        charts.extend(cases.chunks(MAX_BARS).map(Vec::from));
    }
    chart::grid(charts.iter().map(|cases| draw(cases)), MAX_CHARTS)
}

fn draw(cases: &[Measured]) -> Figure {
    let all_labels = cases.iter().map(|measured| (measured.case, labels(measured.case, &[])));
    let chart_labels = ChartLabels::new(all_labels);
    let has_several_setups = !cases.iter().map(|measured| &measured.setup.name).all_equal();
    let mut bars = Vec::new();
    for (measured, parameters) in cases.iter().zip(&chart_labels.distinct) {
        let setup = if has_several_setups { &measured.setup.name } else { "" };
        let caveat = caveat(measured.case).map(|text| format!("({text})")).unwrap_or_default();
        let label = joined([&joined([parameters, setup], ": "), &caveat], " ");
        bars.push(Bar { label, metric: measured.metric });
    }

    let first = cases[0];
    let direction = match first.metric.better {
        Better::Higher => "Longer is better.",
        Better::Lower => "Shorter is better.",
    };
    let notes = cases.iter().filter_map(|measured| measured.case.note.as_deref()).unique();
    let notes = notes.chain([direction]).join(" ");
    let metric = &first.estimate.headline.metric;
    let title = format!("{}: {}", first.case.benchmark(), metric_title(metric));
    let subtitle = joined([&chart_labels.common, &notes], ". ");
    chart::bar_chart(&bars, metric.as_str()).titled(title, subtitle)
}
