//! Sorting cases into line charts: against size, against table size, and against threads.

use super::axis::Axis;
use super::html::{Html, html};
use super::plot::{self, COLOURS, Line, Point};
use super::summary::{describe, metric_title};
use crate::analysis::runs::Run;
use bench_core::Result;
use bench_core::results::{CaseRecord, Metric};
use indexmap::IndexMap;
use itertools::Itertools;

/// More charts than anyone reads, and few enough for a browser.
const MOST_CHARTS: usize = 48;

/// A parameter along the horizontal axis.
struct Across {
    parameter: &'static str,
    title: &'static str,
    /// The bytes in one unit of it, if it is a size.
    bytes: Option<f64>,
}

const SIZE: Across = Across { parameter: "size", title: "Message size", bytes: Some(1.0) };
const TABLE: Across = Across { parameter: "data", title: "Table size", bytes: Some(8.0) };
const THREADS: Across = Across { parameter: "threads", title: "Threads", bytes: None };

/// A kind of chart, and the section that holds them.
struct Kind {
    title: &'static str,
    explanation: &'static str,
    across: Across,
    /// The name of the metric to draw for a case, given its headline's name and unit.
    metric: for<'a> fn(&'a str, &str) -> Option<&'a str>,
}

const KINDS: [Kind; 6] = [
    Kind {
        title: "Latency",
        explanation: "How long one operation takes. Lower is better.",
        across: SIZE,
        metric: |headline, unit| (unit == "s").then_some(headline),
    },
    Kind {
        title: "Bandwidth",
        explanation: "Bytes moved each second. Higher is better.",
        across: SIZE,
        metric: |_, unit| unit.ends_with("/s").then_some("bandwidth"),
    },
    Kind {
        title: "Message rate",
        explanation: "Messages completed each second. Higher is better.",
        across: SIZE,
        metric: |headline, unit| (unit == "1/s").then_some(headline),
    },
    Kind {
        title: "Random access",
        explanation: "Updates of random words each second. The rate falls as the table outgrows each cache.",
        across: TABLE,
        metric: |headline, unit| (unit == "1/s").then_some(headline),
    },
    Kind {
        title: "Scaling",
        explanation: "The rate of all threads together. The dashed line is the ideal: twice the threads, twice the rate.",
        across: THREADS,
        metric: |headline, unit| unit.ends_with("/s").then_some(headline),
    },
    Kind {
        title: "Overlap",
        explanation: "The share of a transfer's time that computing can hide. Near 0 is normal on one host.",
        across: SIZE,
        metric: |headline, unit| (unit == "1").then_some(headline),
    },
];

/// Each kind's title and charts. A kind that no case fits is empty.
pub fn sections(runs: &[Run]) -> Result<Vec<(&'static str, Html)>> {
    KINDS.iter().map(|kind| Ok((kind.title, kind.section(runs)?))).collect()
}

/// The lines that could share a chart: for each choice of the other parameters, those of each run.
#[derive(Default)]
struct Family<'a> {
    note: Option<&'a str>,
    lines: IndexMap<Vec<&'a str>, IndexMap<&'a str, Vec<Point>>>,
}

