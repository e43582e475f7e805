//! Sorting cases into line charts: against size, against table size, and against threads or ranks.

use super::axis::ChartAxis;
use super::html::Section;
use super::labels::{Label, describe, labels, metric_title};
use super::plot::{self, COLOURS, Figure, Point, Series};
use crate::Dataset;
use crate::dataset::Measured;
use crate::grouping::grouped;
use crate::output::text::joined;
use itertools::Itertools;
use maud::{Markup, html};
use results::Unit::{self, BytesPerSecond, Fraction, PerSecond, Seconds};
use results::{Metric, MetricName};
use std::collections::HashSet;

/// More charts than anyone reads, and few enough for a browser.
pub const MOST_CHARTS: usize = 48;

/// A parameter along the horizontal axis.
struct Sweep {
    parameter: &'static str,
    title: &'static str,
    /// The bytes in one unit of it, if it is a size.
    bytes: Option<f64>,
}

const SIZE: Sweep = Sweep { parameter: "size", title: "Message size", bytes: Some(1.0) };
const TABLE: Sweep = Sweep { parameter: "data", title: "Table size", bytes: Some(8.0) };
const THREADS: Sweep = Sweep { parameter: "threads", title: "Threads", bytes: None };
const RANKS: Sweep = Sweep { parameter: "active_ranks", title: "Active ranks", bytes: None };

/// A kind of chart, and the section that holds them.
struct ChartKind {
    title: &'static str,
    explanation: &'static str,
    sweep: Sweep,
    /// The metric to draw for a case, given its headline's name and unit.
    metric: fn(MetricName, &Unit) -> Option<MetricName>,
}

const KINDS: [ChartKind; 7] = [
    ChartKind {
        title: "Latency",
        explanation: "How long one operation takes. Lower is better.",
        sweep: SIZE,
        metric: |headline, unit| (*unit == Seconds).then_some(headline),
    },
    ChartKind {
        title: "Bandwidth",
        explanation: "Bytes moved each second. Higher is better.",
        sweep: SIZE,
        metric: |_, unit| is_rate(unit).then_some(MetricName::Bandwidth),
    },
    ChartKind {
        title: "Message rate",
        explanation: "Messages completed each second. Higher is better.",
        sweep: SIZE,
        metric: |headline, unit| (*unit == PerSecond).then_some(headline),
    },
    ChartKind {
        title: "Random access",
        explanation: "Updates of random words each second, or the time of one dependent load. Both worsen as the table outgrows each cache, which is marked.",
        sweep: TABLE,
        metric: |headline, _| Some(headline),
    },
    ChartKind {
        title: "Scaling",
        explanation: "The rate of all threads together. The dashed line is the ideal: twice the threads, twice the rate.",
        sweep: THREADS,
        metric: |headline, unit| is_rate(unit).then_some(headline),
    },
    ChartKind {
        title: "Ranks",
        explanation: "The figure of all origins together, as more ranks take part in a pattern.",
        sweep: RANKS,
        metric: |headline, _| Some(headline),
    },
    ChartKind {
        title: "Overlap",
        explanation: "The share of a transfer's time that computing can hide. Near 0 is normal on one host.",
        sweep: SIZE,
        metric: |headline, unit| (*unit == Fraction).then_some(headline),
    },
];

fn is_rate(unit: &Unit) -> bool {
    matches!(unit, PerSecond | BytesPerSecond)
}

/// Each kind's title and charts, and the names of the cases on them. A kind that no case fits is
/// empty.
pub fn sections(dataset: &Dataset) -> ([Section; 7], HashSet<String>) {
    let mut drawn = HashSet::new();
    (KINDS.map(|kind| (kind.title, kind.section(dataset, &mut drawn))), drawn)
}

/// A case's place on a kind of chart.
struct Dot<'a> {
    from: Measured<'a>,
    metric: (&'a MetricName, &'a Unit),
    /// The parameters other than the one that is swept.
    labels: Vec<Label<'a>>,
    point: Point,
}

/// One run's dots at one choice of the other parameters.
type Curve<'a> = Vec<&'a Dot<'a>>;

