//! Draws lines with shaded bands for their intervals, and a legend.

use super::axis::ChartAxis;
use super::canvas::{COLOURS, Canvas, Chart, DrawResult, TEXT_COLOUR, css_colour};
use super::figure::{Figure, data_heading};
use super::readout::{Readout, SeriesReadout};
use itertools::Itertools;
use maud::{Markup, html};
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use results::Metric;
use serde_json::{Value, json};

/// A line with more points than this is drawn without a dot at each.
const MAX_DOTS: usize = 64;

/// A value `y` with its interval from `low` to `high`.
#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    pub high: f64,
}

impl Point {
    pub fn of(x: f64, metric: &Metric) -> Self {
        let y = metric.value;
        Self { x, y, low: metric.low.unwrap_or(y), high: metric.high.unwrap_or(y) }
    }

    pub fn without_interval(x: f64, y: f64) -> Self {
        Self { x, y, low: y, high: y }
    }
}

/// One line of a chart.
pub struct Series {
    /// A series with an empty label is not in the legend.
    pub label: String,
    /// The points are in order of `x`.
    pub points: Vec<Point>,
    /// The two ends of a dashed line that shows perfect scaling.
    pub ideal: Option<[Point; 2]>,
}

/// A labelled vertical line, such as the size of a cache.
pub struct Marker {
    pub label: String,
    pub x: f64,
}

/// A warning about one place on a line. If the series has a point at `x`, the point gets a ring.
/// Otherwise the line is broken there, and a cross is drawn above the horizontal axis.
pub struct Caveat {
    /// The index of the series.
    pub series: usize,
    pub x: f64,
    pub text: String,
}

pub struct LineChart<'a> {
    pub series: Vec<Series>,
    pub x_axis: ChartAxis,
    pub y_axis: ChartAxis,
    pub x_title: &'a str,
    /// The name of the values in the downloaded data. The chart's caption names them on the page.
    pub metric: &'a str,
    pub markers: Vec<Marker>,
}