impl Kind {
    fn figure<'a>(&self, case: &'a CaseRecord) -> Option<(&'a str, &'a Metric, Point)> {
        let name = (self.metric)(&case.headline, &case.headline_metric()?.unit)?;
        let metric = case.metrics.get(name)?;
        let count = case.count(self.across.parameter).filter(|count| *count > 0)?;
        let y = metric.value;
        let drawable = if metric.unit == "1" { y.abs() < 1e6 } else { (1e-30..1e30).contains(&y) };
        let x = count as f64 * self.across.bytes.unwrap_or(1.0);
        let point = Point { x, y, low: metric.low.unwrap_or(y), high: metric.high.unwrap_or(y) };
        drawable.then_some((name, metric, point))
    }

    fn section(&self, runs: &[Run]) -> Result<Html> {
        let mut families = IndexMap::<_, Family>::new();
        for run in runs {
            for case in run.cases.iter().filter(|case| super::links::ends(case).is_none()) {
                let Some((name, metric, point)) = self.figure(case) else { continue };
                let family =
                    families.entry((case.benchmark(), name, metric.unit.as_str())).or_default();
                family.note = family.note.or(case.note.as_deref());
                let others = super::summary::parts(case)
                    .filter(|part| part.split(':').next() != Some(self.across.parameter))
                    .collect();
                family.lines.entry(others).or_default().entry(&run.name).or_default().push(point);
            }
        }
        let mut charts = Vec::new();
        let mut left_out = 0;
        for ((benchmark, metric, unit), mut family) in families {
            family.lines.retain(|_, runs| runs.values().any(|points| points.len() > 1));
            let title = format!("{benchmark}: {}", metric_title(metric));
            for batch in batches(&family) {
                if charts.len() < MOST_CHARTS {
                    charts.push(self.chart(&title, unit, family.note, &batch)?);
                } else {
                    left_out += 1;
                }
            }
        }
        if charts.is_empty() {
            return Ok(Html::default());
        }
        let rest = (left_out > 0).then(|| {
            format!(" {left_out} more charts are left out; the tables below have every case.")
        });
        let charts: Html = charts.into_iter().collect();
        Ok(html!(
            "<p>{}{}</p>\n<div class=\"grid\">\n{}</div>\n",
            self.explanation,
            rest.unwrap_or_default(),
            charts
        ))
    }

    fn chart(&self, title: &str, unit: &str, note: Option<&str>, batch: &[Curve]) -> Result<Html> {
        // What all lines have in common is said once, above them.
        let is_common = |part: &&str| batch.iter().all(|curve| curve.parts.contains(part));
        let several_runs = !batch.iter().map(|curve| curve.run).all_equal();
        let line = |curve: &Curve| {
            let own = describe(curve.parts.iter().copied().filter(|part| !is_common(part)));
            let run = if several_runs { curve.run } else { "" };
            let label = [run, &own].iter().filter(|text| !text.is_empty()).join(": ");
            let points: Vec<_> =
                curve.points.iter().copied().sorted_by(|a, b| a.x.total_cmp(&b.x)).collect();
            let (first, last) = (points[0], points[points.len() - 1]);
            let ideal = match self.across.bytes {
                None if last.x > first.x => {
                    vec![(first.x, first.y), (last.x, first.y * last.x / first.x)]
                }
                _ => Vec::new(),
            };
            Line { label, points, ideal }
        };
        let lines: Vec<_> = batch.iter().map(line).collect();
        let points = || lines.iter().flat_map(|line| &line.points);
        let x = Axis::binary(points().map(|point| point.x), self.across.bytes.is_some());
        let y = if unit == "1" {
            Axis::fraction(points().map(|point| point.y))
        } else {
            // One wild interval is cut off instead of flattening every line.
            let ends = points()
                .flat_map(|p| [p.y, p.low.clamp(p.y / 3.0, p.y), p.high.clamp(p.y, p.y * 3.0)]);
            let ideals = lines.iter().flat_map(|line| &line.ideal).map(|(_, y)| *y);
            Axis::logarithmic(ends.chain(ideals), unit)
        };
        let common = describe(batch[0].parts.iter().copied().filter(is_common));
        let subtitle =
            [&common, note.unwrap_or_default()].iter().filter(|text| !text.is_empty()).join(". ");
        Ok(plot::figure(title, &subtitle, &plot::lines(&lines, [&x, &y], self.across.title)?))
    }
}

/// One run's points at one choice of the other parameters.
struct Curve<'a> {
    parts: &'a [&'a str],
    run: &'a str,
    points: &'a [Point],
}

/// A family's lines, a chart's worth at a time. The runs of one choice stay together if they fit.
fn batches<'a>(family: &'a Family) -> Vec<Vec<Curve<'a>>> {
    let mut batches: Vec<Vec<Curve>> = Vec::new();
    // Six, where seven would fit, splits the usual products of twos and threes evenly.
    let room = COLOURS.len() - 1;
    for (parts, runs) in &family.lines {
        for chunk in &runs.iter().chunks(COLOURS.len()) {
            let curves: Vec<_> = chunk.map(|(run, points)| Curve { parts, run, points }).collect();
            match batches.last_mut() {
                Some(batch) if batch.len() + curves.len() <= room => batch.extend(curves),
                _ => batches.push(curves),
            }
        }
    }
    batches
}
