//! Draws the methods of a halo exchange against each other, across programs, with their ranking.

use super::curves::{MAX_CHARTS, y_axis};
use super::html::table;
use crate::Dataset;
use crate::caveat::caveat;
use crate::chart::{self, COLOURS, Caveat, ChartAxis, Figure, LineChart, Point, Series};
use crate::dataset::{CaseResults, case_id};
use crate::rank::{Curve, Line, Ranking, RankingOptions, tables};
use itertools::Itertools;
use maud::{Markup, html};

/// It is empty unless the dataset has two methods that can be ranked.
pub fn section(dataset: &Dataset) -> Markup {
    let Ok(ranking) = Ranking::of_axes(dataset, &["method".to_owned()], &RankingOptions::default())
    else {
        return html! {};
    };
    let baseline = ranking.baseline.as_deref();
    let curves = ranking.curves.iter().filter(|curve| !curve.ranges.is_empty()).collect_vec();
    html! {
        @if !curves.is_empty() {
            p { "The time of one step on the slowest rank, for each method. Lower is better. " (ranking.method) }
        }
        @for curve in curves.iter().take(MAX_CHARTS) {
            h3 { (curve.name) }
            (ranking_tables(curve, baseline))
            (chart::grid(charts(dataset, curve, baseline).into_iter(), MAX_CHARTS))
        }
        @if curves.len() > MAX_CHARTS {
            p.small { "Only the first " (MAX_CHARTS) " rankings are shown. \"farside rank --by method\" prints them all." }
        }
    }
}

fn ranking_tables(curve: &Curve, baseline: Option<&str>) -> Markup {
    let (Some(baseline), [_, ..]) = (baseline, &curve.against_baseline[..]) else {
        let rows = curve.ranges.iter().map(|range| tables::order_row(range, &curve.unit));
        return table("", tables::ORDER_HEADINGS, rows.collect());
    };
    let fastest = tables::fastest(curve, baseline);
    let against = tables::against_baseline(curve, baseline);
    html! {
        (table("", fastest.headings(), fastest.rows.clone()))
        (table("", against.headings(), against.rows.clone()))
    }
}

/// There are more methods than colours, so they are divided among charts. Each chart has the baseline,
/// and all have the same axes.
fn charts(dataset: &Dataset, curve: &Curve, baseline: Option<&str>) -> Vec<Figure> {
    let lines = curve.lines.iter().filter(|line| line.values.len() > 1);
    let (baselines, others): (Vec<_>, Vec<_>) =
        lines.partition(|line| Some(line.contender.as_str()) == baseline);
    if others.is_empty() {
        return Vec::new();
    }
    let all_series = curve.lines.iter().map(series).collect_vec();
    let chart_count = others.len().div_ceil(COLOURS.len() - baselines.len());
    let draw = |lines: &[&Line]| {
        let sizes = all_series.iter().flat_map(|series| &series.points).map(|point| point.x);
        let lines = baselines.iter().chain(lines).copied().collect_vec();
        let caveats = caveats(dataset, curve, &lines);
        let sizes = sizes.chain(caveats.iter().map(|caveat| caveat.x));
        let chart = LineChart {
            series: lines.into_iter().map(series).collect(),
            x_axis: ChartAxis::powers_of_two(sizes, true),
            y_axis: y_axis(&all_series, &curve.unit),
            x_title: "Face size",
            metric: curve.metric.as_str(),
            markers: Vec::new(),
        };
        chart
            .draw_with_caveats(&caveats)
            .titled("halo: step time by face size".to_owned(), curve.name.clone())
    };
    others.chunks(others.len().div_ceil(chart_count)).map(draw).collect()
}

/// The disturbed points of `lines`, and the sizes at which their methods gave no value.
fn caveats(dataset: &Dataset, curve: &Curve, lines: &[&Line]) -> Vec<Caveat> {
    // If several set-ups ran the same cases, a curve's name ends with its set-up in brackets.
    let (curve_name, is_shared) = match curve.name.split_once(" [") {
        Some((name, _)) => (name, true),
        None => (curve.name.as_str(), false),
    };
    let without_program = |name: &str| case_id::without(name, case_id::PROGRAM_AXIS);
    let is_on_curve = |case: &CaseResults| {
        let name = case_id::without_size(&case_id::without(&case.name, "method"));
        without_program(&name) == without_program(curve_name)
    };
    let mut caveats = Vec::new();
    for case in dataset.cases().map(|located| located.case) {
        if let Some(text) = caveat(case)
            && let Some(size) = case.count("size")
            && let Some(series) =
                lines.iter().position(|line| line.contender == case.word("method"))
            && is_on_curve(case)
        {
            let drawn = lines[series].values.iter().find(|(drawn_size, _)| *drawn_size == size);
            let belongs_to_line = match (case.estimate(), drawn) {
                (Some(estimate), Some((_, metric))) => estimate.value() == metric.value,
                (None, None) => !is_shared,
                _ => false,
            };
            if belongs_to_line {
                caveats.push(Caveat { series, x: size as f64, text });
            }
        }
    }
    caveats
}

fn series(line: &Line) -> Series {
    let points = line.values.iter().map(|(size, metric)| Point::of(*size as f64, metric));
    Series { label: line.contender.clone(), points: points.collect(), ideal: None }
}
