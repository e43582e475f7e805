//! Drawing charts as SVG. Titles and legends are HTML beside them, so that they wrap.

use super::axis::ChartAxis;
use itertools::Itertools;
use maud::{Markup, PreEscaped, html};
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use serde_json::{Value, json};

/// Okabe and Ito's colours, which colour-blind readers can tell apart. A chart has no more lines.
pub const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(40, 40, 40),
];
const INK: RGBColor = RGBColor(60, 68, 80);
const GRID: RGBColor = RGBColor(228, 231, 236);

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<ChartAxis, ChartAxis>>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// A figure with its interval.
#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    pub high: f64,
}

/// A line through points in order of `x`, and the dashed line that it would ideally be.
pub struct Series {
    pub label: String,
    pub points: Vec<Point>,
    pub ideal: Option<[(f64, f64); 2]>,
}

/// Cells of one colour in a row of a heat map, from column `first` to `last`.
pub struct Strip {
    pub row: usize,
    pub first: usize,
    pub last: usize,
    /// From 0, the best, to 1, the worst.
    pub heat: f64,
    pub text: Option<String>,
}

/// A chart, and the data that a reader can save from it.
pub struct Figure {
    pub title: String,
    pub subtitle: String,
    chart: Markup,
    /// A row of headings, then the rows. In a column `series`, a number is a place in the legend.
    data: Vec<Value>,
}

impl Figure {
    fn new(chart: Markup, headings: Value, rows: impl Iterator<Item = Value>) -> Self {
        let data = [headings].into_iter().chain(rows).collect();
        Self { title: String::new(), subtitle: String::new(), chart, data }
    }

    pub fn titled(self, title: String, subtitle: String) -> Self {
        Self { title, subtitle, ..self }
    }
}

/// The first `most` of `figures`. Titles that repeat take in the subtitle, and then a number.
pub fn grid(mut figures: impl Iterator<Item = Figure>, most: usize) -> Markup {
    let mut shown = figures.by_ref().take(most).collect_vec();
    for by_number in [false, true] {
        let alike = shown.iter_mut().into_group_map_by(|it| it.title.clone()).into_values();
        for group in alike.filter(|it| it.len() > 1) {
            let (count, differ) = (group.len(), !group.iter().map(|it| &it.subtitle).all_equal());
            for (number, figure) in (1..).zip(group) {
                if by_number {
                    figure.title += &format!(" ({number} of {count})");
                } else if differ && !figure.subtitle.is_empty() {
                    figure.title += &format!(", {}", std::mem::take(&mut figure.subtitle));
                }
            }
        }
    }
    let more = figures.size_hint().0;
    html! {
        @if !shown.is_empty() {
            .grid {
                @for Figure { title, subtitle, chart, data } in shown {
                    figure { figcaption { b { (title) } " " span { (subtitle) } } (chart) data value=(Value::Array(data)) {} }
                }
            }
        }
        @if more > 0 { p { (more) " more charts are left out." } }
    }
}

