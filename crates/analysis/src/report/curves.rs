//! Sorts cases into line charts against message size, table size, threads or ranks.

use super::chart_kinds::{CHART_KINDS, ChartKind, Sweep};
use super::gaps::{Gaps, LineId};
use super::html::Section;
use super::labels::{ChartLabels, Label, describe, metric_title};
use super::links;
use crate::Dataset;
use crate::caveat::caveat;
use crate::chart::{self, COLOURS, Caveat, ChartAxis, Figure, LineChart, Marker, Point, Series};
use crate::dataset::Measured;
use crate::grouping::grouped;
use crate::output::text::{abridged, joined};
use itertools::Itertools;
use maud::{Markup, html};
use results::{MetricName, Unit};
use std::collections::HashSet;

/// A section has at most this many charts, so that the page stays quick in a browser.
pub const MAX_CHARTS: usize = 48;

/// The axis reaches at most this factor beyond a value to show its interval. Otherwise one very
/// wide interval would flatten every line.
const MAX_INTERVAL_FACTOR: f64 = 3.0;

pub struct LineCharts {
    /// There is a section for each kind of chart. It is empty if no case belongs in it.
    pub sections: Vec<Section>,
    /// The names of the cases that are on a chart.
    pub drawn_cases: HashSet<String>,
}

/// One case as a point on a chart.
struct CasePoint<'a> {
    measured: Measured<'a>,
    metric: &'a MetricName,
    unit: &'a Unit,
    /// The parameters other than the one on the horizontal axis.
    labels: Vec<Label<'a>>,
    point: Point,
}

impl<'a> CasePoint<'a> {
    fn line(&self) -> LineId<'a> {
        let Measured { setup, case, .. } = self.measured;
        LineId { setup: &setup.name, benchmark: case.benchmark(), labels: self.labels.clone() }
    }
}

/// The points of one set-up that differ only in the parameter on the horizontal axis.
type Curve<'a> = Vec<&'a CasePoint<'a>>;

pub fn line_charts(dataset: &Dataset) -> LineCharts {
    let mut drawn_cases = HashSet::new();
    let mut sections = Vec::new();
    for kind in &CHART_KINDS {
        sections.push(Section::new(kind.title, section(kind, dataset, &mut drawn_cases)));
    }
    LineCharts { sections, drawn_cases }
}

fn section(kind: &ChartKind, dataset: &Dataset, drawn_cases: &mut HashSet<String>) -> Markup {
    let mut rank_counts = links::other_cases(dataset).filter_map(|measured| measured.case.id.ranks);
    let ranks_vary = !rank_counts.all_equal();
    let gaps = Gaps::new(dataset, kind.sweep, ranks_vary);
    let points = links::other_cases(dataset).filter_map(|case| case_point(kind, case, ranks_vary));
    let benchmarks =
        grouped(points, |point| (point.measured.case.benchmark(), point.metric, point.unit));
    let benchmarks = benchmarks.collect_vec();
    let charts =
        benchmarks.iter().flat_map(|points| split_into_charts(points, &gaps)).collect_vec();
    if charts.is_empty() {
        return html! {};
    }
    for point in charts.iter().flatten().flatten() {
        drawn_cases.insert(point.measured.case.name.clone());
    }
    let figures = charts.iter().map(|curves| draw(kind.sweep, curves, &gaps));
    let drawn_lines = charts.iter().flatten().map(|curve| curve[0].line()).collect();
    let mut undrawn_lines = Vec::new();
    for line in gaps.lines_without_values(&drawn_lines) {
        let parameters = joined([&describe(&line.labels), line.setup], "; ");
        undrawn_lines.push(format!("{} ({parameters})", line.benchmark));
    }
    html! {
        p { (kind.explanation) }
        @if !undrawn_lines.is_empty() {
            p.small { "These lines are not drawn, because they have no trusted value: " (abridged(undrawn_lines, 4)) "." }
        }
        (chart::grid(figures, MAX_CHARTS))
    }
}

/// Returns `None` if the case has no place on this kind of chart.
fn case_point<'a>(
    kind: &ChartKind,
    measured: Measured<'a>,
    ranks_vary: bool,
) -> Option<CasePoint<'a>> {
    let Measured { case, estimate, .. } = measured;
    let wanted = kind.metric_for(&estimate.headline.metric, &measured.metric.unit)?;
    let (name, metric) = estimate.metrics.get_key_value(wanted)?;
    let x = kind.sweep.position_of(case)?;
    let y = metric.value;
    let is_drawable =
        if metric.unit == Unit::Fraction { y.abs() < 1e6 } else { (1e-30..1e30).contains(&y) };
    if !is_drawable {
        return None;
    }

    let labels = kind.sweep.other_labels(case, ranks_vary);
    let point = Point::of(x, metric);
    Some(CasePoint { measured, metric: name, unit: &metric.unit, labels, point })
}