impl LineChart<'_> {
    pub fn draw(&self) -> Figure {
        self.draw_with_caveats(&[])
    }

    pub fn draw_with_caveats(&self, caveats: &[Caveat]) -> Figure {
        self.figure(caveats, self.series.len(), |chart| {
            self.draw_bands(chart, caveats)?;
            self.draw_lines(chart, caveats)?;
            self.draw_caveats(chart, caveats)
        })
    }

    /// Draws the first series as dots, which are measurements, and the others as plain lines.
    pub fn draw_as_model(&self, caveats: &[Caveat]) -> Figure {
        self.figure(caveats, 1, |chart| {
            for (index, (series, colour)) in self.series.iter().zip(COLOURS).enumerate() {
                let points = series.points.iter().map(|point| self.coordinates(point.x, point.y));
                if index == 0 {
                    chart
                        .draw_series(points.map(|point| Circle::new(point, 3, colour.filled())))?;
                } else {
                    chart.draw_series(LineSeries::new(points, colour.stroke_width(2)))?;
                }
            }
            self.draw_caveats(chart, caveats)
        })
    }

    /// A reader can point at the values of the first `readable_series` series.
    fn figure(
        &self,
        caveats: &[Caveat],
        readable_series: usize,
        draw_series: impl FnOnce(&mut Chart) -> DrawResult,
    ) -> Figure {
        let canvas = Canvas {
            width: 460,
            height: 290,
            x_axis: &self.x_axis,
            y_axis: &self.y_axis,
            x_title: self.x_title,
            y_title: "",
        };
        let mut readouts = Vec::new();
        let svg = canvas.render(|chart| {
            readouts.extend((0..readable_series).zip(COLOURS).map(|(index, colour)| {
                SeriesReadout {
                    label: self.series[index].label.clone(),
                    colour: css_colour(colour),
                    points: self.readout_points(chart, index, caveats),
                }
            }));
            self.draw_markers(chart)?;
            draw_series(chart)
        });
        let x_heading = data_heading(self.x_title, &self.x_axis.unit);
        let y_heading = data_heading(self.metric, &self.y_axis.unit);
        let headings = json!(["series", x_heading, y_heading, "low", "high"]);
        let chart = html! { (svg) (self.legend()) (self.key_to_caveats(caveats)) };
        Figure::new(chart, headings, self.data_rows(), Readout::Series(readouts))
    }

    /// A value beyond the vertical axis is drawn at its edge.
    fn coordinates(&self, x: f64, y: f64) -> (f64, f64) {
        (x, self.y_axis.clamp(y))
    }

    fn draw_markers(&self, chart: &mut Chart) -> DrawResult {
        for marker in &self.markers {
            let is_visible = self.x_axis.clamp(marker.x) == marker.x;
            if !is_visible {
                continue;
            }
            let top = self.coordinates(marker.x, f64::MAX);
            let bottom = self.coordinates(marker.x, f64::MIN);
            chart.draw_series([DashedPathElement::new([top, bottom], 2, 3, TEXT_COLOUR)])?;
            let font = ("sans-serif", 14).into_font().color(&TEXT_COLOUR);
            let label = Text::new(marker.label.clone(), (4, 2), font);
            chart.draw_series([EmptyElement::at(top) + label])?;
        }
        Ok(())
    }

    /// The points of a series, divided wherever a value is missing.
    fn unbroken_parts(&self, index: usize, caveats: &[Caveat]) -> Vec<&[Point]> {
        let are_neighbours = |left: &Point, right: &Point| {
            let is_between = |caveat: &Caveat| left.x < caveat.x && caveat.x < right.x;
            !caveats.iter().any(|caveat| caveat.series == index && is_between(caveat))
        };
        self.series[index].points.chunk_by(are_neighbours).collect()
    }

    fn draw_bands(&self, chart: &mut Chart, caveats: &[Caveat]) -> DrawResult {
        for (index, colour) in (0..self.series.len()).zip(COLOURS) {
            for part in self.unbroken_parts(index, caveats) {
                let upper_edge = part.iter().map(|point| self.coordinates(point.x, point.high));
                let lower_edge =
                    part.iter().rev().map(|point| self.coordinates(point.x, point.low));
                let outline: Vec<_> = upper_edge.chain(lower_edge).collect();
                chart.draw_series([Polygon::new(outline, colour.mix(0.18))])?;
            }
        }
        Ok(())
    }

    fn draw_lines(&self, chart: &mut Chart, caveats: &[Caveat]) -> DrawResult {
        for (index, (series, colour)) in self.series.iter().zip(COLOURS).enumerate() {
            if let Some(ideal) = series.ideal {
                let ends = ideal.map(|end| (end.x, end.y));
                chart.draw_series([DashedPathElement::new(ends, 5, 4, colour)])?;
            }
            for part in self.unbroken_parts(index, caveats) {
                let points = part.iter().map(|point| self.coordinates(point.x, point.y));
                chart.draw_series(LineSeries::new(points.clone(), colour.stroke_width(2)))?;
                if series.points.len() <= MAX_DOTS || part.len() == 1 {
                    chart
                        .draw_series(points.map(|point| Circle::new(point, 3, colour.filled())))?;
                }
            }
        }
        Ok(())
    }

    fn point_of(&self, caveat: &Caveat) -> Option<&Point> {
        self.series[caveat.series].points.iter().find(|point| point.x == caveat.x)
    }

    /// The foot of the chart below a missing value, and the offset of its cross from there in
    /// pixels. The crosses of several series at one place are drawn above each other.
    fn cross_position(&self, caveat: &Caveat, caveats: &[Caveat]) -> ((f64, f64), (i32, i32)) {
        let is_below = |other: &&Caveat| {
            other.x == caveat.x && other.series < caveat.series && self.point_of(other).is_none()
        };
        let crosses_below = caveats.iter().filter(is_below).count() as i32;
        (self.coordinates(caveat.x, f64::MIN), (0, -8 - 11 * crosses_below))
    }

    fn draw_caveats(&self, chart: &mut Chart, caveats: &[Caveat]) -> DrawResult {
        for caveat in caveats {
            let style = COLOURS[caveat.series].stroke_width(2);
            if let Some(point) = self.point_of(caveat) {
                chart.draw_series([Circle::new(self.coordinates(point.x, point.y), 7, style)])?;
            } else {
                let (foot, offset) = self.cross_position(caveat, caveats);
                chart.draw_series([EmptyElement::at(foot) + Cross::new(offset, 4, style)])?;
            }
        }
        Ok(())
    }

    fn key_to_caveats(&self, caveats: &[Caveat]) -> Markup {
        let mut sentences = Vec::new();
        if caveats.iter().any(|caveat| self.point_of(caveat).is_some()) {
            sentences.push("A ring marks a case in which other work disturbed a launch.");
        }
        if caveats.iter().any(|caveat| self.point_of(caveat).is_none()) {
            sentences
                .push("A cross above the axis marks a case that failed or has no trusted value.");
        }
        html! {
            @if !sentences.is_empty() {
                p.key { (sentences.join(" ")) }
            }
        }
    }

    /// The position and the text of each point and each cross of a series, from left to right.
    fn readout_points(
        &self,
        chart: &Chart,
        index: usize,
        caveats: &[Caveat],
    ) -> Vec<(i32, i32, String)> {
        let own_caveats = caveats.iter().filter(|caveat| caveat.series == index).collect_vec();
        let mut points = Vec::new();
        for point in &self.series[index].points {
            let mut text = self.describe(point);
            if let Some(caveat) = own_caveats.iter().find(|caveat| caveat.x == point.x) {
                text += &format!(", {}", caveat.text);
            }
            let (x, y) = chart.backend_coord(&self.coordinates(point.x, point.y));
            points.push((x, y, text));
        }
        for caveat in own_caveats.iter().filter(|caveat| self.point_of(caveat).is_none()) {
            let (foot, (_, offset)) = self.cross_position(caveat, caveats);
            let (x, y) = chart.backend_coord(&foot);
            let text = format!("{}: {}", self.x_axis.describe(caveat.x), caveat.text);
            points.push((x, y + offset, text));
        }
        points.sort_by_key(|&(x, ..)| x);
        points
    }

    /// A text such as `8 B: 1.00 us (980 ns to 1.02 us)`.
    fn describe(&self, point: &Point) -> String {
        let [y, low, high] = [point.y, point.low, point.high].map(|y| self.y_axis.describe(y));
        let x = self.x_axis.describe(point.x);
        if point.low == point.high {
            format!("{x}: {y}")
        } else {
            format!("{x}: {y} ({low} to {high})")
        }
    }

    fn legend(&self) -> Markup {
        html! {
            ul.legend {
                @for (series, colour) in self.series.iter().zip(COLOURS.map(css_colour)) {
                    @if !series.label.is_empty() {
                        li data-colour=(colour) {
                            i style={ "background:" (colour) } {}
                            (series.label)
                        }
                    }
                }
            }
        }
    }

    fn data_rows(&self) -> Vec<Value> {
        let mut rows = Vec::new();
        let mut legend_entries = 0;
        for series in &self.series {
            let mut legend_index = json!("");
            if !series.label.is_empty() {
                legend_index = json!(legend_entries);
                legend_entries += 1;
            }
            for point in &series.points {
                rows.push(json!([legend_index, point.x, point.y, point.low, point.high]));
            }
        }
        rows
    }
}