fn css(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// Draws the axes, and then what `draw` adds.
fn canvas(
    size: (u32, u32),
    [x, y]: [&ChartAxis; 2],
    [x_title, y_title]: [&str; 2],
    draw: impl FnOnce(&mut Chart) -> Drawn,
) -> Markup {
    let mut svg = String::new();
    let paint = |svg: &mut String| -> Drawn {
        let area = SVGBackend::with_string(svg, size).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin_top(10)
            .margin_right(22)
            .x_label_area_size(44)
            .y_label_area_size(72)
            .build_cartesian_2d(x.clone(), y.clone())?;
        chart
            .configure_mesh()
            .bold_line_style(GRID)
            .axis_style(INK.mix(0.5))
            .label_style(("sans-serif", 16).into_font().color(&INK))
            .x_desc(x_title)
            .y_desc(y_title)
            .draw()?;
        draw(&mut chart)?;
        area.present()
    };
    paint(&mut svg).expect("a string takes every write");
    // Plotters escapes the text that it draws.
    PreEscaped(svg)
}

/// Lines with their bands, and a legend. Each of `marks` is a labelled upright line.
pub fn lines(
    lines: &[Series],
    axes: [&ChartAxis; 2],
    titles: [&str; 2],
    marks: &[(String, f64)],
) -> Figure {
    let svg = canvas((460, 290), axes, [titles[0], ""], |chart| {
        let at = |x: f64, y: f64| (x, axes[1].clamp(y));
        for (label, x) in marks.iter().filter(|(_, x)| axes[0].clamp(*x) == *x) {
            let ends = [at(*x, f64::MAX), at(*x, 0.0)];
            let font = ("sans-serif", 14).into_font().color(&INK);
            chart.draw_series([DashedPathElement::new(ends, 2, 3, INK)])?;
            chart.draw_series([
                EmptyElement::at(ends[0]) + Text::new(label.clone(), (4, 2), font)
            ])?;
        }
        for (line, colour) in lines.iter().zip(COLOURS) {
            let upper = line.points.iter().map(|point| at(point.x, point.high));
            let lower = line.points.iter().rev().map(|point| at(point.x, point.low));
            let band: Vec<_> = upper.chain(lower).collect();
            chart.draw_series([Polygon::new(band, colour.mix(0.18))])?;
        }
        for (line, colour) in lines.iter().zip(COLOURS) {
            let points = || line.points.iter().map(|point| at(point.x, point.y));
            chart.draw_series(line.ideal.map(|ends| DashedPathElement::new(ends, 5, 4, colour)))?;
            chart.draw_series(LineSeries::new(points(), colour.stroke_width(2)))?;
            if line.points.len() <= 64 {
                chart.draw_series(points().map(|point| Circle::new(point, 3, colour.filled())))?;
            }
        }
        Ok(())
    });
    let labelled = lines.iter().zip(COLOURS).filter(|(line, _)| !line.label.is_empty());
    let chart = html! {
        (svg)
        ul.legend {
            @for (line, colour) in labelled {
                li data-colour=(css(colour)) { i style={ "background:" (css(colour)) } {} (line.label) }
            }
        }
    };
    let [x, y] = [0, 1].map(|at| heading(titles[at], &axes[at].unit));
    let rows = lines.iter().enumerate().flat_map(|(at, line)| {
        let series = if line.label.is_empty() {
            json!("")
        } else {
            json!(lines[..at].iter().filter(|it| !it.label.is_empty()).count())
        };
        line.points.iter().map(move |it| json!([series, it.x, it.y, it.low, it.high]))
    });
    Figure::new(chart, json!(["series", x, y, "low", "high"]), rows)
}

/// A column's heading, such as `latency (s)`.
fn heading(title: &str, unit: &str) -> String {
    if unit.is_empty() {
        title.to_lowercase()
    } else {
        format!("{} ({unit})", title.to_lowercase())
    }
}

/// A bar from zero for each figure, below its label, with its interval.
pub fn bars(bars: &[(String, &results::Metric)], metric: &str) -> Figure {
    const PITCH: usize = 38;
    let largest = bars.iter().map(|it| it.1.value).fold(f64::MIN_POSITIVE, f64::max);
    let x = |value: f64| ((value / largest * 340.0).clamp(0.0, 370.0) + 2.0).round();
    let chart = html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 460 " (bars.len() * PITCH + 6) } font-family="sans-serif" font-size="14" {
            @for ((label, it), top) in bars.iter().zip((4..).step_by(PITCH)) {
                text x="2" y=(top + 14) fill=(css(INK)) textLength=[(label.chars().count() > 64).then_some(456)] lengthAdjust="spacingAndGlyphs" { (label) }
                rect x="2" y=(top + 19) width=(x(it.value) - 2.0) height="14" fill=(css(COLOURS[5])) {}
                @if let Some((low, high)) = it.low.zip(it.high) {
                    path d={ "M" (x(low)) "," (top + 22) "v8m0,-4H" (x(high)) "m0,-4v8" } stroke=(css(INK)) fill="none" {}
                }
                text x="458" y=(top + 31) text-anchor="end" fill=(css(INK)) { (results::units::figure(it.value, &it.unit)) }
            }
        }
    };
    let rows = bars.iter().map(|(label, it)| json!([label, it.value, it.low, it.high]));
    Figure::new(
        chart,
        json!(["case", heading(metric, bars[0].1.unit.as_str()), "low", "high"]),
        rows,
    )
}

/// Pale for the best links and dark red for the worst, so that it reads in grey too.
fn heat_colour(heat: f64) -> RGBColor {
    const STOPS: [[f64; 3]; 3] = [[255.0, 244.0, 214.0], [240.0, 130.0, 70.0], [120.0, 10.0, 30.0]];
    let (stop, share) = if heat < 0.5 { (0, heat * 2.0) } else { (1, heat * 2.0 - 1.0) };
    let mix = |channel: usize| {
        (STOPS[stop][channel] * (1.0 - share) + STOPS[stop + 1][channel] * share) as u8
    };
    RGBColor(mix(0), mix(1), mix(2))
}

/// A matrix over `ranks`, with a scale whose ends read `best` and `worst`. Its `data` is two ranks
/// and their figure in each row, below the name and unit of that.
pub fn heat_map(
    ranks: &[u64],
    strips: impl Iterator<Item = Strip>,
    [best, worst]: [String; 2],
    ([metric, unit], data): ([&str; 2], Vec<(u64, u64, f64)>),
) -> Figure {
    let axes = [&ChartAxis::ranks(ranks, false), &ChartAxis::ranks(ranks, true)];
    // Whole pixels for each cell, however many ranks there are.
    let side = 368_usize.div_ceil(ranks.len()) * ranks.len();
    let size = (side as u32 + 94, side as u32 + 54);
    let svg = canvas(size, axes, ["Rank", "Rank"], |chart| {
        for Strip { row, first, last, heat, text } in strips {
            let (row, first, last) = (row as f64, first as f64, last as f64);
            let corners = [(first - 0.5, row - 0.5), (last + 0.5, row + 0.5)];
            chart.draw_series([Rectangle::new(corners, heat_colour(heat).filled())])?;
            let ink = if heat > 0.65 { WHITE } else { BLACK };
            let centred = Pos::new(HPos::Center, VPos::Center);
            let style = ("sans-serif", 14).into_font().color(&ink).pos(centred);
            chart.draw_series(text.map(|text| Text::new(text, (first, row), style)))?;
        }
        Ok(())
    });
    let stops = [0.0, 0.5, 1.0].map(|heat| css(heat_colour(heat))).join(",");
    let gradient = format!("background:linear-gradient(90deg,{stops})");
    let chart = html! { (svg) p.scale data-stops=(stops) { span { (best) } i style=(gradient) {} span { (worst) } } };
    Figure::new(
        chart,
        json!(["rank a", "rank b", heading(metric, unit)]),
        data.into_iter().map(|it| json!(it)),
    )
}
