//! The times of single operations, drawn against the share of them that were as fast.

use super::axis::ChartAxis;
use super::labels::{Label, describe, labels};
use super::plot::{self, COLOURS, Figure, Point, Series};
use crate::Dataset;
use crate::dataset::Measured;
use crate::grouping::grouped;
use crate::output::text::joined;
use itertools::Itertools;
use maud::{Markup, html};
use results::{Distribution, Unit};

const MOST_CHARTS: usize = 24;

type Curve<'a> = (Measured<'a>, &'a Distribution);

pub fn section(dataset: &Dataset) -> Markup {
    let curves = dataset.measured().flat_map(|it| {
        it.estimate.distributions.iter().filter(|own| is_drawable(own)).map(move |own| (it, own))
    });
    // Cases with several series get a chart for each figure, and those of one stay together.
    let key = |(it, own): &Curve| {
        (it.case.benchmark().to_owned(), own.series.as_ref().map(|_| it.case.word("measure")))
    };
    let families = grouped(curves, key).collect_vec();
    let charts = families.iter().flat_map(|curves| curves.chunks(COLOURS.len() - 1)).collect_vec();
    html! {
        @if !charts.is_empty() {
            p {
                "How long single operations took, with one read of the clock each. At p99, one in a \
                 hundred took longer. A line that stays flat has no stalls; it ends at the maximum."
            }
            (plot::grid(charts.iter().map(|curves| chart(curves)), MOST_CHARTS))
        }
    }
}

fn is_drawable(distribution: &Distribution) -> bool {
    distribution.count() > 1 && distribution.buckets.iter().all(|it| (0.0..1e30).contains(&it.0))
}

/// `x` is the number of operations of which one took longer.
fn points(distribution: &Distribution) -> Vec<Point> {
    let count = distribution.count() as f64;
    let steps = (1..).map(|step| 10_f64.powf(f64::from(step) / 5.0)).take_while(|&x| x < count);
    let point = |(x, share)| {
        // A clock may be too coarse to see an operation, and a logarithmic axis has no 0.
        let y = distribution.percentile(share)?.value.max(1e-9);
        Some(Point { x, y, low: y, high: y })
    };
    steps.map(|x| (x, 1.0 - 1.0 / x)).chain([(count, 1.0)]).filter_map(point).collect()
}

fn chart(curves: &[Curve]) -> Figure {
    let all = curves.iter().map(|(it, _)| labels(it.case, &[])).collect_vec();
    let is_common = |label: &&Label| all.iter().all(|own| own.contains(label));
    let several_setups = !curves.iter().map(|(it, _)| &it.setup.name).all_equal();
    let line = |((it, distribution), labels): (&Curve, &Vec<Label>)| {
        let own = describe(labels.iter().filter(|label| !is_common(label)));
        let own = joined([&own, distribution.series.as_deref().unwrap_or_default()], ", ");
        let run = if several_setups { &it.setup.name } else { "" };
        Series { label: joined([run, &own], ": "), points: points(distribution), ideal: None }
    };
    let lines = curves.iter().zip(&all).map(line).collect_vec();
    let points = || lines.iter().flat_map(|line| &line.points);
    let x = ChartAxis::percentiles(points().map(|point| point.x));
    let y = ChartAxis::logarithmic(points().map(|point| point.y), &Unit::Seconds);
    let title = format!("{}: single operations", curves[0].0.case.benchmark());
    let subtitle = describe(all[0].iter().filter(is_common));
    plot::lines(&lines, [&x, &y], ["Percentile", "time"], &[]).titled(title, subtitle)
}
