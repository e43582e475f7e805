//! Draws the model of `farside fit` over the measured times, and its residuals.

use super::curves::y_axis;
use super::html::table;
use crate::Dataset;
use crate::chart::{self, Caveat, ChartAxis, Figure, LineChart, Marker, Point, Series};
use crate::fit::{Curve, Fit, SizeResult, tables};
use itertools::Itertools;
use maud::{Markup, html};
use results::Unit;

/// The section has two charts for each of at most this many curves.
const MAX_CURVES: usize = 24;
/// A model is straight on linear axes only, so it is drawn as this many short pieces.
const PIECES_PER_RANGE: u32 = 16;

/// It is empty unless some curve can be fitted.
pub fn section(dataset: &Dataset) -> Markup {
    let fit = Fit::new(dataset);
    let curves = fit.curves.iter().filter(|curve| curve.is_fitted()).collect_vec();
    html! {
        @if !curves.is_empty() {
            p { (fit.method) }
        }
        @for curve in curves.iter().take(MAX_CURVES) {
            @let title = fit.title_of(curve);
            @let rows = curve.ranges.iter().map(tables::range_row).collect();
            h3 { (title) }
            (table("", tables::range_headings(curve), rows))
            p.small { (tables::remarks(curve).join(" ")) }
            (chart::grid([model_chart(curve, &title), residual_chart(curve, &title)].into_iter(), 2))
        }
        @if curves.len() > MAX_CURVES {
            p.small { "Only the first " (MAX_CURVES) " models are shown. \"farside fit\" prints them all." }
        }
    }
}

fn model_chart(curve: &Curve, title: &str) -> Figure {
    let mut series = vec![measured_series("measured", curve, |result| Some(result.time))];
    for range in &curve.ranges {
        let span = range.to as f64 / range.from as f64;
        let point = |piece: u32| {
            let size =
                range.from as f64 * span.powf(f64::from(piece) / f64::from(PIECES_PER_RANGE));
            Point::without_interval(size, range.line.time_at(size))
        };
        let label = format!("model from {}", tables::sizes_of(range));
        series.push(Series {
            label,
            points: (0..=PIECES_PER_RANGE).map(point).collect(),
            ideal: None,
        });
    }
    let y_axis = y_axis(&series, &Unit::Seconds);
    draw(curve, series, y_axis, "time")
        .titled(format!("Model of {title}"), "The time of one message".to_owned())
}

fn residual_chart(curve: &Curve, title: &str) -> Figure {
    let series = measured_series("", curve, |result| result.residual);
    // The axis has zero in its middle, so that the sign of a residual is easy to see.
    let extremes = series.points.iter().flat_map(|point| [point.y, -point.y]);
    let y_axis = ChartAxis::linear(extremes, &Unit::Fraction);
    let subtitle = "How much longer the measured time is than the model's".to_owned();
    draw(curve, vec![series], y_axis, "residual").titled(format!("Residuals of {title}"), subtitle)
}

fn measured_series(label: &str, curve: &Curve, value: fn(&SizeResult) -> Option<f64>) -> Series {
    let point =
        |result: &SizeResult| Some(Point::without_interval(result.size as f64, value(result)?));
    Series {
        label: label.to_owned(),
        points: curve.sizes.iter().filter_map(point).collect(),
        ideal: None,
    }
}

/// Draws `series` against the size, with a vertical line in the middle of each switch.
fn draw(curve: &Curve, series: Vec<Series>, y_axis: ChartAxis, metric: &str) -> Figure {
    let mut markers = Vec::new();
    for switch in &curve.switches {
        let [below, above] = switch.between.map(|size| size as f64);
        markers.push(Marker { label: String::new(), x: (below * above).sqrt() });
    }
    let sizes = curve.sizes.iter().map(|result| result.size as f64);
    let x_axis = ChartAxis::powers_of_two(sizes, true);
    let mut caveats = Vec::new();
    for result in &curve.sizes {
        if let Some(text) = result.caveat.clone() {
            caveats.push(Caveat { series: 0, x: result.size as f64, text });
        }
    }
    let chart = LineChart { series, x_axis, y_axis, x_title: "Message size", metric, markers };
    chart.draw_as_model(&caveats)
}