impl ChartKind {
    fn dot<'a>(&self, from: Measured<'a>, ranks_vary: bool) -> Option<Dot<'a>> {
        let Measured { case, estimate, .. } = from;
        let name = (self.metric)(estimate.headline.metric.clone(), &from.metric.unit)?;
        let (name, Metric { value: y, low, high, unit, .. }) =
            estimate.metrics.get_key_value(&name)?;
        let count = case.count(self.sweep.parameter).filter(|count| *count > 0)?;
        let x = count as f64 * self.sweep.bytes.unwrap_or(1.0);
        let point = Point { x, y: *y, low: low.unwrap_or(*y), high: high.unwrap_or(*y) };
        let mut labels = labels(case, &[self.sweep.parameter]);
        // Tables of different sizes have different names, and would join across numbers of ranks.
        if let Some(ranks) = case.id.ranks.filter(|_| ranks_vary) {
            labels.push(Label::new("ranks", &ranks.into()));
            labels.dedup();
        }
        let drawable = if *unit == Fraction { y.abs() < 1e6 } else { (1e-30..1e30).contains(y) };
        drawable.then_some(Dot { from, metric: (name, unit), labels, point })
    }

    fn section(&self, dataset: &Dataset, drawn: &mut HashSet<String>) -> Markup {
        let cases = || dataset.measured().filter(|it| !super::links::has_links(it.case));
        let ranks_vary = !cases().filter_map(|it| it.case.id.ranks).all_equal();
        let dots = cases().filter_map(|case| self.dot(case, ranks_vary));
        let families = grouped(dots, |dot| (dot.from.case.benchmark(), dot.metric)).collect_vec();
        let mut charts = Vec::new();
        for dots in &families {
            charts.extend(split_into_charts(dots));
        }
        drawn.extend(charts.iter().flatten().flatten().map(|dot| dot.from.case.name.clone()));
        html! {
            @if !charts.is_empty() {
                p { (self.explanation) }
                (plot::grid(charts.iter().map(|curves| self.chart(curves)), MOST_CHARTS))
            }
        }
    }

    fn chart(&self, curves: &[Curve]) -> Figure {
        let Dot { from, metric: (metric, unit), labels, .. } = curves[0][0];
        // What all lines have in common is said once, above them.
        let is_common = |label: &&Label| curves.iter().all(|curve| curve[0].labels.contains(label));
        let several_setups = !curves.iter().map(|curve| &curve[0].from.setup.name).all_equal();
        let line = |curve: &Curve| {
            let own = describe(curve[0].labels.iter().filter(|label| !is_common(label)));
            let run = if several_setups { &curve[0].from.setup.name } else { "" };
            let points = curve.iter().map(|dot| dot.point).sorted_by(|a, b| a.x.total_cmp(&b.x));
            let points = points.collect_vec();
            let (first, last) = (points[0], points[points.len() - 1]);
            let ideal = (self.sweep.parameter == THREADS.parameter && last.x > first.x)
                .then(|| [(first.x, first.y), (last.x, first.y * last.x / first.x)]);
            Series { label: joined([run, &own], ": "), points, ideal }
        };
        let lines: Vec<_> = curves.iter().map(line).collect();
        let points = || lines.iter().flat_map(|line| &line.points);
        let x = ChartAxis::binary(points().map(|point| point.x), self.sweep.bytes.is_some());
        let y = if **unit == Fraction {
            ChartAxis::fraction(points().map(|point| point.y))
        } else {
            // One wild interval is cut off instead of flattening every line.
            let ends = points()
                .flat_map(|p| [p.y, p.low.clamp(p.y / 3.0, p.y), p.high.clamp(p.y, p.y * 3.0)]);
            let ideals = lines.iter().flat_map(|line| line.ideal).flatten().map(|(_, y)| y);
            ChartAxis::logarithmic(ends.chain(ideals), unit)
        };
        let title = format!(
            "{}: {} by {}",
            from.case.benchmark(),
            metric_title(metric),
            self.sweep.title.to_lowercase()
        );
        let notes = curves.iter().flatten().filter_map(|dot| dot.from.case.note.as_ref());
        let notes = notes.unique().join(" ");
        let subtitle = joined([&describe(labels.iter().filter(is_common)), &notes], ". ");
        let is_table = self.sweep.parameter == TABLE.parameter;
        let marks = if is_table { cache_marks(curves) } else { Vec::new() };
        plot::lines(&lines, [&x, &y], [self.sweep.title, metric.as_str()], &marks)
            .titled(title, subtitle)
    }
}

/// The levels of cache, if every curve is of one table on CPUs that have the same.
fn cache_marks(curves: &[Curve]) -> Vec<(String, f64)> {
    let mut caches = curves.iter().map(|curve| {
        let Measured { setup, case, .. } = curve[0].from;
        let is_one_table = case.backend == "cpu" && case.count("ranks").is_none_or(|it| it == 1);
        is_one_table.then(|| &setup.launches[0].results.environment.caches)
    });
    let levels = (1..).zip(caches.all_equal_value().ok().flatten().into_iter().flatten());
    levels.map(|(level, &bytes)| (format!("L{level}"), bytes as f64)).collect()
}

/// Curves, a chart's worth at a time. The runs of one choice stay together if they fit.
fn split_into_charts<'a>(dots: &'a [Dot]) -> Vec<Vec<Curve<'a>>> {
    let choices = grouped(dots, |dot| &dot.labels)
        .map(|dots| grouped(dots, |dot| &dot.from.setup.name).collect_vec())
        .filter(|curves| curves.iter().any(|curve| curve.len() > 1));
    let chunks =
        choices.flat_map(|curves| curves.chunks(COLOURS.len()).map(Vec::from).collect_vec());
    // Six, where seven would fit, splits the usual products of twos and threes evenly.
    let charts = chunks.coalesce(|chart, more| match chart.len() + more.len() < COLOURS.len() {
        true => Ok([chart, more].concat()),
        false => Err((chart, more)),
    });
    charts.collect()
}
