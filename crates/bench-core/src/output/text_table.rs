//! This module lays out tables of text with `comfy-table`, either all at once or a row at a time.

use super::terminal::{self, HEADING, paint};
use anstyle::Style;
use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, Width, presets};

/// The spaces between two columns.
const GAP: &str = "  ";

/// A last column that is wrapped keeps at least this width.
const MIN_WRAPPED_WIDTH: u16 = 24;

/// A column's heading and alignment.
#[derive(Clone, Debug)]
pub struct TextColumn {
    heading: String,
    alignment: CellAlignment,
}

impl TextColumn {
    /// Makes a left-aligned column, for words.
    pub fn left(heading: &str) -> Self {
        Self { heading: heading.to_owned(), alignment: CellAlignment::Left }
    }

    /// Makes a right-aligned column, for numbers.
    pub fn right(heading: &str) -> Self {
        Self { heading: heading.to_owned(), alignment: CellAlignment::Right }
    }
}

/// Lays out a whole table, with a line break after every line. The cells must be plain text, and
/// `style_of` chooses the colour of each from its text.
///
/// A row stays on one line, with one exception: on a terminal that is too narrow, a left-aligned
/// last column is wrapped.
pub fn render(
    columns: &[TextColumn],
    rows: Vec<Vec<String>>,
    style_of: impl Fn(&str) -> Option<Style>,
) -> String {
    let mut text = String::new();
    for (index, line) in layout(columns, rows, terminal::stdout_width()).iter().enumerate() {
        if index == 0 {
            text += &paint(HEADING, line);
        } else {
            text += &paint_cells(line, &style_of);
        }
        text.push('\n');
    }
    text
}

fn layout(columns: &[TextColumn], rows: Vec<Vec<String>>, max_width: Option<usize>) -> Vec<String> {
    let mut table = borderless_table();
    table.set_header(columns.iter().map(|column| &column.heading));
    table.add_rows(rows);
    if let Some(max_width) = max_width {
        table.set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(saturating_u16(max_width));
    }
    for (index, (table_column, column)) in table.column_iter_mut().zip(columns).enumerate() {
        let is_last = index + 1 == columns.len();
        let gap = if is_last { 0 } else { saturating_u16(GAP.len()) };
        table_column.set_padding((0, gap));
        table_column.set_cell_alignment(column.alignment);
        if is_last && column.alignment == CellAlignment::Left {
            let min_width = Width::Fixed(MIN_WRAPPED_WIDTH);
            table_column.set_constraint(ColumnConstraint::LowerBoundary(min_width));
        } else {
            table_column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

/// Colour is added after the layout, because `comfy-table` would count colour codes as text.
fn paint_cells(line: &str, style_of: impl Fn(&str) -> Option<Style>) -> String {
    let mut cells = Vec::new();
    for cell in line.split(GAP) {
        match style_of(cell.trim()) {
            Some(style) => cells.push(paint(style, cell)),
            None => cells.push(cell.to_owned()),
        }
    }
    cells.join(GAP)
}

/// One cell of a table that is printed a row at a time.
pub(super) struct FixedCell {
    pub text: String,
    /// The width of the cell's column. Longer text widens this row, and is never cut or wrapped.
    pub width: usize,
}

/// Returns the width that a column takes in [`render_row`], including the gap before it.
pub(super) fn width_with_gap(width: usize) -> usize {
    GAP.len() + width
}

/// Lays out one row of right-aligned cells, with no line break.
pub(super) fn render_row(cells: &[FixedCell]) -> String {
    let mut table = borderless_table();
    table.add_row(cells.iter().map(|cell| &cell.text));
    for (column, cell) in table.column_iter_mut().zip(cells) {
        let min_width = Width::Fixed(saturating_u16(width_with_gap(cell.width)));
        column.set_padding((saturating_u16(GAP.len()), 0));
        column.set_cell_alignment(CellAlignment::Right);
        column.set_constraint(ColumnConstraint::LowerBoundary(min_width));
    }
    table.to_string()
}

fn borderless_table() -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table.load_style(presets::NOTHING);
    table
}

fn saturating_u16(width: usize) -> u16 {
    u16::try_from(width).unwrap_or(u16::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(max_width: Option<usize>) -> Vec<String> {
        let columns =
            [TextColumn::left("Case"), TextColumn::right("Time"), TextColumn::left("Remark")];
        let short_row = vec!["a/size:8".into(), "1.00 us".into(), "fine".into()];
        let long_row = vec!["a/size:16".into(), "110 ns".into(), "many words ".repeat(20)];
        layout(&columns, vec![short_row, long_row], max_width)
    }

    #[test]
    fn a_piped_table_has_one_line_for_each_row() {
        let lines = lines(None);
        assert_eq!(lines.len(), 3);
        assert_eq!(lines[..2], ["Case          Time  Remark", "a/size:8   1.00 us  fine"]);
    }

    #[test]
    fn only_the_last_column_is_wrapped_on_a_terminal() {
        let lines = lines(Some(60));
        assert!(lines.iter().all(|line| line.len() <= 60), "{lines:#?}");
        assert!(lines[2].starts_with("a/size:16   110 ns  many words"), "{lines:#?}");
        assert_eq!(lines.concat().matches("words").count(), 20);
    }

    #[test]
    fn a_cell_that_is_too_long_widens_its_row() {
        let cell = |text: &str| FixedCell { text: text.to_owned(), width: 4 };
        assert_eq!(render_row(&[cell("a"), cell("bb cc dd"), cell("")]), "     a  bb cc dd      ");
    }
}