/// Divides the curves of one benchmark among charts. Curves that differ only in their set-up stay
/// on one chart if they fit.
fn split_into_charts<'a>(points: &'a [CasePoint], gaps: &Gaps) -> Vec<Vec<Curve<'a>>> {
    // Seven curves would fit, but six divides the usual products of twos and threes evenly.
    const PREFERRED_CURVES: usize = 6;
    let mut charts: Vec<Vec<Curve>> = Vec::new();
    for same_parameters in grouped(points, |point| &point.labels) {
        let curves = grouped(same_parameters, |point| &point.measured.setup.name).collect_vec();
        if curves.iter().all(|curve| curve.len() + gaps.on(&curve[0].line()).len() == 1) {
            continue;
        }
        for curves in curves.chunks(COLOURS.len()) {
            match charts.last_mut() {
                Some(chart) if chart.len() + curves.len() <= PREFERRED_CURVES => {
                    chart.extend_from_slice(curves);
                }
                _ => charts.push(curves.to_vec()),
            }
        }
    }
    charts
}

fn draw(sweep: Sweep, curves: &[Curve], gaps: &Gaps) -> Figure {
    let first = curves[0][0];
    let all_labels = curves.iter().map(|curve| (curve[0].measured.case, curve[0].labels.clone()));
    let chart_labels = ChartLabels::new(all_labels);
    let has_several_setups = !curves.iter().map(|curve| &curve[0].measured.setup.name).all_equal();

    let mut series = Vec::new();
    for (curve, parameters) in curves.iter().zip(&chart_labels.distinct) {
        let setup = if has_several_setups { &curve[0].measured.setup.name } else { "" };
        let mut points = curve.iter().map(|case| case.point).collect_vec();
        points.sort_by(|left, right| left.x.total_cmp(&right.x));
        let ideal = if sweep == Sweep::Threads { perfect_scaling(&points) } else { None };
        series.push(Series { label: joined([setup, parameters], ": "), points, ideal });
    }
    let x_values = series.iter().flat_map(|series| &series.points).map(|point| point.x);
    let caveats = caveats(curves, gaps);
    let x_values = x_values.chain(caveats.iter().map(|caveat| caveat.x));
    let chart = LineChart {
        x_axis: ChartAxis::powers_of_two(x_values, sweep.bytes_per_unit().is_some()),
        y_axis: y_axis(&series, first.unit),
        series,
        x_title: sweep.title(),
        metric: first.metric.as_str(),
        markers: if sweep == Sweep::TableSize { cache_markers(curves) } else { Vec::new() },
    };

    let benchmark = first.measured.case.benchmark();
    let metric = metric_title(first.metric);
    let title = format!("{benchmark}: {metric} by {}", sweep.title().to_lowercase());
    let notes = curves.iter().flatten().filter_map(|point| point.measured.case.note.as_ref());
    let subtitle = joined([&chart_labels.common, &notes.unique().join(" ")], ". ");
    chart.draw_with_caveats(&caveats).titled(title, subtitle)
}

/// The disturbed points of the curves, and the cases that belong on them and have no value.
fn caveats(curves: &[Curve], gaps: &Gaps) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    for (series, curve) in curves.iter().enumerate() {
        for CasePoint { measured, point, .. } in curve {
            caveats.extend(caveat(measured.case).map(|text| Caveat { series, x: point.x, text }));
        }
        for gap in gaps.on(&curve[0].line()) {
            caveats.push(Caveat { series, x: gap.x, text: gap.reason.clone() });
        }
    }
    caveats
}

/// The line on which the rate grows in proportion to the threads, from the first of `points`.
fn perfect_scaling(points: &[Point]) -> Option<[Point; 2]> {
    let first = *points.first()?;
    let last = *points.last()?;
    if last.x <= first.x {
        return None;
    }
    Some([first, Point::without_interval(last.x, first.y * last.x / first.x)])
}

pub fn y_axis(series: &[Series], unit: &Unit) -> ChartAxis {
    let points = series.iter().flat_map(|series| &series.points);
    if *unit == Unit::Fraction {
        return ChartAxis::fraction(points.map(|point| point.y));
    }
    let mut values = Vec::new();
    for point in points {
        values.push(point.low.clamp(point.y / MAX_INTERVAL_FACTOR, point.y));
        values.push(point.high.clamp(point.y, point.y * MAX_INTERVAL_FACTOR));
    }
    let ideal_ends = series.iter().filter_map(|series| series.ideal).flatten();
    values.extend(ideal_ends.map(|end| end.y));
    ChartAxis::logarithmic(values.into_iter(), unit)
}

/// Marks the cache sizes, if every curve used a single table on a CPU with the same caches.
fn cache_markers(curves: &[Curve]) -> Vec<Marker> {
    let mut cache_sizes = Vec::new();
    for curve in curves {
        let Measured { setup, case, .. } = curve[0].measured;
        let has_one_table = case.count("ranks").is_none_or(|ranks| ranks == 1);
        if case.backend != "cpu" || !has_one_table {
            return Vec::new();
        }
        cache_sizes.push(&setup.launches[0].results.environment.caches);
    }
    let Ok(sizes) = cache_sizes.into_iter().all_equal_value() else {
        return Vec::new();
    };
    let mut markers = Vec::new();
    for (index, &bytes) in sizes.iter().enumerate() {
        markers.push(Marker { label: format!("L{}", index + 1), x: bytes as f64 });
    }
    markers
}
