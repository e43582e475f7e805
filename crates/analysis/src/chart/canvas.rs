//! Sets up an SVG drawing with two axes, and defines the colours of all charts.

use super::axis::ChartAxis;
use maud::{Markup, PreEscaped};
use plotters::prelude::*;

/// The Okabe-Ito palette, which colour-blind readers can tell apart. No chart has more lines than
/// there are colours.
pub const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(40, 40, 40),
];
pub const TEXT_COLOUR: RGBColor = RGBColor(60, 68, 80);
const GRID_COLOUR: RGBColor = RGBColor(228, 231, 236);

/// The pixels that the margins and the axis labels take from the width of a canvas.
pub const FRAME_WIDTH: u32 = RIGHT_MARGIN + Y_LABEL_WIDTH;
/// The pixels that they take from its height.
pub const FRAME_HEIGHT: u32 = TOP_MARGIN + X_LABEL_HEIGHT;
const TOP_MARGIN: u32 = 10;
const RIGHT_MARGIN: u32 = 22;
const X_LABEL_HEIGHT: u32 = 44;
const Y_LABEL_WIDTH: u32 = 72;

pub type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<ChartAxis, ChartAxis>>;
pub type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub fn css_colour(RGBColor(red, green, blue): RGBColor) -> String {
    format!("#{red:02x}{green:02x}{blue:02x}")
}

pub struct Canvas<'a> {
    pub width: u32,
    pub height: u32,
    pub x_axis: &'a ChartAxis,
    pub y_axis: &'a ChartAxis,
    pub x_title: &'a str,
    pub y_title: &'a str,
}

impl Canvas<'_> {
    /// Draws the axes, and then calls `draw_contents`.
    pub fn render(&self, draw_contents: impl FnOnce(&mut Chart) -> DrawResult) -> Markup {
        let mut svg = String::new();
        self.write_svg(&mut svg, draw_contents).expect("writing to a string does not fail");
        // Plotters has already escaped the text that it drew.
        PreEscaped(svg)
    }

    fn write_svg(
        &self,
        svg: &mut String,
        draw_contents: impl FnOnce(&mut Chart) -> DrawResult,
    ) -> DrawResult {
        let area = SVGBackend::with_string(svg, (self.width, self.height)).into_drawing_area();
        let mut chart = ChartBuilder::on(&area)
            .margin_top(TOP_MARGIN)
            .margin_right(RIGHT_MARGIN)
            .x_label_area_size(X_LABEL_HEIGHT)
            .y_label_area_size(Y_LABEL_WIDTH)
            .build_cartesian_2d(self.x_axis.clone(), self.y_axis.clone())?;
        chart
            .configure_mesh()
            .bold_line_style(GRID_COLOUR)
            .axis_style(TEXT_COLOUR.mix(0.5))
            .label_style(("sans-serif", 16).into_font().color(&TEXT_COLOUR))
            .x_desc(self.x_title)
            .y_desc(self.y_title)
            .draw()?;
        draw_contents(&mut chart)?;
        area.present()
    }
}
