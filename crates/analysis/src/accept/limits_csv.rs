//! Reads limits from CSV as spreadsheets save it. Every limit is read, or the file is refused.

use super::limit::{self, COMMENT_FIELDS, Cells, FIELDS, Limit};
use super::quantity::Quantity;
use crate::output::text;
use csv::StringRecord;
use itertools::Itertools;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// What a spreadsheet writes in a cell whose formula failed.
const SPREADSHEET_ERRORS: [&str; 4] = ["#REF!", "#N/A", "#NAME?", "#VALUE!"];

struct Row {
    line: u64,
    cells: StringRecord,
}

pub fn parse(text: &str) -> Result<Vec<Limit>, String> {
    let has_heading = |&separator: &u8| {
        text.split(['\r', '\n']).any(|line| rows(line, separator).any(|row| row.is_heading()))
    };
    // The separator is the one with which some row reads as a heading. Single lines are tried last,
    // for a file in which an unclosed quote hides the heading.
    let has_heading_over_lines =
        |&separator: &u8| rows(text, separator).any(|row| row.is_heading());
    let separators = || SEPARATORS.into_iter();
    let Some(separator) =
        separators().find(has_heading_over_lines).or(separators().find(has_heading))
    else {
        return Err(format!(
            "is neither TOML with [[limit]] nor CSV with the heading {}",
            FIELDS[..4].join(",")
        ));
    };
    let mut fields: Option<Vec<String>> = None;
    let mut limits = Vec::new();
    for row in rows(text, separator) {
        let place = format!("line {}", row.line);
        if row.has_unclosed_quote(separator) {
            return Err(format!(
                "{place} has a quote that is not closed, so it would swallow the lines after it; \
                 close or remove that quote"
            ));
        }
        match &fields {
            _ if row.is_heading() => fields = Some(read_heading(&row, fields.is_none())?),
            None if row.looks_like_limit() => {
                return Err(format!("{place} has a limit above the heading; move it below"));
            }
            None => {}
            Some(fields) if row.is_remark(fields) => {}
            Some(fields) => {
                let cells =
                    row.cells_by_field(fields).map_err(|cause| format!("{place} {cause}"))?;
                limits.push(Limit::new(place, &cells, separator == b';')?);
            }
        }
    }
    Ok(limits)
}

fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut format = csv::ReaderBuilder::new();
    format.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
    let mut line = 1;
    let mut counted_bytes = 0;
    // With flexible rows and valid UTF-8, reading cannot fail.
    format.from_reader(text.as_bytes()).into_records().flatten().map(move |cells| {
        // The reader's own line numbers do not count the empty lines before a row.
        let position = cells.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[position..].trim_start_matches(['\r', '\n']).len();
        line +=
            text[counted_bytes..start].replace("\r\n", "\n").matches(['\r', '\n']).count() as u64;
        counted_bytes = start;
        Row { line, cells }
    })
}

/// The field of each column.
fn read_heading(row: &Row, is_first: bool) -> Result<Vec<String>, String> {
    let fields = row.cells.iter().map(limit::field).collect_vec();
    if let Some(twice) =
        fields.iter().filter(|field| FIELDS.contains(&field.as_str())).duplicates().next()
    {
        return Err(format!("has two columns for {twice}"));
    }
    for field in &fields {
        if FIELDS.contains(&field.as_str()) || COMMENT_FIELDS.contains(&field.as_str()) {
            continue;
        }
        // Ignoring such a column would silently weaken the limits.
        let words = field.split(|c: char| !c.is_alphabetic()).collect_vec();
        let mut phrases =
            words.chunks(1).chain(words.windows(2)).map(|words| limit::field(&words.join(" ")));
        if let Some(meant) = phrases.find(|phrase| FIELDS[1..].contains(&phrase.as_str())) {
            return Err(format!(
                "line {}: the column '{field}' cannot be read; call it {meant}, or notes to ignore it",
                row.line
            ));
        }
        if is_first {
            text::warn(&format!("the limits' column '{field}' is not read"));
        }
    }
    Ok(fields)
}

fn looks_like_case(cell: &str) -> bool {
    cell.contains(['/', '*']) && Quantity::parse(cell, false).is_err()
}

fn looks_like_bound(cell: &str) -> bool {
    cell.starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == '-')
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn is_heading(&self) -> bool {
        let has = |wanted: &str| self.cells.iter().any(|cell| limit::field(cell) == wanted);
        has("case") && (has("min") || has("max"))
    }

    /// Whether the row has a case pattern and a number with a unit, wherever they stand.
    fn looks_like_limit(&self) -> bool {
        let has_unit =
            |cell: &str| Quantity::parse(cell, false).is_ok_and(|quantity| quantity.unit.is_some());
        let is_comment = self.filled().next().is_some_and(|cell| cell.starts_with('#'));
        !is_comment && self.filled().any(looks_like_case) && self.filled().any(has_unit)
    }

    /// A quoted note may span lines. But if one of its later lines reads like a row of the table,
    /// then the quote was never closed.
    fn has_unclosed_quote(&self, separator: u8) -> bool {
        let later_lines = self.cells.iter().flat_map(|cell| cell.split(['\r', '\n']).skip(1));
        later_lines.into_iter().any(|line| {
            let cells = line.split(char::from(separator)).map(|cell| cell.trim().trim_matches('"'));
            let row = Self { line: self.line, cells: cells.collect() };
            row.is_heading()
                || row.filled().any(looks_like_case) && row.filled().any(looks_like_bound)
        })
    }

    /// Whether the row is empty, a comment, or a title between limits.
    fn is_remark(&self, fields: &[String]) -> bool {
        let mut filled = self.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
        let Some((column, first)) = filled.next() else { return true };
        let field = fields.get(column).map_or("", String::as_str);
        let is_alone = filled.next().is_none();
        if first.starts_with('#') {
            // In a column of notes or numbers, "#1" does not comment out the limit beside it.
            let is_beside_limit = !FIELDS.contains(&field) && !is_alone;
            return !is_beside_limit && !SPREADSHEET_ERRORS.contains(&first);
        }
        let is_bound = ["min", "max"].contains(&field) && looks_like_bound(first);
        is_alone && !is_bound && !first.contains(['/', '*'])
    }

    fn cells_by_field(&self, fields: &[String]) -> Result<Cells, String> {
        if self.cells.iter().skip(fields.len()).any(|cell| !cell.is_empty()) {
            return Err(
                "has more cells than the heading; put a number with a comma in quotes".to_owned()
            );
        }
        Ok(fields.iter().cloned().zip(self.cells.iter().map(str::to_owned)).collect())
    }
}
