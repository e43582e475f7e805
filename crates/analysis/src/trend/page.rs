//! Shows a trend as an HTML page, with a chart of each case over time.
//!
//! A *change point* is a run at which a case's typical value, or *level*, moved.

use super::analysis::{CaseTrend, Trend};
use super::print::{CASE_HEADINGS, Day, SETTING_HEADINGS, conclusion, days, period};
use crate::chart::{self, ChartAxis, Figure, LineChart, Point, Series};
use crate::output::text::{self, day};
use crate::report::html::{self as report_html, Section};
use itertools::Itertools;
use maud::{Markup, html};
use results::units::plural;

/// A section has at most this many charts, so that the page stays quick in a browser.
const MAX_CHARTS: usize = 400;

pub fn page(trend: &Trend) -> String {
    let (steady, changed): (Vec<_>, Vec<_>) =
        trend.cases.iter().partition(|case| case.change_points.is_empty());
    let sections = vec![
        Section::new("Summary", summary(trend)),
        Section::new("Changed", chart::grid(changed.into_iter().map(draw), MAX_CHARTS)),
        Section::new("Steady", chart::grid(steady.into_iter().map(draw), MAX_CHARTS)),
    ];
    report_html::page("Farside trend", &period(trend), sections)
}

fn summary(trend: &Trend) -> Markup {
    let needs_attention = |case: &CaseTrend| {
        let got_worse = case.change_points.last().is_some_and(|point| point.direction == "worse");
        got_worse || case.failure.is_some()
    };
    let is_bad = trend.cases.iter().any(needs_attention) || !trend.never_measured.is_empty();
    let conclusion = conclusion(trend);
    html! {
        .health.(if is_bad { "bad" } else { "good" }) {
            b { (conclusion[0]) }
            ul { @for sentence in &conclusion[1..] { li { (sentence) } } }
        }
        @for Day { title, cases, settings } in days(trend) {
            p { (title) }
            (report_html::table("cases", CASE_HEADINGS, cases))
            @if !settings.is_empty() {
                (report_html::table("changes", SETTING_HEADINGS, settings))
            }
        }
    }
}

fn draw(case: &CaseTrend) -> Figure {
    let runs = case.values.iter().map(|&(started, y)| Point::without_interval(started as f64, y));
    let runs = runs.collect_vec();
    let x_axis = ChartAxis::dates(runs.iter().map(|run| run.x));
    let y_axis = ChartAxis::linear(runs.iter().map(|run| run.y), &case.unit);
    let levels = level_line(case, &runs);
    let mut series = vec![Series { label: "runs".to_owned(), points: runs, ideal: None }];
    if !levels.is_empty() {
        series.push(Series { label: "level".to_owned(), points: levels, ideal: None });
    }
    let metric = case.metric.as_str();
    let chart = LineChart { series, x_axis, y_axis, x_title: "Date", metric, markers: Vec::new() };

    let mut subtitle = plural(case.runs, "run");
    for point in &case.change_points {
        let change = text::change(point.change, &case.unit);
        subtitle += &format!(", {change} on {}", day(point.run.started));
    }
    chart.draw().titled(case.name.clone(), subtitle)
}

/// The corners of a line that steps from each level to the next. It is empty for a steady case.
fn level_line(case: &CaseTrend, runs: &[Point]) -> Vec<Point> {
    let (Some(first), Some(last)) = (case.change_points.first(), case.change_points.last()) else {
        return Vec::new();
    };
    let corner = |run: usize, level: f64| Point::without_interval(runs[run].x, level);
    let mut corners = vec![corner(0, first.before)];
    for point in &case.change_points {
        corners.push(corner(point.index - 1, point.before));
        corners.push(corner(point.index, point.after));
    }
    corners.push(corner(runs.len() - 1, last.after));
    corners
}
